#include "common/process_id.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "common/wait.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define KILL_WAIT SECONDS(30)

int process_parse(const char *line, pid_t pid, struct process_facts *facts)
{
	/* By their numbers in proc(5). */
	enum {
		PARENT = 4,
		FLAGS = 9,
		USER = 14,
		SYSTEM,
		ITS_USER,
		ITS_SYSTEM,
		THREADS = 20,
		STARTED = 22
	};
	/* The name, in parentheses, may hold anything; the fields behind it cannot. */
	const char *name_end = strrchr(line, ')');
	int64_t fields[STARTED + 1];

	errno = EPROTO;
	if (!name_end || strlen(name_end) < sizeof ") S")
		return -1;

	const char *at = name_end + strlen(") S");

	for (int i = PARENT; i <= STARTED; i++) {
		char *end;

		fields[i] = strtoll(at, &end, 10);
		if (end == at)
			return -1;
		at = end;
	}

	int64_t ticks = fields[USER] + fields[SYSTEM] + fields[ITS_USER] + fields[ITS_SYSTEM];

	*facts = (struct process_facts){ { pid, fields[STARTED] },
					 (pid_t)fields[PARENT],
					 name_end[2],
					 fields[THREADS],
					 SECONDS(ticks) / sysconf(_SC_CLK_TCK),
					 fields[FLAGS] };
	return 0;
}

int process_look(pid_t pid, pid_t thread, struct process_facts *facts)
{
	char line[1024] = "";
	char path[48];

	if (thread)
		snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, thread);
	else
		snprintf(path, sizeof path, "/proc/%d/stat", pid);

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || read(fd, line, sizeof line - 1) < 0)
		return -1;
	return process_parse(line, pid, facts);
}

char process_state(struct process_id id)
{
	struct process_facts facts;

	if (process_look(id.pid, 0, &facts) < 0 || facts.id.started != id.started ||
	    strchr("ZX", facts.state))
		return 0;
	return facts.state;
}

int process_identify(pid_t pid, struct process_id *id, struct error *err)
{
	struct process_facts facts;

	if (process_look(pid, 0, &facts) < 0)
		return fail_errno(err, "cannot read /proc/%d/stat", pid);
	*id = facts.id;
	return 0;
}

const char *process_realm(void)
{
	return pool_format("%s/%llu", read_setting("/proc/sys/kernel/random/boot_id"),
			   (unsigned long long)namespace_of_self("pid"));
}

/* Returns 1 and a descriptor for the process, or 0 if it is gone. */
static int send_signal(struct process_id id, int number, int *handle, struct error *err)
{
	struct process_id present;

	if (id.pid <= 1)
		return 0;
	/* Open first, compare second: the descriptor cannot come to mean another process. */
	*handle = process_open(id.pid);
	if (*handle < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT
			       ? 0
			       : fail_errno(err, "cannot open process %d", id.pid);
	if (process_identify(id.pid, &present, err) < 0)
		return err->code == ENOENT || err->code == ESRCH ? 0 : -1;
	if (present.started != id.started)
		return 0;
	if (syscall(SYS_pidfd_send_signal, *handle, number, NULL, 0) < 0 && errno != ESRCH)
		return fail_errno(err, "cannot signal process %d", id.pid);
	return 1;
}

int process_signal(struct process_id id, int number, struct error *err)
{
	autoclose int handle = -1;

	return send_signal(id, number, &handle, err) < 0 ? -1 : 0;
}

int process_kill(struct process_id id, struct error *err)
{
	autoclose int handle = -1;
	int sent = send_signal(id, SIGKILL, &handle, err);

	if (sent <= 0)
		return sent;
	if (!wait_readable(handle, KILL_WAIT))
		return fail(err, "process %d is stuck in the kernel and outlives SIGKILL", id.pid);
	return 0;
}
