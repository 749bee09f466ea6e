#include "cli/docker/view.h"

#include "base/text.h"
#include "task/own_mounts.h"
#include "task/running.h"

int view_find_container(const struct state *state, const char *name, struct task *task,
			struct error *err)
{
	if (task_find(state, name, task, err) < 0)
		return err->code ? -1 : fail(err, "No such container: %.300s", name);
	return 0;
}

int view_visit(struct task *task, view_visitor *visit, void *context, struct error *err)
{
	autoclosemounts struct own_mounts mounts = OWN_MOUNTS_NONE;

	TRY(task_await_running(task, err));
	TRY(own_mounts_borrow(task, &mounts, err));
	return visit(&(struct view){ .task = task, .namespace = mounts.namespace, .is_running = true }, context, err);
}
