/* Bytes in line. A zeroed buffer is empty. Running out of memory ends the process. */
#pragma once

#include "base/error.h"
#include "helpers/proxy/reader.h"

struct buffer {
	char *bytes;
	size_t start;
	size_t end;
	size_t capacity;
};

#define autobuffer __attribute__((cleanup(buffer_free)))

/* What is in it. A NUL follows it. */
struct slice buffered(const struct buffer *buffer);
size_t buffer_size(const struct buffer *buffer);
void buffer_add(struct buffer *buffer, struct slice bytes);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
/* From the front. */
void buffer_drop(struct buffer *buffer, size_t count);
void buffer_free(struct buffer *buffer);
/* `bytes` as one chunk of a body; nothing for none. */
void buffer_add_chunk(struct buffer *buffer, struct slice bytes);
void buffer_add_base64(struct buffer *buffer, struct slice bytes);
/* Returns false for what is not base64. */
bool buffer_add_decoded(struct buffer *buffer, struct slice base64);
