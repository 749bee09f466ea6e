#include "task/process_list.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

static pid_t next_pid(DIR *listing)
{
	uint64_t pid;

	FOR_EACH_ENTRY (entry, listing)
		if (text_to_number(entry->d_name, INT32_MAX, &pid))
			return (pid_t)pid;
	return 0;
}

static int by_parent(const void *left, const void *right)
{
	return ((const struct process_facts *)left)->parent -
	       ((const struct process_facts *)right)->parent;
}

process_list process_list_all(void)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, "/proc");
	process_list all = { 0 };
	struct process_facts process;

	for (pid_t pid; listing && (pid = next_pid(listing));)
		if (process_look(pid, 0, &process) == 0)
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
	autoclosedir DIR *listing = open_listing(AT_FDCWD, pool_format("/proc/%d/task", pid));
	struct process_facts facts;

	for (pid_t thread; listing && (thread = next_pid(listing));)
		if (process_look(pid, thread, &facts) == 0 && wants_to_run(&facts))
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
