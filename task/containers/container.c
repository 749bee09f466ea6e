#include "task/containers/container.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "mounts/overlay.h"
#include "policy/plan/image_root.h"
#include "policy/variables.h"
#include "store/images/upkeep.h"
#include "task/containers/container_event.h"
#include "task/containers/volumes.h"
#include "task/control.h"
#include "task/preview.h"
#include "task/run.h"
#include "task/spare.h"
#include "task/work/saving.h"
#include "task/work/work.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/param.h>

/* Docker's: the wait doubles from the least to the most, and starts over after a steady run. */
#define BACK_OFF_LEAST 100
#define BACK_OFF_MOST MINUTES(1)
#define STEADY_AFTER SECONDS(10)

#define AT(field) offsetof(struct container_line, field)

static const struct json_field line_fields[] = {
	{ "directory", AS_BYTES, AT(directory) },
	{ "flags", AS_BYTE_LIST, AT(flags) },
	{ "image", AS_BYTES, AT(image) },
	{ "image_digest", AS_BYTES, AT(digest) },
	{ "command", AS_BYTE_LIST, AT(command) },
	{ "environment", AS_BYTE_LIST, AT(environment) },
	{ "suspects", AS_BYTE_LIST, AT(suspects) },
	{ "withheld", AS_BYTE_LIST, AT(withheld) },
	{ "lacking", AS_TEXTS, AT(lacking) },
	{ 0 },
};

int container_load(const struct task *task, struct container_line *line, struct error *err)
{
	const char *text = read_file(task->folder, CONTAINER_FILE, MIB(64), NULL);

	if (!text && errno == ENOENT)
		return fail(
			err,
			"%s was not made by this 'cordon docker'; 'cordon run --resume %s' goes "
			"on with a task",
			task->name, task->name);
	if (!text)
		return fail_errno(err, "cannot read %s/" CONTAINER_FILE, task->path);

	json_auto_t *stored = json_loads(text, 0, NULL);

	*line = (struct container_line){ 0 };
	json_to_struct(stored, line_fields, line);
	if (json_get_number(stored, "format", 0) != STORED_FORMAT || !line->digest ||
	    !line->directory || line->directory[0] != '/')
		return fail(err, "%s/" CONTAINER_FILE " is damaged, or of a later cordon",
			    task->path);
	return 0;
}

/* Storing it */

static bool is_secrets_name(const struct run *run, const char *name)
{
	return texts_contain(run->policy.secrets.chosen.items, run->policy.secrets.chosen.count,
			     name);
}

static bool holds_secret(const struct run *run, const char *name, const char *value)
{
	if (fnmatch("*_proxy", name, FNM_CASEFOLD) == 0 && strchr(value, '@'))
		return true;
	FOR_EACH (each, run->secrets.values)
		if (text_same(each->secret->variable, name) ||
		    (each->size && !value_is_dummy(each) && strstr(value, each->bytes)))
			return true;
	return false;
}

static int keep_variable(const struct run *run, const struct argument *given,
			 struct container_line *line, struct error *err)
{
	const char *name = pool_slice(given->value, strcspn(given->value, "="));
	const char *value =
		given->second ?: text_after(given->value + strlen(name), "=") ?: getenv(name);

	/* A secret takes the place of a variable of its name. */
	if (!value || is_secrets_name(run, name))
		return 0;
	if (holds_secret(run, name, value)) {
		/* A restart has the caller's environment, and nobody to tell of what that lacks. */
		if (run->invocation.order->restart.when && !text_same(getenv(name), value))
			return fail(err,
				    "--restart: %s holds a secret, which is not stored; export it, "
				    "and write '-e %s'",
				    name, name);
		APPEND(line->withheld, name);
		return 0;
	}

	const char *variable = pool_format("%s=%s", name, value);

	APPEND(line->environment, variable);
	if (variable_is_suspect(variable))
		APPEND(line->suspects, variable);
	return 0;
}

static int store_line(const struct run *run, struct error *err)
{
	struct container_line line = run->invocation.order->line;

	line.image = run->policy.image.reference;
	line.digest = run->image.digest;
	/* By now a placeholder has taken the place of any key in it. */
	strings_extend(&line.command, run->invocation.line.operands);
	FOR_EACH (given, run->invocation.line.given)
		if (text_equal(given->option->name, "env") ||
		    text_equal(given->option->name, "setenv"))
			TRY(keep_variable(run, given, &line, err));

	json_auto_t *stored = json_from_struct(&line, line_fields, 0);

	json_object_set_new(stored, "environment", json_byte_list(line.environment));
	json_object_set_new(stored, "format", json_integer(STORED_FORMAT));

	const char *text = json_line(stored);
	autoclose int file = open_without_links(run->task.folder, CONTAINER_FILE,
						O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (!text || file < 0 || write_all(file, text, strlen(text)) < 0)
		return fail_errno(err, "cannot write %s/" CONTAINER_FILE, run->task.path);
	return 0;
}

/* On another image they would hide the wrong files, and the container would start with a mix. */
static int check_changes_fit(const struct run *run, struct error *err)
{
	struct container_line line;

	if (!run->policy.image.writable || !run->image.root ||
	    !file_exists(run->task.folder, TASK_ROOT) ||
	    container_load(&run->task, &line, IGNORED) < 0 ||
	    text_equal(line.digest, run->image.digest))
		return 0;
	return fail(err, "the container %s has changes to another image; name %s", run->task.name,
		    text_after(line.digest, "folder:") ?: line.digest);
}

int container_begin(struct run *run, struct error *err)
{
	if (container_exists(run) || !run->task.record.container)
		return 0;
	TRY(check_changes_fit(run, err));
	if (!run->invocation.order)
		return 0;
	/* A task that --resume makes a container of may have been one before. */
	if (unlinkat(run->task.folder, CONTAINER_FILE, 0) < 0)
		container_event(&run->task, "create", NULL);
	TRY(store_line(run, err));
	return image_hold_for(run->task.folder, run->image.digest, err);
}

/* Creating it */

static int record_creation(struct run *run, struct error *err)
{
	const struct mount_step *home = mount_plan_kept_home(&run->plan.mounts);
	const char *name_file = run->invocation.name_file;
	json_auto_t *labels = NULL;
	struct task_record note = run_first_note(run, &labels);

	note.unstarted = note.no_workspace = true;
	note.workspace = NULL;
	note.deadline = 0;
	note.home = home ? home->target : NULL;
	TRY(task_begin(&run->task, &note, err));
	TRY(container_begin(run, err));
	TRY(volumes_provide(run, err));
	if (name_file && create_file(AT_FDCWD, name_file, run->task.name) < 0)
		return fail_errno(err, "--cidfile: cannot make %s", name_file);
	return 0;
}

int container_create(struct run *run, const struct policy *policy,
		     const struct invocation *invocation, const char *const *command,
		     struct error *err)
{
	struct state state;
	struct image image;

	TRY(state_open(&state, err));
	/* A preview pulls nothing. The image stays locked until this process ends. */
	TRY(image_obtain(&state, image_root_request(policy, invocation), &image, err));
	TRY(preview_make(run, policy, invocation, command, err));
	if (!run->command[0])
		return fail(err, "%s names no command of its own; write one after its name",
			    policy->image.reference);
	run->id = new_run_id();
	run->state = state;
	TRY(task_create(&run->state, run_name(run), &run->task, err));
	if (record_creation(run, err) == 0)
		return puts(run->task.name) < 0;
	volumes_take_back(run);
	work_discard(&run->task, IGNORED);
	return -1;
}

/* Starting it again */

bool container_exists(const struct run *run)
{
	return run->invocation.order && run->invocation.order->name;
}

/* For one that a launch has just made, and in which no command has run. */
static int drop_workspace(struct task *task, struct error *err)
{
	static const char *const parts[] = { TASK_WORKTREE, "git", "origin", OVERLAY_WORK,
					     CANARY_FOLDER };

	work_let_go(task);
	task_spare_remove(task->folder);
	for (size_t i = 0; i < COUNT(parts); i++)
		if (remove_tree(task->folder, parts[i]) < 0)
			return fail_errno(err, "cannot remove %s/%s", task->path, parts[i]);
	return 0;
}

/* Each run in place has a private git directory of its own. */
static int clear_last_run(struct task *task, struct error *err)
{
	json_auto_t *findings = saving_known_findings(task);
	const struct inventory inventory = inventory_take(task, findings);

	if (task_awaits_saving(task))
		return fail(err, "%s has work that is not saved, which 'cordon reap' tries to save",
			    task->name);
	if (inventory.unsaved.count)
		return fail(
			err,
			"%s has work that is only in %s: %s; take that, and make a new container",
			task->name, task->path, inventory_name_unsaved(&inventory));
	TRY(inventory_sweep(task, findings, true, err));
	if (remove_tree(task->folder, CONTROL_SOCKET) < 0)
		return fail_errno(err, "cannot prepare %s", task->path);
	return 0;
}

int container_reopen(struct run *run, struct error *err)
{
	const struct container_order *order = run->invocation.order;
	struct task *task = &run->task;

	TRY(task_find(&run->state, order->name, task, err));
	TRY(work_claim(task, err));
	if (!text_same(task->record.run_id, order->last_run) || task->record.discarded ||
	    (order->is_restart && !container_is_restarting(&task->record)))
		return fail(err, "%s has been started, stopped or removed meanwhile; try again",
			    task->name);
	if (!task_is_finished(task) && !task->record.unstarted)
		return fail(err, "the last run of %s is not wound up; run 'cordon reap'",
			    task->name);
	if (run->kind->reopen)
		return run->kind->reopen(run, err);
	return clear_last_run(task, err);
}

int container_close_again(struct run *run, struct error *err)
{
	struct task *task = &run->task;

	if (run->kind->reopen)
		TRY(run->kind->close_again(run, err));
	else if (text_same(task->record.run_id, run->id))
		TRY(drop_workspace(task, err) < 0 ? -1 : task_undo_beginning(task, err));
	return run->invocation.order->visit ? 0 : container_cancel_restart(task, err);
}

void container_amend(const struct run *run, struct task_record *note)
{
	const struct container_order *order = run->invocation.order;
	const struct task_record *earlier = &run->task.record;

	/* So `cordon run --resume` leaves it one. */
	note->container = note->container ?: earlier->container;
	if (order && order->stop_signal)
		note->stop_signal = order->stop_signal;
	if (earlier->container) {
		note->created = earlier->created;
		note->labels = note->labels ?: json_incref(earlier->labels);
	}
	if (!container_exists(run))
		return;
	/* This run names it by its digest. */
	note->image = order->line.image;
	note->has_new_workspace = !run->kind->reopen;
	if (order->is_restart) {
		note->restarts = earlier->restarts + 1;
		note->restart_wait = earlier->restart_wait;
	}
}

int container_fall_back(struct task *task, struct error *err)
{
	const struct task_record *last = &task->record;
	json_auto_t *container = json_incref(last->container);
	json_auto_t *labels = json_incref(last->labels);
	const struct task_record note = { .run_id = last->run_id,
					  .created = last->created,
					  .command = last->command,
					  .no_workspace = true,
					  .labels = labels,
					  .container = container,
					  .image = last->image,
					  .image_digest = last->image_digest,
					  .writable_root = last->writable_root,
					  .home = last->home,
					  .unstarted = true };

	TRY(drop_workspace(task, err));
	return task_begin(task, &note, err);
}

/* Restarts */

void container_note_signal(struct run *run, int number)
{
	run->is_told_to_end |= number == SIGINT || number == SIGTERM || number == SIGQUIT;
	container_event(&run->task, "kill", json_pack("{si}", "signal", number));
}

/* A stop, and a limit of cordon's, end it for good. */
static bool is_due_for_restart(struct restart_policy policy, int64_t restarts,
			       const struct task_record *ending)
{
	if (ending->cause != CAUSE_EXITED && ending->cause != CAUSE_OUT_OF_MEMORY)
		return false;
	return policy.when == RESTART_ALWAYS ||
	       (policy.when == RESTART_ON_FAILURE && ending->status &&
		(!policy.most || restarts < policy.most));
}

void container_plan_restart(const struct run *run, struct task_record *note)
{
	const struct container_order *order = run->invocation.order;
	const struct task_record *record = &run->task.record;
	int64_t last_wait = clock_now() - run->began < STEADY_AFTER ? record->restart_wait : 0;

	if (run->is_to_restart) {
		note->restart_due = clock_calendar();
	} else if (order && !run->exec_failure && !run->is_told_to_end &&
		   is_due_for_restart(order->restart, record->restarts, note)) {
		note->restart_wait = MIN(MAX(2 * last_wait, BACK_OFF_LEAST), BACK_OFF_MOST);
		note->restart_due = clock_calendar() + note->restart_wait;
	}
}

bool container_is_restarting(const struct task_record *record)
{
	/* By then whoever was to start it is gone. */
	return record->restart_due > 0 &&
	       clock_calendar() < record->restart_due + TASK_RESTART_ALLOWANCE;
}

int container_cancel_restart(struct task *task, struct error *err)
{
	return task->record.restart_due > 0 ? task_note(task, NOTE(.restart_due = -1), err) : 0;
}
