/* Removes the empty refs that a power cut left, and has the work that they named saved again. */
#include "reaper/reaper.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "base/user.h"
#include "common/caller.h"
#include "task/audit/reader.h"
#include "task/background_reap.h"
#include "task/staleness.h"
#include "task/work/work.h"
#include "worktree/host/empty_refs.h"

#include <sys/stat.h>

/* It runs no git. */
static void add_checkout(const char *folder, strings *sources)
{
	const char *top = folder && folder[0] == '/' ? checkout_around(folder) : NULL;

	if (top)
		APPEND(*sources, path_join(top, ".git"));
}

void mending_add_sources(const struct task *task, strings *sources)
{
	struct worktree worktree = { 0 };

	if (!task_has_worktree(task))
		add_checkout(task->record.workspace, sources);
	/* Of a damaged record, as much as can be read. */
	work_recall(task, &worktree, IGNORED);
	FOR_EACH_PART (part, &worktree)
		if (part->source.common_dir)
			APPEND(*sources, part->source.common_dir);
}

static void add_logged(const struct state *state, strings *sources)
{
	autoclosereader struct audit_reader reader = { 0 };
	json_auto_t *seen = json_object();

	if (audit_reader_open(state, &reader, IGNORED) < 0)
		return;
	while (audit_reader_next(&reader, IGNORED) > 0) {
		json_auto_t *record = audit_reader_record(&reader, "start");
		const char *workspace = json_peek_text(record, "workspace");

		if (!json_object_get(seen, workspace) &&
		    json_object_set_new(seen, workspace, json_true()) == 0)
			add_checkout(workspace, sources);
	}
}

static void add_tasks(const struct state *state, strings *sources)
{
	strings names = { 0 };

	task_names(state, &names, IGNORED);
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, IGNORED) == 0)
			mending_add_sources(&task, sources);
	}
}

static bool has_saved_to(const struct task *task, const char *source, strings refs)
{
	struct worktree worktree;
	strings sources = { 0 };

	if (task_work(task) == WORK_UNSAVED || task->record.slim ||
	    work_recall(task, &worktree, IGNORED) < 0)
		return false;

	const char *branch = work_full_ref(worktree.branch);
	const char *space = pool_format("refs/cordon/%s/", worktree.run_id);

	mending_add_sources(task, &sources);
	FOR_EACH (ref, refs) {
		const char *side = text_after(*ref, space);

		if (text_equal(*ref, branch) || (side && !text_equal(side, "base")))
			return texts_contain(sources.items, sources.count, source);
	}
	return false;
}

static int mark_unsaved(const struct state *state, const char *source, strings refs,
			strings *unsaved, struct error *err)
{
	strings names = { 0 };

	TRY(task_names(state, &names, err));
	FOR_EACH (name, names) {
		autoclosetask struct task task = TASK_CLOSED;

		if (task_open(state, *name, &task, err) < 0 || !has_saved_to(&task, source, refs))
			continue;

		int claimed = task_claim(&task, err);

		TRY(claimed);
		if (!claimed)
			continue;
		TRY(task_note(&task, NOTE(.work = WORK_UNSAVED), err));
		APPEND(*unsaved, *name);
	}
	return 0;
}

static strings find_as(struct owner owner, const char *source)
{
	ACT_ON_FILES_AS(owner);

	return empty_refs_find(source);
}

static int mend(const struct state *state, const char *source, strings *unsaved, struct error *err)
{
	struct stat about;

	if (lstat(source, &about) < 0 || (!caller()->is_root && about.st_uid != caller()->id.uid))
		return 0;

	struct owner owner =
		about.st_uid == caller()->id.uid ? caller()->id : user_with_uid(about.st_uid);
	strings refs = find_as(owner, source);

	if (!refs.count)
		return 0;
	/* First: with the ref gone, it would look as if the user had deleted the branch. */
	TRY(mark_unsaved(state, source, refs, unsaved, err));
	ACT_ON_FILES_AS(owner);

	FOR_EACH (ref, refs) {
		if (empty_refs_remove(source, *ref) < 0)
			return fail_errno(err, "cannot remove the empty ref %s/%s", source, *ref);
		say("removed the empty ref %s from %s", *ref, source);
	}
	return 0;
}

bool mending_run(const struct state *state, strings sources, strings *unsaved)
{
	json_auto_t *last = state_load(state, LAST_PASS_FILE);
	const char *realm = json_get_text(last, "realm");
	bool is_mended = true;
	struct error err;

	add_checkout(caller()->directory, &sources);
	/* Both are slow. A power cut ends a boot, and may have left no record of the last pass. */
	if (!realm || is_of_another_boot(realm))
		add_logged(state, &sources);
	if (is_of_another_boot(realm))
		add_tasks(state, &sources);
	strings_sort_unique(&sources);
	FOR_EACH (source, sources)
		if (mend(state, *source, unsaved, &err) < 0) {
			complain_of(&err);
			is_mended = false;
		}
	return is_mended;
}
