#include "worktree/host/fifos.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "common/fate.h"
#include "worktree/host/rights.h"

#include <fts.h>

static void clear(const FTSENT *fifo)
{
	struct lent_rights lent = rights_lend(AT_FDCWD, path_parent(fifo->fts_path),
					      fifo->fts_parent->fts_statp, S_IWUSR);

	chmod(fifo->fts_path, 0600);

	/* Closed once the name is gone, so that the reader finds its end and nobody waits anew. */
	autoclose int writer = open_without_links(AT_FDCWD, fifo->fts_path, O_RDWR | O_NONBLOCK, 0);

	if (writer >= 0)
		unlink(fifo->fts_path);
	rights_return(&lent);
}

void fifos_clear(const char *folder)
{
	char *const tops[] = { pool_format("%s/worktree", folder), pool_format("%s/git", folder),
			       pool_format("%s/" TASK_HOME, folder), NULL };
	FTS *walk = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_DEFAULT && entry->fts_level > 0 &&
		    S_ISFIFO(entry->fts_statp->st_mode))
			clear(entry);
	fts_close(walk);
}
