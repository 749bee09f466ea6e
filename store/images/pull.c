#include "store/images/pull.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/say.h"
#include "common/progress.h"
#include "store/images/digest.h"
#include "store/images/draft.h"
#include "store/images/protocol.h"
#include "store/images/skopeo.h"
#include "store/images/store.h"
#include "store/images/unpacker.h"

#include <sys/file.h>
#include <sys/stat.h>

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

bool pull_find(const struct state *state, const struct image_pull *pull, struct held_image *held)
{
	struct image_name stored;

	if (!store_read_name(state, name_of(pull).key, &stored) ||
	    !text_equal(stored.stamp, pull->reference.stamp))
		return false;
	held->digest = stored.digest;
	held->lock = store_lock(state, store_image_path(stored.digest), LOCK_SH);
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
	held->lock = store_lock(state, store_image_path(held->digest), LOCK_SH);
	if (held->lock >= 0)
		return 0;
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

int pull_image(const struct state *state, const struct image_pull *pull, struct held_image *held,
	       struct error *err)
{
	if (pull_in_turn(state, pull, held, err) < 0)
		return fail_within(err, "cannot pull %s", pull->reference.name);
	return 0;
}
