#include "store/snapshots/snapshot.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/json_fields.h"
#include "common/progress.h"
#include "common/remove.h"
#include "common/sha256.h"

#include <sys/file.h>

#define ENDING ".json"
/* Each key has a byte of this file to lock, so no lock ever has to be cleared away. */
#define TURNS SNAPSHOTS_FOLDER "/turns"

enum { KEY_DIGITS = 24, ID_DIGITS = 16, TURN_PAUSE_MOST = 50 };

static const char *const kinds[] = { "",
				     [SNAPSHOT_NAMED] = "named",
				     [SNAPSHOT_SETUP] = "setup",
				     [SNAPSHOT_COPY] = "copy",
				     [SNAPSHOT_FORK] = "fork",
				     NULL };

#define AT(field) offsetof(struct snapshot_record, field)

static const struct json_field fields[] = {
	{ "kind", AS_WORD, AT(kind), .words = kinds },
	{ "created", AS_TEXT, AT(created) },
	{ "bytes", AS_NUMBER, AT(bytes) },
	{ "layers", AS_TEXTS, AT(layers) },
	{ "work_layers", AS_NUMBER, AT(work_layers) },
	{ "caches", AS_TEXTS, AT(caches) },
	{ "image", AS_BYTES, AT(image) },
	{ "worktree", AS_OBJECT, AT(worktree) },
	{ "about", AS_TEXT, AT(about) },
	{ "stamp", AS_TEXT, AT(stamp) },
	{ "default_branch", AS_BYTES, AT(default_branch) },
	{ "began", AS_NUMBER, AT(began) },
	{ "sought", AS_TEXTS, AT(sought) },
	{ "leaks", AS_TEXTS, AT(leaks) },
	{ 0 },
};

static struct {
	int fds[4 * LOWER_LAYERS_MOST];
	size_t count;
} held;

const char *snapshot_kind_name(enum snapshot_kind kind)
{
	return kinds[kind];
}

const char *snapshot_prefix(enum snapshot_kind kind, const char *key)
{
	return pool_format("%s@%.*s-", kinds[kind], KEY_DIGITS, sha256_of(key));
}

const char *snapshot_new_name(enum snapshot_kind kind, const char *key)
{
	return pool_format("%s%s", snapshot_prefix(kind, key), random_hex(6));
}

static const char *record_path(const char *name)
{
	return pool_format(SNAPSHOTS_FOLDER "/%s" ENDING, name);
}

const char *layer_path(const struct state *state, const char *id)
{
	return pool_format("%s/" LAYERS_FOLDER "/%s", state->path, id);
}

const char *layer_start_file(const char *layer, size_t part, const char *name)
{
	return pool_format("%s/" LAYER_START "/%zu.%s", layer, part, name);
}

static bool is_sound(const struct snapshot_record *record)
{
	FOR_EACH (id, record->layers)
		if (!text_made_of(*id, TEXT_HEX))
			return false;
	return record->kind && record->created && record->worktree && record->layers.count &&
	       record->layers.count <= LOWER_LAYERS_MOST;
}

/* As long as the pool's strings last. */
static void keep_for_good(json_t *value)
{
	static json_t *kept;

	kept = kept ?: json_array();
	json_array_append(kept, value);
}

int snapshot_read(const struct state *state, const char *name, struct snapshot_record *record,
		  struct error *err)
{
	const char *path = record_path(name);
	struct stat about;

	if (strchr(name, '/') || fstatat(state->folder, path, &about, 0) < 0) {
		error_set(err, STATUS_FAILED, 0,
			  "there is no snapshot '%.200s'; 'cordon snapshot ls' lists them", name);
		err->code = ENOENT;
		return -1;
	}

	json_auto_t *stored = state_load(state, path);

	*record = (struct snapshot_record){ .name = name, .used = SECONDS(about.st_mtime) };
	json_to_struct(stored, fields, record);
	keep_for_good(record->worktree);
	if (json_get_number(stored, "format", 0) > STORED_FORMAT)
		return fail(err, "the snapshot %s was made by a later cordon; use that one", name);
	if (!is_sound(record))
		return fail(err, "%s/%s is damaged; 'cordon snapshot rm %s' removes it",
			    state->path, path, name);
	return 0;
}

strings snapshot_names(const struct state *state, const char *prefix)
{
	strings names = { 0 };

	FOR_EACH (file, names_in(state->folder, SNAPSHOTS_FOLDER))
		if (text_after(*file, prefix) && text_ends_with(*file, ENDING))
			APPEND(names, pool_slice(*file, strlen(*file) - strlen(ENDING)));
	return names;
}

static int latest_first(const void *left, const void *right)
{
	return strcmp(((const struct snapshot_record *)right)->created,
		      ((const struct snapshot_record *)left)->created);
}

snapshot_records snapshots_read(const struct state *state, const char *prefix)
{
	snapshot_records records = { 0 };
	struct snapshot_record record;

	FOR_EACH (name, snapshot_names(state, prefix))
		if (snapshot_read(state, *name, &record, IGNORED) == 0)
			APPEND(records, record);
	SORT(records, latest_first);
	return records;
}

static int sync_records(const struct state *state)
{
	autoclose int folder = open_without_links(state->folder, SNAPSHOTS_FOLDER, O_RDONLY, 0);

	return folder < 0 ? -1 : fsync(folder);
}

static int fail_taken(const char *name, struct error *err)
{
	return fail(
		err,
		"there is a snapshot '%s' already; choose another name, or run 'cordon snapshot "
		"rm %s'",
		name, name);
}

int snapshot_check_is_free(const struct state *state, const char *name, struct error *err)
{
	return file_exists(state->folder, record_path(name)) ? fail_taken(name, err) : 0;
}

int snapshot_publish(const struct state *state, struct snapshot_record *record, struct error *err)
{
	SHOW_PROGRESS("writing the snapshot to the disk");
	const char *path = layer_path(state, record->layers.items[0]);
	autoclose int layer = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	keep_for_good(record->worktree);
	record->created = pool_copy(clock_stamp(clock_calendar()).text);

	json_auto_t *stored = json_from_struct(record, fields, 0);

	json_object_set_new(stored, "format", json_integer(STORED_FORMAT));
	if (layer < 0 || create_file(layer, "record", json_line(stored)) < 0 || syncfs(layer) < 0)
		return fail_errno(err, "cannot write %s", path);
	if (linkat(layer, "record", state->folder, record_path(record->name), 0) < 0)
		return errno == EEXIST
			       ? fail_taken(record->name, err)
			       : fail_errno(err, "cannot write %s", record_path(record->name));
	unlinkat(layer, "record", 0);
	sync_records(state);
	return 0;
}

int snapshot_drop(const struct state *state, const char *name, struct error *err)
{
	/* Synced, or a power cut could bring it back on half-deleted layers. */
	if ((unlinkat(state->folder, record_path(name), 0) < 0 && errno != ENOENT) ||
	    sync_records(state) < 0)
		return fail_errno(err, "cannot remove the snapshot %s", name);
	return 0;
}

void snapshots_drop_with_cache(const struct state *state, const char *cache)
{
	FOR_EACH (record, snapshots_read(state, ""))
		if (texts_contain(record->caches.items, record->caches.count, cache))
			snapshot_drop(state, record->name, IGNORED);
}

static int lock_layer(const struct state *state, const char *id, int how)
{
	autoclose int folder = open(layer_path(state, id), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* Whoever had it before us may have deleted it. */
	if (folder < 0 || flock(folder, how) < 0 || !file_exists(AT_FDCWD, layer_path(state, id)))
		return -1;
	return take_fd(&folder);
}

static bool hold(const struct state *state, const char *id)
{
	int fd = held.count < COUNT(held.fds) ? lock_layer(state, id, LOCK_SH) : -1;

	if (fd >= 0)
		held.fds[held.count++] = fd;
	return fd >= 0;
}

bool layers_hold(const struct state *state, strings ids)
{
	FOR_EACH (id, ids)
		if (!hold(state, *id))
			return false;
	return true;
}

bool snapshot_hold(const struct state *state, const struct snapshot_record *record)
{
	return layers_hold(state, record->layers) &&
	       utimensat(state->folder, record_path(record->name), NULL, 0) == 0;
}

const char *snapshot_on_image(const struct state *state, const char *digest)
{
	FOR_EACH (record, snapshots_read(state, ""))
		if (record->kind == SNAPSHOT_NAMED && text_same(record->image, digest))
			return record->name;
	return NULL;
}

const char *layer_begin(const struct state *state, struct error *err)
{
	/* Until it is held, a pass of the reaper can take it for a leftover. */
	for (int tries = 0; tries < 3; tries++) {
		const char *id = random_hex(ID_DIGITS);
		const char *path = layer_path(state, id);

		if (make_folders(path, 0700) == 0 && hold(state, id))
			return id;
	}
	error_set(err, STATUS_FAILED, errno, "cannot make a folder in %s/" LAYERS_FOLDER,
		  state->path);
	return NULL;
}

void layer_abandon(const struct state *state, const char *id)
{
	remove_tree(AT_FDCWD, layer_path(state, id));
}

void layers_release(void)
{
	while (held.count)
		close_fd(&held.fds[--held.count]);
}

int layer_seize(const struct state *state, const char *id)
{
	return lock_layer(state, id, LOCK_EX | LOCK_NB);
}

int snapshot_take_turn(const struct state *state, const char *key, const char *waiting,
		       struct error *err)
{
	SHOW_PROGRESS(waiting);
	struct flock byte = { .l_type = F_WRLCK,
			      .l_start = strtoll(pool_slice(sha256_of(key), 15), NULL, 16),
			      .l_len = 1 };

	mkdirat(state->folder, SNAPSHOTS_FOLDER, 0700);

	autoclose int turns = open_without_links(state->folder, TURNS, O_WRONLY | O_CREAT, 0600);

	for (int pause = 1; turns < 0 || fcntl(turns, F_OFD_SETLK, &byte) < 0;
	     pause += pause < TURN_PAUSE_MOST) {
		if (turns < 0 || errno != EAGAIN)
			return fail_errno(err, "cannot lock %s/" TURNS, state->path);
		progress_wait(-1, clock_now() + pause);
		TRY(signals_check(err));
	}
	return take_fd(&turns);
}
