/* The name of an image, and that of a platform. */
#include "tests/fuzz/fuzz.h"

#include "store/images/platform.h"
#include "store/images/reference.h"

static void check_platform(const char *text)
{
	struct platform platform;
	struct platform again;

	if (platform_parse(text, &platform, IGNORED) == 0)
		assert(platform_parse(platform_text(platform), &again, IGNORED) == 0 &&
		       text_equal(platform_text(again), platform_text(platform)));
}

static void fuzz(struct slice input)
{
	struct reference reference;
	struct reference again;
	struct error err;

	check_platform(text_of(input));
	if (!check_result(reference_parse(text_of(input), &reference, &err), &err))
		return;
	/* The name that is stored and shown leads to the same image. */
	assert(reference_parse(reference.name, &again, &err) == 0 && again.kind == reference.kind);
	assert(text_equal(again.name, reference.name) &&
	       text_equal(again.location, reference.location));
	/* It becomes an argument of skopeo's. */
	assert(reference.kind != REFERENCE_REGISTRY ||
	       (reference.location[0] != '-' &&
		text_made_of(reference.location, TEXT_ALPHANUMERIC "._-/:@[]")));
}
