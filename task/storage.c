#include "task/storage.h"

#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/process_id.h"
#include "mounts/build.h"
#include "task/containers/kept_root.h"
#include "task/containers/volumes.h"
#include "task/home/home.h"
#include "task/home/memory_worktrees.h"
#include "task/run.h"

#include <fcntl.h>
#include <sys/stat.h>

/* The workspace in place, caches and --rw. */
static strings writable_shares(const struct run *run)
{
	strings volumes = volumes_writable(run);
	strings shares = { 0 };

	FOR_EACH (step, run->plan.mounts.steps)
		if (step->kind == MOUNT_SHARE && step->writable &&
		    !path_within(step->source, run->task.path) &&
		    !path_within_any(step->source, volumes) &&
		    !path_within_any(step->source, shares))
			APPEND(shares, step->source);
	return shares;
}

static uint64_t mount_id_of(int folder)
{
	struct statx about;

	return statx(folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &about) == 0 ? about.stx_mnt_id : 0;
}

/* As if it were in memory, unless the user has allowed the task more of the disk. */
static struct amount home_cap(const struct run *run)
{
	int64_t bytes = (int64_t)mounts_scratch_bytes(&run->plan.mounts);

	if (run->policy.limits.disk > bytes)
		bytes = run->policy.limits.disk;
	return (struct amount){ .bytes = bytes, .files = bytes / SCRATCH_BYTES_A_FILE };
}

int storage_begin(struct run *run, struct error *err)
{
	struct storage *storage = &run->storage;
	const struct mount_plan *plan = &run->plan.mounts;
	const struct mount_step *home = mount_plan_kept_home(plan);
	struct credential_places where = {
		.home_path = home ? home->target : NULL,
		.home = scratch_view_of(storage->scratch, home),
		.memory =
			scratch_view_of(storage->scratch, mount_plan_top(plan, INNER_CREDENTIALS)),
		.folder = run->task.path,
		.task = run->plan.identity.host,
	};

	TRY(process_identify(run->sandbox.init, &where.init, err));
	credential_watch_begin(&storage->credentials, where);
	storage->disk = (struct disk_watch){
		.survey = { .task = &run->task,
			    .init = run->sandbox.init,
			    .user_namespace = run->covers.user_namespace,
			    .home_mount = home ? mount_id_of(where.home) : 0,
			    .volumes = volumes_writable(run),
			    .shares = writable_shares(run) },
		.limit = run->policy.limits.disk,
		.home_cap = home_cap(run),
	};
	return disk_watch_begin(&storage->disk, run->invocation.resume || container_exists(run),
				err);
}

int64_t storage_poll(const struct storage *storage, struct pollfd watched[STORAGE_WATCHED])
{
	int64_t credentials = credential_watch_poll(&storage->credentials, &watched[0]);
	int64_t disk = disk_watch_poll(&storage->disk, &watched[1]);

	return credentials < disk ? credentials : disk;
}

int storage_serve(struct storage *storage, const struct pollfd watched[STORAGE_WATCHED])
{
	if (storage->disk.cause)
		return 0;
	credential_watch_serve(&storage->credentials, &watched[0]);
	disk_watch_serve(&storage->disk, &watched[1]);
	if (!storage->disk.cause)
		return 0;
	credential_watch_end(&storage->credentials);
	return -1;
}

/* A container's root outlasts the run as well, and its home can be a folder of that. */
static void scrub_kept_root(const struct run *run)
{
	const struct task_record *record = &run->task.record;
	sought_list sought = secrets_to_seek(run);
	sought_list secrets = { 0 };

	if (!record->container || !run->plan.mounts.changes ||
	    (record->remove && !run->is_to_restart))
		return;
	if (record->root_home)
		home_secrets_remove(run->task.folder,
				    pool_format(TASK_ROOT "/upper%s", record->root_home), sought,
				    "container");
	/* The others are keys that -e gave, which the container has in its variables for good. */
	FOR_EACH (each, sought)
		FOR_EACH (value, run->secrets.values)
			if (text_equal(value->secret->name, each->name))
				APPEND(secrets, *each);
	kept_root_blank_secrets(run->plan.mounts.changes, secrets,
				clock_calendar() - (clock_now() - run->began));
}

void storage_end(struct run *run)
{
	struct storage *storage = &run->storage;
	struct error err;
	const struct memory_worktrees worktrees = {
		.task = &run->task,
		.git = workspace_git(run->workspace),
		.plan = &run->plan.mounts,
		.view = storage->scratch,
		.bytes_most = home_cap(run).bytes,
	};

	credential_watch_end(&storage->credentials);
	disk_watch_end(&storage->disk);
	home_secrets_remove(run->task.folder, TASK_HOME, secrets_to_seek(run), "task");
	scrub_kept_root(run);
	if (memory_worktrees_keep(&worktrees, &err) < 0)
		storage->lost = err;
	own_mounts_close(&storage->mounts);
	scratch_view_close(&storage->scratch);
	/* Last, so that nothing above takes the room. */
	reserve_draw(&run->state);
}
