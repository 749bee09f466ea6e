#include "task/containers/kept_root.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/remove.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MOST MIB(64)
#define ALL_MOST MIB(4096)

/* Each level takes a descriptor. */
enum { DEPTH_MOST = 512 };

/* It follows no link. No process of the container is left to change anything meanwhile. */
static int hand_over(int parent, const char *name, struct owner task, int depth)
{
	TRY(fchownat(parent, name, task.uid, task.gid, AT_SYMLINK_NOFOLLOW));
	if (!S_ISDIR(file_mode(parent, name, AT_SYMLINK_NOFOLLOW)))
		return 0;
	errno = ENAMETOOLONG;

	autoclosedir DIR *listing = depth < DEPTH_MOST ? open_listing(parent, name) : NULL;

	if (!listing)
		return -1;
	FOR_EACH_ENTRY (entry, listing)
		TRY(hand_over(dirfd(listing), entry->d_name, task, depth + 1));
	return 0;
}

int kept_root_reopen(const char *changes, const struct identity *task, struct error *err)
{
	autoclose int folder = open_directory(AT_FDCWD, changes);

	if (folder < 0 && errno == ENOENT)
		return 0;
	/* A volatile overlay leaves a mark there, at which the kernel refuses to mount it again. */
	if (folder < 0 || remove_tree(folder, "work") < 0)
		return fail_errno(err, "cannot prepare %s", changes);
	/* Each of root's runs has another uid on the host. */
	if (task->is_unmapped && file_exists(folder, "upper") &&
	    hand_over(folder, "upper", task->host, 0) < 0)
		return fail_errno(err, "cannot give the task %s, whose folders can be %d deep",
				  changes, DEPTH_MOST);
	return 0;
}

/* A copy of a secret's file is read-only as a rule. */
static int open_to_write(const char *path, mode_t mode)
{
	if (!(mode & S_IWUSR))
		TRY(chmod(path, mode | S_IWUSR));

	int file = open(path, O_WRONLY | O_CLOEXEC);

	if (!(mode & S_IWUSR))
		chmod(path, mode);
	return file;
}

/* Returns whether it was there. `bytes` stay as they were read, since tokens can overlap. */
static int blank_token(const char *path, mode_t mode, const char *bytes, size_t size,
		       const char *token)
{
	size_t length = strlen(token);
	const char *at = length < SOUGHT_TOKEN_LEAST ? NULL : memmem(bytes, size, token, length);

	if (!at)
		return 0;

	autoclose int file = open_to_write(path, mode);
	const char *blanks = memset(pool_copy(token), 'x', length);

	for (; at; at = memmem(at + length, size - (size_t)(at - bytes) - length, token, length))
		if (pwrite(file, blanks, length, at - bytes) != (ssize_t)length)
			return -1;
	return 1;
}

static int blank_file(const FTSENT *entry, const char *shown, sought_list secrets)
{
	POOL_SCOPE;
	autoclose int file = open_without_links(AT_FDCWD, entry->fts_path, O_PATH, 0);
	mode_t mode = file < 0 ? 0 : file_mode(file, "", AT_EMPTY_PATH);
	const char *path = pool_format("/proc/self/fd/%d", file);
	size_t size;
	const char *bytes = S_ISREG(mode) ? read_file(AT_FDCWD, path, FILE_MOST, &size) : NULL;

	if (!bytes)
		return -1;
	FOR_EACH (secret, secrets) {
		int found = 0;

		FOR_EACH (token, secret->tokens)
			found |= blank_token(path, mode & ALLPERMS, bytes, size, *token);
		TRY(found);
		if (found)
			say("overwrote the secret %s with x's in the container's %.200s",
			    secret->name, shown);
	}
	return 0;
}

/* A file's name may be the value too. */
static const char *name_to_show(const char *path, sought_list secrets)
{
	FOR_EACH (secret, secrets)
		FOR_EACH (token, secret->tokens)
			if (strstr(path, *token))
				return "file that is named by a secret";
	return path;
}

void kept_root_blank_secrets(const char *changes, sought_list secrets, int64_t since)
{
	char *upper = pool_format("%s/upper", changes);
	FTS *walk = secrets.count ? fts_open((char *[]){ upper, NULL },
					     FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL)
				  : NULL;
	const char *passed_over = NULL;
	size_t searched = 0;

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		const char *shown = name_to_show(entry->fts_path + strlen(upper), secrets);
		bool is_missed = entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS ||
				 entry->fts_info == FTS_ERR;

		/* A file's clock is coarse. */
		if (entry->fts_info == FTS_F && SECONDS(entry->fts_statp->st_mtime + 2) >= since) {
			size_t size = (size_t)entry->fts_statp->st_size;

			is_missed = size > FILE_MOST || (searched += size) > ALL_MOST ||
				    blank_file(entry, shown, secrets) < 0;
		}
		if (is_missed && !passed_over)
			passed_over = pool_copy(shown);
	}
	if (walk)
		fts_close(walk);
	if (passed_over)
		complain("a secret may stay in the container's %.200s until it is removed: that is "
			 "unreadable, over 64 MiB, or past the first 4 GiB",
			 passed_over);
}
