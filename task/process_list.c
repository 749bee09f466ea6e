#include "task/process_list.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <sys/syscall.h>

static void add_pids(strings words, pid_list *list)
{
	uint64_t pid;

	FOR_EACH (word, words)
		if (text_to_number(*word, PID_MOST, &pid))
			APPEND(*list, (pid_t)pid);
}

static pid_list pids_in(const char *folder)
{
	strings names = { 0 };
	pid_list pids = { 0 };

	list_folder(AT_FDCWD, folder, &names);
	add_pids(names, &pids);
	return pids;
}

pid_list process_threads(pid_t pid)
{
	return pids_in(pool_format("/proc/%d/task", pid));
}

int process_add_children(pid_t pid, pid_t thread, pid_list *list)
{
	const char *path = pool_format("/proc/%d/task/%d/children", pid, thread);
	const char *text = read_file(AT_FDCWD, path, MIB(64), NULL);

	if (text)
		add_pids(text_words(text), list);
	return text ? 0 : -1;
}

static int by_parent(const void *left, const void *right)
{
	return ((const struct process_facts *)left)->parent -
	       ((const struct process_facts *)right)->parent;
}

process_list process_list_all(void)
{
	process_list all = { 0 };
	struct process_facts process;

	FOR_EACH (pid, pids_in("/proc"))
		if (process_look(*pid, 0, &process) == 0)
			APPEND(all, process);
	SORT(all, by_parent);
	return all;
}

static size_t first_child(process_list all, pid_t parent)
{
	size_t low = 0;

	for (size_t high = all.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (all.items[middle].parent < parent)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

process_list process_list_family(process_list all, struct process_id init)
{
	process_list family = { 0 };

	FOR_EACH (process, all)
		if (init.pid > 1 && process->id.pid == init.pid &&
		    process->id.started == init.started)
			APPEND(family, *process);
	/* No recursion, as a task can nest its processes as deep as it likes. */
	for (size_t next = 0; next < family.count; next++) {
		struct process_id parent = family.items[next].id;

		/* Listing takes time. One that is older than its parent had another by that pid. */
		for (size_t i = first_child(all, parent.pid);
		     i < all.count && all.items[i].parent == parent.pid; i++)
			if (all.items[i].id.started >= parent.started && family.count < all.count)
				APPEND(family, all.items[i]);
	}
	return family;
}

static bool wants_to_run(const struct process_facts *thread)
{
	return thread->state == 'R' || thread->state == 'D';
}

static bool has_thread_that_wants_to_run(pid_t pid)
{
	struct process_facts facts;

	FOR_EACH (thread, process_threads(pid))
		if (process_look(pid, *thread, &facts) == 0 && wants_to_run(&facts))
			return true;
	return false;
}

struct activity process_list_activity(process_list family)
{
	struct activity activity = { .cpu = family.count ? 0 : -1 };

	FOR_EACH (process, family) {
		activity.cpu += process->cpu;
		if (!activity.wants_to_run)
			activity.wants_to_run =
				process->threads > 1 ? has_thread_that_wants_to_run(process->id.pid)
						     : wants_to_run(process);
	}
	return activity;
}

struct activity process_list_activity_now(struct process_id init)
{
	POOL_SCOPE;

	return process_list_activity(process_list_family(process_list_all(), init));
}

int64_t process_figure(pid_t pid, const char *file, const char *label)
{
	const char *found = strstr(read_setting(pool_format("/proc/%d/%s", pid, file)), label);

	return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

int64_t process_list_traffic(process_list family)
{
	POOL_SCOPE;
	/* The way to the proxy is the task's loopback. */
	uint64_t bytes = family.count
				 ? (uint64_t)process_figure(family.items->id.pid, "net/dev", " lo:")
				 : 0;

	FOR_EACH (process, family)
		bytes += (uint64_t)process_figure(process->id.pid, "io", "wchar:");
	return (int64_t)(bytes & INT64_MAX);
}

/* ssh-agent and others close their fd folder to their own user, who can still take copies. */
static int visit_copies(pid_t thread, descriptor_visitor *visit, void *context)
{
	int64_t count = process_figure(thread, "status", "\nFDSize:");
	autoclose int process = process_open((pid_t)process_figure(thread, "status", "\nTgid:"));
	int found = process < 0 ? -1 : 0;

	for (int fd = 0; fd < count && !found; fd++) {
		autoclose int copy = (int)syscall(SYS_pidfd_getfd, process, fd, 0);

		if (copy >= 0)
			found = visit(getpid(), pool_format("%d", copy), context);
		else if (errno != EBADF)
			found = -1;
	}
	return found;
}

int process_visit_descriptors(pid_t thread, descriptor_visitor *visit, void *context)
{
	strings fds = { 0 };
	int found = 0;

	if (list_folder(AT_FDCWD, pool_format("/proc/%d/fd", thread), &fds) < 0 && errno != ENOENT)
		return visit_copies(thread, visit, context);
	for (size_t i = 0; i < fds.count && !found; i++)
		found = visit(thread, fds.items[i], context);
	return found;
}
