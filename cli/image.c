/* cordon image: pulls, lists and removes stored images. */
#include "store/images/image.h"
#include "base/cleanup.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/commands.h"
#include "common/table.h"
#include "common/units.h"
#include "store/images/digest.h"
#include "store/images/upkeep.h"

static const struct option pull_options[] = {
	{ "platform", "OS/ARCH", "take the image for that platform, and not for this machine's",
	  option_set_text, offsetof(struct image_request, platform) },
	{ "as", "NAME", "store it under that name, which outlasts an archive", option_set_text,
	  offsetof(struct image_request, name) },
	{ "quiet", NULL, "print only the digest and errors", option_set_switch,
	  offsetof(struct image_request, quiet), 'q' },
	{ 0 },
};

static const struct option prune_options[] = {
	{ "all", NULL, "every image that no task is using", option_set_switch, .letter = 'a' },
	{ 0 },
};

static int parse_references(const struct subcommand *subcommand, void *settings,
			    const char *const *words, size_t most, strings *references,
			    struct error *err)
{
	TRY(subcommand_parse_task(subcommand, settings, words, 0, SIZE_MAX, references, err));
	if (!references->count || references->count > most)
		return fail(err, "write 'cordon %s %s'", subcommand->name, subcommand->usage);
	return 0;
}

static int pull_main(const char *const *words, struct error *err)
{
	struct image_request request = { .pull = PULL_ALWAYS };
	strings references = { 0 };
	struct state state;
	struct image image;

	TRY(parse_references(&subcommand_image_pull, &request, words, 1, &references, err));
	request.reference = references.items[0];
	say_quietly(request.quiet);
	TRY(state_open(&state, err));
	/* Also if there turns out to be nothing to pull. */
	if (drafts_sweep(&state, err) < 0)
		complain_of(err);
	TRY(signals_watch(err));
	TRY(image_obtain(&state, request, &image, err));
	close_fd(&image.lock);
	if (image.is_folder)
		say("a plain folder is used where it is, so nothing was stored");
	printf("%s\n", text_printable(image.digest));
	return 0;
}

static void add_rows(table *rows, const struct stored_image *image)
{
	for (size_t i = 0; i == 0 || i < image->names.count; i++)
		table_add(rows, ARGUMENTS(image->names.count ? image->names.items[i].name : "-",
					  digest_short(image->digest),
					  image->platform[0] ? image->platform : "damaged",
					  text_from_size(image->bytes), image->pulled));
}

static json_t *as_json(const struct state *state, const struct stored_image *image)
{
	const char *root =
		pool_format("%s/%s/" IMAGE_ROOT, state->path, store_image_path(image->digest));
	strings names = { 0 };

	FOR_EACH (name, image->names)
		APPEND(names, name->name);
	strings_sort_unique(&names);
	return json_pack("{ss so so sI so sb so}", "digest", image->digest, "names",
			 json_texts(names.items), "platform", json_text(image->platform), "bytes",
			 (json_int_t)image->bytes, "pulled", json_text(image->pulled), "in_use",
			 image_is_in_use(state, image->digest), "root", json_text(root));
}

static int compare_newest_first(const void *left, const void *right)
{
	return strcmp(((const struct stored_image *)right)->pulled,
		      ((const struct stored_image *)left)->pulled);
}

static int list_main(const char *const *words, struct error *err)
{
	json_auto_t *entries = json_array();
	stored_images images = { 0 };
	table rows = { 0 };
	struct state state;
	bool json = false;

	TRY(subcommand_parse(&subcommand_image_ls, &json, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(images_list(&state, &images, err));
	SORT(images, compare_newest_first);
	table_add(&rows, ARGUMENTS("NAME", "DIGEST", "PLATFORM", "SIZE", "PULLED"));
	FOR_EACH (image, images) {
		if (json)
			json_array_append_new(entries, as_json(&state, image));
		else
			add_rows(&rows, image);
	}
	if (json)
		json_print(entries);
	else
		table_print(rows);
	return 0;
}

static int remove_main(const char *const *words, struct error *err)
{
	strings references = { 0 };
	struct state state;
	int status = 0;

	TRY(parse_references(&subcommand_image_rm, NULL, words, SIZE_MAX, &references, err));
	TRY(state_open(&state, err));
	FOR_EACH (reference, references) {
		if (image_remove(&state, *reference, err) < 0) {
			complain_of(err);
			status = STATUS_FAILED;
		}
	}
	return status;
}

static int prune_main(const char *const *words, struct error *err)
{
	stored_images images = { 0 };
	stored_images removed = { 0 };
	struct state state;
	int64_t bytes = 0;
	bool all = false;

	TRY(subcommand_parse(&subcommand_image_prune, &all, words, NULL, err));
	TRY(state_open(&state, err));
	TRY(images_list(&state, &images, err));
	TRY(images_prune(&state, images, all, &removed, err));
	FOR_EACH (image, removed)
		bytes += image->bytes;
	say("removed %s, %s", text_counted((int64_t)removed.count, "image"), text_from_size(bytes));
	return 0;
}

const struct subcommand subcommand_image_pull = {
	"image pull", "[OPTIONS] REF", "Bring an image into the store, and print its digest",
	pull_options, pull_main,
};

const struct subcommand subcommand_image_ls = {
	"image ls", "[--json]", "List the stored images", json_array_options, list_main,
};

const struct subcommand subcommand_image_rm = {
	"image rm", "REF...", "Remove images from the store", no_options, remove_main,
};

const struct subcommand subcommand_image_prune = {
	"image prune", "[--all]", "Remove the images that nothing names", prune_options, prune_main,
};
