/* The order that cordon-git-job reads. */
#include "tests/fuzz/fuzz.h"

#include "worktree/git_order.h"

static void fuzz(struct slice input)
{
	autoclose int file = wire_of("git job", input);
	struct git_order order;

	if (git_order_read(file, &order, IGNORED) < 0)
		return;
	assert(order.kind < GIT_JOB_KINDS);
	check_copy(file, git_order_write(&order, IGNORED));
}
