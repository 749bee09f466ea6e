#include "task/process_list.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <stdio.h>

static pid_t next_pid(DIR *listing)
{
	const struct dirent *entry;
	uint64_t pid;

	while ((entry = next_entry(listing)))
		if (text_to_number(entry->d_name, INT32_MAX, &pid))
			return (pid_t)pid;
	return 0;
}

static int by_parent(const void *left, const void *right)
{
	return ((const struct process_facts *)left)->parent -
	       ((const struct process_facts *)right)->parent;
}

int census_take(struct census *census, struct error *err)
{
	autoclosedir DIR *listing = open_listing(AT_FDCWD, "/proc");
	size_t room = 0;

	census_free(census);
	if (!listing)
		return fail_errno(err, "cannot list /proc");
	for (pid_t pid; (pid = next_pid(listing));) {
		if (census->count == room) {
			room = 2 * room + 256;

			void *more = reallocarray(census->items, room, sizeof *census->items);

			if (!more)
				return fail_errno(err, "cannot list the processes");
			census->items = more;
		}
		census->count += process_look(pid, 0, &census->items[census->count]) == 0;
	}
	if (census->items)
		qsort(census->items, census->count, sizeof *census->items, by_parent);
	return 0;
}

void census_free(struct census *census)
{
	free(census->items);
	*census = (struct census){ 0 };
}

static size_t first_child(const struct census *census, pid_t parent)
{
	size_t low = 0;

	for (size_t high = census->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (census->items[middle].parent < parent)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool census_visit(const struct census *census, struct process_id init, census_visitor *visit,
		  void *context)
{
	/* No recursion, as a task can nest its processes as deep as it likes. */
	size_t *queue = calloc(census->count + 1, sizeof *queue);
	size_t count = 0;

	for (size_t i = 0; queue && !count && init.pid > 1 && i < census->count; i++)
		if (census->items[i].id.pid == init.pid &&
		    census->items[i].id.started == init.started)
			queue[count++] = i;
	for (size_t next = 0; next < count; next++) {
		const struct process_facts *parent = &census->items[queue[next]];

		visit(parent, context);
		/* A census takes time. One that is older than its parent had another by that pid.
		 */
		for (size_t i = first_child(census, parent->id.pid);
		     i < census->count && census->items[i].parent == parent->id.pid; i++)
			if (census->items[i].id.started >= parent->id.started &&
			    count < census->count)
				queue[count++] = i;
	}
	free(queue);
	return count > 0;
}

static bool wants_to_run(const struct process_facts *thread)
{
	return thread->state == 'R' || thread->state == 'D';
}

static bool has_thread_that_wants_to_run(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof path, "/proc/%d/task", pid);

	autoclosedir DIR *listing = open_listing(AT_FDCWD, path);
	struct process_facts facts;

	for (pid_t thread; listing && (thread = next_pid(listing));)
		if (process_look(pid, thread, &facts) == 0 && wants_to_run(&facts))
			return true;
	return false;
}

static void add_activity(const struct process_facts *process, void *context)
{
	struct activity *activity = context;

	activity->cpu += process->cpu;
	if (!activity->wants_to_run)
		activity->wants_to_run = process->threads > 1
						 ? has_thread_that_wants_to_run(process->id.pid)
						 : wants_to_run(process);
}

bool census_activity(const struct census *census, struct process_id init, struct activity *activity)
{
	*activity = (struct activity){ 0 };
	return census_visit(census, init, add_activity, activity);
}

/* 0 if the file is closed to us, or has no such label. */
static uint64_t number_behind(pid_t pid, const char *file, const char *label)
{
	char text[4096] = "";
	char path[48];

	snprintf(path, sizeof path, "/proc/%d/%s", pid, file);

	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *found =
		fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static void add_written(const struct process_facts *process, void *context)
{
	*(uint64_t *)context += number_behind(process->id.pid, "io", "wchar:");
}

int64_t census_traffic(const struct census *census, struct process_id init)
{
	/* The way to the proxy is the task's loopback. */
	uint64_t bytes = number_behind(init.pid, "net/dev", " lo:");

	census_visit(census, init, add_written, &bytes);
	return (int64_t)(bytes & INT64_MAX);
}
