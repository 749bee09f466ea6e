#include "proxy/tls.h"

enum {
	RECORD_FIRST_TYPE = 20,
	RECORD_HANDSHAKE = 22,
	RECORD_LAST_TYPE = 23,
	CLIENT_HELLO = 1,
	VERSION_AND_RANDOM = 2 + 32,
	SERVER_NAME_EXTENSION = 0,
	HOST_NAME = 0,
};

bool tls_may_start_with(char byte)
{
	return byte >= RECORD_FIRST_TYPE && byte <= RECORD_LAST_TYPE;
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
