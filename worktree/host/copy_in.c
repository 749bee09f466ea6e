#include "worktree/host/copy_in.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "worktree/host/copy.h"

#include <stdio.h>
#include <strings.h>

struct copying {
	const struct copy_in *asked;
	struct owner owner;
	uint64_t mount;
};

/* Where one thing goes. */
struct place {
	const struct stack *folder;
	const char *path; /* inside */
};

static uint64_t mount_of(int folder, const char *name)
{
	struct statx about;

	return statx(folder, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_MNT_ID, &about) == 0
		       ? about.stx_mnt_id
		       : 0;
}

static int refuse_mount(struct place place, struct error *err)
{
	return fail(err, "%s is hidden, protected or shared, and no part of the task's own files",
		    place.path);
}

/* `mode` gets that of what is there, or 0. */
static int look_at(const struct copying *work, struct place place, mode_t *mode, struct error *err)
{
	const char *name = path_name(place.path);
	/* A rename over a mount point of another namespace would succeed, and take that cover off.
	 */
	uint64_t mount = mount_of(place.folder->folders[0], name);
	struct stat about = { 0 };

	if ((mount && mount != work->mount) || path_within_any(place.path, work->asked->barred))
		return refuse_mount(place, err);
	if (stack_find(place.folder, name, &about) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot look at the task's %s", place.path);
	*mode = is_whiteout(&about) ? 0 : about.st_mode;
	return 0;
}

/* It is made if need be. */
static int enter(const struct copying *work, struct place place, struct stack *inner,
		 struct error *err)
{
	ACT_ON_FILES_AS(work->owner);
	mode_t mode;

	TRY(look_at(work, place, &mode, err));
	if (S_ISLNK(mode))
		return fail(err, "the task's %s is a link; name the real path", place.path);
	if (mode && !S_ISDIR(mode))
		return fail(err, "the task's %s is no folder", place.path);
	if (stack_make_parent(place.folder, path_join(path_name(place.path), "."), inner) < 0)
		return fail_errno(err, "cannot make the folder %s", place.path);
	return mount_of(inner->folders[0], "") == work->mount ? 0 : refuse_mount(place, err);
}

static int write_draft(int from, const struct stat *about, int folder, const char *draft)
{
	if (S_ISLNK(about->st_mode)) {
		const char *text = read_link(from, "");

		return text ? symlinkat(text, folder, draft) : -1;
	}

	autoclose int to = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  about->st_mode & 0755);

	return to < 0 ? -1 : copy_data(from, to, about->st_size);
}

static int put(const struct copying *work, int from, const struct stat *about, struct place place,
	       struct error *err)
{
	ACT_ON_FILES_AS(work->owner);
	const char *draft = pool_format(".cordon-cp.%s", random_hex(16));
	int folder = place.folder->folders[0];
	mode_t mode;

	TRY(look_at(work, place, &mode, err));
	if (S_ISDIR(mode))
		return fail(err, "the task's %s is a folder", place.path);
	if (write_draft(from, about, folder, draft) == 0 &&
	    renameat(folder, draft, folder, path_name(place.path)) == 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot write the task's %s", place.path);
	unlinkat(folder, draft, 0);
	return -1;
}

static int copy_any(const struct copying *work, const char *source, struct place place, int depth,
		    struct error *err);

/* Into the folder `within`. */
static int copy_entries(const struct copying *work, const char *source, struct place within,
			int depth, struct error *err)
{
	autoclose int folder = open_directory(AT_FDCWD, source);
	strings names = { 0 };

	if (depth >= COPY_DEPTH_MOST)
		return fail(err, "folders are nested over %d deep at %.500s", COPY_DEPTH_MOST,
			    source);
	if (folder < 0 || list_folder(folder, ".", &names) < 0)
		return fail_errno(err, "cannot read %s", source);
	FOR_EACH (name, names) {
		POOL_SCOPE;
		const char *entry = path_join(source, *name);
		const struct place place = { within.folder, path_join(within.path, *name) };

		if (path_within_any(entry, work->asked->withheld) ||
		    path_within_any(place.path, work->asked->barred))
			complain("skipped %s: it is hidden from tasks", entry);
		else if (strcasecmp(*name, ".git") != 0)
			TRY(copy_any(work, entry, place, depth + 1, err));
	}
	return 0;
}

static int copy_any(const struct copying *work, const char *source, struct place place, int depth,
		    struct error *err)
{
	autoclose int handle = open_without_links(AT_FDCWD, source, O_PATH | O_NOFOLLOW, 0);
	autoclosestack struct stack inner = { 0 };
	int signal = signals_take();
	struct stat about;

	progress_tick(NO_DEADLINE);
	if (signal)
		return fail_status(err, STATUS_SIGNAL_BASE + signal, "stopped before %s", source);
	if (handle < 0 || fstat(handle, &about) < 0)
		return fail_errno(err, "cannot open %s", source);
	if (S_ISLNK(about.st_mode))
		return put(work, handle, &about, place, err);
	if (S_ISDIR(about.st_mode)) {
		TRY(enter(work, place, &inner, err));
		return copy_entries(work, source, (struct place){ &inner, place.path }, depth, err);
	}
	if (!S_ISREG(about.st_mode)) {
		complain("skipped %s: neither a file nor a folder", source);
		return 0;
	}

	/* Through the descriptor, as the name could be a FIFO's by now. */
	autoclose int from = open(pool_format("/proc/self/fd/%d", handle), O_RDONLY | O_CLOEXEC);

	return from < 0 ? fail_errno(err, "cannot read %s", source)
			: put(work, from, &about, place, err);
}

/* Through the folders on the way, of which `place` is the next. */
static int descend(const struct copying *work, const char *source, struct place place,
		   const char *const *rest, struct error *err)
{
	autoclosestack struct stack inner = { 0 };

	if (!*rest)
		return copy_any(work, source, place, 0, err);
	TRY(enter(work, place, &inner, err));
	return descend(work, source, (struct place){ &inner, path_join(place.path, *rest) },
		       rest + 1, err);
}

bool copy_in_has_folder(const struct stack *top, const char *path)
{
	autoclosestack struct stack inner = { 0 };

	return stack_enter(top, path, &inner) == 0;
}

int copy_in(const struct copy_in *copy, const struct stack *top, const char *source,
	    const char *path, struct error *err)
{
	SHOW_PROGRESS("copying");
	strings names = text_pieces(path, '/');
	struct stat about;

	if (fstat(top->folders[0], &about) < 0)
		return fail_errno(err, "cannot open the task's %s", copy->inner);

	const struct copying work = { .asked = copy,
				      .owner = { about.st_uid, about.st_gid },
				      .mount = mount_of(top->folders[0], "") };

	if (!names.count)
		return copy_entries(&work, source, (struct place){ top, copy->inner }, 0, err);
	if (names.count > COPY_DEPTH_MOST)
		return fail(err, "the path is over %d folders deep", COPY_DEPTH_MOST);
	return descend(&work, source, (struct place){ top, path_join(copy->inner, names.items[0]) },
		       names.items + 1, err);
}
