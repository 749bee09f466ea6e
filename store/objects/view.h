/*
 * A task's view: origin/objects in its folder, which it borrows read-only. The packs there are hard
 * links, so the view stays whole whatever becomes of the store or the source, and deleting origin/
 * is all that it takes to let go of them.
 */
#pragma once

#include "store/objects/repo_store.h"
#include "worktree/host/pack_files.h"

/* For a new task and each of its submodules, unless it gets the source's objects. May be NULL. */
int view_make(const struct state *state, const struct worktree *worktree, struct error *err);
/*
 * For a task that is resumed, before its journal is written: changes its `lending` to what this run
 * asks for. Only one whose work `is_saved` can give up the source's objects.
 */
int view_reopen(const struct state *state, struct worktree *worktree, bool all_objects,
		bool is_saved, struct error *err);
/*
 * For a task that has run or is running: adds what the refs of its `snapshot` reach by now, and the
 * history of `tips`. It loses nothing.
 */
int view_catch_up(const struct state *state, const struct worktree *part, strings tips,
		  struct error *err);

/* Adds a pack of the store that no layer has, and the LFS objects that it names. */
int view_add_pack(const struct repo_store *store, const char *name, struct error *err);
/* Adds these objects for this task alone. */
int view_add_objects(struct repo_store *store, strings objects, struct error *err);
/* The same with all that they reach. A name that the source does not know is passed over. */
int view_add_history(struct repo_store *store, strings tips, struct error *err);
/* The object names at the starts of lines such as those of packed-refs. */
strings ref_values(const char *refs);
