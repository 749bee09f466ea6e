#include "helpers/unpack/tags.h"

#include "base/text.h"
#include "store/images/registry_name.h"

static void add_tag(strings *tags, const json_t *value)
{
	if (json_is_string(value))
		APPEND(*tags, json_string_value(value));
}

strings tags_in_index(const json_t *entry)
{
	const json_t *notes = json_object_get(entry, "annotations");
	strings tags = { 0 };

	/* Docker and containerd put the whole name in the first, and its tag in the second. */
	add_tag(&tags, json_object_get(notes, "io.containerd.image.name"));
	add_tag(&tags, json_object_get(notes, "org.opencontainers.image.ref.name"));
	return tags;
}

strings tags_in_save(const json_t *entry)
{
	strings tags = { 0 };
	size_t index;
	json_t *tag;

	json_array_foreach (json_object_get(entry, "RepoTags"), index, tag)
		add_tag(&tags, tag);
	return tags;
}

static const char *in_full(const char *tag)
{
	struct error ignored;
	const char *full;

	return registry_name_expand(tag, &full, &ignored) == 0 ? full : tag;
}

static bool has_tag(strings tags, const char *wanted)
{
	FOR_EACH (tag, tags)
		if (text_equal(in_full(*tag), wanted))
			return true;
	return false;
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

int tags_choose(const json_t *entries, tag_reader *read_tags, const char *tag, json_t *chosen,
		struct error *err)
{
	const char *wanted = in_full(tag);
	strings known = { 0 };
	bool is_ambiguous = false;
	size_t index;
	json_t *entry;

	if (!json_array_size(entries))
		return fail(err, "it holds no image");
	json_array_foreach (entries, index, entry) {
		strings tags = read_tags(entry);

		strings_extend(&known, tags.items);
		if (tag[0] && !has_tag(tags, wanted))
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
