#include "store/images/lookup.h"

#include "store/images/digest.h"
#include "store/images/platform.h"
#include "store/images/reference.h"

static const char *id_digits(const char *word)
{
	const char *digits = text_after(word, DIGEST_PREFIX) ?: word;

	return text_made_of(digits, TEXT_HEX) && strlen(digits) >= DIGEST_PREFIX_LEAST ? digits
										       : NULL;
}

bool image_word_has_digest(const char *word)
{
	return id_digits(word) || strchr(word, '@');
}

struct name_parts image_name_split(const char *name)
{
	struct reference reference;
	const char *at = strchr(name, '@');
	const char *colon = strrchr(name, ':');

	if (reference_parse(name, &reference, IGNORED) < 0 ||
	    reference.kind != REFERENCE_REGISTRY || !colon)
		return (struct name_parts){ .repository = name, .is_path = true };
	return (struct name_parts){ .repository = pool_slice(name, (size_t)((at ?: colon) - name)),
				    .tag = at ? NULL : colon + 1 };
}

/* REPOSITORY@DIGEST also means an image that has the digest, and a tag in that repository. */
static bool is_pinned_by(const char *wanted, const struct image_name *name)
{
	return strchr(wanted, '@') &&
	       text_equal(wanted, pool_format("%s@%s", image_name_split(name->name).repository,
					      name->digest));
}

/* A name can stand for one image on each platform, and this machine's comes first. */
static struct image_match find_by_name(stored_images images, const char *word)
{
	struct image_match match = { 0 };
	struct reference reference;
	struct platform own;

	if (reference_parse(word, &reference, IGNORED) < 0 ||
	    platform_parse(NULL, &own, IGNORED) < 0)
		return match;
	/* The file may well be gone. */
	reference_locate(&reference, IGNORED);
	FOR_EACH (image, images) {
		FOR_EACH (name, image->names) {
			bool is_it = text_equal(name->name, reference.name);

			if (is_it && text_equal(name->platform, platform_text(own)))
				return (struct image_match){ image, name->name };
			if (is_it || (!match.image && is_pinned_by(reference.name, name)))
				match = (struct image_match){ image, is_it ? name->name : NULL };
		}
	}
	return match;
}

static bool starts_with(const char *digest, const char *digits)
{
	return text_after(digest, pool_format(DIGEST_PREFIX "%s", digits));
}

static int find_by_id(stored_images images, const char *digits, bool of_configuration,
		      struct image_match *match, struct error *err)
{
	FOR_EACH (image, images) {
		if (!starts_with(of_configuration ? image->config_digest : image->digest, digits))
			continue;
		/* One configuration, which has the digests of the layers, is one root. */
		if (match->image && !(of_configuration && text_equal(match->image->config_digest,
								     image->config_digest)))
			return fail(err, "several ids start with %s; give more digits", digits);
		match->image = image;
	}
	return 0;
}

int images_find(stored_images images, const char *word, struct image_match *match,
		struct error *err)
{
	const char *digits = id_digits(word);

	*match = find_by_name(images, word);
	if (digits && !match->image)
		TRY(find_by_id(images, digits, false, match, err));
	return digits && !match->image ? find_by_id(images, digits, true, match, err) : 0;
}
