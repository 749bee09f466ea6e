/* The plan that a run here would have, worked out without making a task. */
#pragma once

#include "policy/invocation.h"
#include "policy/plan/plan.h"

struct preview {
	const struct policy *policy;
	const struct invocation *invocation;
	struct state state;
	struct worktree worktree;
	struct in_place in_place;
	struct workspace workspace;
	struct image image;
	struct policy followed; /* with an image: the policy, by that image's links */
	struct network_policy network;
	struct host_survey host;
	struct plan plan;
};

int preview_make(const struct policy *policy, const struct invocation *invocation,
		 struct preview *preview, struct error *err);

struct access {
	const char *what; /* one word or two: what a task can do there */
	const char *why;
	const char *change; /* the way to change that, or NULL */
};

/* What the step means for `path`, which lies at or below its target. */
struct access preview_explain(const struct preview *preview, const struct mount_step *step,
			      const char *path);
/* For --dry-run. */
void preview_print(const struct preview *preview, const char *const *command);
