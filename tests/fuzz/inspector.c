#include "tests/fuzz/fuzz.h"

#include "helpers/proxy/inspector.h"

static bool inspect(struct slice stream, size_t piece, struct flow *out)
{
	static const struct host host = { "a.test" };
	struct inspector inspector = { &(struct egress_rules){ .report = false }, &host,
				       stream.size % 2 ? 443 : 81 };
	struct slice taken;
	bool passed = true;

	while (passed && stream.size &&
	       read_bytes(&stream, piece < stream.size ? piece : stream.size, &taken))
		passed = inspector_take(&inspector, taken, out);
	inspector_release(&inspector);
	return passed;
}

/* How a client cuts its stream up changes neither the verdict nor what the server gets. */
static void fuzz(struct slice input)
{
	struct flow whole = { 0 };
	struct flow cut = { 0 };
	bool passed = inspect(input, input.size, &whole);
	bool passed_in_pieces = inspect(input, 1 + input.size % 13, &cut);
	size_t common =
		whole.backlog_size < cut.backlog_size ? whole.backlog_size : cut.backlog_size;

	assert(passed == passed_in_pieces);
	assert(!passed || !common || memcmp(whole.backlog, cut.backlog, common) == 0);
	flow_release(&whole);
	flow_release(&cut);
}
