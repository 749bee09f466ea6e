/* Verifies a layer and puts it on the root. After a failure the root is only fit to be deleted. */
#pragma once

#include "helpers/unpack/manifest.h"

int layer_apply(const struct layer *layer, struct error *err);
