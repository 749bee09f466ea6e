/* What an image is built for: OS/ARCHITECTURE[/VARIANT], in the words of OCI. */
#pragma once

#include "common/json.h"

struct platform {
	const char *system;
	const char *architecture;
	const char *variant; /* "" for the usual one, or any */
};

/* NULL is this machine's. */
int platform_parse(const char *text, struct platform *platform, struct error *err);
/* From an image's configuration, or the "platform" of an entry in an index. */
struct platform platform_from_json(const json_t *object);
const char *platform_text(struct platform platform);
/* What `offered` leaves unsaid suits everything. */
bool platform_suits(struct platform offered, struct platform wanted);
/* The best of an array of entries of an index, or NULL. */
const json_t *platform_choose(const json_t *entries, struct platform wanted);
