/* On the host: takes a task's pack and manifest, both hostile, into the source repository. */
#pragma once

#include "worktree/host/refs.h"

enum { IMPORT_AGAIN = 1 };

/*
 * A pack that is refused leaves nothing in the source. Importing the same work again is harmless.
 * When it returns 0, whatever was new is on the disk. IMPORT_AGAIN asks for another pack, made
 * with the negotiation that `part` has by then.
 */
int worktree_import(struct worktree *part, int pack, json_t *manifest, struct saved_work *saved,
		    struct error *err);
/*
 * A pack that was taken is kept from a repack until refs name it, over a crash too, since the next
 * attempt leaves out what the source has. This ends that, for work that is saved or given up.
 */
void import_let_go(const struct worktree *worktree);
/* Into the open quarantine. `known` is a revision that the pack may count on, or NULL. */
int import_check_pack(const struct worktree *worktree, int pack, strings tips, const char *known,
		      struct error *err);
