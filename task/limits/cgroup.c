#include "task/limits/cgroup.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "mounts/table.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EMPTYING_WAIT SECONDS(10)

const char *const controller_names[CONTROLLER_COUNT] = { "memory", "cpu", "pids" };

int64_t cgroup_amount(const struct limit_policy *asked, enum controller controller)
{
	const int64_t amounts[] = {
		[CONTROLLER_MEMORY] = asked->memory,
		[CONTROLLER_CPU] = asked->cpu_thousandths * (CPU_PERIOD / 1000),
		/* init is cordon's, and not one of the processes that the task was promised. */
		[CONTROLLER_PIDS] = asked->processes ? asked->processes + 1 : 0,
	};

	return amounts[controller];
}

static int version_at(const char *folder)
{
	struct statfs about;

	if (statfs(folder, &about) < 0)
		return 0;
	return about.f_type == CGROUP2_SUPER_MAGIC ? 2 : about.f_type == CGROUP_SUPER_MAGIC;
}

int cgroup_version(void)
{
	if (version_at(CGROUP_MOUNT) == 2)
		return 2;
	for (size_t i = 0; i < CONTROLLER_COUNT; i++)
		if (cgroup_of(getpid(), controller_names[i]))
			return 1;
	return cgroup_of(getpid(), NULL) ? 2 : 0;
}

bool cgroup_lists(const char *list, const char *word)
{
	strings words = text_words(list);

	return texts_contain(words.items, words.count, word);
}

/* The lines are NUMBER:CONTROLLERS:PATH. */
static const char *membership(const char *memberships, const char *controller)
{
	FOR_EACH (line, text_lines(memberships)) {
		const char *first = strchr(*line, ':');
		const char *second = first ? strchr(first + 1, ':') : NULL;
		const char *names =
			second ? pool_slice(first + 1, (size_t)(second - first - 1)) : NULL;

		if (names && (controller ? cgroup_lists(names, controller) : !names[0]))
			return second + 1;
	}
	return NULL;
}

const char *cgroup_locate(const char *memberships, const char *mounts, const char *controller)
{
	const char *path = membership(memberships, controller);
	const char *folder = NULL;
	mount_table table = { 0 };

	/* A path with ".." lies outside this cgroup namespace. */
	if (!path || !text_equal(path, path_tidy(path, "/")) ||
	    mount_table_parse(pool_copy(mounts), &table, IGNORED) < 0)
		return NULL;
	FOR_EACH (mount, table) {
		bool fits = text_equal(mount->type, controller ? "cgroup" : "cgroup2") &&
			    (!controller || cgroup_lists(mount->options, controller));

		/* A container's mount may show only a part. The usual place wins over others. */
		if (fits && path_within(path, mount->root) &&
		    (!folder || path_within(mount->point, CGROUP_MOUNT)))
			folder = path_moved(path, mount->root, mount->point);
	}
	return folder;
}

const char *cgroup_of(pid_t pid, const char *controller)
{
	const char *mounts = read_file(AT_FDCWD, "/proc/self/mountinfo", MIB(256), NULL);
	const char *folder = cgroup_locate(read_setting(pool_format("/proc/%d/cgroup", pid)),
					   mounts ? mounts : "", controller);

	/* The table also lists mounts that another one covers. */
	return folder && version_at(folder) == (controller ? 1 : 2) ? folder : NULL;
}

const char *cgroup_read(const char *folder, const char *file)
{
	const char *text = read_file(AT_FDCWD, path_join(folder, file), MIB(64), NULL);

	return text ? text_trim((char *)text) : "";
}

int64_t cgroup_count(const char *folder, const char *file, const char *key)
{
	uint64_t number;

	FOR_EACH (line, text_lines(cgroup_read(folder, file))) {
		const char *rest = text_after(*line, key[0] ? pool_format("%s ", key) : "");

		if (rest && text_to_number(rest, INT64_MAX, &number))
			return (int64_t)number;
	}
	return -1;
}

bool cgroup_has(const char *folder, const char *file)
{
	return access(path_join(folder, file), F_OK) == 0;
}

int cgroup_write(const char *folder, const char *file, const char *text, struct error *err)
{
	if (write_setting(path_join(folder, file), text) < 0)
		return fail_errno(err, "cannot write '%s' to %s/%s", text, folder, file);
	return 0;
}

int cgroup_write_number(const char *folder, const char *file, int64_t number, struct error *err)
{
	return cgroup_write(folder, file, pool_format("%lld", (long long)number), err);
}

int cgroup_limit_swap(const char *folder, const char *file, int64_t bytes, struct error *err)
{
	struct sysinfo machine;

	if (cgroup_has(folder, file))
		return cgroup_write_number(folder, file, bytes, err);
	if (sysinfo(&machine) == 0 && machine.totalswap == 0)
		return 0;
	return fail(err,
		    "the kernel does not count swap, which would get round the limit; boot with "
		    "swapaccount=1, or run 'sudo swapoff -a'");
}

int cgroup_make(struct task *task, const char *parent, const char **folder, struct error *err)
{
	strings noted = task->record.cgroups;

	*folder = path_join(parent, pool_format(CGROUP_PREFIX "%s", task->record.run_id));
	/* In version 1, controllers can share a hierarchy. */
	if (texts_contain(noted.items, noted.count, *folder))
		return 0;
	UNSHARE(noted);
	APPEND(noted, *folder);
	TRY(task_note(task, NOTE(.cgroups = noted), err));
	return mkdir(*folder, 0755) < 0 ? fail_errno(err, "cannot make a cgroup in %s", parent) : 0;
}

bool cgroup_pause(int64_t deadline)
{
	if (clock_now() >= deadline)
		return false;
	usleep(2000);
	return true;
}

int cgroup_remove(const char *folder, struct error *err)
{
	int64_t deadline = clock_now() + EMPTYING_WAIT;

	if (!text_after(path_name(folder), CGROUP_PREFIX) || !version_at(folder))
		return 0;
	while (rmdir(folder) < 0 && errno != ENOENT)
		if (errno != EBUSY || !cgroup_pause(deadline))
			return fail_errno(err, "cannot remove the cgroup %s", folder);
	return 0;
}
