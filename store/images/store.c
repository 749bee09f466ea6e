#include "store/images/store.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "common/progress.h"
#include "common/remove.h"
#include "common/sha256.h"
#include "store/images/digest.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define RECORD_MOST MIB(32)
#define LOOK_PAUSE 20

const char *store_key(const char *name, const char *platform)
{
	return sha256_of(pool_format("%s %s", platform, name));
}

const char *store_image_path(const char *digest)
{
	return path_join(STORE_IMAGES, digest_digits(digest));
}

static json_t *read_json(int folder, const char *path)
{
	const char *text = read_file(folder, path, RECORD_MOST, NULL);
	json_auto_t *object = text ? json_loads(text, 0, NULL) : NULL;

	return json_get_number(object, "format", 0) == STORED_FORMAT ? json_incref(object) : NULL;
}

bool store_read_name(const struct state *state, const char *key, struct image_name *name)
{
	json_auto_t *object = read_json(state->folder, path_join(STORE_NAMES, key));

	*name = (struct image_name){ key, json_get_bytes(object, "name"),
				     json_get_text(object, "platform"),
				     json_get_text(object, "digest"),
				     json_get_text(object, "stamp") };
	return name->name && name->platform && name->stamp && name->digest &&
	       digest_is_valid(name->digest);
}

json_t *store_read_record(int image_folder)
{
	return read_json(image_folder, IMAGE_RECORD);
}

int store_lock(const struct state *state, const char *path, int operation)
{
	autoclose int folder = open_without_links(state->folder, path, O_RDONLY | O_DIRECTORY, 0);
	struct stat held;
	struct stat named;

	if (folder < 0 || flock(folder, operation) < 0 || fstat(folder, &held) < 0 ||
	    fstatat(state->folder, path, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	errno = ENOENT;
	return held.st_ino == named.st_ino ? take_fd(&folder) : -1;
}

static int sync_path(const struct state *state, const char *path)
{
	autoclose int fd = open_without_links(state->folder, path, O_RDONLY, 0);

	return fd < 0 ? -1 : fsync(fd);
}

static int write_json(const struct state *state, const char *path, json_t *object)
{
	json_object_set_new(object, "format", json_integer(STORED_FORMAT));

	const char *text = json_line(object);

	return !text || create_file(state->folder, path, text) < 0 ? -1 : sync_path(state, path);
}

int store_add_name(const struct state *state, const char *draft, const struct image_name *name,
		   struct error *err)
{
	const char *path = path_join(draft, "name");
	json_auto_t *object =
		json_pack("{so ss ss ss}", "name", json_bytes(name->name), "platform",
			  name->platform, "digest", name->digest, "stamp", name->stamp);

	if (write_json(state, path, object) < 0 ||
	    renameat(state->folder, path, state->folder, path_join(STORE_NAMES, name->key)) < 0 ||
	    sync_path(state, STORE_NAMES) < 0)
		return fail_errno(err, "cannot write to %s/" STORE_NAMES, state->path);
	return 0;
}

int store_add_image(const struct state *state, const char *draft, const char *digest,
		    json_t *record, struct error *err)
{
	/* Locked before it is in place, or a prune could take it while it has no name yet. */
	autoclose int lock = store_lock(state, draft, LOCK_SH);
	const char *path = store_image_path(digest);

	if (lock < 0 || write_json(state, path_join(draft, IMAGE_RECORD), record) < 0 ||
	    fsync(lock) < 0)
		return fail_errno(err, "cannot write to %s/%s", state->path, draft);
	while (renameat(state->folder, draft, state->folder, path) < 0) {
		if (errno != ENOTEMPTY && errno != EEXIST)
			return fail_errno(err, "cannot make %s/%s", state->path, path);

		/* A pull of another name has brought the same image. */
		int other = store_lock(state, path, LOCK_SH);

		if (other >= 0 || errno != ENOENT)
			return other >= 0 ? other
					  : fail_errno(err, "cannot lock %s/%s", state->path, path);
	}
	if (sync_path(state, STORE_IMAGES) < 0)
		return fail_errno(err, "cannot write to %s/" STORE_IMAGES, state->path);
	return take_fd(&lock);
}

int store_complete_record(const struct state *state, const char *draft, int lock, json_t *record,
			  struct error *err)
{
	json_auto_t *stored = store_read_record(lock);
	const char *path = path_join(draft, IMAGE_RECORD);

	if (stored && (json_object_update_missing(stored, record) < 0 ||
		       write_json(state, path, stored) < 0 ||
		       renameat(state->folder, path, lock, IMAGE_RECORD) < 0))
		return fail_errno(err, "cannot write to %s/" STORE_IMAGES, state->path);
	return 0;
}

static int make_folder(const struct state *state, const char *path, struct error *err)
{
	if (mkdirat(state->folder, path, 0700) < 0 && errno != EEXIST)
		return fail_errno(err, "cannot make %s/%s", state->path, path);
	return 0;
}

static int await_turn(struct draft *draft, struct error *err)
{
	SHOW_PROGRESS("waiting for another pull");

	for (;;) {
		TRY(make_folder(draft->state, draft->turn, err));
		draft->lock = store_lock(draft->state, draft->turn, LOCK_EX | LOCK_NB);
		if (draft->lock >= 0)
			return 0;
		if (errno != EWOULDBLOCK && errno != ENOENT)
			return fail_errno(err, "cannot lock %s/%s", draft->state->path,
					  draft->turn);
		progress_wait(-1, clock_now() + LOOK_PAUSE);
		TRY(signals_check(err));
	}
}

int draft_begin(const struct state *state, const char *key, struct draft *draft, struct error *err)
{
	static const char *const folders[] = { STORE, STORE_IMAGES, STORE_NAMES, STORE_DRAFTS };

	*draft = (struct draft){ state, path_join(STORE_DRAFTS, key), -1 };
	for (size_t i = 0; i < COUNT(folders); i++)
		TRY(make_folder(state, folders[i], err));
	drafts_sweep(state, IGNORED);
	TRY(await_turn(draft, err));
	/* A new name each time, as the children of a killed pull can outlive it by a moment. */
	draft->path = path_join(draft->turn, random_hex(8));
	return make_folder(state, draft->path, err);
}

void draft_end(struct draft *draft)
{
	if (draft->lock >= 0)
		remove_tree(draft->state->folder, draft->turn);
	close_fd(&draft->lock);
}

int drafts_sweep(const struct state *state, struct error *err)
{
	strings names = { 0 };
	int result = 0;

	TRY(state_list(state, STORE_DRAFTS, &names, err));
	FOR_EACH (name, names) {
		const char *path = path_join(STORE_DRAFTS, *name);
		autoclose int lock = store_lock(state, path, LOCK_EX | LOCK_NB);

		if (lock >= 0 && remove_tree(state->folder, path) < 0)
			result = fail_errno(err, "cannot remove %s/%s", state->path, path);
	}
	return result;
}
