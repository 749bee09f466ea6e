#include "store/images/platform.h"

#include "base/text.h"

#ifdef __aarch64__
#define OWN_ARCHITECTURE "arm64"
#else
#define OWN_ARCHITECTURE "amd64"
#endif

static const struct {
	const char *name;
	const char *alias;
	const char *usual_variant;
} architectures[] = {
	{ "amd64", "x86_64", "v1" },
	{ "arm64", "aarch64", "v8" },
	{ "386", "i386", "" },
};

static struct platform normalise(struct platform platform)
{
	for (size_t i = 0; i < COUNT(architectures); i++) {
		if (text_equal(platform.architecture, architectures[i].alias))
			platform.architecture = architectures[i].name;
		if (text_equal(platform.architecture, architectures[i].name) &&
		    text_equal(platform.variant, architectures[i].usual_variant))
			platform.variant = "";
	}
	return platform;
}

int platform_parse(const char *text, struct platform *platform, struct error *err)
{
	*platform = (struct platform){ "linux", OWN_ARCHITECTURE, "" };
	if (!text || text_equal(text, "linux"))
		return 0;

	strings parts = text_pieces(text, '/');

	if (!text_made_of(text, TEXT_LOWER TEXT_DIGITS "_./") || !parts.count || parts.count > 3 ||
	    strlen(text) + (parts.count == 1 ? strlen("linux/") : 0) > 64 ||
	    !text_equal(text, text_join(parts, "/")))
		return fail(err, "'%.200s' is no platform; write one like linux/arm64", text);
	if (parts.count > 1)
		platform->system = parts.items[0];
	platform->architecture = parts.items[parts.count > 1];
	if (parts.count > 2)
		platform->variant = parts.items[2];
	*platform = normalise(*platform);
	return 0;
}

struct platform platform_from_json(const json_t *object)
{
	return normalise((struct platform){ json_peek_text(object, "os"),
					    json_peek_text(object, "architecture"),
					    json_peek_text(object, "variant") });
}

const char *platform_text(struct platform platform)
{
	return pool_format("%.64s/%.64s%s%.64s", platform.system, platform.architecture,
			   platform.variant[0] ? "/" : "", platform.variant);
}

static bool agrees(const char *offered, const char *wanted)
{
	return !offered[0] || !wanted[0] || text_equal(offered, wanted);
}

bool platform_suits(struct platform offered, struct platform wanted)
{
	return agrees(offered.system, wanted.system) &&
	       agrees(offered.architecture, wanted.architecture) &&
	       agrees(offered.variant, wanted.variant);
}

const json_t *platform_choose(const json_t *entries, struct platform wanted)
{
	const json_t *best = NULL;
	int best_rank = 0;

	FOR_EACH_ELEMENT (entry, entries) {
		struct platform offered = platform_from_json(json_object_get(entry, "platform"));
		int rank = !offered.architecture[0]			 ? 1
			   : text_equal(offered.variant, wanted.variant) ? 3
									 : 2;

		if (platform_suits(offered, wanted) && rank > best_rank) {
			best = entry;
			best_rank = rank;
		}
	}
	return best;
}
