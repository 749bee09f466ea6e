#include "task/secrets/sought.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/wire.h"
#include "task/control.h"
#include "task/staleness.h"

#define KIND "sought"

static void wire_sought(struct wire *wire, struct sought *sought)
{
	WIRE(wire, sought->name);
	WIRE(wire, sought->tokens);
}

void sought_send(int peer, sought_list sought)
{
	struct wire wire = wire_writer(KIND);

	WIRE_LIST(&wire, sought, wire_sought);

	autoclose int file = wire_seal(&wire, IGNORED);

	if (file >= 0)
		channel_send_fds(peer, &file, 1);
}

int sought_fetch(const struct task *task, sought_list *sought, struct error *err)
{
	if (process_state(task->record.supervisor) == 'T')
		return fail(err, "the task is suspended");

	autoclose int peer = control_send(task, &(struct request){ REQUEST_SOUGHT }, err);
	autoclose int file = -1;
	sought_list told = { 0 };

	TRY(peer);
	TRY(control_hear(task, peer, REQUEST_SOUGHT, err));
	if (control_await(peer) < 0 || channel_receive_fds(peer, &file, 1) != 1)
		return fail(err, "the task's supervisor did not answer");

	struct wire wire = wire_reader(KIND, file);

	WIRE_LIST(&wire, told, wire_sought);
	TRY(wire_finish(&wire, err));
	*sought = told;
	return 0;
}
