/* Reading and writing in a task's home while nothing of the task runs. It may lie on a snapshot. */
#include "task/agents/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/string_list.h"
#include "worktree/underlay.h"

int agent_home_open(const struct run *run, struct stack *home)
{
	if (run->policy.login_home)
		return stack_open(CONCAT(ARGUMENTS(run->policy.login_home)), home);
	return underlay_open(&run->worktree.underlay, run->task.path, TASK_HOME, home);
}

char *agent_home_read(const struct stack *home, const char *path, size_t *size)
{
	autoclose int file = stack_open_file(home, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	if (!S_ISREG(file_mode(file, "", AT_EMPTY_PATH)))
		return NULL;
	return read_rest(file, AGENT_FILE_MOST, size);
}

struct stat agent_home_look(const struct stack *home, const char *path)
{
	autoclose int file = stack_open_file(home, path, O_PATH | O_NOFOLLOW);
	struct stat about;

	return fstat(file, &about) == 0 ? about : (struct stat){ 0 };
}

json_t *agent_home_given(const struct stack *home, const struct agent *agent)
{
	const char *text = agent_home_read(home, path_join(agent->folder, GIVEN_FILE), NULL);
	json_auto_t *given = text ? json_loads(text, 0, NULL) : NULL;

	return json_is_object(given) ? json_incref(given) : NULL;
}

bool agent_home_shows(const struct furnishing *work, const char *path)
{
	const struct mount_plan *plan = &work->run->plan.mounts;
	const struct mount_step *home = mount_plan_kept_home(plan);

	if (home && !work->run->policy.login_home &&
	    mount_plan_top(plan, path_join(home->target, path)) == home)
		return true;
	return mount_plan_locate(plan, path_join(work->host_home, path)).count;
}

int agent_home_parent(const struct furnishing *work, const char *path)
{
	autoclosestack struct stack parent = { 0 };

	if (!agent_home_shows(work, path))
		return errno = EEXIST, -1;
	TRY(stack_make_parent(&work->home, path, &parent));
	return take_fd(&parent.folders[0]);
}

static bool is_tasks_doing(int code)
{
	return code == EEXIST || code == ELOOP || code == ENOTDIR || code == EISDIR ||
	       code == EACCES;
}

int agent_home_put(const struct furnishing *work, const char *path, struct new_file file,
		   struct error *err)
{
	autoclose int parent = agent_home_parent(work, path);

	if ((parent < 0 || new_file_put(parent, basename(path), file) < 0) &&
	    !is_tasks_doing(errno))
		return fail_errno(err, "cannot write ~/%s in the task's home", path);
	return 0;
}
