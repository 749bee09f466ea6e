#include "base/wire.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "base/version.h"

#include <sys/stat.h>

#define BUILD_NAME VERSION " " COMMIT
#define NO_BLOB SIZE_MAX

static void wire_constant(struct wire *wire, const char *expected)
{
	const char *found = expected;

	wire_text(wire, &found);
	wire_require(wire, found && text_equal(found, expected));
}

struct wire wire_writer(const char *kind)
{
	struct wire wire = { 0 };

	wire_constant(&wire, BUILD_NAME);
	wire_constant(&wire, kind);
	return wire;
}

int wire_seal(struct wire *wire, struct error *err)
{
	autoclose int file = open_sealed_file(wire->bytes, wire->at);

	free(wire->bytes);
	wire->bytes = NULL;
	if (wire->failed)
		return fail(err, "there is over %d MiB to hand to one of cordon's programs",
			    WIRE_MOST_MIB);
	return file >= 0 ? take_fd(&file) : fail_errno(err, "cannot make a file in memory");
}

struct wire wire_reader(const char *kind, int fd)
{
	struct stat about;
	bool fits = fstat(fd, &about) == 0 && (size_t)about.st_size <= MIB(WIRE_MOST_MIB);
	struct wire wire = { .reading = true, .size = fits ? (size_t)about.st_size : 0 };

	wire.bytes = pool_zeroed(wire.size);
	wire_require(&wire, pread(fd, wire.bytes, wire.size, 0) == (ssize_t)wire.size);
	wire_constant(&wire, BUILD_NAME);
	wire_constant(&wire, kind);
	return wire;
}

int wire_finish(const struct wire *wire, struct error *err)
{
	if (wire->failed || wire->at != wire->size)
		return fail(err, "the input is not from cordon " BUILD_NAME
				 "; install all of cordon's programs from one build");
	return 0;
}

void wire_require(struct wire *wire, bool condition)
{
	wire->failed |= !condition;
}

/* The next `size` bytes of the input, or room for them in the output; or NULL. */
static char *advance(struct wire *wire, size_t size)
{
	wire_require(wire, size <= (wire->reading ? wire->size : MIB(WIRE_MOST_MIB)) - wire->at);
	if (!wire->failed && size > wire->size - wire->at) {
		size_t room = 2 * (wire->at + size) + KIB(4);
		char *larger = realloc(wire->bytes, room);

		wire_require(wire, larger);
		if (larger) {
			wire->bytes = larger;
			wire->size = room;
		}
	}
	if (wire->failed)
		return NULL;
	wire->at += size;
	return wire->bytes + wire->at - size;
}

void wire_bytes(struct wire *wire, void *bytes, size_t size)
{
	char *place = advance(wire, size);

	if (place)
		memcpy(wire->reading ? bytes : place, wire->reading ? place : bytes, size);
}

void wire_flag(struct wire *wire, bool *flag)
{
	uint8_t byte = !wire->reading && *flag;

	wire_bytes(wire, &byte, 1);
	wire_require(wire, byte <= 1);
	if (wire->reading)
		*flag = byte;
}

void wire_blob(struct wire *wire, const char **bytes, size_t *size)
{
	size_t length = !wire->reading && *bytes ? *size : NO_BLOB;

	WIRE_NUMBER(wire, length);

	char *place = length == NO_BLOB ? NULL : advance(wire, length);

	if (wire->reading) {
		*bytes = place ? pool_slice(place, length) : NULL;
		*size = place ? length : 0;
	} else if (place) {
		memcpy(place, *bytes, length);
	}
}

void wire_text(struct wire *wire, const char **text)
{
	size_t length = !wire->reading && *text ? strlen(*text) : 0;

	wire_blob(wire, text, &length);
	wire_require(wire, !*text || strlen(*text) == length);
}

static void wire_item(struct wire *wire, const char **text)
{
	wire_text(wire, text);
	wire_require(wire, *text);
}

void wire_chars(struct wire *wire, char *text, size_t size)
{
	const char *found = text;

	wire_text(wire, &found);
	wire_require(wire, found && strlen(found) < size);
	if (wire->reading && found)
		text_copy(text, size, found);
}

void wire_strings(struct wire *wire, strings *list)
{
	WIRE_LIST(wire, *list, wire_item);
}
