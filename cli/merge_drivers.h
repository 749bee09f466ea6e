/* Before a merge changes anything: all that it will need of the user's filters and drivers. */
#pragma once

#include "cli/review.h"
#include "worktree/host/replay.h"

/* Fails if writing the sorted `paths` could cost uncommitted work. That may take a clean filter. */
int merge_check_uncommitted(const struct review *review, const struct replay *replay, strings paths,
			    struct error *err);
/* Tries the merge until each of its questions has an answer. Else it fails, and names the files. */
int merge_prepare_answers(const struct review *review, const struct replay *replay,
			  const char *options, strings folders, struct error *err);
/* After the real merge: names what it asked that the rehearsal did not. */
void merge_name_surprises(const struct replay *replay);
