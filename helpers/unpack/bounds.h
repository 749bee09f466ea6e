/* What an image may ask for. docs/images.md states the same. */
#pragma once

#include <stdint.h>

enum {
	LAYERS_MOST = 256,
	ENTRIES_MOST = 4000000, /* in all layers together */
	DEPTH_MOST = 256,	/* folders within folders */
	MEMBERS_MOST = 65536,	/* of an archive */
	DOCUMENT_MIB_MOST = 4,	/* an index, a manifest or a configuration */
	VARIABLES_MOST = 4096,
	UNPACKED_GIB_MOST = 128,
	MEMORY_GIB_MOST = 4,
};

#define GIB(count) ((int64_t)(count) << 30)
