/* A libFuzzer target. Beside the sanitizers, each asserts what its parser promises. */
#pragma once

#include "core/text.h"
#include "proxy/reader.h"

#include <assert.h>

static void fuzz(struct slice input);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz((struct slice){ (const char *)bytes, size });
	return 0;
}
