/* docker top: a task's processes as the host sees them, in the columns of `ps -ef`. */
#include "cli/docker/container.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/table.h"
#include "task/process_list.h"

#include <time.h>

enum { COMMAND_MOST = 4096 };

static const char *command_of(pid_t pid)
{
	autoclose int fd = open(pool_format("/proc/%d/cmdline", pid), O_RDONLY | O_CLOEXEC);
	char bytes[COMMAND_MOST];
	ssize_t size = fd < 0 ? -1 : read(fd, bytes, sizeof bytes);

	if (size <= 0)
		return pool_format("[%s]", read_setting(pool_format("/proc/%d/comm", pid)));
	return text_join(text_split(bytes, (size_t)size, '\0'), " ");
}

static void add_process(table *rows, const struct process_facts *process)
{
	pid_t pid = process->id.pid;
	int64_t started = clock_boot() + SECONDS(process->id.started) / sysconf(_SC_CLK_TCK);
	int64_t age = clock_calendar() - started;
	long long seconds = process->cpu / SECONDS(1);
	char start[16] = "";
	struct tm parts;

	if (localtime_r(&(time_t){ started / SECONDS(1) }, &parts))
		strftime(start, sizeof start, age < DAYS(1) ? "%H:%M" : "%b%d", &parts);
	table_add(
		rows,
		ARGUMENTS(pool_format("%lld", (long long)process_figure(pid, "status", "Uid:")),
			  pool_format("%d", pid), pool_format("%d", process->parent),
			  pool_format("%lld", (long long)(age > 0 ? 100 * process->cpu / age : 0)),
			  start, "?",
			  pool_format("%02lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60,
				      seconds % 60),
			  command_of(pid)));
}

int docker_top(struct docker_request *request, struct error *err)
{
	task_rows tasks = { 0 };
	table rows = { 0 };
	struct state state;

	TRY(state_open(&state, err));
	TRY(container_find(&state, request->operands.items[0], &tasks, err));

	const struct task_row *task = tasks.items;

	if (!container_is_up(task))
		return fail(err, "the container %s is not running", task->name);
	if (!text_same(task->record.realm, process_realm()))
		return fail(err, "%s runs in another PID namespace; ask from there", task->name);
	table_add(&rows, ARGUMENTS("UID", "PID", "PPID", "C", "STIME", "TTY", "TIME", "CMD"));
	FOR_EACH (process, process_list_family(process_list_all(), task->record.init))
		if (process->id.pid != task->record.init.pid)
			add_process(&rows, process);
	table_print(rows);
	return 0;
}
