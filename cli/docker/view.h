/*
 * A container's files, as its task has them: the mount namespace itself, with every cover and
 * read-only flag, and not a second idea of what those would be.
 */
#pragma once

#include "task/record.h"

struct view {
	const struct task *task;
	int namespace;
	bool is_running; /* or paused; otherwise the task is held, and can neither start nor go */
};

typedef int view_visitor(const struct view *view, void *context, struct error *err);

/* In Docker's words if there is none. */
int view_find_container(const struct state *state, const char *name, struct task *task,
			struct error *err);
/* It may close the task. */
int view_visit(struct task *task, view_visitor *visit, void *context, struct error *err);
