#include "task/network/publish.h"

static int open_door(struct publication publication, door_list *doors, struct error *err)
{
	int listener = address_open_port(&publication.address, SOCK_STREAM, &publication.port);

	if (listener >= 0) {
		APPEND(*doors, (struct door){ listener, publication.inner_port });
		return 0;
	}
	error_set(err, STATUS_FAILED, errno, "cannot listen on %s",
		  host_format(address_format(&publication.address).text, publication.port).text);
	return fail_advising(err, err->code == EADDRNOTAVAIL
					  ? "give --publish an address of this machine"
					  : "give --publish a free port above 1023");
}

int publish_ports(const struct network_policy *policy, door_list *doors, struct error *err)
{
	FOR_EACH (publication, policy->published) {
		struct publication on = *publication;

		if (on.address.family) {
			TRY(open_door(on, doors, err));
			continue;
		}
		/* Both, as "localhost" is either to a browser; but not every machine has IPv6. */
		on.address = address_loopback;
		TRY(open_door(on, doors, err));
		on.address = address_loopback_v6;
		if (open_door(on, doors, err) < 0 && err->code == EADDRINUSE)
			return -1;
	}
	return 0;
}
