/* Finds one image in a source, and its parts. Each document is checked against its digest. */
#include "helpers/unpack/unpack.h"

#include "base/text.h"
#include "common/string_list.h"
#include "store/images/digest.h"
#include "store/images/registry_name.h"

enum { INDEXES_MOST = 4 };

struct search {
	const struct source *source;
	const struct selection *selection;
	const char *blobs; /* what stands before the digits in a blob's path */
};

struct document {
	json_t *json; /* kept to the end of the process */
	const char *digest;
};

/* `expected` can be NULL. With a key twice, another program might see another image than we do. */
static int parse(struct blob blob, const char *expected, struct document *document,
		 struct error *err)
{
	json_error_t fault;
	const char *bytes;

	TRY(blob_read(blob, &bytes, err));
	document->digest = hash_of(bytes, (size_t)blob.size);
	if (expected && !text_equal(document->digest, expected))
		return fail(err, "its digest is %s, and should be %s", document->digest, expected);
	document->json = json_loadb(bytes, (size_t)blob.size,
				    JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &fault);
	return document->json ? 0 : fail(err, "it is no JSON: %s", fault.text);
}

static int read_named(const struct search *search, const char *path, struct document *document,
		      struct error *err)
{
	struct blob blob;

	TRY(source_find(search->source, path, &blob, err));
	return parse(blob, NULL, document, err) < 0 ? fail_within(err, "%s", path) : 0;
}

static int find_blob(const struct search *search, const json_t *descriptor, struct blob *blob,
		     struct error *err)
{
	const char *digest = json_peek_text(descriptor, "digest");
	json_int_t size = json_get_number(descriptor, "size", -1);

	if (!digest_is_valid(digest))
		return fail(err, "'%.100s' is no SHA-256 digest", digest);
	TRY(source_find(search->source, pool_format("%s%s", search->blobs, digest_digits(digest)),
			blob, err));
	if (blob->size != size)
		return fail(err, "it %shas %lld bytes, and should have %lld",
			    blob->size < size ? "is truncated: it " : "", (long long)blob->size,
			    size);
	return 0;
}

static int read_described(const struct search *search, const char *what, const json_t *descriptor,
			  struct document *document, struct error *err)
{
	struct blob blob;

	if (find_blob(search, descriptor, &blob, err) < 0 ||
	    parse(blob, json_peek_text(descriptor, "digest"), document, err) < 0)
		return fail_within(err, "the %s", what);
	return 0;
}

/* An entry is a descriptor, or from 'docker save' a path. */
static int find_layer(const struct search *search, const json_t *entry, struct layer *layer,
		      struct error *err)
{
	const char *type = json_peek_text(entry, "mediaType");

	if (!layer->diff_id || !digest_is_valid(layer->diff_id))
		return fail(err, "the configuration has no SHA-256 digest for it");
	if (json_is_string(entry))
		return source_find(search->source, json_string_value(entry), &layer->blob, err);
	if (type[0] && (!strstr(type, ".tar") || strstr(type, "+encrypted")))
		return fail(err, "cordon cannot unpack the type %.100s", type);
	layer->digest = json_peek_text(entry, "digest");
	return find_blob(search, entry, &layer->blob, err);
}

static int find_layers(const struct search *search, const json_t *entries,
		       struct manifest *manifest, struct error *err)
{
	const json_t *diff_ids =
		json_object_get(json_object_get(manifest->config, "rootfs"), "diff_ids");
	size_t count = json_array_size(entries);

	if (count > LAYERS_MOST)
		return fail(err, "it has %zu layers, over the limit of %d", count, LAYERS_MOST);
	if (!json_is_object(json_object_get(manifest->config, "rootfs")))
		return fail(err, "it is no container image: its configuration has no rootfs");
	if (json_array_size(diff_ids) != count)
		return fail(err, "its manifest has %s, and its configuration %zu",
			    text_counted((int64_t)count, "layer"), json_array_size(diff_ids));
	for (size_t i = 0; i < count; i++) {
		struct layer layer = { .diff_id = json_string_value(json_array_get(diff_ids, i)) };

		if (find_layer(search, json_array_get(entries, i), &layer, err) < 0)
			return fail_within(err, "layer %zu", i + 1);
		APPEND(manifest->layers, layer);
	}
	return 0;
}

static int take_manifest(const struct search *search, struct document document,
			 struct manifest *manifest, struct error *err)
{
	struct document config;

	if (json_get_number(document.json, "schemaVersion", 0) != 2)
		return fail(err,
			    "its manifest is not of version 2; push it again with a newer tool");
	TRY(read_described(search, "configuration", json_object_get(document.json, "config"),
			   &config, err));
	manifest->digest = document.digest;
	manifest->config = config.json;
	manifest->config_digest = config.digest;
	return find_layers(search, json_object_get(document.json, "layers"), manifest, err);
}

static int refuse_platforms(const json_t *entries, struct platform wanted, struct error *err)
{
	strings offered = { 0 };

	FOR_EACH_ELEMENT (entry, entries)
		APPEND(offered,
		       platform_text(platform_from_json(json_object_get(entry, "platform"))));
	strings_sort_unique(&offered);
	return fail(err, "it is for %.600s, and not for %s; --platform asks for another",
		    offered.count ? text_join(offered, ", ") : "nothing", platform_text(wanted));
}

/* The names of one entry of index.json, or of the manifest.json of 'docker save'. */
typedef strings tag_reader(const json_t *entry);

static void add_tag(strings *tags, const json_t *value)
{
	if (json_is_string(value))
		APPEND(*tags, json_string_value(value));
}

static strings tags_in_index(const json_t *entry)
{
	const json_t *notes = json_object_get(entry, "annotations");
	strings tags = { 0 };

	/* Docker and containerd put the whole name in the first, and its tag in the second. */
	add_tag(&tags, json_object_get(notes, "io.containerd.image.name"));
	add_tag(&tags, json_object_get(notes, "org.opencontainers.image.ref.name"));
	return tags;
}

static strings tags_in_save(const json_t *entry)
{
	strings tags = { 0 };

	FOR_EACH_ELEMENT (tag, json_object_get(entry, "RepoTags"))
		add_tag(&tags, tag);
	return tags;
}

static const char *in_full(const char *tag)
{
	const char *full;

	return registry_name_expand(tag, &full, IGNORED) == 0 ? full : tag;
}

/* Entries of one digest are one image, and so are those of one name for several platforms. */
static bool are_one_image(const json_t *one, const json_t *other, tag_reader *read_tags)
{
	const char *digest = json_peek_text(one, "digest");

	if (one == other || (digest[0] && text_equal(digest, json_peek_text(other, "digest"))))
		return true;
	return json_object_get(one, "platform") && json_object_get(other, "platform") &&
	       text_equal(text_join(read_tags(one), " "), text_join(read_tags(other), " "));
}

/* A signature or an attestation is listed as an image is. */
static bool is_about_another(const json_t *entry)
{
	return json_object_get(json_object_get(entry, "annotations"),
			       "io.containerd.manifest.subject");
}

/* Adds that entry to `chosen`, and those of its name for other platforms. */
static int choose_by_number(const json_t *entries, tag_reader *read_tags, const char *digits,
			    json_t *chosen, struct manifest *manifest, struct error *err)
{
	const json_t *wanted = NULL;
	uint64_t number = LOADED_MOST;

	text_to_number(digits, LOADED_MOST, &number);
	FOR_EACH_ELEMENT (entry, entries)
		if (!is_about_another(entry) && manifest->entries++ == number)
			wanted = entry;
	if (!wanted)
		return fail(err, "it holds no image");
	manifest->tags = read_tags(wanted);
	if (manifest->entries > LOADED_MOST || manifest->tags.count > LOADED_MOST)
		return fail(err, "it has more than the limit of %d images or names", LOADED_MOST);
	FOR_EACH_ELEMENT (entry, entries)
		if (are_one_image(wanted, entry, read_tags) &&
		    (entry == wanted || manifest->tags.count))
			json_array_append(chosen, entry);
	return 0;
}

/* Adds the entries with that tag to `chosen`. With "" there must be only one image to choose. */
static int tags_choose(const json_t *entries, tag_reader *read_tags, const char *tag,
		       json_t *chosen, struct manifest *manifest, struct error *err)
{
	const char *wanted = in_full(tag);
	strings known = { 0 };
	bool is_ambiguous = false;

	if (!json_array_size(entries))
		return fail(err, "it holds no image");
	if (text_after(tag, TAG_BY_NUMBER))
		return choose_by_number(entries, read_tags, text_after(tag, TAG_BY_NUMBER), chosen,
					manifest, err);
	FOR_EACH_ELEMENT (entry, entries) {
		strings tags = read_tags(entry);

		strings_extend(&known, tags.items);
		if (tag[0] && !strings_contain(strings_sorted(strings_map(tags, in_full)), wanted))
			continue;
		json_array_append(chosen, entry);
		is_ambiguous |= !are_one_image(json_array_get(chosen, 0), entry, read_tags);
	}
	strings_sort_unique(&known);

	const char *list = known.count ? text_join(known, ", ") : "none";

	if (!json_array_size(chosen))
		return fail(err, "it has no image with that tag; its tags: %.600s", list);
	if (is_ambiguous)
		return fail(err,
			    "it holds several images; pick one with oci:PATH:TAG, "
			    "oci-archive:PATH:TAG or docker-archive:PATH:TAG; its tags: %.600s",
			    list);
	return 0;
}

static int find_in_layout(const struct search *search, struct manifest *manifest, struct error *err)
{
	json_auto_t *tagged = json_array();
	const json_t *entries = tagged;
	struct document document;

	TRY(read_named(search, "index.json", &document, err));
	TRY(tags_choose(json_object_get(document.json, "manifests"), tags_in_index,
			search->selection->tag, tagged, manifest, err));
	for (int depth = 0; depth < INDEXES_MOST; depth++) {
		const json_t *entry = platform_choose(entries, search->selection->platform);

		if (!entry)
			return refuse_platforms(entries, search->selection->platform, err);
		TRY(read_described(search, "manifest", entry, &document, err));
		entries = json_object_get(document.json, "manifests");
		if (!entries)
			return take_manifest(search, document, manifest, err);
	}
	return fail(err, "its indexes nest deeper than the limit of %d", INDEXES_MOST);
}

/* There is no manifest here that a digest could name, so the configuration's stands for it. */
static int find_in_save(const struct search *search, struct manifest *manifest, struct error *err)
{
	json_auto_t *tagged = json_array();
	struct document list;
	struct document config;

	TRY(read_named(search, "manifest.json", &list, err));
	TRY(tags_choose(list.json, tags_in_save, search->selection->tag, tagged, manifest, err));

	const json_t *entry = json_array_get(tagged, 0);

	TRY(read_named(search, json_peek_text(entry, "Config"), &config, err));
	/* Or its digest would stand for two roots: this one, and that of the manifest. */
	if (json_object_get(json_object_get(config.json, "config"), "digest"))
		return fail(err, "its configuration could pass for another image's manifest");
	manifest->digest = manifest->config_digest = config.digest;
	manifest->config = config.json;
	return find_layers(search, json_object_get(entry, "Layers"), manifest, err);
}

/* Since Docker 25 'docker save' writes both kinds in one, and its index can be empty. */
static int find_in_archive(const struct search *search, struct manifest *manifest,
			   struct error *err)
{
	struct document index;
	struct blob blob;
	bool is_save = source_find(search->source, "manifest.json", &blob, err) == 0;

	if (source_find(search->source, "index.json", &blob, err) == 0) {
		TRY(read_named(search, "index.json", &index, err));
		if (!is_save || json_array_size(json_object_get(index.json, "manifests")))
			return find_in_layout(search, manifest, err);
	}
	if (is_save)
		return find_in_save(search, manifest, err);
	return fail(err, "it is no OCI archive and none from 'docker save'; if it holds a root's "
			 "files, unpack it and name the folder");
}

int manifest_find(const struct source *source, const struct selection *selection,
		  struct manifest *manifest, struct error *err)
{
	struct search search = { source, selection, "blobs/sha256/" };
	struct document document;

	*manifest = (struct manifest){ 0 };
	if (text_equal(selection->form, FORM_ANY_ARCHIVE))
		return find_in_archive(&search, manifest, err);
	if (text_equal(selection->form, FORM_DOCKER_ARCHIVE))
		return find_in_save(&search, manifest, err);
	if (!text_equal(selection->form, FORM_DOWNLOAD))
		return find_in_layout(&search, manifest, err);
	search.blobs = "";
	TRY(read_named(&search, "manifest.json", &document, err));
	return take_manifest(&search, document, manifest, err);
}
