#include "store/snapshots/layer_files.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/json.h"
#include "common/progress.h"
#include "common/stack.h"
#include "worktree/host/copy.h"
#include "worktree/host/rights.h"

#include <linux/limits.h>
#include <sys/xattr.h>

enum { BLOCK_BYTES = 512 };

struct copying {
	const struct layer_copy *order;
	int top;       /* of the copy */
	json_t *twins; /* for each file with several names, where its copy is */
	int64_t bytes;
};

struct entry {
	const char *name;
	const char *path; /* from the top */
	int from, to;	  /* the folders that it is in */
	struct stat about;
};

static void copy_attributes(int from, int to)
{
	static char list[XATTR_LIST_MAX];
	static char value[XATTR_SIZE_MAX];
	ssize_t length = flistxattr(from, list, sizeof list);

	for (const char *name = list; length > 0 && name < list + length;
	     name += strlen(name) + 1) {
		ssize_t size = text_after(name, "user.") && !text_after(name, OVERLAY_MARKS)
				       ? fgetxattr(from, name, value, sizeof value)
				       : -1;

		if (size >= 0)
			fsetxattr(to, name, value, (size_t)size, 0);
	}
}

static int finish(int from, int to, const struct stat *about)
{
	mode_t needed = S_ISDIR(about->st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;

	copy_attributes(from, to);
	TRY(fchmod(to, (about->st_mode & (ACCESSPERMS | S_ISVTX)) | needed));
	return futimens(to, (struct timespec[]){ about->st_atim, about->st_mtim });
}

static bool link_to_twin(struct copying *work, const struct entry *file)
{
	const char *key = pool_format("%llu", (unsigned long long)file->about.st_ino);
	const char *twin = json_string_value(json_object_get(work->twins, key));

	if (twin)
		return linkat(work->top, twin, file->to, file->name, 0) == 0;
	json_object_set_new(work->twins, key, json_string_nocheck(file->path));
	return false;
}

static int copy_file(struct copying *work, const struct entry *file)
{
	if (work->order->links && linkat(file->from, file->name, file->to, file->name, 0) == 0)
		return 0;
	if (file->about.st_nlink > 1 && link_to_twin(work, file))
		return 0;

	LEND_RIGHTS(file->from, file->name, &file->about, S_IRUSR);
	autoclose int from = open_without_links(file->from, file->name, O_RDONLY | O_NONBLOCK, 0);

	TRY(from);

	autoclose int to =
		open_without_links(file->to, file->name, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (to < 0 || copy_data(from, to, file->about.st_size) < 0)
		return -1;
	work->bytes += file->about.st_blocks * BLOCK_BYTES;
	return finish(from, to, &file->about);
}

static int copy_link(const struct entry *link)
{
	const char *text = read_link(link->from, link->name);

	if (!text || symlinkat(text, link->to, link->name) < 0)
		return -1;
	return utimensat(link->to, link->name,
			 (struct timespec[]){ link->about.st_atim, link->about.st_mtim },
			 AT_SYMLINK_NOFOLLOW);
}

static int fail_at(const struct copying *work, const char *path, struct error *err)
{
	return fail_errno(err, "cannot copy %.1000s of %s", path, work->order->from.items[0]);
}

static bool reaches_the_rest(const struct copying *work, const struct stack *stack)
{
	for (size_t i = work->order->own; i < stack->count; i++)
		if (stack->folders[i] >= 0)
			return true;
	return false;
}

static int copy_within(struct copying *work, const struct stack *stack, int to, const char *path,
		       struct error *err);

static int copy_folder(struct copying *work, const struct stack *outer, const struct entry *folder,
		       bool covers, struct error *err)
{
	LEND_RIGHTS(folder->from, folder->name, &folder->about, S_IRUSR | S_IXUSR);
	autoclosestack struct stack inner = { 0 };
	bool is_new = mkdirat(folder->to, folder->name, 0700) == 0;

	if (!is_new && errno != EEXIST)
		return fail_at(work, folder->path, err);

	const int flags = O_RDONLY | O_DIRECTORY;
	autoclose int to = open_without_links(folder->to, folder->name, flags, 0);

	if (to < 0 && !is_new)
		return 0;

	autoclose int from = to < 0 ? -1 : open_without_links(folder->from, folder->name, flags, 0);

	if (from < 0 || stack_enter(outer, folder->name, &inner) < 0 ||
	    (covers && !reaches_the_rest(work, &inner) &&
	     make_opaque(folder->to, folder->name) < 0))
		return fail_at(work, folder->path, err);
	TRY(copy_within(work, &inner, to, folder->path, err));
	work->bytes += folder->about.st_blocks * BLOCK_BYTES;
	return is_new && finish(from, to, &folder->about) < 0 ? fail_at(work, folder->path, err)
							      : 0;
}

static int copy_entry(struct copying *work, const struct stack *stack, struct entry *entry,
		      struct error *err)
{
	const struct stack rest = stack_from(stack, work->order->own);
	bool covers = stack_find(&rest, entry->name, &entry->about) >= 0;
	int layer = stack_find(stack, entry->name, &entry->about);
	int result = 0;

	if (layer < 0 && errno != ENOENT)
		return fail_at(work, entry->path, err);

	mode_t mode = layer < 0 ? 0 : entry->about.st_mode;

	entry->from = layer < 0 ? -1 : stack->folders[layer];
	if (S_ISDIR(mode))
		return copy_folder(work, stack, entry, covers, err);
	if (S_ISREG(mode))
		result = copy_file(work, entry);
	else if (S_ISLNK(mode))
		result = copy_link(entry);
	else if (covers)
		result = make_whiteout(entry->to, entry->name);
	return result < 0 && errno != EEXIST ? fail_at(work, entry->path, err) : 0;
}

static int copy_within(struct copying *work, const struct stack *stack, int to, const char *path,
		       struct error *err)
{
	POOL_SCOPE;
	strings names = { 0 };

	if (path_depth(path) > LAYER_DEPTH_MOST)
		return fail(err, "folders are nested over %d deep at %.500s", LAYER_DEPTH_MOST,
			    path);
	if (stack_list(stack, work->order->own, &names) < 0)
		return fail_at(work, path, err);
	progress_tick(NO_DEADLINE);
	TRY(signals_check(err));
	FOR_EACH (name, names)
		TRY(copy_entry(work, stack,
			       &(struct entry){ *name, path_join(path, *name), .to = to }, err));
	return 0;
}

int layer_copy(const struct layer_copy *copy, struct error *err)
{
	struct stat about = { .st_mode = S_IFDIR | S_IRWXU };

	lstat(copy->from.items[0], &about);
	mkdir(copy->to, (about.st_mode & ACCESSPERMS) | S_IRWXU);

	LEND_RIGHTS(AT_FDCWD, copy->from.items[0], &about, S_IRUSR | S_IXUSR);
	json_auto_t *twins = json_object();
	autoclose int top = open_directory(AT_FDCWD, copy->to);
	struct copying work = { .order = copy, .top = top, .twins = twins };
	autoclosestack struct stack stack = { 0 };

	if (top < 0 || stack_open(copy->from, &stack) < 0)
		return fail_at(&work, ".", err);
	TRY(copy_within(&work, &stack, top, ".", err));
	if (copy->bytes)
		*copy->bytes += work.bytes;
	return 0;
}
