/* Has confined jobs answer what git asked of the user's filters and drivers
 * (worktree/host/replay.h). */
#pragma once

#include "worktree/host/rehearsal.h"

/*
 * Each question gets an answer in the replay's folder, or its `failure`. Each driver has a job of
 * its own, and what one job is given can decide all of its answers.
 */
int answers_find(const struct rehearsal *rehearsal, questions asked, struct error *err);
/* Names the files of those that failed. Returns how many did. */
size_t answers_name_failures(questions asked);
