#include "helpers/proxy/tls.h"

enum {
	RECORD_CIPHER_CHANGE = 20,
	RECORD_HANDSHAKE = 22,
	RECORD_DATA = 23,
	MAJOR_VERSION = 3,
	CLIENT_HELLO = 1,
	VERSION_AND_RANDOM = 2 + 32,
	SERVER_NAME_EXTENSION = 0,
	HOST_NAME = 0,
};

/* The form of SSL 2, which has no room for a name and which servers still accept. */
static enum tls_guess guess_old_hello(struct slice start)
{
	uint32_t fields;

	if (!read_number(&start, 4, &fields))
		return TLS_MAYBE;
	return (fields & 0xffff) == (CLIENT_HELLO << 8 | MAJOR_VERSION) ? TLS_SURELY : TLS_NOT;
}

enum tls_guess tls_guess(struct slice start, bool https)
{
	struct slice rest = start;
	uint32_t type;
	uint32_t version;
	uint32_t size;
	uint32_t first;

	if (!read_number(&rest, 1, &type))
		return TLS_MAYBE;
	if (type < RECORD_CIPHER_CHANGE || type > RECORD_DATA)
		return https && type >= 0x80 ? guess_old_hello(start) : TLS_NOT;
	if (https)
		return TLS_SURELY;
	/* Not by the version, which some servers ignore. */
	if (!read_number(&rest, 2, &version) || !read_number(&rest, 2, &size) ||
	    !read_number(&rest, 1, &first))
		return TLS_MAYBE;

	/* A hello, or what may be skipped before one: an empty record, a warning, a change of
	 * cipher. */
	bool known = size == 0 ? first >= RECORD_CIPHER_CHANGE && first <= RECORD_DATA
			       : first == 1 && (type == RECORD_HANDSHAKE || size <= 2);

	return known ? TLS_SURELY : TLS_NOT;
}

/* Exactly one name: of two, a server might take the other. */
static bool read_names(struct slice extension, struct slice *name)
{
	struct slice list;
	uint32_t type;

	return !name->size && read_counted(&extension, 2, &list) && !extension.size &&
	       read_number(&list, 1, &type) && type == HOST_NAME && read_counted(&list, 2, name) &&
	       name->size && !list.size;
}

static bool read_hello(struct slice hello, struct slice *name)
{
	struct slice extensions = { 0 };
	struct slice skipped;

	/* Then the session, the cipher suites, the compression methods; and extensions, if any. */
	if (!read_bytes(&hello, VERSION_AND_RANDOM, &skipped) ||
	    !read_counted(&hello, 1, &skipped) || !read_counted(&hello, 2, &skipped) ||
	    !read_counted(&hello, 1, &skipped) ||
	    (hello.size && !read_counted(&hello, 2, &extensions)) || hello.size)
		return false;
	while (extensions.size) {
		struct slice extension;
		uint32_t type;

		if (!read_number(&extensions, 2, &type) ||
		    !read_counted(&extensions, 2, &extension) ||
		    (type == SERVER_NAME_EXTENSION && !read_names(extension, name)))
			return false;
	}
	return true;
}

enum tls_hello tls_server_name(struct slice stream, struct slice *name)
{
	static char joined[TLS_HELLO_MOST];
	struct writer handshake = { joined, sizeof joined };

	*name = slice_of("");
	for (;;) {
		struct slice record;
		struct slice hello;
		uint32_t type;
		uint32_t version;

		if (!read_number(&stream, 1, &type))
			return HELLO_PARTIAL;
		/* Some servers skip an alert or an empty record, and then read a hello. */
		if (type != RECORD_HANDSHAKE)
			return HELLO_MALFORMED;
		if (!read_number(&stream, 2, &version) || !read_counted(&stream, 2, &record))
			return HELLO_PARTIAL;
		write_slice(&handshake, record);

		struct slice messages = written(&handshake);

		if (!record.size || handshake.overflowed || !read_number(&messages, 1, &type) ||
		    type != CLIENT_HELLO)
			return HELLO_MALFORMED;
		if (read_counted(&messages, 3, &hello))
			return !messages.size && read_hello(hello, name) ? HELLO_WHOLE
									 : HELLO_MALFORMED;
	}
}
