/* Takes from an image's configuration the little that cordon uses. */
#pragma once

#include "helpers/unpack/manifest.h"

/* Fills `description` with what becomes image.json. It refuses an image for another platform. */
int config_describe(const struct manifest *manifest, struct platform wanted, json_t *description,
		    struct error *err);
