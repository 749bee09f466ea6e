#include "cli/docker/ports.h"

#include "base/text.h"

enum { RANGE_MOST = 100 };

struct range {
	uint64_t first;
	uint64_t last;
};

/* Takes PORT or FIRST-LAST, and the colon before it, off the end of `text`. */
static bool cut_range(char *text, struct range *range)
{
	char *colon = strrchr(text, ':');
	const char *ports = pool_copy(colon ? colon + 1 : text);
	const char *dash = strchr(ports, '-');

	*(colon ? colon : text) = '\0';
	return text_to_number(pool_slice(ports, strcspn(ports, "-")), UINT16_MAX, &range->first) &&
	       text_to_number(dash ? dash + 1 : ports, UINT16_MAX, &range->last) && range->first &&
	       range->first <= range->last;
}

int ports_take(const struct docker_flag *flag, struct docker_request *request, const char *value,
	       struct error *err)
{
	char *address = pool_slice(value, strcspn(value, "/"));
	const char *protocol = value + strlen(address);
	struct range inner;
	struct range outer;

	if (protocol[0] && strcasecmp(protocol, "/tcp") != 0)
		return fail(err, "only TCP can be published");
	if (!cut_range(address, &inner) || !cut_range(address, &outer))
		return fail(err,
			    "write [ADDRESS:]HOST:INNER, as in 8080:80; cordon does not choose "
			    "the host's port");
	if (outer.last - outer.first != inner.last - inner.first ||
	    inner.last - inner.first >= RANGE_MOST)
		return fail(err, "the two ranges must have one length, of at most %d ports",
			    RANGE_MOST);
	for (; inner.first <= inner.last; inner.first++, outer.first++)
		request_add(request, flag->name,
			    pool_format("%s%s%u:%u", address, address[0] ? ":" : "",
					(unsigned)outer.first, (unsigned)inner.first));
	return 0;
}
