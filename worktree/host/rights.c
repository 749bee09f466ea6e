#include "worktree/host/rights.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "common/caller.h"

/* Through the descriptor, as the name could turn into a link. */
static int set_mode(int folder, mode_t mode)
{
	return chmod(pool_format("/proc/self/fd/%d", folder), mode);
}

struct lent_rights rights_lend(int parent, const char *name, const struct stat *about, mode_t bits)
{
	struct lent_rights lent = { -1, about->st_mode & 07777 };

	if ((lent.mode & bits) == bits || S_ISLNK(about->st_mode) || caller()->id.uid == 0)
		return lent;
	lent.folder = open_without_links(parent, name, O_PATH, 0);
	if (lent.folder >= 0 && set_mode(lent.folder, lent.mode | bits) < 0)
		close_fd(&lent.folder);
	return lent;
}

void rights_return(struct lent_rights *lent)
{
	if (lent->folder >= 0)
		set_mode(lent->folder, lent->mode);
	close_fd(&lent->folder);
}
