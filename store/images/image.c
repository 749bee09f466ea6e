#include "store/images/image.h"

#include "base/cleanup.h"
#include "store/images/digest.h"
#include "store/images/pull.h"
#include "store/images/store.h"

#include <sys/file.h>

static int choose_name(const char *wanted, struct image_pull *pull, struct error *err)
{
	struct reference name;

	pull->name = pull->reference.name;
	if (!wanted)
		return 0;
	TRY(reference_parse(wanted, &name, err));
	/* A name with a digest in it would vouch for an image that has another. */
	if (name.kind != REFERENCE_REGISTRY || strchr(name.name, '@'))
		return fail(err, "an image cannot be called '%.200s'; write NAME[:TAG]", wanted);
	if (pull->reference.kind == REFERENCE_FOLDER || pull->reference.kind == REFERENCE_DIGEST)
		return fail(err, "only what is pulled can be given a name: an archive, a layout or "
				 "an image at a registry");
	pull->name = name.name;
	return 0;
}

static int hold(const struct state *state, const struct image_pull *pull, enum pull when,
		struct held_image *held, struct error *err)
{
	const char *name = pull->reference.name;

	if (pull->reference.kind == REFERENCE_DIGEST) {
		*held = (struct held_image){ name,
					     store_lock(state, store_image_path(name), LOCK_SH) };
		if (held->lock < 0)
			return fail(err, "the store has no image %s; to pull it write NAME@%s",
				    name, name);
		return 0;
	}
	if (!pull->always && pull_find(state, pull, held))
		return 0;
	if (when != PULL_NEVER)
		return pull_image(state, pull, held, err);
	error_set(err, STATUS_FAILED, 0, "%s is not in the store%s; run 'cordon image pull %s'",
		  name, pull->reference.stamp[0] ? " as it is now" : "", text_shell_word(name));
	err->code = ENODATA;
	return -1;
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
	*image = (struct image){
		.digest = held->digest,
		.root = pool_format("%s/%s/" IMAGE_ROOT, state->path,
				    store_image_path(held->digest)),
		.environment = json_get_byte_list(record, "environment"),
		.entrypoint = json_get_byte_list(record, "entrypoint"),
		.command = json_get_byte_list(record, "command"),
		.directory = json_get_bytes(record, "directory"),
		.user = json_get_bytes(record, "user"),
		.stop_signal = json_get_bytes(record, "stop_signal"),
		.lock = take_fd(&held->lock),
	};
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
	if (pull.reference.kind == REFERENCE_FOLDER) {
		image->digest = pool_format("folder:%s", pull.reference.location);
		image->root = pull.reference.location;
		image->is_folder = true;
		return 0;
	}

	int result = hold(state, &pull, request.pull, &held, err);

	if (result == 0)
		result = describe(state, &held, image, err);
	close_fd(&held.lock);
	return result;
}
