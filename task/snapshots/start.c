#include "task/snapshots/start.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "store/snapshots/layer_files.h"
#include "task/snapshots/large_copies.h"
#include "task/snapshots/method.h"
#include "task/snapshots/setup.h"
#include "task/snapshots/take.h"
#include "task/work/checkout.h"

#include <unistd.h>

static int find_named(const struct state *state, const char *name, struct snapshot_record *record,
		      struct error *err)
{
	TRY(snapshot_read(state, name, record, err));
	if (!snapshot_hold(state, record))
		return fail(
			err,
			"the files of the snapshot %s are gone; 'cordon snapshot rm' removes it",
			name);
	return 0;
}

int start_find_work(struct run *run, struct snapshot_record *record, struct error *err)
{
	autoclosetask struct task parent = TASK_CLOSED;

	if (!run->invocation.fork)
		return find_named(&run->state, run->invocation.snapshot, record, err);
	TRY(task_find(&run->state, run->invocation.fork, &parent, err));
	return snapshot_take(&parent, NULL, record, err);
}

static int check_image(const struct run *run, const struct snapshot_record *record,
		       struct error *err)
{
	if (!record->image || (run->image.root && text_equal(record->image, run->image.digest)))
		return 0;
	return fail(err, "the snapshot has changes to an image; give --image %s",
		    text_shell_word(text_after(record->image, "folder:") ?: record->image));
}

int start_on(struct run *run, const struct snapshot_record *record, struct worktree *worktree,
	     struct error *err)
{
	struct worktree *made_from = pool_zeroed(sizeof *made_from);
	struct checkout_start *start = &run->start;

	made_from->folder = layer_path(&run->state, record->layers.items[0]);
	TRY(worktree_from_fact(record->worktree, made_from, err));
	TRY(check_image(run, record, err));
	if (!text_equal(made_from->source.top, worktree->source.top) ||
	    made_from->source.inode != worktree->source.inode)
		return fail(err, "the snapshot %s is of another repository, at %s; go there first",
			    record->name, made_from->source.top);
	start->made_from = made_from;
	start->found = record->kind == SNAPSHOT_SETUP ? FOUND_COMMIT : FOUND_WORK;
	start->began = record->began;
	start->is_in_a_hurry = !isatty(STDERR_FILENO) && !run->invocation.detach;
	if (record->sought.count)
		say("%s had %s, so any file of its own that holds one is here too", record->about,
		    text_join(record->sought, ", "));
	start->sought = record->sought;
	start->leaks = record->leaks;
	worktree->underlay = (struct underlay){ .snapshot = record->name,
						.layers = record->layers,
						.work_layers = record->work_layers,
						.image = record->image,
						.has_work = record->kind != SNAPSHOT_SETUP };
	if (overlay_is_possible(&run->state))
		return 0;
	if (record->image)
		return fail(err,
			    "the snapshot has changes to an image, which takes an overlay; see "
			    "'cordon doctor'");
	start->to_copy = worktree->underlay;
	worktree->underlay.layers = (strings){ 0 };
	worktree->underlay.work_layers = 0;
	return 0;
}

int start_choose(struct run *run, const struct policy *policy, struct worktree *worktree,
		 struct error *err)
{
	struct snapshot_record record = { 0 };

	/* First, as a set-up can take long and this can fail. */
	TRY(checkout_list_copies(worktree, policy, &run->state, &run->start, err));
	if (run->purpose != RUN_TASK)
		return 0;
	if (run->invocation.snapshot || run->invocation.fork)
		TRY(start_find_work(run, &record, err));
	else if (policy->workspace.setup)
		TRY(setup_provide(run, worktree, &record, err));
	if (record.name)
		TRY(start_on(run, &record, worktree, err));
	if (worktree->has_run || worktree->underlay.has_work)
		return 0;
	return large_copies_share(&run->state, worktree, &run->start, err);
}

static int copy_layers(const struct underlay *from, struct worktree *worktree, struct error *err)
{
	SHOW_PROGRESS("copying the snapshot");
	const char *folder = worktree->folder;
	struct underlay *underlay = &worktree->underlay;

	/* So that no output which is there already counts as a copy. */
	file_clock_pass(folder, file_clock(folder));
	underlay->copied_from = file_clock(folder);
	file_clock_pass(folder, underlay->copied_from);
	FOR_EACH (part, text_words(TASK_WORKTREE " " TASK_HOME)) {
		strings layers = underlay_folders(from, folder, *part);

		if (layers.count)
			TRY(layer_copy(&(struct layer_copy){ .from = layers,
							     .own = layers.count,
							     .to = path_join(folder, *part) },
				       err));
	}
	file_clock_pass(folder, file_clock(folder));
	underlay->copied_until = file_clock(folder);
	file_clock_pass(folder, underlay->copied_until);
	worktree_assign(worktree, folder);
	return 0;
}

int start_make_folders(const struct run *run, struct worktree *worktree, struct error *err)
{
	const char *checkout = worktree_checkout(worktree);

	if (run->start.to_copy.layers.count)
		return copy_layers(&run->start.to_copy, worktree, err);
	if (worktree->underlay.layers.count && make_folders(checkout, 0755) < 0)
		return fail_errno(err, "cannot make %s", checkout);
	return 0;
}

int start_shed_layers(const struct task *task, struct error *err)
{
	TRY(layer_seal(path_join(task->path, TASK_WORKTREE), false, &(int64_t){ 0 }, err));
	return layer_seal(path_join(task->path, TASK_HOME), false, &(int64_t){ 0 }, err);
}
