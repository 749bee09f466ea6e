#include "store/volumes.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/remove.h"
#include "common/sha256.h"
#include "common/trash.h"
#include "store/images/store.h"
#include "store/snapshots/layer_files.h"

#include <sys/file.h>
#include <sys/stat.h>

#define DATA "data"
#define RECORD "volume.json"
/* The first files while they are copied, and from then until they have all been moved in. */
#define COPYING "copying"
#define COPIED "copied"
/* No name starts so. */
#define REMOVED ".removed-"
/* Empty files, so that the reaper takes a task that has only these for a half-made one. */
#define OWN "own-volume-"
#define CLAIM "volume-"

enum { NAME_MOST = 255, RANDOM_DIGITS = 64, LOOK_PAUSE = 5 };

int volume_check_name(const char *name, struct error *err)
{
	if (strlen(name) < 2 || strlen(name) > NAME_MOST || !strchr(TEXT_ALPHANUMERIC, name[0]) ||
	    !text_made_of(name, TEXT_ALPHANUMERIC "_.-"))
		return fail(err,
			    "a volume's name has 2 to %d letters, digits, '_', '.' and '-', and "
			    "starts with a letter or digit; a host's path starts with / or ./",
			    NAME_MOST);
	return 0;
}

const char *volume_random_name(void)
{
	return random_hex(RANDOM_DIGITS);
}

static const char *folder_of(const char *name)
{
	return path_join(VOLUMES_FOLDER, name);
}

const char *volume_data(const struct state *state, const char *name)
{
	return pool_format("%s/%s/" DATA, state->path, folder_of(name));
}

const char *volume_below_random(const char *path)
{
	for (const char *at = path; (at = strstr(at, "/" VOLUMES_FOLDER "/")); at++) {
		const char *name = at + strlen("/" VOLUMES_FOLDER "/");

		if (strspn(name, TEXT_HEX) == RANDOM_DIGITS)
			return path_below(name + RANDOM_DIGITS, "/" DATA);
	}
	return NULL;
}

/* One whose record is damaged counts as named, which nothing removes unasked. */
bool volume_read(const struct state *state, const char *name, struct volume *volume)
{
	if (volume_check_name(name, IGNORED) < 0 ||
	    !S_ISDIR(file_mode(state->folder, folder_of(name), AT_SYMLINK_NOFOLLOW)))
		return false;

	json_auto_t *record = state_load(state, path_join(folder_of(name), RECORD));

	*volume = (struct volume){ .name = name,
				   .created = json_get_text(record, "created") ?: "",
				   .labels = json_get_byte_list(record, "labels"),
				   .is_anonymous = json_get_flag(record, "anonymous") };
	return true;
}

int volumes_list(const struct state *state, volume_list *volumes, struct error *err)
{
	strings names = { 0 };
	struct volume volume;

	TRY(state_list(state, VOLUMES_FOLDER, &names, err));
	FOR_EACH (name, names)
		if (volume_read(state, *name, &volume))
			APPEND(*volumes, volume);
	return 0;
}

/* Returns the locked folder. */
static int await_lock(const struct state *state, const char *name, bool makes, struct error *err)
{
	SHOW_PROGRESS("waiting for a volume");
	const char *folder = folder_of(name);

	for (;;) {
		if (makes && make_folders(path_join(state->path, folder), 0700) < 0)
			return fail_errno(err, "cannot make %s/%s", state->path, folder);

		int lock = store_lock(state, folder, LOCK_EX | LOCK_NB);

		if (lock >= 0)
			return lock;
		if (errno != EWOULDBLOCK && (errno != ENOENT || !makes))
			return fail_errno(err, "cannot lock %s/%s", state->path, folder);
		progress_wait(-1, clock_now() + LOOK_PAUSE);
		TRY(signals_check(err));
	}
}

static int create(const struct state *state, int folder, const struct volume *volume,
		  struct error *err)
{
	TRY(state_store(state, path_join(folder_of(volume->name), RECORD),
			json_pack("{ss so sb}", "created", clock_stamp(clock_calendar()).text,
				  "labels", json_byte_list(volume->labels), "anonymous",
				  volume->is_anonymous),
			err));
	if (mkdirat(folder, DATA, 0755) < 0 || fchmodat(folder, DATA, 0755, 0) < 0)
		return fail_errno(err, "cannot make %s", volume_data(state, volume->name));
	return 0;
}

static bool is_empty(int folder)
{
	autoclosedir DIR *listing = open_listing(folder, DATA);

	return listing && !next_entry(listing);
}

/*
 * Entry by entry, as a running container may have the data folder mounted. No name that it has made
 * meanwhile is entered or replaced.
 */
static int move_in(int folder)
{
	strings names = { 0 };
	struct stat about;

	if (fstatat(folder, COPIED, &about, 0) < 0)
		return errno == ENOENT ? 0 : -1;
	TRY(fchmodat(folder, DATA, (about.st_mode & (ACCESSPERMS | S_ISVTX)) | S_IRWXU, 0));
	TRY(list_folder(folder, COPIED, &names));
	FOR_EACH (name, names) {
		const char *from = path_join(COPIED, *name);
		const char *to = path_join(DATA, *name);

		/* NFS lacks the flag. */
		if (renameat2(folder, from, folder, to, RENAME_NOREPLACE) < 0 && errno != EEXIST &&
		    (errno != EINVAL ||
		     (!file_exists(folder, to) && renameat(folder, from, folder, to) < 0)))
			return -1;
	}
	return remove_tree(folder, COPIED);
}

static int copy_beside(int folder, const char *path, const char *first_files, struct error *err)
{
	SHOW_PROGRESS("filling a volume");
	const struct layer_copy copy = { .from = { &first_files, 1 },
					 .own = 1,
					 .to = path_join(path, COPYING) };
	mode_t mode = file_mode(AT_FDCWD, first_files, 0) & (ACCESSPERMS | S_ISVTX);

	if (remove_tree(folder, COPYING) < 0)
		return fail_errno(err, "cannot remove %s", copy.to);
	if (layer_copy(&copy, err) < 0) {
		remove_tree(folder, COPYING);
		return -1;
	}
	if (fchmodat(folder, COPYING, mode | S_IRWXU, 0) < 0 ||
	    renameat(folder, COPYING, folder, COPIED) < 0)
		return fail_errno(err, "cannot move %s", copy.to);
	return 0;
}

int volume_provide(const struct state *state, const struct volume *volume, const char *first_files,
		   struct error *err)
{
	TRY(volume_check_name(volume->name, err));

	autoclose int folder = await_lock(state, volume->name, true, err);
	const char *data = volume_data(state, volume->name);

	TRY(folder);

	bool is_new = !file_exists(folder, DATA);

	if (is_new)
		TRY(create(state, folder, volume, err));
	/* What a kill has cut short is finished, and not begun again. */
	if (first_files && !file_exists(folder, COPIED) && is_empty(folder))
		TRY(copy_beside(folder, path_parent(data), first_files, err));
	return move_in(folder) < 0 ? fail_errno(err, "cannot fill %s", data) : is_new;
}

/* A name may be too long to have anything put in front. */
static const char *claim_on(const char *name)
{
	return pool_format(CLAIM "%s", sha256_of(name));
}

int volume_find_user(const struct state *state, const char *name, const char **task,
		     struct error *err)
{
	const char *claim = claim_on(name);
	strings tasks = { 0 };

	TRY(state_list(state, "tasks", &tasks, err));
	FOR_EACH (each, tasks) {
		*task = *each;
		if (file_mode(state->tasks, path_join(*each, claim), AT_SYMLINK_NOFOLLOW))
			return 1;
		if (errno != ENOENT && errno != ENOTDIR)
			return fail_errno(err, "cannot tell whether %s uses the volume %s", *each,
					  name);
	}
	return 0;
}

/* Also what a removal that was killed has left. */
static int sweep(const struct state *state, struct error *err)
{
	autoclose int volumes = open_directory(state->folder, VOLUMES_FOLDER);

	FOR_EACH (name, names_in(state->folder, VOLUMES_FOLDER)) {
		autoclose int lock =
			text_after(*name, REMOVED)
				? store_lock(state, folder_of(*name), LOCK_EX | LOCK_NB)
				: -1;

		if (lock >= 0 && trash_remove(state, volumes, *name) < 0)
			return fail_errno(err, "cannot delete %s/%s", state->path,
					  folder_of(*name));
	}
	return 0;
}

static int fail_with(int code, struct error *err)
{
	err->code = code;
	return -1;
}

int volume_remove(const struct state *state, const char *name, struct error *err)
{
	bool is_name = volume_check_name(name, err) == 0;
	autoclose int lock = is_name ? await_lock(state, name, false, err) : -1;
	const char *task;

	if (!is_name || (lock < 0 && err->code == ENOENT)) {
		error_set(err, STATUS_FAILED, 0, "get %.300s: no such volume", name);
		return fail_with(ENOENT, err);
	}
	TRY(lock);

	int is_used = volume_find_user(state, name, &task, err);

	TRY(is_used);
	if (is_used) {
		error_set(err, STATUS_FAILED, 0,
			  "remove %s: volume is in use by the container %s; remove that first",
			  name, task);
		return fail_with(EBUSY, err);
	}
	/* In one step, or a kill could leave a part of its files under its name. */
	if (renameat(state->folder, folder_of(name), state->folder,
		     folder_of(pool_format(REMOVED "%s", random_hex(16)))) < 0)
		return fail_errno(err, "cannot remove the volume %s", name);
	close_fd(&lock);
	return sweep(state, err);
}

static int mark(int task_folder, const char *name)
{
	return create_file(task_folder, name, "") < 0 && errno != EEXIST ? -1 : 0;
}

int volume_claim(int task_folder, const char *name, bool is_own, struct error *err)
{
	if (mark(task_folder, claim_on(name)) < 0 ||
	    (is_own && mark(task_folder, pool_format(OWN "%s", name)) < 0))
		return fail_errno(err, "cannot note that the task has the volume %s", name);
	return 0;
}

void volume_unclaim(int task_folder, const char *name)
{
	unlinkat(task_folder, claim_on(name), 0);
}

strings volumes_owned(int task_folder)
{
	strings names = { 0 };

	FOR_EACH (entry, names_in(task_folder, "."))
		if (text_after(*entry, OWN))
			APPEND(names, text_after(*entry, OWN));
	return names;
}

void volumes_release(const struct state *state, strings names)
{
	struct error err;

	FOR_EACH (name, names)
		if (volume_remove(state, *name, &err) < 0 && err.code != ENOENT &&
		    err.code != EBUSY)
			complain_of(&err);
}
