/*
 * A virtualenv in the checkout is ignored, so a worktree lacks it. If it is the caller's active one
 * it comes back read-only, as one elsewhere does. An editable install in it names the checkout's
 * path, where the task has its own files.
 */
#pragma once

#include "policy/plan/plan.h"

#define VENV_SETTINGS "pyvenv.cfg"

/* Whether `path` is a virtualenv of the checkout, and the task's worktree has nothing there. */
bool venv_is_lacking(struct workspace workspace, const char *path);
/* The active one, if it is lacking; else NULL. */
const char *venv_active(struct workspace workspace);
/* Before the toolchains come back: makes a place for the active one. */
void venv_make_place(const struct plan_request *request, struct layout *layout, strings withheld,
		     strings *environment);
/* In place of its bin/activate, where people put tokens. */
const char *venv_activation(const char *path);
