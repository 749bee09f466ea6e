/*
 * The folders of --guarded-bind, which are guarded as in place beside whatever workspace the task
 * has. Each is one more struct in_place, and is seen only where its grants put it:
 *
 *  - a checkout, whose private git directory joins the workspace's as a submodule's does;
 *  - some paths of a checkout, of which the task sees no more than those;
 *  - a folder that holds repositories of the user's, which are read-only;
 *  - a plain folder, in which nothing is guarded.
 *
 * In each, a repository that the task makes is marked as a task's (worktree/host/makers.h).
 */
#pragma once

#include "task/run.h"

/* The stages of a launch, in their order. */
int guarded_survey(struct run *run, struct error *err);
int guarded_note(struct run *run, struct error *err);
int guarded_open(struct run *run, struct error *err);
void guarded_close(struct run *run);

/* Of in_place.c. Those of any home that lie beneath `folder`. */
strings in_place_start_up_files(const char *folder);
int in_place_survey_repositories(struct in_place *place, bool *is_plain, struct error *err);
/* With `git`, which is zeroed, the task gets a private git directory if it can. */
int in_place_survey(struct run *run, struct in_place *place, struct worktree *git,
		    struct error *err);
