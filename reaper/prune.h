/*
 * Removes what is merged or can be made again, without waiting for its time.
 *
 * A dry run takes every decision by the same code, and leaves out only the deleting. Tasks come
 * first, and what those that stay are using is then kept of all that tasks share.
 */
#pragma once

#include "common/meter.h"
#include "common/state.h"

enum prune_kind {
	PRUNE_TASK,
	PRUNE_BRANCH,
	PRUNE_SNAPSHOT,
	PRUNE_CACHE,
	PRUNE_IMAGE,
	PRUNE_OBJECTS
};

enum prune_action {
	PRUNE_KEEP,
	PRUNE_TRIM, /* of a task that stays: only what is rebuildable in it goes */
	PRUNE_DELETE,
};

struct pruned {
	enum prune_kind kind;
	const char *name;
	enum prune_action action;
	const char *why; /* it goes, or stays */
	int64_t bytes;
	strings refs;	/* that go with it */
	strings output; /* likewise */
};

struct pruning {
	const struct state *state;
	bool dry;
	bool only_tasks;
	bool only_room; /* so branches, which take none in the state folder, are not looked for */
	bool measures;	/* which takes a look at every file */
	LIST(struct pruned) items;
	size_t troubles; /* each has been complained of */

	/* For reaper/prune*.c alone. */
	struct meter meter;
	strings layers, images, stores; /* that are still needed */
	bool needs_are_unknown;
};

/* Trouble with one item does not stop it. */
int prune(struct pruning *pruning, struct error *err);

/* prune_tasks.c */
int prune_tasks(struct pruning *pruning, struct error *err);
/* The merged branches, in the current repository, of tasks that are gone. */
void prune_branches(struct pruning *pruning);
/* `path` is relative to `folder`. It gives 0 unless `measures` is set. */
int64_t prune_measure(struct pruning *pruning, int folder, const char *path);
/* Adds the item, unless `result` is the failure `err` to carry it out. */
void prune_report(struct pruning *pruning, struct pruned item, int result, const struct error *err);
