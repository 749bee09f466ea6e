#include "task/snapshots/setup.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/child.h"
#include "common/fate.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "common/remove.h"
#include "policy/parser.h"
#include "policy/plan/image_root.h"
#include "policy/secret_value.h"
#include "store/snapshots/layer_files.h"
#include "task/result.h"
#include "task/snapshots/setup_reuse.h"
#include "task/summary.h"
#include "task/work/checkout.h"
#include "task/work/work.h"
#include "worktree/host/filter_script.h"
#include "worktree/host/given_paths.h"
#include "worktree/lists.h"

#include <signal.h>
#include <stdio.h>

static int move_to_layer(const char *from, const char *layer, const char *name, struct error *err)
{
	if (rename(from, path_join(layer, name)) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot move %s into the snapshot", from);
	return 0;
}

/* A folder with nothing in it would cost each task one more overlay. */
static int seal_part(const char *from, const char *layer, const char *name, bool is_upper,
		     int64_t *bytes, struct error *err)
{
	TRY(layer_seal(from, is_upper, bytes, err));
	return rmdir(from) == 0 ? 0 : move_to_layer(from, layer, name, err);
}

/* A filter has run in that git directory, and may be the set-up's code. */
static int keep_start(const struct worktree *part, const char *layer, strings *restored,
		      struct error *err)
{
	const char *git = worktree_git_dir(part);
	autoclose int folder = open_directory(AT_FDCWD, git);

	FOR_EACH (path, given_paths_read(path_join(git, SETUP_RESTORED)))
		APPEND(*restored, pool_format("%s/%s", part->place, *path) + 1);
	FOR_EACH (name, text_words("index " SETUP_GIVEN " " SETUP_POINTERS))
		if (S_ISREG(file_mode(folder, *name, AT_SYMLINK_NOFOLLOW)) &&
		    renameat(folder, *name, AT_FDCWD,
			     layer_start_file(layer, part->number, *name)) < 0)
			return fail_errno(err, "cannot move %s/%s into the snapshot", git, *name);

	autoclose int notes = open_directory(folder, FILTER_NOTES);

	if (notes < 0)
		return 0;
	return layer_copy(
		&(struct layer_copy){ .from = list_of(path_join(git, FILTER_NOTES)),
				      .own = 1,
				      .to = layer_start_file(layer, part->number, "notes") },
		err);
}

/* The set-up has had the git directory, so the files are taken stock of from a new one. */
static int check_out_again(struct run *run, const char *layer, struct error *err)
{
	const struct checkout_start start = { .found = FOUND_SETUP };
	strings restored = { 0 };

	/* So that what a task changes is newer than all that was built, to any tool. */
	file_clock_pass_second(layer);
	if (remove_tree(run->task.folder, "git") < 0 ||
	    remove_tree(run->task.folder, "origin") < 0 ||
	    mkdir(path_join(layer, LAYER_START), 0700) < 0)
		return fail_errno(err, "cannot clear %s", run->task.path);
	TRY(checkout_worktree(&run->worktree, &run->policy, &start, NULL, &run->state, err));
	FOR_EACH_PART (part, &run->worktree)
		TRY(keep_start(part, layer, &restored, err));
	if (restored.count)
		say("the set-up changed tracked files, which tasks get as they are committed: %s",
		    summary_list(restored));
	return 0;
}

static int seal(struct run *run, struct error *err)
{
	SHOW_PROGRESS("sealing the set-up");
	struct snapshot_record record = run->invocation.setup->record;
	const char *layer = layer_path(&run->state, record.layers.items[0]);
	const char *checkout = worktree_checkout(&run->worktree);
	json_auto_t *fact = worktree_fact(&run->worktree);

	if (run->policy.image.writable)
		TRY(seal_part(path_join(image_root_changes(run->task.path), "upper"), layer,
			      TASK_ROOT, true, &record.bytes, err));
	work_tidy(&run->task);
	TRY(seal_part(path_join(run->task.path, TASK_HOME), layer, TASK_HOME, false, &record.bytes,
		      err));
	TRY(layer_seal(checkout, false, &record.bytes, err));
	TRY(check_out_again(run, layer, err));
	/* Again, as a filter may have run its code. */
	if (run->worktree.submodules.count || run->worktree.snapshot.lent_filters.count)
		TRY(layer_seal(checkout, false, &(int64_t){ 0 }, err));
	TRY(move_to_layer(checkout, layer, TASK_WORKTREE, err));
	record.image =
		file_exists(AT_FDCWD, path_join(layer, TASK_ROOT)) ? run->image.digest : NULL;
	record.worktree = fact;
	return snapshot_publish(&run->state, &record, err);
}

static int conclude(struct run *run, struct error *err)
{
	const struct task_record *ending = &run->task.record;
	struct error discarding;
	int result = ending->status == 0 && ending->cause == CAUSE_EXITED
			     ? seal(run, err)
			     : fail(err, "it ended with status %d", ending->status);

	if (work_discard(&run->task, &discarding) < 0)
		complain_of(&discarding);
	return result;
}

static int begin_journal(struct run *run, struct task_record note, struct error *err)
{
	note.is_setup = true;
	return workspace_note(run, note, err);
}

static int make(struct run *run, struct error *err)
{
	return checkout_worktree(&run->worktree, &run->policy, &run->start, NULL, &run->state, err);
}

const struct workspace_kind workspace_for_setup = {
	.find = workspace_find_source,
	.survey = workspace_assign,
	.begin_journal = begin_journal,
	.make = make,
	.conclude = conclude,
};

/* The supervisor has taken them out of its environment, and a fork gets no value. */
static strings brokered_variables(const struct run *run)
{
	strings variables = { 0 };

	FOR_EACH (value, run->secrets.values)
		if (value->placeholder && value->secret->variable && !value->secret->is_passive)
			APPEND(variables,
			       pool_format("%s=%s", value->secret->variable, value->bytes));
	return variables;
}

struct child_order {
	struct policy policy;
	struct invocation invocation;
	strings variables;
	pid_t parent;
};

static int run_as_child(const struct child_order *request, struct error *err)
{
	const char *command = request->policy.workspace.setup;
	autoclose int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	result_forget();
	/* In a session of its own, so that Ctrl-C reaches it once, by way of its parent. */
	if (nothing < 0 || setsid() < 0 || process_die_with(request->parent, SIGTERM) < 0 ||
	    dup2(nothing, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_errno(err, "cannot prepare its process");
	FOR_EACH (variable, request->variables)
		putenv((char *)*variable);
	return run_task(&request->policy, &request->policy, &request->invocation,
			ARGUMENTS("/bin/sh", "-c", command), err);
}

static int await_child(struct child child, struct error *err)
{
	autoclose int handle = child.pid < 0 ? -1 : process_open(child.pid);
	int taken = 0;

	while (handle >= 0 && progress_wait(handle, NO_DEADLINE) == 0) {
		int number = signals_take();

		taken = number ?: taken;
		kill(child.pid, number);
	}

	int result = child_wait(child, "its supervisor", err);

	return taken ? fail_status(err, STATUS_SIGNAL_BASE + taken, "it was interrupted") : result;
}

static int run_setup(struct run *run, const struct policy *policy, const struct worktree *worktree,
		     const struct setup_order *order, struct error *err)
{
	struct child_order request = { *policy, parser_defaults().invocation,
				       brokered_variables(run), getpid() };
	struct invocation *invocation = &request.invocation;

	invocation->setup = order;
	invocation->name = pool_format("setup-%s", random_hex(8));
	invocation->from = worktree->base;
	invocation->entrypoint = run->image.root ? "" : NULL;
	invocation->terminal = TRISTATE_NO;
	invocation->quiet = run->invocation.quiet;
	invocation->on_drain = run->invocation.on_drain;
	invocation->on_refuse = run->invocation.on_refuse;
	/* The very one that the key has, though its tag may move. */
	if (run->image.root && !run->image.is_folder)
		request.policy.image.reference = run->image.digest;
	say("setting up, once for the tasks that follow: %.200s", policy->workspace.setup);
	FOR_EACH (variable, run->declared.variables)
		if (variable_is_api_key(*variable) && !tool_is_agents_variable(*variable))
			say("the set-up does not get %.*s, as all that it leaves is shared; a "
			    "brokered "
			    "secret works there",
			    (int)strcspn(*variable, "="), *variable);
	fflush(NULL);

	struct child child = child_fork();

	if (child.pid == 0)
		child_exit(child, run_as_child(&request, err), err);
	FOR_EACH (variable, request.variables)
		explicit_bzero((char *)*variable, strlen(*variable));
	return await_child(child, err);
}

static int make_snapshot(struct run *run, const struct policy *policy,
			 const struct worktree *worktree, const char *key,
			 struct snapshot_record *record, struct error *err)
{
	const char *id = layer_begin(&run->state, err);

	if (!id)
		return -1;

	strings caches = { 0 };

	FOR_EACH (cache, policy->caches)
		APPEND(caches, cache->name);

	const struct setup_order order = { {
		.name = snapshot_new_name(SNAPSHOT_SETUP, key),
		.kind = SNAPSHOT_SETUP,
		.layers = list_of(id),
		.caches = caches,
		.about = policy->workspace.setup,
		.default_branch = setup_default_branch(worktree),
		.began = file_clock(layer_path(&run->state, id)),
	} };

	setup_check_patterns(policy, worktree);
	if (run_setup(run, policy, worktree, &order, err) == 0)
		return snapshot_read(&run->state, order.record.name, record, err);
	snapshot_drop(&run->state, order.record.name, IGNORED);
	layer_abandon(&run->state, id);
	err->step[0] = '\0';
	return fail_within(err, "the set-up failed, so the task did not start");
}

int setup_provide(struct run *run, const struct worktree *worktree, struct snapshot_record *record,
		  struct error *err)
{
	const struct policy policy = policy_for_setup(&run->declared, worktree->source.top);
	const char *key;

	TRY(setup_key(&policy, &run->state, worktree, run->image.root ? &run->image : NULL, &key,
		      err));
	if (setup_find(&policy, &run->state, worktree, key, record))
		return 0;

	autoclose int turn =
		snapshot_take_turn(&run->state, key, "waiting for another launch's set-up", err);

	TRY(turn);
	if (setup_find(&policy, &run->state, worktree, key, record))
		return 0;
	return make_snapshot(run, &policy, worktree, key, record, err);
}
