#include "tests/fuzz/fuzz.h"

#include "helpers/proxy/dns.h"

static void fuzz(struct slice input)
{
	char bytes[DNS_RESPONSE_MOST];
	struct writer out = { bytes, sizeof bytes };
	struct dns_query query;
	enum dns_code code = dns_parse_query(input, &query);

	assert(!query.named || text_made_of(query.host.name, TEXT_LOWER TEXT_DIGITS "-_."));
	dns_write_response(&query, code, code == DNS_FINE ? &address_loopback : NULL, &out);

	struct slice response = written(&out);
	struct slice message;
	bool whole = read_counted(&response, 2, &message);

	assert(whole && !response.size && !out.overflowed);
}
