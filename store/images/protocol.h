/*
 * Between cordon and cordon-unpack. The order is the arguments. The image's description, as JSON,
 * goes to a file that the unpacker closes before it reads a layer, so that not even a layer that
 * took the unpacker over could pass itself off as another image. News follow on a pipe.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define UNPACKER_PROGRAM "cordon-unpack"

enum {
	ORDER_RUNNER = 1,
	ORDER_FORM,
	ORDER_SOURCE,
	ORDER_TAG,
	ORDER_PLATFORM,
	ORDER_ROOT,
	ORDER_END
};

#define FORM_DOWNLOAD "download"
#define FORM_LAYOUT "oci"
#define FORM_OCI_ARCHIVE "oci-archive"
#define FORM_DOCKER_ARCHIVE "docker-archive"
#define FORM_ANY_ARCHIVE "archive"

/* With a number behind it, this tag picks an entry; the description then has "tags" and "entries".
 */
#define TAG_BY_NUMBER "#"

enum { UNPACKER_DESCRIPTION_FD = 0, UNPACKER_NEWS_FD = 1 };

enum news_kind { NEWS_DESCRIBED, NEWS_PERCENT, NEWS_DONE, NEWS_FAILED };

/* Shorter than PIPE_BUF, so it arrives whole. */
struct unpacker_news {
	enum news_kind kind;
	int64_t number; /* the percentage; when done, the bytes that the root takes */
	struct error trouble;
};
