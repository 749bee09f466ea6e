#include "worktree/confined/racy.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/conventions.h"
#include "worktree/host/copy.h"

#include <sys/stat.h>
#include <time.h>

int racy_settle(strings entries, bool is_main, struct error *err)
{
	autoclose int work = open(confined_folder(), O_PATH | O_CLOEXEC);
	strings doubted = { 0 };
	struct stat stamp;
	struct stat written;
	struct stat file;

	if (work < 0 || stat(confined_index(), &written) < 0)
		return 0;
	if (!is_main || stat(INNER_ORIGIN "/" CHECKOUT_STAMP, &stamp) < 0)
		stamp = (struct stat){ 0 };
	FOR_EACH (entry, entries) {
		const char *tab = strchr(*entry, '\t');

		/* By the change time too: cp -p and tar set the other back. */
		if (tab && fstatat(work, tab + 1, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
		    !S_ISDIR(file.st_mode) &&
		    (file.st_mtime >= written.st_mtime || file.st_ctime >= written.st_mtime) &&
		    !time_is_before(file.st_ctim, stamp.st_mtim))
			APPEND(doubted, *entry + strlen("H "));
	}
	racy_reassure();
	return confined_stage(doubted, err);
}

void racy_reassure(void)
{
	const struct timespec later[] = { { .tv_nsec = UTIME_OMIT }, { time(NULL) + 2 } };

	utimensat(AT_FDCWD, confined_index(), later, 0);
}
