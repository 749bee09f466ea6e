/* What a new worktree begins with: the snapshot of --setup or --snapshot, and large copies. */
#pragma once

#include "store/snapshots/snapshot.h"
#include "task/run.h"

/*
 * Before the journal is begun. Fills in run->start and the worktree's underlay, and holds the
 * layers until layers_release(). It may take as long as a set-up does.
 */
int start_choose(struct run *run, const struct policy *policy, struct worktree *worktree,
		 struct error *err);
/* That of --snapshot, or a new one of the task that is forked. It is held. */
int start_find_work(struct run *run, struct snapshot_record *record, struct error *err);
/* Puts the worktree on a snapshot that is held. */
int start_on(struct run *run, const struct snapshot_record *record, struct worktree *worktree,
	     struct error *err);
/* Makes the task's own folders: empty ones on an overlay, and otherwise copies of the layers. */
int start_make_folders(const struct run *run, struct worktree *worktree, struct error *err);
/* Makes plain folders of what is left of a slimmed task's, which lie on nothing from then on. */
int start_shed_layers(const struct task *task, struct error *err);

extern const struct workspace_kind workspace_forked;
