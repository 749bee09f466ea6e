#include "helpers/unpack/tree.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "helpers/unpack/unpack.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <sys/stat.h>

static struct {
	bool is_entered;
	bool is_known; /* `asked` still leads here */
	char asked[PATH_MAX];
	char real[PATH_MAX]; /* "" for the root */
	struct timespec modified;
} here;

/* Real paths, for tsearch(). */
static void *claimed;

static int compare(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int join(char path[PATH_MAX], const char *folder, const char *name)
{
	errno = ENAMETOOLONG;
	return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ? 0 : -1;
}

void tree_begin_layer(void)
{
	tdestroy(claimed, free);
	claimed = NULL;
}

/* No walk_next(): the kernel follows what exists, within the chroot, and the pool would grow. */
static int make_way(char *path, int *links);

static int make_step(const char *name, int *links)
{
	char target[PATH_MAX] = "";

	if (chdir(name) == 0)
		return 0;
	if (errno != ENOENT && errno != ENOTDIR)
		return -1;
	/* A link to a folder that is not there yet. */
	if (readlink(name, target, sizeof target - 1) > 0) {
		errno = ELOOP;
		return ++*links > LINKS_MOST ? -1 : make_way(target, links);
	}
	if (unlink(name) < 0 && errno != ENOENT)
		return -1;
	return mkdir(name, 0755) < 0 ? -1 : chdir(name);
}

static int make_way(char *path, int *links)
{
	char *rest;

	if (path[0] == '/')
		TRY(chdir("/"));
	for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		TRY(make_step(name, links));
	return 0;
}

static int note_place(const char *path)
{
	struct stat about;

	if (!getcwd(here.real, sizeof here.real) || stat(".", &about) < 0)
		return -1;
	if (text_equal(here.real, "/"))
		here.real[0] = '\0';
	errno = ENAMETOOLONG;
	if (path_depth(here.real) > DEPTH_MOST)
		return -1;
	text_copy(here.asked, sizeof here.asked, path);
	here.modified = about.st_mtim;
	here.is_entered = here.is_known = true;
	return 0;
}

int tree_enter(const char *path, bool make)
{
	char names[PATH_MAX];
	int links = 0;

	if (here.is_known && text_equal(here.asked, path))
		return 0;
	TRY(tree_leave());
	text_copy(names, sizeof names, path);
	if (chdir(path) < 0 && (!make || make_way(names, &links) < 0))
		return -1;
	return note_place(path);
}

int tree_leave(void)
{
	const struct timespec times[] = { here.modified, here.modified };
	bool was_entered = here.is_entered;

	here.is_entered = here.is_known = false;
	return was_entered ? utimensat(AT_FDCWD, ".", times, 0) : 0;
}

int tree_claim(const char *name)
{
	char path[PATH_MAX];

	TRY(join(path, here.real, name));
	if (tfind(path, &claimed, compare))
		return 0;

	char *copy = strdup(path);

	if (copy && tsearch(copy, &claimed, compare))
		return 0;
	free(copy);
	errno = ENOMEM;
	return -1;
}

static int remove_within(int outer, const char *name, const char *path, bool spare_claimed);

static int remove_one(int folder, const char *folder_path, const char *name, bool spare_claimed)
{
	char path[PATH_MAX];
	struct stat about;

	if (fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	TRY(join(path, folder_path, name));
	if (S_ISDIR(about.st_mode))
		TRY(remove_within(folder, name, path, spare_claimed));
	if (spare_claimed && tfind(path, &claimed, compare))
		return 0;
	/* It may be a link that the way to the current folder led through. */
	here.is_known = here.is_known && S_ISREG(about.st_mode);
	if (unlinkat(folder, name, S_ISDIR(about.st_mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	return spare_claimed && errno == ENOTEMPTY ? 0 : -1;
}

static int remove_within(int outer, const char *name, const char *path, bool spare_claimed)
{
	autoclosedir DIR *listing = open_listing(outer, name);
	struct stat about;

	if (!listing || fstat(dirfd(listing), &about) < 0)
		return -1;
	FOR_EACH_ENTRY (entry, listing)
		TRY(remove_one(dirfd(listing), path, entry->d_name, spare_claimed));
	return errno ? -1
		     : futimens(dirfd(listing),
				(const struct timespec[]){ about.st_mtim, about.st_mtim });
}

int tree_remove(const char *name)
{
	return remove_one(AT_FDCWD, here.real, name, false);
}

int tree_white_out(const char *name)
{
	return remove_one(AT_FDCWD, here.real, name, true);
}

int tree_make_opaque(void)
{
	return remove_within(AT_FDCWD, ".", here.real, true);
}

static int measure(int outer, const char *name, int64_t *bytes)
{
	struct stat about;

	TRY(fstatat(outer, name, &about, AT_SYMLINK_NOFOLLOW));
	*bytes += about.st_blocks * 512 / (S_ISDIR(about.st_mode) ? 1 : (int64_t)about.st_nlink);
	if (!S_ISDIR(about.st_mode))
		return 0;

	autoclosedir DIR *listing = open_listing(outer, name);

	if (!listing)
		return -1;
	FOR_EACH_ENTRY (entry, listing)
		TRY(measure(dirfd(listing), entry->d_name, bytes));
	return errno ? -1 : 0;
}

int64_t tree_measure(void)
{
	int64_t bytes = 0;

	return measure(AT_FDCWD, "/", &bytes) < 0 ? -1 : bytes;
}
