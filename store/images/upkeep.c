#include "store/images/upkeep.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "common/trash.h"
#include "store/images/digest.h"
#include "store/images/reference.h"
#include "store/snapshots/snapshot.h"

#include <stdio.h>
#include <sys/file.h>

/* In a container's folder. Its text is the digest. */
#define HOLDING_LINK "image"

enum { PREFIX_LEAST = 4 };

typedef LIST(struct image_name) image_names;

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct image_name *)left)->name,
		      ((const struct image_name *)right)->name);
}

static int list_names(const struct state *state, image_names *names, struct error *err)
{
	strings keys = { 0 };
	struct image_name name;

	TRY(state_list(state, STORE_NAMES, &keys, err));
	FOR_EACH (key, keys)
		if (store_read_name(state, *key, &name))
			APPEND(*names, name);
	SORT(*names, compare_names);
	return 0;
}

static struct stored_image describe(const struct state *state, const char *digest,
				    image_names names)
{
	autoclose int folder =
		open_without_links(state->folder, store_image_path(digest), O_PATH, 0);
	json_auto_t *record = store_read_record(folder);
	struct stored_image image = { digest, text_decode(json_peek_text(record, "platform")),
				      pool_copy(json_peek_text(record, "pulled")),
				      json_get_number(record, "bytes", 0) };

	FOR_EACH (name, names)
		if (text_equal(name->digest, digest))
			APPEND(image.names, *name);
	return image;
}

int images_list(const struct state *state, stored_images *images, struct error *err)
{
	image_names names = { 0 };
	strings folders = { 0 };

	TRY(state_list(state, STORE_IMAGES, &folders, err));
	TRY(list_names(state, &names, err));
	FOR_EACH (folder, folders) {
		const char *digest = pool_format(DIGEST_PREFIX "%s", *folder);

		if (digest_is_valid(digest))
			APPEND(*images, describe(state, digest, names));
	}
	return 0;
}

static int seize(const struct state *state, const char *digest)
{
	return store_lock(state, store_image_path(digest), LOCK_EX | LOCK_NB);
}

int image_hold_for(int task_folder, const char *digest, struct error *err)
{
	unlinkat(task_folder, HOLDING_LINK, 0);
	if (digest_is_valid(digest) && symlinkat(digest, task_folder, HOLDING_LINK) < 0)
		return fail_errno(err, "cannot note the container's image");
	return 0;
}

/* A container that needs it to start again, or NULL. */
static const char *container_on_image(const struct state *state, const char *digest)
{
	FOR_EACH (name, names_in(state->tasks, "."))
		if (text_same(read_link(state->tasks, path_join(*name, HOLDING_LINK)), digest))
			return *name;
	return NULL;
}

bool image_is_in_use(const struct state *state, const char *digest)
{
	autoclose int lock = seize(state, digest);

	return lock < 0 && errno == EWOULDBLOCK;
}

static int forget(const struct state *state, const struct image_name *name, struct error *err)
{
	if (unlinkat(state->folder, path_join(STORE_NAMES, name->key), 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove the name %s", name->name);
	return 0;
}

/* For an image that has been seized. Once it is among the drafts, any sweep finishes the job. */
static int discard(const struct state *state, const struct stored_image *image, struct error *err)
{
	const char *draft = path_join(STORE_DRAFTS, random_hex(16));
	autoclose int images = open_without_links(state->folder, STORE_IMAGES, O_RDONLY, 0);

	FOR_EACH (name, image->names)
		TRY(forget(state, name, err));
	/* The move reaches the disk first, or a crash could bring back half an image. */
	if (images < 0 ||
	    renameat(images, digest_digits(image->digest), state->folder, draft) < 0 ||
	    fsync(images) < 0 || trash_remove(state, state->folder, draft) < 0)
		return fail_errno(err, "cannot remove the image %s", digest_short(image->digest));
	return 0;
}

static int remove_image(const struct state *state, const struct stored_image *image,
			const char *word, struct error *err)
{
	autoclose int lock = seize(state, image->digest);

	if (lock < 0 && errno == EWOULDBLOCK)
		return fail(
			err,
			"cannot remove %s: a task is using it; 'cordon ps' lists the tasks, and "
			"'cordon stop' ends one",
			word);
	if (lock < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot lock %s", word);

	const char *snapshot = snapshot_on_image(state, image->digest);
	const char *container = container_on_image(state, image->digest);

	if (container)
		return fail(err,
			    "cannot remove %s: the container %s is using it; run 'cordon docker rm "
			    "%s' first",
			    word, container, container);
	if (snapshot)
		return fail(
			err,
			"cannot remove %s: the snapshot %s has changes to it; run 'cordon snapshot "
			"rm %s' first",
			word, snapshot, snapshot);
	TRY(discard(state, image, err));
	say("removed %s", digest_short(image->digest));
	return 0;
}

/* Returns whether the image had that name. */
static int remove_name(const struct state *state, const struct stored_image *image,
		       const char *wanted, struct error *err)
{
	image_names matching = { 0 };

	FOR_EACH (name, image->names)
		if (text_equal(name->name, wanted))
			APPEND(matching, *name);
	if (!matching.count)
		return 0;
	if (matching.count == image->names.count)
		return remove_image(state, image, wanted, err) < 0 ? -1 : 1;
	FOR_EACH (name, matching)
		TRY(forget(state, name, err));
	say("removed the name %s; %s has another", wanted, digest_short(image->digest));
	return 1;
}

static int remove_by_digest(const struct state *state, stored_images images, const char *word,
			    struct error *err)
{
	const char *digits = text_after(word, DIGEST_PREFIX) ? digest_digits(word) : word;
	const struct stored_image *found = NULL;

	FOR_EACH (image, images) {
		if (strlen(digits) < PREFIX_LEAST ||
		    !text_after(digest_digits(image->digest), digits))
			continue;
		if (found)
			return fail(err, "several digests start with %s; give more digits", digits);
		found = image;
	}
	if (!found)
		return fail(err, "the store has no image %.300s; 'cordon image ls' lists them",
			    word);
	return remove_image(state, found, word, err);
}

int image_remove(const struct state *state, const char *word, struct error *err)
{
	stored_images images = { 0 };
	struct reference reference;
	int matches = 0;

	TRY(reference_parse(word, &reference, err));
	/* The file may well be gone. */
	reference_locate(&reference, err);
	TRY(images_list(state, &images, err));
	FOR_EACH (image, images) {
		int matched = remove_name(state, image, reference.name, err);

		TRY(matched);
		matches += matched;
	}
	return matches ? 0 : remove_by_digest(state, images, word, err);
}

/* The path of an archive or a layout names an image only until that changes. */
static bool is_live(const struct image_name *name)
{
	struct reference reference;

	return !name->stamp[0] || (reference_parse(name->name, &reference, IGNORED) == 0 &&
				   reference_locate(&reference, IGNORED) == 0 &&
				   text_equal(reference.stamp, name->stamp));
}

bool image_is_named(const struct stored_image *image)
{
	FOR_EACH (name, image->names)
		if (is_live(name))
			return true;
	return false;
}

static int prune_one(const struct state *state, const char *digest, bool all,
		     stored_images *removed, struct error *err)
{
	autoclose int lock = seize(state, digest);
	image_names names = { 0 };

	if (lock < 0 && errno == EWOULDBLOCK)
		say("kept %s, which a task is using", digest_short(digest));
	if (lock < 0)
		return errno == EWOULDBLOCK || errno == ENOENT
			       ? 0
			       : fail_errno(err, "cannot lock %s", digest_short(digest));
	/* Again, now that no pull can be about to give it a name. */
	TRY(list_names(state, &names, err));

	struct stored_image image = describe(state, digest, names);

	if (!all && image_is_named(&image))
		return 0;

	const char *snapshot = snapshot_on_image(state, digest);
	const char *container = container_on_image(state, digest);

	if (container) {
		say("kept %s, which the container %s needs", digest_short(digest), container);
		return 0;
	}
	if (snapshot) {
		say("kept %s, which the snapshot %s needs", digest_short(digest), snapshot);
		return 0;
	}
	TRY(discard(state, &image, err));
	APPEND(*removed, image);
	return 0;
}

int images_prune(const struct state *state, bool all, stored_images *removed, struct error *err)
{
	stored_images images = { 0 };

	TRY(images_list(state, &images, err));
	FOR_EACH (image, images)
		if (all || !image_is_named(image))
			TRY(prune_one(state, image->digest, all, removed, err));
	return drafts_sweep(state, err);
}
