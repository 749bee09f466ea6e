/* The order that cordon-git-job reads. The input is what follows the name of the build. */
#include "tests/fuzz/fuzz.h"

#include "base/cleanup.h"
#include "base/wire.h"
#include "worktree/git_order.h"

#include <unistd.h>

static void fuzz(struct slice input)
{
	struct wire wire = wire_writer("git job");
	struct git_order order;
	struct error err;

	wire_bytes(&wire, (char *)input.bytes, input.size);

	autoclose int file = wire_seal(&wire, &err);

	if (git_order_read(file, &order, &err) < 0)
		return;

	autoclose int again = git_order_write(&order, &err);

	assert(order.kind < GIT_JOB_KINDS && lseek(again, 0, SEEK_END) == lseek(file, 0, SEEK_END));
}
