#include "task/containers/volumes.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/string_list.h"
#include "policy/plan/image_files.h"
#include "policy/plan/layout.h"
#include "store/cache_store.h"
#include "store/volumes.h"
#include "task/containers/container.h"
#include "task/run.h"

#include <sys/stat.h>

json_t *volume_mount_describe(const struct volume_mount *mount)
{
	return json_pack("{ss ss ss so ss ss sb ss sb}", "Type", "volume", "Name", mount->name,
			 "Source", "", "Destination", json_bytes(mount->target), "Driver", "local",
			 "Mode", mount->stays_empty ? "nocopy" : "", "RW", mount->writable,
			 "Propagation", "", "Anonymous", mount->is_anonymous);
}

bool volume_mount_read(const json_t *entry, struct volume_mount *mount)
{
	*mount = (struct volume_mount){
		.name = json_get_text(entry, "Name") ?: "",
		.target = path_tidy(json_get_bytes(entry, "Destination") ?: "", "/"),
		.writable = json_get_flag(entry, "RW"),
		.is_anonymous = json_get_flag(entry, "Anonymous"),
		.stays_empty = text_equal(json_peek_text(entry, "Mode"), "nocopy"),
	};
	return text_equal(json_peek_text(entry, "Type"), "volume");
}

/* The name of the volume that a container has at `target`, or NULL. */
static const char *name_at(const json_t *container, const char *target)
{
	struct volume_mount mount;

	FOR_EACH_ELEMENT (entry, json_object_get(container, "Mounts"))
		if (volume_mount_read(entry, &mount) && text_equal(mount.target, target))
			return mount.name;
	return NULL;
}

/* `cordon run --resume` has no description of its own. */
static json_t *container_of(const struct run *run)
{
	if (!run->image.root || run->invocation.setup)
		return NULL;
	return run->invocation.container ?: run->task.record.container;
}

static bool is_new(const struct run *run)
{
	return run->invocation.container && !container_exists(run);
}

static strings places_taken(const struct run *run)
{
	return CONCAT(run->policy.scratch.items, ARGUMENTS(workspace_top(run->workspace)),
		      grants_targets(&run->policy).items);
}

/* Where the image's links lead it, as they do the other mounts; or NULL. */
static const char *real_place(const struct run *run, const char *target)
{
	const char *real = image_follow(run->image.root, target,
					CONCAT(layout_own_places().items, places_taken(run).items));

	return real && !text_equal(real, "/") ? real : NULL;
}

/* Within a bind, its mount point would be made on the host, and stay there. */
static bool may_be_made(const struct run *run, const struct grant *bind, const char *real)
{
	const char *path = path_moved(real, bind->target, bind->source);
	const char *below = pool_format("%s/", path_below(real, bind->target));

	if (file_exists(AT_FDCWD, path))
		return S_ISDIR(file_mode(AT_FDCWD, path, 0));
	return flag_of(below, run->policy.workspace.flags) != FLAG_CONFIGURATION &&
	       !path_within_any(path, run->policy.hidden) && !homes_within(bind->source).count;
}

/* The image is hostile, so it gets no say over a place that the user or a wall has. */
static bool image_may_have(const struct run *run, const char *target)
{
	const char *real = real_place(run, target);
	strings taken = places_taken(run);

	FOR_EACH (grant, run->policy.grants)
		if (real && !grant->volume && path_beneath(real, grant->target) &&
		    !may_be_made(run, grant, real))
			return false;
	return real && !texts_contain(taken.items, taken.count, real) &&
	       !path_within_any(real, text_words("/dev /proc /sys " INNER_RUNTIME)) &&
	       !path_within(INNER_RUNTIME, real) && !strcasestr(pool_format("%s/", real), "/.git/");
}

static int find_first_files(const struct run *run, const struct volume_mount *mount,
			    const char **folder, struct error *err)
{
	const char *root = run->image.root;

	*folder = NULL;
	if (mount->stays_empty || !image_has_folder(root, mount->target))
		return 0;
	*folder = path_moved(image_follow(root, mount->target, (strings){ 0 }), "/", root);
	if (!run->image.is_folder)
		return 0;
	/* It is a part of the host: a task could be changing it, and some of it may be hidden. */
	if (names_in(AT_FDCWD, *folder).count)
		return fail(err, "an image that is a plain folder fills no volume; add :nocopy");
	*folder = NULL;
	return 0;
}

static int provide(struct run *run, const struct volume_mount *mount, struct error *err)
{
	const struct volume volume = { .name = mount->name, .is_anonymous = mount->is_anonymous };
	const char *first_files = NULL;

	if (is_new(run))
		TRY(find_first_files(run, mount, &first_files, err));
	TRY(volume_claim(run->task.folder, mount->name, mount->is_anonymous, err));
	if (mount->is_anonymous && !volume_read(&run->state, mount->name, &(struct volume){ 0 }))
		APPEND(run->new_volumes, mount->name);
	return volume_provide(&run->state, &volume, first_files, err);
}

static int attach(struct run *run, json_t *entry, struct volume_mount mount, struct error *err)
{
	const char *real = real_place(run, mount.target);
	const char *earlier = name_at(run->task.record.container, mount.target);

	if (!real)
		return fail(err, "the image's links lead it to /, or too far; name another place");
	if (!mount.name[0])
		mount.name = earlier && earlier[0] ? earlier : volume_random_name();
	TRY(volume_check_name(mount.name, err));

	const struct grant grant = { .source = volume_data(&run->state, mount.name),
				     .spelled = mount.target,
				     .target = real,
				     .moved = true,
				     .writable = mount.writable,
				     .volume = mount.is_anonymous ? "" : mount.name };

	APPEND(run->policy.grants, grant);
	APPEND(run->declared.grants, grant);
	TRY(policy_check_places(&run->policy, err));
	json_object_set_new(entry, "Name", json_string(mount.name));
	json_object_set_new(entry, "Source", json_text(grant.source));
	return 0;
}

static int attach_entry(struct run *run, json_t *entry, struct error *err)
{
	struct volume_mount mount;

	if (volume_mount_read(entry, &mount) && attach(run, entry, mount, err) < 0)
		return fail_within(err, "the volume at %s", mount.target);
	return 0;
}

int volumes_attach(struct run *run, struct error *err)
{
	json_t *container = container_of(run);
	json_t *mounts = json_object_get(container, "Mounts");

	if (!mounts)
		return 0;
	UNSHARE(run->policy.grants);
	UNSHARE(run->declared.grants);
	FOR_EACH_ELEMENT (entry, mounts)
		TRY(attach_entry(run, entry, err));
	FOR_EACH (target, run->image.volumes) {
		if (!is_new(run) || name_at(container, *target) || !image_may_have(run, *target))
			continue;

		json_t *entry = volume_mount_describe(&(struct volume_mount){
			.name = "", .target = *target, .writable = true, .is_anonymous = true });

		if (json_array_append_new(mounts, entry) < 0)
			return fail(err, "cannot describe the volume at %s", *target);
		TRY(attach_entry(run, entry, err));
	}
	return 0;
}

int volumes_provide(struct run *run, struct error *err)
{
	struct volume_mount mount;

	FOR_EACH_ELEMENT (entry, json_object_get(container_of(run), "Mounts"))
		if (volume_mount_read(entry, &mount) && provide(run, &mount, err) < 0)
			return fail_within(err, "the volume at %s", mount.target);
	return 0;
}

void volumes_take_back(struct run *run)
{
	FOR_EACH (name, run->new_volumes)
		volume_unclaim(run->task.folder, *name);
	volumes_release(&run->state, run->new_volumes);
}

/* It follows no link. `around` is the step that shows the folder above `place`. */
static int make_point(const struct run *run, const struct mount_step *around, const char *place,
		      bool is_folder)
{
	if (!around || !around->source ||
	    !path_beneath(around->source, path_join(run->state.path, VOLUMES_FOLDER)))
		return 0;
	return cache_store_make_point(around->source, path_below(place, around->target), is_folder);
}

int volumes_make_points(struct run *run, struct error *err)
{
	const struct mount_plan *plan = &run->plan.mounts;

	if (!container_of(run))
		return 0;
	FOR_EACH (step, plan->steps) {
		bool is_file =
			step->is_file || step->kind == MOUNT_TEXT || step->kind == MOUNT_DEVICE;

		if (step->optional || step->kind == MOUNT_HIDE || step->kind == MOUNT_LINK ||
		    make_point(run, mount_plan_top_before(plan, step->target, step), step->target,
			       !is_file) == 0)
			continue;
		error_set(err, STATUS_FAILED, errno, "cannot make a place for %s in its volume",
			  step->target);
		return fail_advising(err, "remove the link or file that is in the way");
	}
	/* A link there is for init to follow. */
	make_point(run, mount_plan_top(plan, run->plan.directory), run->plan.directory, true);
	return 0;
}

strings volumes_writable(const struct run *run)
{
	strings folders = { 0 };

	FOR_EACH (grant, run->policy.grants)
		if (grant->volume && grant->writable)
			APPEND(folders, grant->source);
	return strings_sorted(folders);
}
