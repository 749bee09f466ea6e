/* The commands for images. */
#include "base/cleanup.h"
#include "base/say.h"
#include "base/signals.h"
#include "cli/docker/stored.h"
#include "store/images/digest.h"
#include "store/images/reference.h"

#include <fcntl.h>

static const char *platform_of(const struct docker_request *request)
{
	const char *platform = request->stored.platform;

	return platform && platform[0] ? platform : NULL;
}

static int pull(struct docker_request *request, struct error *err)
{
	const struct image_request wanted = { .reference = request->operands.items[0],
					      .pull = PULL_ALWAYS,
					      .platform = platform_of(request),
					      .quiet = request->quiet };
	struct image_match before = { 0 };
	struct reference reference;
	struct state state;
	struct image image;

	TRY(reference_parse(wanted.reference, &reference, err));
	if (request->quiet || reference.kind != REFERENCE_REGISTRY) {
		if (wanted.platform)
			request_add(request, "platform", wanted.platform);
		if (request->quiet)
			request_add(request, "quiet", NULL);
		return docker_run_native(request, err);
	}
	TRY(state_open(&state, err));
	TRY(signals_watch(err));
	docker_image_find(&state, wanted.reference, &before, IGNORED);
	TRY(image_obtain(&state, wanted, &image, err));
	close_fd(&image.lock);
	printf("Digest: %s\nStatus: %s for %s\n%s\n", image.digest,
	       before.image && text_equal(before.image->digest, image.digest)
		       ? "Image is up to date"
		       : "Downloaded newer image",
	       reference.name, reference.location);
	return 0;
}

static int load(struct docker_request *request, struct error *err)
{
	const char *path = request->stored.input;
	bool has_path = path && path[0];
	autoclose int file = has_path ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC) : -1;
	strings loaded = { 0 };
	struct state state;

	if (has_path && file < 0)
		return fail_errno(err, "cannot open %s", path);
	if (!has_path && isatty(STDIN_FILENO))
		return fail(err, "name an archive with -i, or pipe one in");
	say_quietly(request->quiet);
	TRY(state_open(&state, err));
	TRY(signals_watch(err));

	int result = image_load(&state, has_path ? file : STDIN_FILENO, has_path ? path : NULL,
				platform_of(request), &loaded, err);

	FOR_EACH (name, loaded)
		printf("Loaded image%s: %s\n", digest_is_valid(*name) ? " ID" : "", *name);
	return result < 0 ? fail_within(err, "cannot load %s", has_path ? path : "the input") : 0;
}

static int tag(struct docker_request *request, struct error *err)
{
	struct image_match match;
	struct state state;

	TRY(state_open(&state, err));
	TRY(docker_image_find(&state, request->operands.items[0], &match, err));
	return image_add_name(&state, match.image, request->operands.items[1], err);
}

static int inspect(struct docker_request *request, struct error *err)
{
	return docker_inspect_each(request, docker_image_details, err);
}

static void print_untagged(image_names names)
{
	FOR_EACH (name, names)
		printf("Untagged: %s\n", text_printable(name->name));
}

static void print_deleted(const struct stored_image *image)
{
	print_untagged(image->names);
	printf("Deleted: %s\n", image->digest);
}

static int untag(const struct state *state, image_names names, struct error *err)
{
	FOR_EACH (name, names)
		TRY(image_forget_name(state, name, err));
	print_untagged(names);
	return 0;
}

static bool has_several_repositories(const struct stored_image *image)
{
	const char *first = NULL;

	FOR_EACH (name, image->names) {
		struct name_parts parts = image_name_split(name->name);

		if (parts.is_path)
			continue;
		if (first && !text_equal(first, parts.repository))
			return true;
		first = parts.repository;
	}
	return false;
}

static int remove_one(const struct state *state, const char *word, bool force, struct error *err)
{
	struct image_match match;
	image_names named = { 0 };

	TRY(docker_image_find(state, word, &match, err));

	const struct stored_image *image = match.image;
	const char *user = container_on_image(state, image->digest);

	FOR_EACH (name, image->names)
		if (!match.name || text_equal(name->name, match.name))
			APPEND(named, *name);
	if (named.count < image->names.count)
		return untag(state, named, err);
	if (!force && !match.name && has_several_repositories(image))
		return fail(err,
			    "conflict: %s has names in several repositories; remove each name, or "
			    "all with -f",
			    word);
	/* The container's files lie on the image, so that stays, without a name. */
	if (user && force && (match.name || !image_is_in_use(state, image->digest)))
		return untag(state, named, err);
	TRY(image_remove(state, image->digest, err));
	print_deleted(image);
	return 0;
}

static int remove_images(struct docker_request *request, struct error *err)
{
	struct state state;
	int status = 0;

	say_quietly(true);
	TRY(state_open(&state, err));
	FOR_EACH (word, request->operands) {
		if (remove_one(&state, *word, request->force, err) == 0)
			continue;
		complain_of(err);
		if (!request->force || err->code != ENOENT)
			status = DOCKER_FAILED;
	}
	return status;
}

static int prune(struct docker_request *request, struct error *err)
{
	stored_images chosen = { 0 };
	stored_images removed = { 0 };
	struct state state;
	int64_t bytes = 0;

	say_quietly(true);
	TRY(state_open(&state, err));
	if (!docker_may_prune(request, request->all ? "all images that no container uses"
						    : "the images that have no name"))
		return 0;
	TRY(docker_images_choose(&state, request->filters, true, &chosen, err));

	int result = images_prune(&state, chosen, request->all, &removed, err);

	if (removed.count)
		puts("Deleted Images:");
	FOR_EACH (image, removed) {
		print_deleted(image);
		bytes += image->bytes;
	}
	printf("%sTotal reclaimed space: %s\n", removed.count ? "\n" : "", docker_size(bytes));
	return result;
}

/* clang-format off */
static const struct docker_flag pull_flags[] = {
	{ "platform", 0, "OS/ARCH", flag_set_text, REQUEST_FIELD(stored.platform) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag load_flags[] = {
	{ "input", 'i', "FILE", flag_set_text, REQUEST_FIELD(stored.input) },
	{ "platform", 0, "OS/ARCH", flag_set_text, REQUEST_FIELD(stored.platform) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag list_flags[] = {
	/* No image is an intermediate one, so all are listed. */
	{ "all", 'a', NULL },
	{ "digests", 0, NULL, flag_set_switch, REQUEST_FIELD(stored.digests) },
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "no-trunc", 0, NULL, flag_set_switch, REQUEST_FIELD(untruncated) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag rmi_flags[] = {
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	/* No image has a parent. */
	{ "no-prune", 0, NULL },
	{ 0 },
};

const struct docker_command docker_image_commands[] = {
	{ "pull,image pull", "IMAGE", "image pull", pull_flags, 1, 1, .carry_out = pull },
	{ "load,image load", "", NULL, load_flags, .carry_out = load },
	{ "images,image ls,image list", "[REPOSITORY[:TAG]]", "image ls", list_flags, 0, 1, .carry_out = docker_images_list },
	{ "image inspect", "IMAGE...", NULL, docker_format_flags, 1, MANY, .carry_out = inspect },
	{ "tag,image tag", "IMAGE NAME[:TAG]", NULL, docker_no_flags, 2, 2, .carry_out = tag },
	{ "rmi,image rm,image remove", "IMAGE...", "image rm", rmi_flags, 1, MANY, .carry_out = remove_images },
	{ "image prune", "", "image prune", docker_prune_flags, .carry_out = prune },
	{ 0 },
};
/* clang-format on */
