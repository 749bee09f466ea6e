#include "tests/fuzz/fuzz.h"

#include "helpers/proxy/tls.h"

static void fuzz(struct slice input)
{
	struct slice name;
	enum tls_hello half = tls_server_name((struct slice){ input.bytes, input.size / 2 }, &name);
	enum tls_hello whole = tls_server_name(input, &name);

	/* Bytes that come later cannot change a verdict. */
	assert(half == HELLO_PARTIAL || half == whole);
	assert(name.size <= input.size);
}
