#include "task/idleness.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#define PULSE_FILE "pulse"
#define SAMPLE_FILE "lull.json"
#define STIR_FILE "stirred"
#define SHOWING_PAUSE SECONDS(1)

enum {
	LOOKS_A_TIMEOUT = 10,
	PAUSE_LEAST = 20,
	CPU_SHARE = 100,
	CPU_NOISE = 20, /* user and system time are each rounded to a tick of 10 ms */
};

bool idle_sample_holds(struct idle_sample *sample, struct idle_sample now, bool wants_to_run,
		       int64_t timeout)
{
	int64_t allowed = MAX(timeout / CPU_SHARE, CPU_NOISE);

	/*
	 * On a crowded machine a busy task gets next to no time, but it does ask for it. The sum
	 * falls when a process ends that nobody waits for, which is life too.
	 */
	if (wants_to_run || now.bytes != sample->bytes || now.cpu < 0 || sample->cpu < 0 ||
	    llabs(now.cpu - sample->cpu) > allowed)
		*sample = now;
	return now.since - sample->since >= timeout;
}

void idleness_begin(struct idleness *idleness, int64_t timeout)
{
	*idleness =
		(struct idleness){ timeout, timeout ? clock_now() : NO_DEADLINE, { .cpu = -1 } };
	idleness->next_showing = clock_now() + SHOWING_PAUSE;
}

/* If this fails, as on a full disk, the reaper is left with the deadline. */
static void leave_pulse(struct idleness *idleness, struct task *task)
{
	autoclose int fd = open_without_links(task->folder, PULSE_FILE, O_WRONLY | O_CREAT, 0600);

	if (fd < 0 || dprintf(fd, "%019" PRId64 "\n", idleness->due) < 0)
		unlinkat(task->folder, PULSE_FILE, 0);
	if (!idleness->is_noted)
		task_note(task,
			  NOTE(.idleness = { .timeout = idleness->timeout,
					     .deadline = task->record.deadline }),
			  IGNORED);
	idleness->is_noted = true;
}

void idleness_end(struct idleness *idleness, const struct task *task)
{
	idleness->due = NO_DEADLINE;
	unlinkat(task->folder, PULSE_FILE, 0);
}

void idleness_stir(const struct task *task)
{
	static int64_t last;

	if (last && clock_now() - last < PAUSE_LEAST)
		return;
	last = clock_now();

	autoclose int fd = open_without_links(task->folder, STIR_FILE, O_WRONLY | O_CREAT, 0600);

	if (fd >= 0)
		futimens(fd, NULL);
}

void idleness_show_life(struct idleness *idleness, const struct task *task, uint64_t bytes)
{
	if (bytes != idleness->bytes_shown && clock_now() >= idleness->next_showing) {
		idleness_stir(task);
		idleness->next_showing = clock_now() + SHOWING_PAUSE;
	}
	idleness->bytes_shown = bytes;
}

/* It is also added to counts of bytes, of which only a change matters. */
int64_t idleness_last_life(const struct task *task)
{
	struct stat about;

	return fstatat(task->folder, STIR_FILE, &about, AT_SYMLINK_NOFOLLOW) < 0
		       ? 0
		       : SECONDS(about.st_mtime) + about.st_mtim.tv_nsec / 1000000;
}

bool idleness_check(struct idleness *idleness, struct task *task, uint64_t bytes)
{
	struct idle_sample now = { clock_now(), (int64_t)bytes + idleness_last_life(task), -1 };
	bool wants_to_run = false;

	idleness->due = now.since + MAX(idleness->timeout / LOOKS_A_TIMEOUT, PAUSE_LEAST);
	/* A task that talks, or that has only just started, needs no list of processes. */
	if (idleness->is_noted && now.bytes == idleness->sample.bytes) {
		const struct activity activity = process_list_activity_now(task->record.init);

		now.cpu = activity.cpu;
		wants_to_run = activity.wants_to_run;
	}
	leave_pulse(idleness, task);
	return idle_sample_holds(&idleness->sample, now, wants_to_run, idleness->timeout);
}

/* When the supervisor meant to look next, or NO_DEADLINE. */
static int64_t read_pulse(const struct task *task)
{
	char *text = read_file(task->folder, PULSE_FILE, KIB(1), NULL);
	uint64_t due;

	return text && text_to_number(text_trim(text), INT64_MAX, &due) ? (int64_t)due
									: NO_DEADLINE;
}

/* What was seen before the supervisor's last sign of life does not count. */
static struct idle_sample recall_sample(const struct task *task, int64_t pulse)
{
	const char *text = read_file(task->folder, SAMPLE_FILE, KIB(1), NULL);
	json_auto_t *kept = text ? json_loads(text, 0, NULL) : NULL;
	struct idle_sample sample = { json_get_number(kept, "since", -1),
				      json_get_number(kept, "bytes", 0),
				      json_get_number(kept, "cpu", -1) };

	if (json_get_number(kept, "pulse", -1) != pulse || sample.since < pulse ||
	    json_get_number(kept, "format", 0) != STORED_FORMAT)
		return (struct idle_sample){ .cpu = -1 };
	return sample;
}

static void keep_sample(const struct task *task, int64_t pulse, struct idle_sample sample)
{
	json_auto_t *kept = json_pack("{sI sI sI sI si}", "pulse", (json_int_t)pulse, "since",
				      (json_int_t)sample.since, "bytes", (json_int_t)sample.bytes,
				      "cpu", (json_int_t)sample.cpu, "format", STORED_FORMAT);
	const char *line = json_line(kept);

	if (!line || replace_file(task->folder, SAMPLE_FILE, line) < 0)
		unlinkat(task->folder, SAMPLE_FILE, 0);
}

bool idleness_is_unattended(const struct task *task, process_list *all, bool dry)
{
	/* A supervisor that stops the task, or saves its work, has set another deadline. */
	const struct idle_watch *watch = &task->record.idleness;
	int64_t timeout = watch->deadline == task->record.deadline ? watch->timeout : 0;
	int64_t pulse = timeout > 0 ? read_pulse(task) : NO_DEADLINE;

	if (pulse > clock_now())
		return false;
	if (!all->count)
		*all = process_list_all();

	process_list family = process_list_family(*all, task->record.init);

	if (!family.count)
		return false;

	struct activity activity = process_list_activity(family);
	struct idle_sample now = { clock_now(),
				   process_list_traffic(family) + idleness_last_life(task),
				   activity.cpu };
	struct idle_sample sample = recall_sample(task, pulse);
	bool is_idle = idle_sample_holds(&sample, now, activity.wants_to_run, timeout);

	if (!dry && sample.since == now.since)
		keep_sample(task, pulse, sample);
	return is_idle;
}
