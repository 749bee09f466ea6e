/*
 * In place, a task that cannot commit reads the repository through a stand-in
 * (worktree/in_place/stand_in.h). That gets a view for its objects, and the snapshot for its refs,
 * so that none leads out of the view.
 */
#pragma once

#include "common/state.h"
#include "worktree/in_place/in_place.h"

/* Changes the covers of `place`. It does nothing for a task that has a private git directory. */
int stand_in_view_make(const struct in_place *place, const struct state *state,
		       const char *task_folder, struct error *err);
