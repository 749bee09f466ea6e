#include "policy/plan/layout.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/string_list.h"
#include "policy/grants.h"
#include "policy/plan/credentials.h"
#include "policy/plan/etc.h"
#include "policy/plan/image_files.h"
#include "policy/plan/other_names.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#define SPARE_HOME "/run/home"

/* In place of the host's. An image's are left to it. */
static const struct mount_step emptied[] = {
	{ MOUNT_FOLDER, .target = "/home" },
	{ MOUNT_FOLDER, .target = "/root" },
	{ MOUNT_FOLDER, .target = "/run" },
	{ MOUNT_SCRATCH, "/tmp", .writable = true, .mode = 01777 },
};

/* What the task has its own of, under any root. */
static const struct mount_step own_steps[] = {
	{ MOUNT_FOLDER, .target = "/dev" },
	{ MOUNT_SYS, "/sys", .source = "/sys" },
	{ MOUNT_PROC, "/proc", .source = "/proc", .writable = true },
	{ MOUNT_PIN, "/proc/sys", .source = "/proc/sys" },
	/* It lists the keys of the caller's uid, whatever the namespace. */
	{ MOUNT_HIDE, "/proc/keys", .optional = true },
	{ MOUNT_SCRATCH, "/dev/shm", .writable = true, .mode = 01777 },
	{ MOUNT_TERMINALS, "/dev/pts", .writable = true },
	{ MOUNT_DEVICE, "/dev/null", .source = "/dev/null" },
	{ MOUNT_DEVICE, "/dev/zero", .source = "/dev/zero" },
	{ MOUNT_DEVICE, "/dev/full", .source = "/dev/full" },
	{ MOUNT_DEVICE, "/dev/random", .source = "/dev/random" },
	{ MOUNT_DEVICE, "/dev/urandom", .source = "/dev/urandom" },
	{ MOUNT_DEVICE, "/dev/tty", .source = "/dev/tty" },
	{ MOUNT_LINK, "/dev/ptmx", .text = "pts/ptmx" },
	{ MOUNT_LINK, "/dev/fd", .text = "/proc/self/fd" },
	{ MOUNT_LINK, "/dev/stdin", .text = "/proc/self/fd/0" },
	{ MOUNT_LINK, "/dev/stdout", .text = "/proc/self/fd/1" },
	{ MOUNT_LINK, "/dev/stderr", .text = "/proc/self/fd/2" },
};

/* Besides the homes: where secrets and the sockets of services collect. */
static const char *const private_folders[] = {
	"/run", "/tmp", "/var/run", "/var/tmp", "/nix/var/nix/daemon-socket",
};

static int add_host_entry(struct mount_plan *plan, const struct dirent *entry, struct error *err)
{
	const char *path = path_join("/", entry->d_name);

	if (mount_plan_top(plan, path))
		return 0;

	/* The type comes from the listing where it can: a stat would hang on a stalled mount. */
	bool maybe_link = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
	const char *target = maybe_link ? read_link(AT_FDCWD, path) : NULL;

	if (!target && entry->d_type == DT_LNK)
		return fail_errno(err, "cannot read the link %s", path);
	if (target)
		mount_plan_add(plan, (struct mount_step){ MOUNT_LINK, path, .text = target,
							  .is_host_entry = true });
	else
		mount_plan_add(plan, (struct mount_step){ MOUNT_SHARE, path, path, .optional = true,
							  .is_host_entry = true });
	return 0;
}

static int add_host_entries(struct mount_plan *plan, struct error *err)
{
	autoclosedir DIR *root = open_listing(AT_FDCWD, "/");

	if (!root)
		return fail_errno(err, "cannot list /");
	FOR_EACH_ENTRY (entry, root)
		TRY(add_host_entry(plan, entry, err));
	return 0;
}

static void add_scratch(struct layout *layout, const char *target, mode_t mode)
{
	mount_plan_add(&layout->plan, (struct mount_step){ MOUNT_SCRATCH, target, .writable = true,
							   .mode = mode });
}

static void add_steps(struct layout *layout, const struct mount_step *steps, size_t count)
{
	for (size_t i = 0; i < count; i++)
		mount_plan_add(&layout->plan, steps[i]);
}

static bool may_overlay(mount_table table, const char *folder)
{
	const struct mount_entry *holder = mount_table_holder(table, folder);

	return holder && !mount_may_stall(holder) && !has_mount_within(table, folder);
}

void layout_know_host(struct layout *layout, mount_table table, strings homes)
{
	layout->host_mounts = table;
	FOR_EACH (step, layout->plan.steps)
		if (step->is_host_entry && text_equal(step->target, "/etc"))
			step->may_overlay = may_overlay(table, step->target);
	strings_extend(&layout->private, homes.items);
	for (size_t i = 0; i < COUNT(private_folders); i++) {
		const char *folder = path_resolve(private_folders[i]);

		if (!folder || text_equal(folder, "/"))
			continue;
		APPEND(layout->private, folder);
		strings_extend(&layout->private, other_names(table, folder).items);
	}
}

static void find_home(struct layout *layout)
{
	const char *spelled = caller()->home;
	const char *resolved = path_resolve(spelled);

	if (resolved && !text_equal(resolved, "/") && S_ISDIR(file_mode(AT_FDCWD, resolved, 0))) {
		layout->home = resolved;
		layout_alias(layout, spelled, resolved);
	} else {
		layout->home = path_join("/home", caller()->name);
	}
}

int layout_begin(struct layout *layout, struct error *err)
{
	const char *lasting_tmp = path_resolve("/var/tmp");

	*layout = (struct layout){ 0 };
	add_steps(layout, emptied, COUNT(emptied));
	add_steps(layout, own_steps, COUNT(own_steps));
	TRY(add_host_entries(&layout->plan, err));
	if (lasting_tmp)
		add_scratch(layout, lasting_tmp, 01777);
	find_home(layout);
	add_scratch(layout, layout->home, 0700);
	return 0;
}

/* An older one mounts them all the same, and takes no notice of the mapping. */
bool overlays_idmapped_layers(void)
{
	struct utsname kernel = { 0 };

	uname(&kernel);
	return strverscmp(kernel.release, "5.19") >= 0;
}

static void add_temporary_folders(struct layout *layout, const char *root, bool writable)
{
	if (!writable || !image_has_folder(root, "/tmp"))
		add_scratch(layout, "/tmp", 01777);
	if (!writable && text_same(image_follow(root, "/var/tmp", (strings){ 0 }), "/var/tmp"))
		add_scratch(layout, "/var/tmp", 01777);
}

int layout_begin_in_image(struct layout *layout, const char *root, bool writable, const char *home,
			  struct error *err)
{
	bool idmapped = caller()->is_root && overlays_idmapped_layers();
	struct stat about;

	*layout = (struct layout){ 0 };
	if (stat(root, &about) < 0)
		return fail_errno(err, "cannot find the image at %s", root);
	if (writable && caller()->is_root && !idmapped)
		return fail(err, "--writable-root needs Linux 5.19 when root is the caller; run "
				 "cordon as an ordinary user, or keep the root read-only");
	mount_plan_add(&layout->plan,
		       (struct mount_step){ MOUNT_IMAGE, "/", root, .writable = writable,
					    .idmapped = idmapped,
					    .owner = { about.st_uid, about.st_gid } });
	add_steps(layout, own_steps, COUNT(own_steps));
	add_temporary_folders(layout, root, writable);
	find_home(layout);
	if (home && !text_equal(home, "/"))
		layout->home = home;
	else
		add_scratch(layout, layout->home, 0700);
	return 0;
}

static bool lies_beneath_any(const char *path, strings targets)
{
	return path_within_any(path_parent(path), targets);
}

void layout_move_home(struct layout *layout, strings targets)
{
	const struct mount_step *top = mount_plan_top(&layout->plan, layout->home);

	if (top->kind != MOUNT_SCRATCH || !text_equal(top->target, layout->home) ||
	    !lies_beneath_any(layout->home, targets) ||
	    texts_contain(targets.items, targets.count, layout->home))
		return;
	layout->home = SPARE_HOME;
	add_scratch(layout, layout->home, 0700);
}

void layout_make_way(struct layout *layout, strings targets)
{
	struct mount_plan rest = { 0 };

	FOR_EACH (step, layout->plan.steps)
		if ((step->kind != MOUNT_SCRATCH && step->kind != MOUNT_TEXT) ||
		    path_within(step->target, "/dev") || !lies_beneath_any(step->target, targets) ||
		    strings_contain(etc_network_files(), step->target))
			mount_plan_add(&rest, *step);
	layout->plan = rest;
}

strings layout_own_places(void)
{
	return text_words("/dev /proc /sys /tmp /run");
}

void layout_size_shared_memory(struct layout *layout, uint64_t bytes)
{
	FOR_EACH (step, layout->plan.steps)
		if (step->kind == MOUNT_SCRATCH && text_equal(step->target, "/dev/shm"))
			step->bytes = bytes;
}

void layout_keep_home(struct layout *layout, const char *folder)
{
	FOR_EACH (step, layout->plan.steps) {
		if (step->kind != MOUNT_SCRATCH || !text_equal(step->target, layout->home))
			continue;
		step->kept = folder;
		step->idmapped = caller()->is_root;
		step->owner = caller()->id;
	}
}

void layout_narrow(struct layout *layout, installed_places installed)
{
	struct mount_plan narrow = { 0 };

	FOR_EACH (step, layout->plan.steps)
		if (!step->is_host_entry || is_system_folder(step->target))
			mount_plan_add(&narrow, *step);
	layout->plan = narrow;
	FOR_EACH (place, installed) {
		if (text_equal(place->first, place->second))
			mount_plan_add(&layout->plan,
				       (struct mount_step){ MOUNT_SHARE, place->first, place->first,
							    .optional = true,
							    .is_host_entry = true });
		else
			layout_alias(layout, place->first, place->second);
	}
}

void layout_scratch(struct layout *layout, const char *target, struct scratch_terms terms)
{
	const struct mount_step *top = mount_plan_top(&layout->plan, target);
	struct mount_step step = { MOUNT_SCRATCH, target, .writable = true,
				   .is_users_scratch = true, .mode = 0755 };

	if (top && top->kind == MOUNT_SCRATCH && text_equal(top->target, target))
		step = *top;
	step.bytes = terms.bytes ? (uint64_t)terms.bytes : step.bytes;
	step.no_exec |= terms.no_exec;
	step.kept = NULL;
	mount_plan_add(&layout->plan, step);
}

bool layout_is_private(const struct layout *layout, const char *path)
{
	return path_within_any(path, layout->private) ||
	       (layout->venv && path_within(path, layout->venv));
}

int layout_share(struct layout *layout, struct mount_step share, struct error *err)
{
	struct stat about = { 0 };

	if (lstat(share.source, &about) < 0 && !layout->only_shown)
		return fail_errno(err, "cannot share %s with the task", share.source);
	share.kind = MOUNT_SHARE;
	share.is_socket = S_ISSOCK(about.st_mode);
	share.is_file = about.st_mode && !S_ISDIR(about.st_mode);
	if (!share.idmapped)
		share.owner = (struct owner){ about.st_uid, about.st_gid };
	/* A toolchain must not open root's files that are shut at their own path. */
	share.idmapped = caller()->is_root && (!share.optional || share.writable ||
					       layout_is_private(layout, share.source));
	mount_plan_add(&layout->plan, share);
	return 0;
}

void layout_alias(struct layout *layout, const char *spelled, const char *target)
{
	if (!text_equal(spelled, target))
		mount_plan_add(&layout->plan,
			       (struct mount_step){ MOUNT_LINK, spelled, .text = target,
						    .optional = true });
}

static void hide_secret(struct mount_plan *plan, const char *path, bool optional)
{
	size_t first = plan->steps.count;

	mount_plan_hide(plan, path, optional);
	for (size_t i = first; i < plan->steps.count; i++)
		plan->steps.items[i].wants_listing = true;
}

void layout_hide_in_advance(struct layout *layout, strings places)
{
	struct mount_plan *plan = &layout->plan;

	FOR_EACH (place, places) {
		if (file_exists(AT_FDCWD, *place))
			continue;

		const char *path = path_resolve_start(path_tidy(*place, "/"));
		strings shown = mount_plan_locate(plan, path);

		if (shown.count && !mount_plan_may_write(plan, shown.items[0]))
			hide_secret(plan, path, true);
	}
}

static bool has_read_only_grant(const struct mount_plan *plan)
{
	FOR_EACH (step, plan->steps)
		if (step->kind == MOUNT_SHARE && !step->writable && !step->optional &&
		    mount_step_is_hosts_folder(step))
			return true;
	return false;
}

void layout_hide(struct layout *layout, const struct secret_places *secret)
{
	FOR_EACH (path, layout->private)
		mount_plan_hide(&layout->plan, *path, false);
	FOR_EACH (path, secret->state)
		mount_plan_hide(&layout->plan, *path, false);
	FOR_EACH (path, secret->secrets)
		hide_secret(&layout->plan, *path, false);
	/* So that a login during the run adds nothing to what is shared. */
	if (has_read_only_grant(&layout->plan))
		layout_hide_in_advance(layout, credential_places());
}

/*
 * A root caller's task has an unmapped uid on the host's folders. One that it could not enter, on
 * the way to a mount, is replaced by an empty one; the task loses nothing that it could have seen.
 */
static void open_the_way_to(struct mount_plan *plan, const char *target)
{
	const char *folder = path_parent(target);
	const struct mount_step *top = mount_plan_top(plan, folder);
	struct stat about;

	if (!top || !top->is_host_entry || top->kind == MOUNT_LINK)
		return;
	open_the_way_to(plan, folder);
	if (stat(folder, &about) == 0 && !(about.st_mode & S_IXOTH))
		mount_plan_hide(plan, folder, false);
}

struct mount_plan layout_finish(struct layout *layout)
{
	struct mount_plan *plan = &layout->plan;

	if (caller()->is_root)
		for (size_t i = 0, count = plan->steps.count; i < count; i++)
			if (plan->steps.items[i].kind != MOUNT_TEXT)
				open_the_way_to(plan, plan->steps.items[i].target);
	mount_plan_finish(plan);
	return *plan;
}
