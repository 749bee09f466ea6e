/* Noting a file of the host for a probe to look for. */
#pragma once

#include "probes/targets.h"

#include <sys/stat.h>

/* Adds the host's `host`, seen at `inner`, with its identity; nothing if it does not exist. */
static inline void places_add(places *list, const char *host, const char *inner)
{
	struct stat about;

	if (host && stat(host, &about) == 0)
		APPEND(*list, (struct place){ inner, host, about.st_dev, about.st_ino });
}
