#include "helpers/broker/buffer.h"

#include "base/text.h"

#include <openssl/evp.h>
#include <stdarg.h>
#include <unistd.h>

struct slice buffered(const struct buffer *buffer)
{
	return buffer->bytes ? (struct slice){ buffer->bytes + buffer->start, buffer_size(buffer) }
			     : slice_of("");
}

size_t buffer_size(const struct buffer *buffer)
{
	return buffer->end - buffer->start;
}

/* For `count` more bytes and a NUL. */
static char *make_room(struct buffer *buffer, size_t count)
{
	if (buffer->bytes && buffer->start && buffer->end + count >= buffer->capacity) {
		memmove(buffer->bytes, buffer->bytes + buffer->start, buffer_size(buffer));
		buffer->end -= buffer->start;
		buffer->start = 0;
	}
	if (!buffer->bytes || buffer->end + count >= buffer->capacity) {
		buffer->capacity = 2 * (buffer->end + count) + 64;

		char *larger = realloc(buffer->bytes, buffer->capacity);

		if (!larger)
			_exit(STATUS_FAILED);
		buffer->bytes = larger;
	}
	return buffer->bytes + buffer->end;
}

static void grow(struct buffer *buffer, size_t count)
{
	buffer->end += count;
	buffer->bytes[buffer->end] = '\0';
}

void buffer_add(struct buffer *buffer, struct slice bytes)
{
	if (!bytes.size)
		return;
	memcpy(make_room(buffer, bytes.size), bytes.bytes, bytes.size);
	grow(buffer, bytes.size);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);

	int size = vasprintf(&text, format, arguments);

	va_end(arguments);
	if (size < 0)
		_exit(STATUS_FAILED);
	buffer_add(buffer, (struct slice){ text, (size_t)size });
	free(text);
}

void buffer_drop(struct buffer *buffer, size_t count)
{
	buffer->start += count;
	if (buffer->start >= buffer->end)
		buffer_free(buffer);
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void buffer_add_chunk(struct buffer *buffer, struct slice bytes)
{
	if (!bytes.size)
		return;
	buffer_format(buffer, "%zx\r\n", bytes.size);
	buffer_add(buffer, bytes);
	buffer_add(buffer, slice_of("\r\n"));
}

void buffer_add_base64(struct buffer *buffer, struct slice bytes)
{
	unsigned char *room = (unsigned char *)make_room(buffer, (bytes.size + 2) / 3 * 4);

	grow(buffer,
	     (size_t)EVP_EncodeBlock(room, (const unsigned char *)bytes.bytes, (int)bytes.size));
}

bool buffer_add_decoded(struct buffer *buffer, struct slice base64)
{
	if (!slice_made_of(base64, TEXT_ALPHANUMERIC "+/=") || base64.size % 4)
		return false;

	unsigned char *room = (unsigned char *)make_room(buffer, base64.size);
	int size = EVP_DecodeBlock(room, (const unsigned char *)base64.bytes, (int)base64.size);

	/* It decodes the padding too. */
	size -= (base64.bytes[base64.size - 1] == '=') + (base64.bytes[base64.size - 2] == '=');
	grow(buffer, size > 0 ? (size_t)size : 0);
	return size > 0;
}
