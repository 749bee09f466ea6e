#include "store/images/image.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "common/progress.h"
#include "store/images/digest.h"
#include "store/images/lookup.h"
#include "store/images/protocol.h"
#include "store/images/skopeo.h"
#include "store/images/store.h"
#include "store/images/unpacker.h"

#include <sys/file.h>
#include <sys/stat.h>

/* Of a stream, which is copied before it is read. */
#define ARCHIVE_GIB_MOST 128

struct image_pull {
	struct reference reference;
	struct platform platform;
	const char *name; /* in the store */
	bool always;	  /* ask the registry, even if the store has the name */
	bool completes;	  /* read the image again if its record is of the first release */
	bool quiet;
};

/* An image, with its shared lock. */
struct held_image {
	const char *digest;
	int lock;
	/* If it was just read from an archive: its names there, and how many entries that has. */
	strings tags;
	int64_t entries;
};

static const char *const forms[] = {
	[REFERENCE_REGISTRY] = FORM_DOWNLOAD,
	[REFERENCE_PATH] = FORM_ANY_ARCHIVE,
	[REFERENCE_LAYOUT] = FORM_LAYOUT,
	[REFERENCE_OCI_ARCHIVE] = FORM_OCI_ARCHIVE,
	[REFERENCE_DOCKER_ARCHIVE] = FORM_DOCKER_ARCHIVE,
};

static struct image_name name_of(const struct image_pull *pull)
{
	const char *platform = platform_text(pull->platform);
	/* A name that was given to an archive outlasts the file. */
	bool is_own = text_equal(pull->name, pull->reference.name);

	return (struct image_name){ store_key(pull->name, platform), pull->name, platform,
				    .stamp = is_own ? pull->reference.stamp : "" };
}

static bool lacks_settings(const struct held_image *held)
{
	json_auto_t *record = store_read_record(held->lock);

	return record && !json_object_get(record, "config_digest");
}

/* Whether the store has the name, from a source that has not changed since. It writes nothing. */
static bool pull_find(const struct state *state, const struct image_pull *pull,
		      struct held_image *held)
{
	struct image_name stored;

	if (!store_read_name(state, name_of(pull).key, &stored) ||
	    !text_equal(stored.stamp, pull->reference.stamp))
		return false;
	held->digest = stored.digest;
	held->lock = store_lock(state, store_image_path(stored.digest), LOCK_SH);
	if (held->lock >= 0 && pull->completes && lacks_settings(held))
		close_fd(&held->lock);
	return held->lock >= 0;
}

static int unpack(const struct draft *draft, const struct image_pull *pull, const char *source,
		  struct held_image *held, struct error *err)
{
	__attribute__((cleanup(unpacker_end))) struct unpacker unpacker = UNPACKER_NONE;
	const struct state *state = draft->state;
	const char *image = path_join(draft->path, "image");
	const struct unpack_order order = { forms[pull->reference.kind], source,
					    pull->reference.tag, platform_text(pull->platform),
					    pool_format("%s/%s/" IMAGE_ROOT, state->path, image) };
	json_auto_t *record = NULL;
	int64_t bytes;

	SHOW_PROGRESS("unpacking the image");
	if (mkdirat(state->folder, image, 0700) < 0 || mkdir(order.root, 0700) < 0)
		return fail_errno(err, "cannot make %s", order.root);
	TRY(unpacker_start(&order, &unpacker, &record, err));
	held->digest = json_get_text(record, "digest");
	held->tags = json_get_byte_list(record, "tags");
	held->entries = json_get_number(record, "entries", 0);
	json_object_del(record, "tags");
	json_object_del(record, "entries");
	held->lock = store_lock(state, store_image_path(held->digest), LOCK_SH);
	if (held->lock >= 0)
		return lacks_settings(held)
			       ? store_complete_record(state, image, held->lock, record, err)
			       : 0;
	TRY(unpacker_finish(&unpacker, &bytes, err));
	json_object_set_new(record, "bytes", json_integer(bytes));
	json_object_set_new(record, "pulled", json_string(clock_stamp(clock_calendar()).text));
	held->lock = store_add_image(state, image, held->digest, record, err);
	return held->lock < 0 ? -1 : 0;
}

static int fetch(const struct draft *draft, const struct image_pull *pull, struct held_image *held,
		 struct error *err)
{
	const char *download = pool_format("%s/%s/download", draft->state->path, draft->path);
	bool current = false;

	if (pull->reference.kind != REFERENCE_REGISTRY)
		return unpack(draft, pull, pull->reference.location, held, err);
	if (pull_find(draft->state, pull, held))
		TRY(skopeo_is_current(&pull->reference, pull->platform, held->digest, &current,
				      err));
	if (current)
		return 0;
	close_fd(&held->lock);
	if (!pull->quiet)
		say("pulling %s", pull->reference.name);
	TRY(skopeo_download(&pull->reference, pull->platform, download, err));
	return unpack(draft, pull, download, held, err);
}

/* Whenever it fails or is killed, the store is as it was or whole. */
static int pull_in_turn(const struct state *state, const struct image_pull *pull,
			struct held_image *held, struct error *err)
{
	__attribute__((cleanup(draft_end))) struct draft draft = { .lock = -1 };
	struct image_name name = name_of(pull);

	TRY(draft_begin(state, name.key, &draft, err));
	/* The pull that we waited for may have brought it. */
	if (!pull->always && pull_find(state, pull, held))
		return 0;
	TRY(fetch(&draft, pull, held, err));
	name.digest = held->digest;
	return store_add_name(state, draft.path, &name, err);
}

static int choose_name(const char *wanted, struct image_pull *pull, struct error *err)
{
	pull->name = pull->reference.name;
	if (!wanted)
		return 0;
	TRY(reference_as_name(wanted, &pull->name, err));
	if (pull->reference.kind == REFERENCE_FOLDER || pull->reference.kind == REFERENCE_DIGEST)
		return fail(err, "only what is pulled can be given a name: an archive, a layout or "
				 "an image at a registry");
	return 0;
}

/* By the start of an id, or as REPOSITORY@DIGEST. Returns 1, or 0 if the store has no such image.
 */
static int hold_by_digest(const struct state *state, const char *word, struct held_image *held,
			  struct error *err)
{
	stored_images images = { 0 };
	struct image_match match;

	if (!image_word_has_digest(word))
		return 0;
	TRY(images_list(state, &images, err));
	TRY(images_find(images, word, &match, err));
	/* If it is a name, then one for another platform. */
	if (!match.image || match.name)
		return 0;
	held->digest = match.image->digest;
	held->lock = store_lock(state, store_image_path(held->digest), LOCK_SH);
	return held->lock >= 0;
}

static int hold(const struct state *state, const struct image_pull *pull,
		struct image_request request, struct held_image *held, struct error *err)
{
	const char *name = pull->reference.name;

	if (pull->reference.kind == REFERENCE_DIGEST) {
		*held = (struct held_image){ name,
					     store_lock(state, store_image_path(name), LOCK_SH) };
		if (held->lock < 0 && hold_by_digest(state, name, held, err) <= 0)
			return fail(err, "the store has no image %s; to pull it write NAME@%s",
				    name, name);
		return 0;
	}
	if (!pull->always && pull_find(state, pull, held))
		return 0;

	int found = pull->always || request.name || pull->reference.kind != REFERENCE_REGISTRY
			    ? 0
			    : hold_by_digest(state, request.reference, held, err);

	if (found)
		return found < 0 ? -1 : 0;
	if (request.pull != PULL_NEVER)
		return pull_in_turn(state, pull, held, err) < 0
			       ? fail_within(err, "cannot pull %s", name)
			       : 0;
	error_set(err, STATUS_FAILED, 0, "%s is not in the store%s; run 'cordon image pull %s'",
		  name, pull->reference.stamp[0] ? " as it is now" : "", text_shell_word(name));
	err->code = ENODATA;
	return -1;
}

struct image image_from_record(const json_t *record)
{
	return (struct image){
		.environment = json_get_byte_list(record, "environment"),
		.entrypoint = json_get_byte_list(record, "entrypoint"),
		.command = json_get_byte_list(record, "command"),
		.directory = json_get_bytes(record, "directory"),
		.user = json_get_bytes(record, "user"),
		.stop_signal = json_get_bytes(record, "stop_signal"),
		.config_digest = json_get_text(record, "config_digest"),
		.created = json_get_text(record, "created"),
		.volumes = json_get_byte_list(record, "volumes"),
		.exposed_ports = json_get_byte_list(record, "exposed_ports"),
		.labels = json_get_byte_list(record, "labels"),
		.lock = -1,
	};
}

static int describe(const struct state *state, struct held_image *held, struct image *image,
		    struct error *err)
{
	json_auto_t *record = store_read_record(held->lock);

	if (!record)
		return fail(err,
			    "the stored image is damaged, or from another version of cordon; run "
			    "'cordon image rm %s' and try again",
			    digest_short(held->digest));
	*image = image_from_record(record);
	image->digest = held->digest;
	image->root = pool_format("%s/%s/" IMAGE_ROOT, state->path, store_image_path(held->digest));
	image->lock = take_fd(&held->lock);
	return 0;
}

int image_obtain(const struct state *state, struct image_request request, struct image *image,
		 struct error *err)
{
	struct image_pull pull = { .quiet = request.quiet };
	struct held_image held = { .lock = -1 };

	*image = (struct image){ .lock = -1 };
	TRY(platform_parse(request.platform, &pull.platform, err));
	TRY(reference_parse(request.reference, &pull.reference, err));
	TRY(reference_locate(&pull.reference, err));
	TRY(choose_name(request.name, &pull, err));
	/* Of a file, the stamp tells whether it has changed. */
	pull.always = request.pull == PULL_ALWAYS && pull.reference.kind == REFERENCE_REGISTRY;
	pull.completes = request.pull == PULL_ALWAYS;
	if (pull.reference.kind == REFERENCE_FOLDER) {
		image->digest = pool_format("folder:%s", pull.reference.location);
		image->root = pull.reference.location;
		image->is_folder = true;
		return 0;
	}

	int result = hold(state, &pull, request, &held, err);

	if (result == 0)
		result = describe(state, &held, image, err);
	close_fd(&held.lock);
	return result;
}

static int copy_stream(int from, const char *path, struct error *err)
{
	SHOW_PROGRESS("reading the archive");
	autoclose int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char *piece = pool_zeroed(MIB(1));

	for (size_t total = 0; total <= MIB(ARCHIVE_GIB_MOST << 10);) {
		int ready = progress_wait(from, NO_DEADLINE);

		TRY(signals_check(err));
		if (!ready)
			continue;

		ssize_t got = ready < 0 || to < 0 ? -1 : read(from, piece, MIB(1));

		if (got < 0 || write_all(to, piece, (size_t)got) < 0)
			return fail_errno(err, "cannot copy it to %s", path);
		if (!got)
			return 0;
		total += (size_t)got;
	}
	return fail(err, "it is over the limit of %d GiB", ARCHIVE_GIB_MOST);
}

static void add_once(strings *list, const char *text)
{
	if (!texts_contain(list->items, list->count, text))
		APPEND(*list, text);
}

static int load_entry(const struct state *state, struct image_pull *pull, int64_t *entries,
		      strings *loaded, struct error *err)
{
	__attribute__((cleanup(draft_end))) struct draft draft = { .lock = -1 };
	struct held_image held = { .lock = -1 };
	bool is_named = false;

	TRY(draft_begin(state, random_hex(16), &draft, err));

	int result = unpack(&draft, pull, pull->reference.location, &held, err);
	__attribute__((unused)) autoclose int lock = held.lock;

	TRY(result);
	*entries = held.entries;
	FOR_EACH (tag, held.tags) {
		/* An OCI index may have a tag alone, such as "latest", which is no name. */
		if (!strpbrk(*tag, ":/") || reference_as_name(*tag, &pull->name, IGNORED) < 0)
			continue;

		struct image_name name = name_of(pull);

		name.digest = held.digest;
		TRY(store_add_name(state, draft.path, &name, err));
		add_once(loaded, name.name);
		is_named = true;
	}
	if (!is_named)
		add_once(loaded, held.digest);
	return 0;
}

int image_load(const struct state *state, int archive, const char *path, const char *platform,
	       strings *loaded, struct error *err)
{
	__attribute__((cleanup(draft_end))) struct draft draft = { .lock = -1 };
	struct image_pull pull = { .reference = {
					   .kind = REFERENCE_PATH, .name = "", .stamp = "" } };
	bool is_file = path && S_ISREG(file_mode(archive, "", AT_EMPTY_PATH));

	TRY(platform_parse(platform, &pull.platform, err));
	pull.reference.location = is_file ? path_resolve(path) : NULL;
	if (!pull.reference.location) {
		TRY(draft_begin(state, random_hex(16), &draft, err));
		pull.reference.location = pool_format("%s/%s/archive", state->path, draft.path);
		TRY(copy_stream(archive, pull.reference.location, err));
	}
	for (int64_t number = 0, entries = 1; number < entries; number++) {
		pull.reference.tag = pool_format(TAG_BY_NUMBER "%lld", (long long)number);
		TRY(load_entry(state, &pull, &entries, loaded, err));
	}
	return 0;
}
