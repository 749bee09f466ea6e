#include "mounts/build.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/idmap.h"
#include "mounts/listing.h"
#include "mounts/overlay.h"
#include "mounts/tree.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

/* Where the files that are mounted over the host's have their home. */
#define STAGING INNER_RUNTIME "/files"

struct mount_builder {
	const struct mount_plan *plan;
	int root;
	int stage;	    /* the tmpfs in which overlays are put together, or -1 */
	LIST(int) unsealed; /* hidden folders, which stay writable while mount points are made */
	unsigned staged;
	int staging;
	const char *last_path;
	int last_folder;
	int memory; /* the tmpfs of which the scratch folders are parts, or -1 */
};

/* A path in the new root; a final link is opened itself. */
static int open_inner(const struct mount_builder *builder, const char *path)
{
	return open_without_links(builder->root, path[1] ? path + 1 : ".", O_PATH | O_NOFOLLOW, 0);
}

static int make_inner(struct mount_builder *builder, const char *path, bool folder);

/* Opens a folder, which is made if need be. The steps of one folder come together, so it is kept
 * open. */
static int enter_folder(struct mount_builder *builder, const char *path)
{
	if (text_equal(path, "/"))
		return builder->root;
	if (!text_equal(path, builder->last_path)) {
		int folder = open_inner(builder, path);

		if (folder < 0 && errno == ENOENT)
			folder = make_inner(builder, path, true);
		close_fd(&builder->last_folder);
		builder->last_folder = folder;
		builder->last_path = folder < 0 ? "" : path;
	}
	return builder->last_folder;
}

/* Makes `path` and the folders above it, unless they are there. Returns its folder, as above. */
static int make_entry(struct mount_builder *builder, const char *path, bool folder)
{
	int parent = enter_folder(builder, path_parent(path));
	const char *name = path_name(path);

	TRY(parent);
	if ((folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0444, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return parent;
}

/* The same, and opens it. */
static int make_inner(struct mount_builder *builder, const char *path, bool folder)
{
	int parent = make_entry(builder, path, folder);

	return parent < 0 ? -1
			  : open_without_links(parent, path_name(path), O_PATH | O_NOFOLLOW, 0);
}

static bool is_folder(int fd)
{
	struct statx about;

	return look_without_waiting(fd, "", STATX_TYPE, &about) == 0 && S_ISDIR(about.stx_mode);
}

/* Before Linux 6.15, a part of a mount can be cloned only once that is attached. */
static int stage_tree(struct mount_builder *builder, int tree)
{
	const char *name = pool_format("%u", builder->staged++);

	TRY(mkdirat(builder->staging, name, 0755));
	return tree_attach(tree, builder->staging, name);
}

static int make_device(struct mount_builder *builder, const struct mount_step *step)
{
	/* Read-only keeps the node as it is; the device can be written all the same. */
	const uint64_t flags = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;

	if (step->tree < 0)
		return tree_clone_path(step->source, flags);

	TRY(stage_tree(builder, step->tree));

	autoclose int node = open_without_links(step->tree, IDMAP_NODE, O_PATH, 0);

	return node < 0 ? -1 : tree_clone(node, flags);
}

/* For the folders that are sealed before the task runs, and so need no cap. */
static int make_tmpfs(void)
{
	return tree_create("tmpfs", (const char *[]){ "mode", "755", NULL }, TREE_TAME);
}

static int make_layered(struct mount_builder *builder, const char *path, uint64_t flags)
{
	if (builder->stage < 0) {
		builder->stage = make_tmpfs();
		TRY(builder->stage < 0 ? -1 : stage_tree(builder, builder->stage));
	}

	autoclose int folder = overlay_open(builder->plan, builder->stage, path);

	return folder < 0 ? -1 : tree_clone(folder, flags);
}

static int make_share(struct mount_builder *builder, const struct mount_step *step)
{
	uint64_t flags = step->writable ? TREE_TAME : TREE_SEALED;

	if (step->is_layered && step->tree < 0)
		return make_layered(builder, step->source, flags);
	return step->tree >= 0 ? step->tree : tree_clone_path(step->source, flags);
}

static int make_capped_tmpfs(const struct mount_builder *builder, const struct mount_step *step,
			     uint64_t flags)
{
	unsigned long long bytes = mounts_scratch_bytes(builder->plan);
	const char *options[] = {
		"mode",	     pool_format("%o", step->mode),
		"size",	     pool_format("%llu", step->bytes ? step->bytes : bytes),
		"nr_inodes", pool_format("%llu", bytes / SCRATCH_BYTES_A_FILE),
		NULL
	};

	return tree_create("tmpfs", options, flags);
}

/* Those with no size of their own are folders of one tmpfs, and so share its cap. */
static int make_scratch(struct mount_builder *builder, const struct mount_step *step)
{
	uint64_t flags = TREE_TAME | (step->no_exec ? MOUNT_ATTR_NOEXEC : 0);

	if (step->kept && step->is_layered)
		return make_layered(builder, step->kept, flags);
	if (step->kept)
		return step->tree >= 0 ? step->tree : tree_clone_path(step->kept, flags);
	if (step->bytes)
		return make_capped_tmpfs(builder, step, flags);
	if (builder->memory < 0) {
		builder->memory = make_capped_tmpfs(builder, step, TREE_TAME);
		TRY(builder->memory < 0 ? -1 : stage_tree(builder, builder->memory));
	}

	const char *name = pool_format("%u", builder->staged++);

	TRY(mkdirat(builder->memory, name, 0));
	TRY(fchmodat(builder->memory, name, step->mode, 0));

	autoclose int folder = open_without_links(builder->memory, name, O_PATH, 0);

	return folder < 0 ? -1 : tree_clone(folder, flags);
}

static int make_text(struct mount_builder *builder, const struct mount_step *step)
{
	/* One empty file covers all that is hidden. */
	const char *name = step->text ? pool_format("%u", builder->staged++) : "empty";

	if (create_file(builder->staging, name, step->text ? step->text : "") < 0 &&
	    (step->text || errno != EEXIST))
		return -1;

	autoclose int file = open_without_links(builder->staging, name, O_PATH, 0);

	return file < 0 ? -1 : tree_clone(file, TREE_SEALED);
}

static int make_cover(struct mount_builder *builder, const struct mount_step *step)
{
	autoclose int place = open_inner(builder, step->target);

	TRY(place);
	if (!is_folder(place))
		return make_text(builder, step);

	int tree = make_tmpfs();

	TRY(tree);
	APPEND(builder->unsealed, tree);
	return fcntl(tree, F_DUPFD_CLOEXEC, 0);
}

static int make_pin(struct mount_builder *builder, const struct mount_step *step)
{
	autoclose int place = open_inner(builder, step->target);

	return place < 0 ? -1 : tree_clone(place, step->writable ? TREE_TAME : TREE_SEALED);
}

static int make_kernel_view(struct mount_builder *builder, const struct mount_step *step)
{
	uint64_t flags = MOUNT_ATTR_NOEXEC | (step->writable ? TREE_TAME : TREE_SEALED);
	struct statvfs host;

	(void)builder;
	TRY(statvfs(step->source, &host));
	/* The kernel demands the access-time flags that the host's own mount has. */
	if (!(host.f_flag & ST_RELATIME))
		flags |= host.f_flag & ST_NOATIME ? MOUNT_ATTR_NOATIME : MOUNT_ATTR_STRICTATIME;
	if (host.f_flag & ST_NODIRATIME)
		flags |= MOUNT_ATTR_NODIRATIME;
	return tree_create(step->kind == MOUNT_PROC ? "proc" : "sysfs", NULL, flags);
}

static int make_terminals(struct mount_builder *builder, const struct mount_step *step)
{
	(void)builder;
	(void)step;
	return tree_create("devpts", (const char *[]){ "mode", "620", "ptmxmode", "666", NULL },
			   MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
}

static const struct {
	const char *action;
	int (*make_tree)(struct mount_builder *builder, const struct mount_step *step);
} kinds[] = {
	[MOUNT_SHARE] = { "share a host path at", make_share },
	[MOUNT_SCRATCH] = { "mount a folder of the task's own at", make_scratch },
	[MOUNT_FOLDER] = { "make the folder", NULL },
	[MOUNT_HIDE] = { "hide", make_cover },
	[MOUNT_PIN] = { "protect", make_pin },
	[MOUNT_DEVICE] = { "provide the device", make_device },
	[MOUNT_PROC] = { "mount a fresh", make_kernel_view },
	[MOUNT_SYS] = { "mount a fresh", make_kernel_view },
	[MOUNT_TERMINALS] = { "mount a fresh", make_terminals },
	[MOUNT_TEXT] = { "provide the file", make_text },
	[MOUNT_LINK] = { "make the link", NULL },
	[MOUNT_IMAGE] = { "mount the image at", NULL },
};

static int make_plain_entry(struct mount_builder *builder, const struct mount_step *step)
{
	if (step->kind == MOUNT_FOLDER)
		return make_entry(builder, step->target, true);

	int folder = enter_folder(builder, path_parent(step->target));

	return folder < 0 ? -1 : symlinkat(step->text, folder, path_name(step->target));
}

static int attach_in_others_tree(struct mount_builder *builder, const struct mount_step *step,
				 int tree, bool folder)
{
	autoclose int place = step->point == POINT_FOLDER_ONLY && folder
				      ? make_inner(builder, step->target, folder)
				      : open_inner(builder, step->target);

	TRY(place);
	errno = folder ? ENOTDIR : EISDIR;
	return is_folder(place) == folder ? tree_attach(tree, place, "") : -1;
}

/* Whether the step takes no mount, as it is a part of the layer over an image. */
static bool is_laid(const struct mount_step *step)
{
	return step->point == POINT_OVER_IMAGE &&
	       (step->kind == MOUNT_TEXT || !kinds[step->kind].make_tree);
}

/* Puts the step, or else its mount point, into that layer. */
static int lay(struct mount_builder *builder, struct mount_step step)
{
	step.target = path_moved(step.target, "/", OVERLAY_LAYER);
	if (step.kind == MOUNT_LINK)
		return make_plain_entry(builder, &step);
	if (step.kind != MOUNT_TEXT)
		return make_entry(builder, step.target, step.kind != MOUNT_DEVICE && !step.is_file);

	int folder = enter_folder(builder, path_parent(step.target));

	return folder < 0 ? -1 : create_file(folder, path_name(step.target), step.text);
}

/* Whether the step had nothing to act on: its path is gone, or out of the task's reach too. */
static bool found_nothing(const struct mount_step *step, int code)
{
	return code == ENOENT || code == ENOTDIR || code == ELOOP || code == EACCES ||
	       (code == EEXIST && step->kind == MOUNT_LINK);
}

/* Whether the folder that bars the way to `path` is one that the task could open by chmod. */
static bool could_be_unbarred(const struct mount_builder *builder, const char *path)
{
	autoclose int folder = open_inner(builder, path_parent(path));
	struct statvfs mount;
	struct stat about;

	if (folder < 0 && errno == EACCES && path_depth(path) > 1)
		return could_be_unbarred(builder, path_parent(path));
	return fstat(folder, &about) < 0 || fstatvfs(folder, &mount) < 0 ||
	       (about.st_uid == geteuid() && !(mount.f_flag & ST_RDONLY));
}

/* For a step that has just failed. Keeps errno. */
static bool may_pass_over(const struct mount_builder *builder, const struct mount_step *step)
{
	int code = errno;
	bool is_needed = code == EACCES && step->kind != MOUNT_SHARE &&
			 could_be_unbarred(builder, step->target);

	errno = code;
	return step->optional && found_nothing(step, code) && !is_needed;
}

static int list_share(struct mount_builder *builder, const struct mount_step *step, int tree)
{
	autoclose int tmpfs = make_tmpfs();
	int laid = tmpfs < 0 ? -1 : listing_lay(builder->plan, step, tree, tmpfs);

	if (laid > 0)
		APPEND(builder->unsealed, take_fd(&tmpfs));
	/* Or an optional share would be passed over, and stay in sight as a whole. */
	if (laid < 0 && found_nothing(step, errno))
		errno = EIO;
	return laid;
}

static int make_overlay(struct mount_builder *builder, const struct mount_step *step)
{
	const char *name = pool_format("%u", builder->staged++);
	autoclose int empty = mkdirat(builder->staging, name, 0755) < 0
				      ? -1
				      : open_without_links(builder->staging, name, O_PATH, 0);

	return empty < 0 ? -1 : listing_make_overlay(step, empty);
}

static int carry_out(struct mount_builder *builder, const struct mount_step *step)
{
	if (step->kind == MOUNT_IMAGE || is_laid(step))
		return 0;
	if (!kinds[step->kind].make_tree)
		return make_plain_entry(builder, step);

	bool needs_listing = listing_is_needed(step);
	autoclose int tree = needs_listing && step->may_overlay ? make_overlay(builder, step) : -1;

	needs_listing &= tree < 0;
	if (tree < 0)
		tree = kinds[step->kind].make_tree(builder, step);
	TRY(tree);

	bool folder = step->kind != MOUNT_DEVICE && step->kind != MOUNT_TEXT && is_folder(tree);

	if (step->point == POINT_MAY_BE_MADE) {
		/* By name, which is quicker, and safe in a folder that nobody else can reach. */
		int parent = make_entry(builder, step->target, folder);

		TRY(parent < 0 ? -1 : tree_attach(tree, parent, path_name(step->target)));
	} else {
		TRY(attach_in_others_tree(builder, step, tree, folder));
	}
	/* What was opened at or below this place is covered from now on. */
	if (builder->last_path[0] && path_within(builder->last_path, step->target))
		builder->last_path = "";
	return folder && needs_listing ? list_share(builder, step, tree) : 0;
}

static int explain(const struct mount_step *step, struct error *err)
{
	error_set(err, STATUS_FAILED, errno, "cannot %s %s", kinds[step->kind].action,
		  step->target);
	if (err->code == EPERM && (step->kind == MOUNT_PROC || step->kind == MOUNT_SYS))
		return fail_advising(
			err,
			"a container that masks parts of %s forbids that: start it with "
			"--security-opt systempaths=unconfined (Docker) or unmask=ALL (Podman)",
			step->target);
	if (err->code == EACCES && (step->kind == MOUNT_HIDE || step->kind == MOUNT_PIN))
		return fail_advising(err, "a folder above it is shut: open that with chmod u+x");
	if (step->kind != MOUNT_SHARE && step->kind != MOUNT_SCRATCH)
		return -1;
	if (err->code == ELOOP)
		return fail_advising(err, "the path leads through a link: name the real one");
	if (err->code == ENOENT && step->point < POINT_MAY_BE_MADE)
		return fail_advising(
			err, "cordon adds no placeholder to a tree of yours: choose a DEST "
			     "that exists, or one in /tmp, the home or a new top-level folder");
	return -1;
}

static int put_image_in_place(struct mount_builder *builder, const struct mount_plan *plan,
			      struct error *err)
{
	FOR_EACH (step, plan->steps)
		if (step->point == POINT_OVER_IMAGE && lay(builder, *step) < 0)
			return explain(step, err);
	builder->stage = builder->root;
	builder->last_path = "";
	builder->root = overlay_mount(plan, builder->stage, err);
	return builder->root;
}

/* ".." steps onto whatever lies over the root. */
static bool is_root_bare(void)
{
	struct statx root;
	struct statx top;

	errno = EBUSY;
	return statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) == 0 &&
	       statx(AT_FDCWD, "/..", 0, STATX_MNT_ID, &top) == 0 &&
	       root.stx_mnt_id == top.stx_mnt_id;
}

static int enter(struct mount_builder *builder, struct error *err)
{
	FOR_EACH (tree, builder->unsealed)
		if (tree_seal(*tree) < 0)
			return fail_errno(err, "cannot make the root read-only");
	/* Into the old root, to go with it: the task is to have only the parts. */
	if (builder->memory >= 0 && tree_attach(builder->memory, AT_FDCWD, "/proc") < 0)
		return fail_errno(err, "cannot put the task's memory out of its sight");
	/* Off the old root and into it, so that one detaching takes both away. */
	if (builder->stage >= 0 && tree_attach(builder->stage, AT_FDCWD, "/proc") < 0)
		return fail_errno(err, "cannot put the overlays' layers out of sight");
	/* Pivoting a folder onto itself leaves the old root on top of it, ready to be detached. */
	if (fchdir(builder->root) < 0 || syscall(SYS_pivot_root, ".", ".") < 0 ||
	    syscall(SYS_umount2, ".", TREE_UNMOUNT_LAZILY) < 0 || chdir("/") < 0 || !is_root_bare())
		return fail_errno(err, "cannot move into the new root");
	FOR_EACH (tree, builder->unsealed)
		close_fd(tree);
	close_fd(&builder->root);
	close_fd(&builder->stage);
	close_fd(&builder->memory);
	close_fd(&builder->staging);
	close_fd(&builder->last_folder);
	return 0;
}

uint64_t mounts_scratch_bytes(const struct mount_plan *plan)
{
	uint64_t quarter = (uint64_t)get_phys_pages() * (uint64_t)getpagesize() / 4;

	return plan->scratch_bytes > quarter ? plan->scratch_bytes : quarter;
}

static bool needs_network(const struct mount_step *step)
{
	return path_within(step->target, "/sys") || path_within(step->target, "/proc/sys/net");
}

static int carry_out_part(struct mount_builder *builder, const struct mount_plan *plan, bool late,
			  struct error *err)
{
	FOR_EACH (step, plan->steps)
		if (needs_network(step) == late && carry_out(builder, step) < 0 &&
		    !may_pass_over(builder, step))
			return explain(step, err);
	return 0;
}

int mounts_begin(const struct mount_plan *plan, struct mount_builder **begun, struct error *err)
{
	autoclose int old_root = open("/", O_PATH | O_CLOEXEC);
	struct mount_builder *builder = *begun = pool_zeroed(sizeof *builder);

	*builder = (struct mount_builder){
		.plan = plan, .stage = -1, .last_path = "", .last_folder = -1, .memory = -1
	};
	if (old_root < 0 || syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return fail_errno(err, "cannot part the task's mounts from the host's");
	/* On top of the old root, where it is in the way of no path: look-ups start beneath it. */
	builder->root = make_tmpfs();
	if (builder->root < 0 || tree_attach(builder->root, old_root, "") < 0)
		return fail_errno(err, "cannot mount a tmpfs as the new root");
	builder->staging = make_inner(builder, STAGING, true);
	if (builder->staging < 0)
		return fail_errno(err, "cannot make " STAGING);
	if (plan->steps.count && plan->steps.items[0].kind == MOUNT_IMAGE)
		TRY(put_image_in_place(builder, plan, err));
	if (!plan->changes)
		APPEND(builder->unsealed, fcntl(builder->root, F_DUPFD_CLOEXEC, 0));
	return carry_out_part(builder, plan, false, err);
}

int mounts_finish(const struct mount_plan *plan, struct mount_builder *builder, struct error *err)
{
	TRY(carry_out_part(builder, plan, true, err));
	return enter(builder, err);
}
