#include "worktree/host/copy.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/progress.h"

#include <linux/fs.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

bool link_stays_inside(const char *text, int depth)
{
	/* After a name, which may be a link itself, there is no telling where ".." leads. */
	FOR_EACH (name, text_pieces(text, '/'))
		if (!text_equal(*name, ".."))
			depth = text_equal(*name, ".") ? depth : 1;
		else if (--depth < 1)
			return false;
	return text[0] != '/';
}

static int copy_link(int handle, const struct copy *item)
{
	const char *text = read_link(handle, "");

	if (!text)
		return -1;
	if (item->manner != COPY_WARY || link_stays_inside(text, item->depth))
		return symlinkat(text, item->folder, item->name);
	complain("skipped %s: a link that could lead out of the copy", item->path);
	return 0;
}

/* Holes stay holes. Only `size` bytes, or a file that keeps growing would never end. */
int copy_data(int from, int to, off_t size)
{
	/* XFS and btrfs can share the blocks, however many. */
	for (off_t at = ioctl(to, FICLONE, from) == 0 ? size : 0; at < size;) {
		at = lseek(from, at, SEEK_DATA);

		off_t hole = at < 0 ? -1 : lseek(from, at, SEEK_HOLE);
		off_t end = hole < size ? hole : size;

		if (hole < 0 && errno != ENXIO)
			return -1;
		if (end <= at)
			break;

		ssize_t sent = lseek(to, at, SEEK_SET) < 0
				       ? -1
				       : sendfile(to, from, &at, (size_t)(end - at));

		TRY(sent);
		if (sent == 0)
			break;
	}

	off_t now = lseek(from, 0, SEEK_END);

	return ftruncate(to, now < size ? now : size);
}

static int copy_file(int handle, const struct stat *about, const struct copy *item)
{
	/* Through the descriptor, as the name could be a FIFO's by now. */
	autoclose int from =
		open(pool_format("/proc/self/fd/%d", handle), O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	TRY(from);

	autoclose int to = openat(item->folder, item->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  about->st_mode & 0755);

	return to < 0 ? -1 : copy_data(from, to, about->st_size);
}

static bool has_name(strings names, const char *wanted)
{
	FOR_EACH (name, names)
		if (strcasecmp(*name, wanted) == 0)
			return true;
	return false;
}

bool name_hints_at_a_git_directory(const char *name)
{
	return strcasecmp(name, "HEAD") == 0 || strcasecmp(name, "commondir") == 0 ||
	       strcasecmp(name, "objects") == 0 || strcasecmp(name, "refs") == 0;
}

bool names_make_a_git_directory(strings names)
{
	return has_name(names, "commondir") ||
	       (has_name(names, "objects") && has_name(names, "refs"));
}

static int copy_stacked(const struct stack *from, const char *name, const struct copy *item,
			struct error *err);

/* `files` is the folder on its layers. */
static int copy_folder(const struct stack *files, mode_t mode, const struct copy *item,
		       struct error *err)
{
	strings names = { 0 };

	if (item->depth >= COPY_DEPTH_MOST)
		return fail(err, "folders are nested over %d deep at %.500s", COPY_DEPTH_MOST,
			    item->path);
	if (stack_list(files, files->count, &names) < 0 ||
	    mkdirat(item->folder, item->name, (mode & 0755) | 0700) < 0)
		return fail_errno(err, "cannot copy %s", item->path);

	autoclose int made =
		openat(item->folder, item->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (made < 0)
		return fail_errno(err, "cannot copy %s", item->path);
	FOR_EACH (name, names) {
		struct copy inner = *item;

		inner.path = path_join(item->path, *name);
		inner.folder = made;
		inner.name = *name;
		inner.depth++;
		if (item->manner == COPY_WARY && strcasecmp(*name, "HEAD") == 0 &&
		    names_make_a_git_directory(names))
			complain("skipped %s: it would make its folder a git directory",
				 inner.path);
		else if (item->manner == COPY_WHOLE || strcasecmp(*name, ".git") != 0)
			TRY(copy_stacked(files, *name, &inner, err));
	}
	return 0;
}

static bool may_read(struct owner reader, const struct stat *about)
{
	mode_t needed = S_ISDIR(about->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
	mode_t given = about->st_gid == reader.gid ? about->st_mode >> 3 : about->st_mode;

	return reader.uid == 0 || about->st_uid == reader.uid || (given & needed) == needed;
}

bool time_is_before(struct timespec one, struct timespec other)
{
	return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

/* The time from before the copying, so that a file that changed meanwhile does not look newer. */
static int keep_time(const struct stat *about, const struct copy *item, struct error *err)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, about->st_mtim };

	if (!item->newest)
		return 0;
	if (time_is_before(*item->newest, about->st_mtim))
		*item->newest = about->st_mtim;
	if (utimensat(item->folder, item->name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "cannot set the time of %s", item->path);
	return 0;
}

static int copy_stacked(const struct stack *from, const char *name, const struct copy *item,
			struct error *err)
{
	/* What the host asked for by name must not be a link; any other is opened as such. */
	bool by_name = item->manner == COPY_WARY && !item->depth;
	int flags = O_PATH | (by_name ? 0 : O_NOFOLLOW);
	autoclose int handle = from->count > 1
				       ? stack_open_file(from, name, flags)
				       : open_without_links(from->folders[0], name, flags, 0);
	struct stat about;

	progress_tick(NO_DEADLINE);
	if (path_within_any(item->path, item->withheld))
		return 0;
	if (handle < 0 && errno == ENOENT && !by_name)
		return 0;
	if (handle < 0 && errno == ELOOP)
		return fail(err, "%s is a link or lies behind one; name the real path", item->path);
	if (handle < 0 || fstat(handle, &about) < 0)
		return fail_errno(err, "cannot open %s%s",
				  item->manner == COPY_WARY ? "the task's " : "", item->path);
	if (item->reader && caller()->is_root && !may_read(*item->reader, &about)) {
		complain("skipped %s: the repository's owner cannot read it", item->path);
		return 0;
	}
	if (S_ISDIR(about.st_mode)) {
		autoclosestack struct stack files = { .folders = { take_fd(&handle) }, .count = 1 };

		if (from->count > 1) {
			stack_close(&files);
			if (stack_enter(from, name, &files) < 0)
				return fail_errno(err, "cannot copy %s", item->path);
		}
		TRY(copy_folder(&files, about.st_mode, item, err));
		return keep_time(&about, item, err);
	}
	if (S_ISREG(about.st_mode) || S_ISLNK(about.st_mode)) {
		int result = S_ISLNK(about.st_mode) ? copy_link(handle, item)
						    : copy_file(handle, &about, item);

		return result < 0 ? fail_errno(err, "cannot copy %s", item->path)
				  : keep_time(&about, item, err);
	}
	if (by_name)
		return fail(err, "%s is neither a file nor a folder", item->path);
	complain("skipped %s: neither a file nor a folder", item->path);
	return 0;
}

int copy_item(int from, const char *name, const struct copy *item, struct error *err)
{
	return copy_stacked(&(struct stack){ .folders = { from }, .count = 1 }, name, item, err);
}

int copy_out(const struct stack *top, const char *path, const char *target, struct error *err)
{
	SHOW_PROGRESS("copying");

	if (strcasestr(pool_format("/%s/", path), "/.git/"))
		return fail(err, "a .git is never copied, as git would run what a task put there");
	if (file_exists(AT_FDCWD, target))
		return fail(err, "%s exists; delete it, or name another place", target);
	if (copy_stacked(top, path, &(struct copy){ path, AT_FDCWD, target }, err) < 0)
		return fail_within(err, "the copy to %s failed", target);
	return 0;
}

int put_file(const char *folder, const char *name, const char *text, struct error *err)
{
	const char *path = path_join(folder, name);

	if (!text || create_file(AT_FDCWD, path, text) == 0 ||
	    (errno == ENOENT && make_folders(path_parent(path), 0755) == 0 &&
	     create_file(AT_FDCWD, path, text) == 0))
		return 0;
	return fail_errno(err, "cannot write %s", path);
}

int open_parent_beneath(int top, const char *path, bool is_users)
{
	autoclose int folder = open_directory(top, ".");
	strings names = text_pieces(path, '/');
	struct stat above;

	for (size_t i = 0; i + 1 < names.count && folder >= 0; i++) {
		autoclose int outer = take_fd(&folder);
		bool is_new = mkdirat(outer, names.items[i], is_users ? 0777 : 0755) == 0;

		if (is_new || errno == EEXIST)
			folder = open_directory(outer, names.items[i]);
		if (is_new && is_users && caller()->is_root && fstat(outer, &above) == 0)
			TRY(fchownat(folder, "", above.st_uid, above.st_gid, AT_EMPTY_PATH));
	}
	return take_fd(&folder);
}

bool have_same_bytes(int left, int right)
{
	static char bytes[2][1 << 16];

	for (;;) {
		ssize_t got = read(left, bytes[0], sizeof bytes[0]);

		if (got < 0 || read(right, bytes[1], sizeof bytes[1]) != got ||
		    memcmp(bytes[0], bytes[1], (size_t)got) != 0)
			return false;
		if (got == 0)
			return true;
	}
}
