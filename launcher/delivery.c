#include "launcher/delivery.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/wire.h"

#include <string.h>

static void wire_delivered(struct wire *wire, struct delivered *secret)
{
	WIRE(wire, secret->name);
	WIRE(wire, secret->is_file);
	wire_blob(wire, &secret->bytes, &secret->size);
	wire_require(wire, secret->name && secret->bytes);
}

int delivery_send(int start, deliveries secrets, int report, struct error *err)
{
	struct wire wire = wire_writer("secrets");

	WIRE_LIST(&wire, secrets, wire_delivered);

	autoclose int file = wire_seal(&wire, err);

	TRY(file);
	if (channel_send_fds(start, (int[]){ file, report }, report < 0 ? 1 : 2) < 0)
		return fail_errno(err, "the command's process is gone");
	return 0;
}

static int deliver(const struct delivered *secret)
{
	/* What `cordon exec -e` has set stays. */
	if (!secret->is_file)
		return setenv(secret->name, secret->bytes, 0);

	autoclose int file = open(path_join(INNER_SECRETS, secret->name),
				  O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return file < 0 ? -1 : write_all(file, secret->bytes, secret->size);
}

int delivery_await(int start, int *report)
{
	int fds[] = { -1, -1 };
	deliveries secrets = { 0 };

	if (channel_receive_fds(start, fds, COUNT(fds)) < 1)
		return -1;
	*report = fds[1];

	autoclose int file = fds[0];
	struct wire wire = wire_reader("secrets", file);

	WIRE_LIST(&wire, secrets, wire_delivered);
	TRY(wire_finish(&wire, IGNORED));
	FOR_EACH (secret, secrets)
		if (deliver(secret) < 0) {
			complain("cannot deliver the secret %s: %s", secret->name, strerror(errno));
			return -1;
		}
	return 0;
}
