/* The flags for ports: -p, -P and --expose. */
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/string_list.h"
#include "policy/handlers.h"

enum { RANGE_MOST = 100, EXPOSED_MOST = 1000 };

struct range {
	uint64_t first;
	uint64_t last;
};

/* PORT or FIRST-LAST. */
static bool read_range(const char *text, struct range *range)
{
	const char *dash = strchr(text, '-');

	return text_to_number(pool_slice(text, strcspn(text, "-")), UINT16_MAX, &range->first) &&
	       text_to_number(dash ? dash + 1 : text, UINT16_MAX, &range->last) &&
	       range->first <= range->last;
}

/* Takes the last part, and the colon before it, off the end of `text`. */
static const char *cut_part(char *text)
{
	char *colon = strrchr(text, ':');
	const char *part = pool_copy(colon ? colon + 1 : text);

	*(colon ? colon : text) = '\0';
	return part;
}

/* Without a port of the host, or with 0, a free one is picked. */
static void publish(struct docker_request *request, const char *address, uint64_t outer,
		    uint64_t inner)
{
	const char *outer_end = outer ? pool_format("%u:", (unsigned)outer) : address[0] ? ":" : "";

	APPEND(request->published, pool_format("%u/tcp", (unsigned)inner));
	request_add(request, "publish",
		    pool_format("%s%s%s%u", address, address[0] ? ":" : "", outer_end,
				(unsigned)inner));
}

int publish_take_ports(struct docker_request *request, const char *value, struct error *err)
{
	char *address = pool_slice(value, strcspn(value, "/"));
	const char *protocol = value + strlen(address);
	const char *inner_text = cut_part(address);
	const char *outer_text = cut_part(address);
	struct range inner;
	struct range outer = { 0 };

	if (protocol[0] && strcasecmp(protocol, "/tcp") != 0)
		return fail(err, "only TCP can be published");
	if (!read_range(inner_text, &inner) || !inner.first ||
	    (outer_text[0] && !read_range(outer_text, &outer)) || (outer.last && !outer.first))
		return fail(err, "write [[ADDRESS:]HOST:]INNER, as in 8080:80");
	TRY(policy_check_room(request->published.count, PUBLICATIONS_MOST, "published ports", err));
	if (inner.last - inner.first >= RANGE_MOST)
		return fail(err, "a range can have at most %d ports", RANGE_MOST);
	if (outer.first && outer.last - outer.first != inner.last - inner.first)
		return fail(err,
			    "the two ranges must have one length; give only the inner ports to "
			    "have free ones picked");
	for (uint64_t i = 0; i <= inner.last - inner.first; i++)
		publish(request, address, outer.first ? outer.first + i : 0, inner.first + i);
	return 0;
}

int publish_take_exposed(struct docker_request *request, const char *value, struct error *err)
{
	const char *ports = pool_slice(value, strcspn(value, "/"));
	const char *protocol = value[strlen(ports)] ? value + strlen(ports) + 1 : "tcp";
	struct range range;

	if (!read_range(ports, &range) || !range.first)
		return fail(err, "write PORT or FIRST-LAST, as in 8080 or 7000-7010/tcp");
	if (strcasecmp(protocol, "tcp") != 0)
		return 0;
	for (; range.first <= range.last; range.first++) {
		TRY(policy_check_room(request->exposed.count, EXPOSED_MOST, "exposed ports", err));
		APPEND(request->exposed, pool_format("%u/tcp", (unsigned)range.first));
	}
	return 0;
}

void publish_add_flags(struct docker_request *request)
{
	if (!request->publish_all)
		return;
	request_add(request, "publish-all", NULL);
	strings_sort_unique(&request->published);
	FOR_EACH (port, request->exposed)
		if (!strings_contain(request->published, *port))
			request_add(request, "publish", *port);
}
