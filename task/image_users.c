#include "task/image_users.h"

#include "task/record.h"

int image_users_list(const struct state *state, image_users *users, struct error *err)
{
	strings names = { 0 };

	TRY(task_names(state, &names, err));
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, IGNORED) == 0 && task.record.container &&
		    task.record.image_digest && !task.record.discarded)
			APPEND(*users, (struct image_user){ *name, task.record.image_digest });
	}
	return 0;
}
