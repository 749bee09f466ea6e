#include "task/work/left_out.h"

#include "base/process.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "worktree/host/carry.h"

#include <signal.h>
#include <unistd.h>

int left_out_count(struct left_out *changes, const struct worktree *part, strings withheld,
		   struct error *err)
{
	struct dirt found;

	if (carry_list(part, false, withheld, &found, err) < 0)
		return err->status > STATUS_SIGNAL_BASE ? -1 : 0;
	changes->count += found.count;
	return 0;
}

static int count_all(struct left_out *changes, const struct worktree *worktree, strings withheld,
		     pid_t parent, struct error *err)
{
	if (process_detach((int[]){ signals_fd() }, 1) < 0 || process_die_with(parent, SIGKILL) < 0)
		return 0;
	FOR_EACH_PART (part, worktree)
		TRY(left_out_count(changes, part, withheld, err));
	*changes->counted = changes->count;
	return 0;
}

void left_out_count_aside(struct left_out *changes, const struct worktree *worktree,
			  strings withheld)
{
	pid_t parent = getpid();
	struct error err;

	changes->counted = child_share(sizeof *changes->counted);
	if (!changes->counted)
		return;
	changes->counter = child_fork();
	if (changes->counter.pid == 0)
		child_exit(changes->counter, count_all(changes, worktree, withheld, parent, &err),
			   &err);
}

void left_out_tell(struct left_out *changes)
{
	size_t count = changes->counted && child_wait(changes->counter, "git", IGNORED) == 0
			       ? *changes->counted
			       : changes->count;

	if (count)
		say("%s %s left out; --dirty carries %s in",
		    text_counted((int64_t)count, "uncommitted change"), count == 1 ? "was" : "were",
		    count == 1 ? "it" : "them");
	*changes = (struct left_out){ 0 };
}
