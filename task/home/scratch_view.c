#include "task/home/scratch_view.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

int scratch_view_open(scratch_view *view, const struct mount_plan *plan, int root,
		      struct error *err)
{
	FOR_EACH (step, plan->steps) {
		bool is_scratch = step->kind == MOUNT_SCRATCH ||
				  (step->kind == MOUNT_IMAGE && step->writable);

		if (!is_scratch || mount_plan_top(plan, step->target) != step)
			continue;

		int fd = open_directory(root, pool_format(".%s", step->target));

		if (fd < 0)
			return fail_errno(err, "cannot open the task's %s", step->target);
		APPEND(*view, (struct scratch_folder){ .step = step, .fd = fd });
	}
	return 0;
}

int scratch_view_of(scratch_view view, const struct mount_step *step)
{
	FOR_EACH (folder, view)
		if (folder->step == step)
			return folder->fd;
	return -1;
}

void scratch_view_close(scratch_view *view)
{
	FOR_EACH (folder, *view)
		close_fd(&folder->fd);
}

int scratch_open(int folder, const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)(flags | O_NOFOLLOW | O_CLOEXEC),
				.resolve =
					RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV | RESOLVE_BENEATH };

	return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}
