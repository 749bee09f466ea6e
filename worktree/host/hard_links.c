#include "worktree/host/hard_links.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/units.h"
#include "worktree/host/copy.h"

#include <limits.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/xattr.h>

#define LOCK_FILE "hard-links.lock"
/* One name will do under that lock, and a copy that a kill left behind goes with the next. */
#define UNFINISHED ".cordon-copy"

/* The names that were found for one file. */
struct names {
	const struct found_file *first;
	size_t count;
};

static int compare(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int by_file(const struct found_file *one, const struct found_file *other)
{
	int order = compare(one->device, other->device);

	return order ? order : compare(one->inode, other->inode);
}

static int by_name(const void *left, const void *right)
{
	const struct found_file *one = left;
	const struct found_file *other = right;
	int order = by_file(one, other);

	order = order ? order : compare(one->folder, other->folder);
	return order ? order : strcmp(path_name(one->path), path_name(other->path));
}

/* Another user's file that the caller cannot write, the task cannot change either. */
static bool can_be_changed(const struct found_file *file)
{
	struct stat about;

	return fstatat(file->base, file->path, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (about.st_uid == geteuid() || faccessat(file->base, file->path, W_OK, 0) == 0);
}

/* Goes on from `*names` to the next file that has a name elsewhere. Begin with a zeroed one. */
static bool next_shared(struct tree_search *search, struct names *names)
{
	if (!search->linked_count)
		return false;
	if (!names->first) {
		qsort(search->linked, search->linked_count, sizeof *search->linked, by_name);
		names->first = search->linked;
	}

	const struct found_file *end = search->linked + search->linked_count;

	while ((names->first += names->count) < end) {
		const struct found_file *first = names->first;
		/* Two shares can show the same folder. */
		nlink_t distinct = 1;

		for (names->count = 1;
		     first + names->count < end && by_file(first, first + names->count) == 0;
		     names->count++)
			distinct += by_name(first + names->count - 1, first + names->count) != 0;
		if (distinct < first->links && can_be_changed(first))
			return true;
	}
	return false;
}

static const char *whole_path(const struct found_file *file)
{
	const char *base = path_resolve(pool_format("/proc/self/fd/%d", file->base));

	return pool_format("%s%s", base ? base : ".", file->path + 1);
}

link_samples hard_links_sample(struct tree_search *search)
{
	struct names names = { 0 };
	link_samples samples = { 0 };

	while (samples.count < LINK_SAMPLES_MOST && next_shared(search, &names)) {
		struct link_sample sample = { .path = whole_path(names.first) };

		/* Another launch may have replaced it already. */
		if (lstat(sample.path, &sample.about) == 0 &&
		    sample.about.st_ino == names.first->inode)
			APPEND(samples, sample);
	}
	return samples;
}

const char *hard_links_find_changed(link_samples samples)
{
	struct stat now;

	FOR_EACH (sample, samples)
		if (lstat(sample->path, &now) < 0 || now.st_ino != sample->about.st_ino ||
		    memcmp(&now.st_ctim, &sample->about.st_ctim, sizeof now.st_ctim) != 0)
			return sample->path;
	return NULL;
}

/* With its access control list. One that the caller may not set is left out. */
static void copy_attributes(int from, int to)
{
	static char list[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t length = flistxattr(from, list, sizeof list);

	/* The one that it has inherited from the folder. */
	fremovexattr(to, "system.posix_acl_access");
	for (const char *name = list; length > 0 && name < list + length;
	     name += strlen(name) + 1) {
		ssize_t size = fgetxattr(from, name, value, sizeof value);

		if (size >= 0)
			fsetxattr(to, name, value, (size_t)size, 0);
	}
}

/* Its writer would go on in the file that the folder no longer has. Only then is a lease refused.
 */
static bool is_being_written(int file)
{
	/* Or a writer that came just now would end us by SIGIO. */
	sighandler_t before = signal(SIGIO, SIG_IGN);
	bool is_refused = fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;

	fcntl(file, F_SETLEASE, F_UNLCK);
	signal(SIGIO, before);
	return is_refused;
}

static int make_copy(int folder, const char *name, int64_t *bytes)
{
	autoclose int from = open_without_links(folder, name, O_RDONLY | O_NONBLOCK, 0);
	autoclose int to =
		open_without_links(folder, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL, 0600);
	struct stat before;
	struct stat after;

	if (from < 0 || to < 0 || fstat(from, &before) < 0 ||
	    copy_data(from, to, before.st_size) < 0)
		return -1;
	/* A group that the caller has left cannot be kept; another owner must be. */
	if (fchown(to, before.st_uid, before.st_gid) < 0 && before.st_uid != geteuid())
		return -1;
	copy_attributes(from, to);
	if (fchmod(to, before.st_mode & ALLPERMS) < 0 ||
	    futimens(to, (struct timespec[]){ before.st_atim, before.st_mtim }) < 0 ||
	    fstat(from, &after) < 0)
		return -1;
	*bytes += before.st_size;
	if (!is_being_written(from) && after.st_size == before.st_size &&
	    memcmp(&after.st_mtim, &before.st_mtim, sizeof after.st_mtim) == 0)
		return 0;
	errno = ETXTBSY;
	return -1;
}

static bool is_still_there(int folder, const struct found_file *file)
{
	struct stat about;

	return fstatat(folder, path_name(file->path), &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	       about.st_dev == file->device && about.st_ino == file->inode;
}

/* No pool here, as there can be very many. */
static int open_folder_of(const struct found_file *file)
{
	char path[PATH_MAX];

	text_copy(path, sizeof path, file->path);
	path[path_name(path) - path] = '\0';
	return open_directory(file->base, path);
}

struct copy_made {
	int folder; /* -1 until there is one */
	const char *name;
};

static void close_copy(struct copy_made *copy)
{
	close_fd(&copy->folder);
}

static int replace(const struct found_file *file, struct copy_made *copy, int64_t *bytes)
{
	const char *name = path_name(file->path);
	autoclose int folder = open_folder_of(file);
	struct stat about;

	/* Another launch may have been first. */
	if (folder < 0 || fstat(folder, &about) < 0 || !is_still_there(folder, file))
		return 0;

	LEND_RIGHTS(folder, ".", &about, S_IRWXU);

	unlinkat(folder, UNFINISHED, 0);

	/* Names that lie in different mounts of one file system cannot be linked from here. */
	bool is_ready = (copy->folder >= 0 &&
			 linkat(copy->folder, copy->name, folder, UNFINISHED, 0) == 0) ||
			make_copy(folder, name, bytes) == 0;
	bool is_wanted = !is_ready || is_still_there(folder, file);

	if (is_ready && is_wanted && renameat(folder, UNFINISHED, folder, name) == 0) {
		close_fd(&copy->folder);
		*copy = (struct copy_made){ .folder = fcntl(folder, F_DUPFD_CLOEXEC, 0),
					    .name = name };
		return 0;
	}

	int code = errno;

	unlinkat(folder, UNFINISHED, 0);
	errno = code;
	return is_wanted ? -1 : 0;
}

static int replace_all(struct names names, int64_t *bytes, struct error *err)
{
	__attribute__((cleanup(close_copy))) struct copy_made copy = { .folder = -1 };

	for (const struct found_file *file = names.first; file < names.first + names.count;
	     file++) {
		if (replace(file, &copy, bytes) == 0)
			continue;

		int code = errno;

		error_set(err, STATUS_FAILED, code,
			  "%.1000s is a hard link to a file that the task must not change, and "
			  "cannot "
			  "be replaced by a copy",
			  whole_path(file));
		if (code == ETXTBSY)
			return fail_advising(err,
					     "a program has it open for writing; end that first");
		return fail_advising(err, "share it with --ro, or give --allow-hard-links");
	}
	return 0;
}

static int wait_for_lock(int lock, struct error *err)
{
	while (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return fail_errno(err, "cannot lock " LOCK_FILE " in the state folder");
		progress_tick(NO_DEADLINE);
		TRY(signals_check(err));
		usleep(10000);
	}
	return 0;
}

int hard_links_break(struct tree_search *search, const struct state *state, struct error *err)
{
	struct names names = { 0 };
	int64_t files = 0;
	int64_t bytes = 0;

	if (!next_shared(search, &names))
		return 0;

	/* Or a second launch could put its copy over what the first one's task has written. */
	autoclose int lock = open_without_links(state->folder, LOCK_FILE, O_WRONLY | O_CREAT, 0600);
	SHOW_PROGRESS("copying hard-linked files");

	TRY(wait_for_lock(lock, err));
	do {
		TRY(replace_all(names, &bytes, err));
		TRY(signals_check(err));
		progress_tick(NO_DEADLINE);
		files++;
	} while (next_shared(search, &names));
	/* Once for all, as a sync of each would take minutes. */
	FOR_EACH (base, search->bases) {
		autoclose int folder = openat(*base, ".", O_RDONLY | O_CLOEXEC);

		if (folder >= 0)
			syncfs(folder);
	}
	say("replaced %s by copies (%s), so that the task cannot change files elsewhere through "
	    "them",
	    text_counted(files, "hard link"), text_from_size(bytes));
	return 0;
}
