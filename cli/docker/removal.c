/* `docker rm` and `docker container prune`. Neither deletes work that is not saved. */
#include "cli/docker/life.h"

#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/docker/container.h"
#include "cli/docker/stored.h"
#include "common/meter.h"
#include "common/units.h"
#include "reaper/removal.h"
#include "store/volumes.h"

/* Returns 0 if there is none. */
static int look_up(const struct state *state, const char *name, struct task_row *row,
		   struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;

	if (task_find(state, name, &task, err) < 0)
		return task.folder < 0 ? 0 : -1;
	*row = listing_row(&task);
	return 1;
}

/* Docker's --force kills a running task. It is not cordon's, which deletes unsaved work. */
static strings kill_running(const struct state *state, strings names)
{
	strings running = { 0 };
	struct task_row row;

	FOR_EACH (name, names)
		if (look_up(state, *name, &row, IGNORED) > 0 &&
		    (container_is_up(&row) || row.state == STATE_STARTING ||
		     row.state == STATE_STALE))
			APPEND(running, *name);
	/* One that has ended by itself meanwhile is no failure; one that still runs is, for rm. */
	kill_tasks(state, running);
	return running;
}

static int remove_one(const struct state *state, const char *name, bool force, bool was_killed,
		      struct error *err)
{
	struct task_row row;
	int exists = look_up(state, name, &row, err);

	TRY(exists);
	/* Between two runs nobody has its lock, which is all that a removal heeds. */
	if (exists && container_is(&row, "restarting") && !force)
		return fail(err, "%s is restarting; stop it first, or give -f", name);
	if (exists)
		TRY(removal_by_name(state, name, (struct removal){ 0 }, err));
	/* One that was started with --rm is gone once it has been killed. */
	if (exists || was_killed)
		return puts(name) < 0 ? fail_errno(err, "cannot write to standard output") : 0;
	return force ? 0 : -1;
}

int containers_remove(struct docker_request *request, struct error *err)
{
	strings killed = { 0 };
	struct state state;
	int status = 0;

	/* The names on standard output tell what was removed. */
	say_quietly(true);
	TRY(state_open(&state, err));
	if (request->force)
		killed = kill_running(&state, request->operands);
	FOR_EACH (name, request->operands) {
		strings volumes = request->stored.with_volumes ? volumes_of_container(&state, *name)
							       : (strings){ 0 };

		if (remove_one(&state, *name, request->force,
			       texts_contain(killed.items, killed.count, *name), err) < 0) {
			complain_of(err);
			status = DOCKER_FAILED;
		}
		volumes_release(&state, volumes);
	}
	return status;
}

struct choice {
	int64_t until; /* INT64_MAX for any age */
	strings labels, without;
};

static int read_filter(const char *filter, struct choice *choice, struct error *err)
{
	if (text_after(filter, "label="))
		APPEND(choice->labels, text_after(filter, "label="));
	else if (text_after(filter, "label!="))
		APPEND(choice->without, text_after(filter, "label!="));
	else if (!text_after(filter, "until="))
		return fail(err, "write until=TIME, label=KEY[=VALUE] or label!=KEY[=VALUE]");
	else if (choice->until < INT64_MAX)
		return fail(err, "give until only once");
	else
		return docker_take_time(text_after(filter, "until="), &choice->until, err);
	return 0;
}

static bool has_labels(const struct task_row *task, strings labels)
{
	strings filters = { 0 };

	FOR_EACH (label, labels)
		APPEND(filters, pool_format("label=%s", *label));
	return filters_match(filters, task);
}

static bool is_chosen(const struct choice *choice, const struct task_row *task)
{
	int64_t created = INT64_MAX;

	clock_from_stamp(task->record.created ?: "", &created);
	return task->record.container && !task->is_locked && !container_is_up(task) &&
	       created <= choice->until && has_labels(task, choice->labels) &&
	       (!choice->without.count || !has_labels(task, choice->without));
}

int containers_prune(struct docker_request *request, struct error *err)
{
	autoendmeter struct meter meter = { .of_freed = true };
	struct choice choice = { .until = INT64_MAX };
	task_rows tasks = { 0 };
	strings removed = { 0 };
	struct state state;
	int64_t freed = 0;

	FOR_EACH (filter, request->filters)
		if (read_filter(*filter, &choice, err) < 0)
			return fail_within(err, "--filter '%.200s'", *filter);
	if (!docker_may_prune(request, "the stopped containers, with their files"))
		return 0;
	say_quietly(true);
	TRY(state_open(&state, err));
	TRY(listing_gather(&state, true, &tasks, err));
	FOR_EACH (task, tasks) {
		if (!is_chosen(&choice, task))
			continue;

		int64_t bytes = meter_add(&meter, state.tasks, task->name);

		if (removal_by_name(&state, task->name, (struct removal){ 0 }, err) < 0) {
			complain_of(err);
			continue;
		}
		APPEND(removed, task->name);
		freed += bytes;
	}
	if (removed.count)
		printf("Deleted Containers:\n%s\n\n", text_join(removed, "\n"));
	printf("Total reclaimed space: %s\n", text_from_size(freed));
	return 0;
}
