/* Stored images, as Docker shows them. An image's digest in the store serves as its id. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/docker/stored.h"
#include "common/string_list.h"
#include "common/units.h"
#include "store/images/digest.h"

#include <fnmatch.h>
#include <time.h>

#define NONE "<none>"
#define NAME_COLUMNS "{{.Repository}}\t{{.Tag}}\t"
#define OTHER_COLUMNS "{{.ID}}\t{{.CreatedSince}}\t{{.Size}}"

int docker_image_find(const struct state *state, const char *word, struct image_match *match,
		      struct error *err)
{
	stored_images images = { 0 };

	TRY(images_list(state, &images, err));
	TRY(images_find(images, word, match, err));
	if (match->image)
		return 0;
	error_set(err, STATUS_FAILED, 0, "No such image: %.300s", word);
	err->code = ENOENT;
	return -1;
}

/* An image that does not say when it was made counts from its pull. */
static const char *created(const struct stored_image *image)
{
	return image->settings.created ?: image->pulled;
}

static int64_t created_at(const struct stored_image *image)
{
	int64_t calendar;

	return docker_read_time(created(image), 0, &calendar) ? calendar : 0;
}

static strings names_of(const struct stored_image *image)
{
	strings names = { 0 };

	FOR_EACH (name, image->names)
		if (image_name_is_live(name))
			APPEND(names, name->name);
	return strings_sorted(names);
}

/* No registry knows an image from an old `docker save` by the digest that it has here. */
static const char *digest_at_registry(const struct stored_image *image, const char *name)
{
	if (image_name_split(name).is_path || text_equal(image->digest, image->config_digest))
		return NULL;
	return strchr(name, '@') ? strchr(name, '@') + 1 : image->digest;
}

/* inspect */

static json_t *config_of(const struct image *image)
{
	return json_pack(
		"{so so? so so so? so so so so}", "User", json_text(image->user ?: ""),
		"ExposedPorts", set_of(image->exposed_ports), "Env",
		list_or_null(image->environment.items), "Cmd", list_or_null(image->command.items),
		"Volumes", set_of(image->volumes), "WorkingDir", json_text(image->directory ?: ""),
		"Entrypoint", list_or_null(image->entrypoint.items), "Labels",
		labels_as_json(image->labels), "StopSignal", json_text(image->stop_signal ?: ""));
}

static json_t *piece(strings pieces, size_t index)
{
	return json_text(index < pieces.count ? pieces.items[index] : "");
}

static json_t *details_of(const struct stored_image *image)
{
	strings platform = text_pieces(image->platform, '/');
	json_t *tags = json_array();
	json_t *pinned = json_array();
	strings digests = { 0 };

	FOR_EACH (name, names_of(image)) {
		struct name_parts parts = image_name_split(*name);
		const char *digest = digest_at_registry(image, *name);

		if (parts.tag)
			json_array_append_new(tags, json_text(*name));
		if (digest)
			APPEND(digests, pool_format("%s@%s", parts.repository, digest));
	}
	FOR_EACH (digest, strings_sorted(digests))
		json_array_append_new(pinned, json_text(*digest));
	return json_pack("{ss so so so so so so so sI}", "Id", image->digest, "RepoTags", tags,
			 "RepoDigests", pinned, "Created", json_text(created(image)), "Config",
			 config_of(&image->settings), "Architecture", piece(platform, 1), "Variant",
			 piece(platform, 2), "Os", piece(platform, 0), "Size",
			 (json_int_t)image->bytes);
}

json_t *docker_image_details(const struct state *state, const char *word, struct error *err)
{
	struct image_match match;

	return docker_image_find(state, word, &match, err) < 0 ? NULL : details_of(match.image);
}

/* Filters */

/* One line of the list. */
struct listed {
	const struct stored_image *image;
	const char *name; /* NULL if it has none */
	stored_images all;
};

static bool is_dangling(const void *item, const char *value)
{
	return !((const struct listed *)item)->name == criterion_is_true(value);
}

static bool has_label(const void *item, const char *label)
{
	return labels_contain(((const struct listed *)item)->image->settings.labels, label);
}

static bool lacks_label(const void *item, const char *label)
{
	return !has_label(item, label);
}

static bool has_reference(const void *item, const char *pattern)
{
	const char *name = ((const struct listed *)item)->name;

	return name && (fnmatch(pattern, name, FNM_PATHNAME) == 0 ||
			fnmatch(pattern, image_name_split(name).repository, FNM_PATHNAME) == 0);
}

static int64_t age_beside(const struct listed *listed, const char *word)
{
	struct image_match other;

	if (images_find(listed->all, word, &other, IGNORED) < 0 || !other.image)
		return 0;
	return created_at(other.image) - created_at(listed->image);
}

static bool is_before(const void *item, const char *word)
{
	return age_beside(item, word) > 0;
}

static bool is_since(const void *item, const char *word)
{
	return age_beside(item, word) < 0;
}

static int check_image(const char *word, struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	TRY(state_open(&state, err));
	return docker_image_find(&state, word, &(struct image_match){ 0 }, err);
}

static int check_until(const char *text, struct error *err)
{
	return docker_take_time(text, &(int64_t){ 0 }, err);
}

static bool is_until(const void *item, const char *text)
{
	int64_t calendar;

	return docker_read_time(text, clock_calendar(), &calendar) &&
	       created_at(((const struct listed *)item)->image) < calendar;
}

static const struct criterion list_criteria[] = {
	{ "before", is_before, check_image, true },
	{ "dangling", is_dangling, criterion_check_truth },
	{ "label", has_label, .needs_all = true },
	{ "reference", has_reference },
	{ "since", is_since, check_image, true },
	{ "until", is_until, check_until, true },
	{ 0 },
};

static const struct criterion prune_criteria[] = {
	{ "dangling", is_dangling, criterion_check_truth },
	{ "label", has_label, .needs_all = true },
	{ "label!", lacks_label, .needs_all = true },
	{ "until", is_until, check_until, true },
	{ 0 },
};

static int newest_first(const void *left, const void *right)
{
	int64_t one = created_at(left);
	int64_t other = created_at(right);

	return (one < other) - (one > other);
}

int docker_images_choose(const struct state *state, strings filters, bool for_prune,
			 stored_images *chosen, struct error *err)
{
	const struct criterion *criteria = for_prune ? prune_criteria : list_criteria;
	stored_images all = { 0 };

	TRY(criteria_check(criteria, filters, err));
	TRY(images_list(state, &all, err));
	SORT(all, newest_first);
	FOR_EACH (image, all) {
		struct stored_image left = *image;

		left.names = (image_names){ 0 };
		FOR_EACH (name, image->names)
			if (image_name_is_live(name) &&
			    criteria_match(criteria, filters,
					   &(struct listed){ image, name->name, all }))
				APPEND(left.names, *name);
		if (left.names.count ||
		    (!image_is_named(image) &&
		     criteria_match(criteria, filters, &(struct listed){ image, NULL, all })))
			APPEND(*chosen, left);
	}
	return 0;
}

/* images */

static const char *time_since(int64_t then)
{
	static const struct {
		const char *name;
		int64_t length;
	} units[] = { { "year", DAYS(365) },   { "month", DAYS(30) }, { "week", DAYS(7) },
		      { "day", DAYS(1) },      { "hour", HOURS(1) },  { "minute", MINUTES(1) },
		      { "second", SECONDS(1) } };
	int64_t age = clock_calendar() - then;

	for (size_t i = 0; i < COUNT(units); i++)
		if (age >= 2 * units[i].length)
			return pool_format("%s ago",
					   text_counted(age / units[i].length, units[i].name));
	return "1 second ago";
}

static json_t *row_of(const struct stored_image *image, const char *name, bool untruncated)
{
	struct name_parts parts = name ? image_name_split(name) : (struct name_parts){ NONE };
	const char *stamp = pool_copy(clock_stamp(created_at(image)).text);

	return json_pack(
		"{ss so ss ss ss ss ss}", "ID",
		untruncated ? image->digest : digest_short(image->digest), "Repository",
		json_text(parts.repository), "Tag", parts.tag ?: NONE, "Digest",
		(name ? digest_at_registry(image, name) : NULL) ?: NONE, "CreatedSince",
		time_since(created_at(image)), "CreatedAt",
		pool_format("%.10s %.8s +0000 UTC", stamp, stamp + strcspn(stamp, "T") + 1), "Size",
		docker_size(image->bytes));
}

int docker_images_list(struct docker_request *request, struct error *err)
{
	json_auto_t *headings =
		json_pack("{ss ss ss ss ss ss ss}", "ID", "IMAGE ID", "Repository", "REPOSITORY",
			  "Tag", "TAG", "Digest", "DIGEST", "CreatedSince", "CREATED", "CreatedAt",
			  "CREATED AT", "Size", "SIZE");
	json_auto_t *rows = json_array();
	stored_images images = { 0 };
	struct state state;

	FOR_EACH (pattern, request->operands)
		APPEND(request->filters, pool_format("reference=%s", *pattern));
	TRY(state_open(&state, err));
	TRY(docker_images_choose(&state, request->filters, false, &images, err));
	FOR_EACH (image, images) {
		if (!image->names.count)
			json_array_append_new(rows, row_of(image, NULL, request->untruncated));
		FOR_EACH (name, names_of(image))
			json_array_append_new(rows, row_of(image, *name, request->untruncated));
	}
	return template_print_list(
		request->quiet && !request->format[0] ? "{{.ID}}" : request->format,
		request->stored.digests ? NAME_COLUMNS "{{.Digest}}\t" OTHER_COLUMNS
					: NAME_COLUMNS OTHER_COLUMNS,
		headings, rows, err);
}
