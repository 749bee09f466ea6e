/*
 * What each bind becomes. A writable one of a git checkout, or of a folder that git tracks, shows
 * the task's own worktree; any other is an ordinary grant. This looks at the host and changes
 * nothing there.
 */
#pragma once

#include "cli/docker/flags.h"

/* Returns 1 if `folder` is the checkout `top`, or git tracks something in it; else 0. */
typedef int tracking_test(const char *top, const char *folder, struct error *err);

struct bind_plan {
	const char *checkout; /* of the workspace, or NULL */
	strings missing;      /* folders to make before the run */
	strings plain;	      /* writable folders that are no checkout */
};

/* Adds cordon's options for the binds to the request. */
int binds_plan(struct docker_request *request, tracking_test *is_tracked, struct bind_plan *plan,
	       struct error *err);
