#include "task/work/import.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/progress.h"
#include "common/string_list.h"
#include "task/summary.h"
#include "task/work/fates.h"
#include "task/work/git_job.h"
#include "worktree/conventions.h"
#include "worktree/host/fifos.h"
#include "worktree/host/given_paths.h"
#include "worktree/host/import.h"
#include "worktree/host/lfs.h"
#include "worktree/host/private_dir.h"
#include "worktree/host/source_hooks.h"

/* On disk, as a pack can be larger than memory; without a name, so that none is ever left. */
static int open_pack_file(const struct task *task)
{
	unlinkat(task->folder, "pack", 0);

	int pack = open_without_links(task->folder, "pack", O_RDWR | O_CREAT | O_EXCL, 0600);

	if (pack >= 0)
		unlinkat(task->folder, "pack", 0);
	return pack;
}

static bool is_gone(const char *path)
{
	autoclose int fd = open_without_links(AT_FDCWD, path, O_PATH, 0);

	return fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP);
}

/* A submodule's folder may be empty by now, or hold another repository. */
bool import_has_files(const struct worktree *part)
{
	if (!git_kind(part)->has_own_files || !part->number)
		return git_kind(part)->has_own_files;

	autoclose int fd = worktree_open_file(part, ".git", O_RDONLY | O_NONBLOCK | O_NOCTTY);
	char *text = fd < 0 ? NULL : read_rest(fd, KIB(8), NULL);

	return text && text_ends_with(text_trim(text), pool_format(INNER_GIT "%s", part->module));
}

static struct git_order order_for(const struct task *task, const struct worktree *worktree,
				  const struct worktree *part, const struct import *import)
{
	const char *ended = task->record.ended;
	struct git_order order = { .kind = GIT_JOB_PACK,
				   .worktree = part,
				   .without_files = !import_has_files(part),
				   .given = given_paths_untouched(part),
				   .previous_is_merged = refs_is_merged(part, part->previous) };

	if (!ended || !clock_from_stamp(ended, &order.ended))
		order.ended = clock_calendar();
	FOR_EACH (inner, worktree->submodules) {
		const char *commit = import->parts.items[inner->number].commit;

		if (commit && path_beneath(inner->place, part->place) && import_has_files(inner))
			APPEND(order.links,
			       (struct saved_link){ path_below(inner->place, part->place) + 1,
						    commit });
		if (path_beneath(inner->module, part->module) &&
		    !import->parts.items[inner->number].left_behind)
			APPEND(order.modules, path_below(inner->module, part->module));
	}
	if (!is_gone(path_join(task->path, TASK_HOME)))
		order.home = task->record.home;
	return order;
}

/* What the record says of that part's branch. */
static struct saved_branch branch_of(const struct task *task, const struct worktree *part)
{
	if (!part->number)
		return (struct saved_branch){ .ref = task->record.ref,
					      .commit = task->record.commit };
	FOR_EACH (branch, task->record.submodules)
		if (text_same(branch->path, part->place + 1))
			return *branch;
	return (struct saved_branch){ .commit = part->base };
}

static void recall_branch(struct saved_branch branch, struct worktree *part)
{
	if (text_same(branch.ref, part->branch))
		part->previous = branch.commit;
}

/* The user may have merged, moved or deleted the branch, and it must not come back. */
static int import_again(const struct task *task, struct worktree *part, enum attempt attempt,
			int pack, json_t *manifest, struct saved_work *saved, struct error *err)
{
	const struct saved_branch earlier = branch_of(task, part);
	const char *head = json_get_text(manifest, "head");
	bool is_new = head && !text_same(head, earlier.commit);

	if (is_new && attempt == ATTEMPT_AGAIN) {
		recall_branch(earlier, part);
		return worktree_import(part, pack, manifest, saved, err);
	}
	if (is_new)
		json_object_set_new(json_object_get(manifest, "refs"),
				    pool_format("detached/%.12s", head), json_string(head));
	json_object_del(manifest, "head");

	int result = worktree_import(part, pack, manifest, saved, err);

	if (result != 0)
		return result;
	saved->ref = earlier.ref;
	saved->commit = earlier.commit;
	if (is_new)
		say("the folder of %s has changed since its work was saved; that is on "
		    "%s/detached/%.12s",
		    task->name, worktree_ref_space(part), head);
	return 0;
}

static const char *git_dir_in_folder(const struct worktree *part)
{
	return pool_format("git%s", part->module);
}

static bool has_nothing_to_import(const struct task *task, const struct worktree *part)
{
	if (!git_kind(part)->has_own_files && private_dir_is_untouched(part) &&
	    (part->number || !home_folders_to_search(task->folder, TASK_HOME).count))
		return true;
	return !git_kind(part)->has_own_branch && is_gone(worktree_git_dir(part));
}

/* The checkouts that have followed their work have moved on since, and are left alone. */
static bool is_retry_in_place(const struct worktree *worktree, const struct import *import)
{
	return worktree->in_place && import->attempt == ATTEMPT_AGAIN;
}

static void recall_findings(const struct task *task, json_t *findings)
{
	json_auto_t *earlier = fates_load(task, &(struct timespec){ 0 });

	json_object_update(findings, earlier);
	FOR_EACH (git_dir, task->record.to_retry)
		json_object_del(findings, text_encode(*git_dir));
}

static int import_part(const struct task *task, struct git_order order, struct worktree *part,
		       struct import *import, struct error *err)
{
	struct saved_work *saved = &import->parts.items[part->number];
	json_auto_t *manifest = NULL;
	struct error of_lfs;

	if (has_nothing_to_import(task, part)) {
		fates_add(import->findings, git_dir_in_folder(part), FATE_SAVED, NULL, false);
		return 0;
	}

	autoclose int pack = open_pack_file(task);

	if (pack < 0)
		return fail_errno(err, "cannot make a file in %s", task->path);
	TRY(worktree_check_source(part, err));
	order.worktree = part;
	TRY(git_job_pack(&order, task->state, pack, &manifest, err));

	/* Before any ref names them. */
	int lfs = lfs_import(part, &of_lfs);
	int result =
		import->attempt == ATTEMPT_FIRST || is_retry_in_place(part, import)
			? worktree_import(part, pack, manifest, saved, err)
			: import_again(task, part, import->attempt, pack, manifest, saved, err);

	if (result != 0)
		return result;
	fates_add_all(import->findings, json_object_get(manifest, "left"));
	strings_extend(&import->outside, json_get_byte_list(manifest, "vanished").items);
	if (lfs < 0)
		saved->left_behind = pool_copy(of_lfs.text);
	return 0;
}

int import_work(const struct task *task, const struct worktree *worktree, struct import *import,
		struct error *err)
{
	SHOW_PROGRESS("saving the work");

	/* Beforehand, as one that git has opened on an overlay is out of the host's reach. */
	if (worktree->underlay.layers.count)
		fifos_clear(task->path);
	FOR_EACH_PART (part, worktree)
		APPEND(import->parts, (struct saved_work){ 0 });
	if (is_retry_in_place(worktree, import))
		recall_findings(task, import->findings);
	for (size_t number = import->parts.count; number-- > 0;) {
		const struct worktree *part = worktree_part(worktree, number);
		const struct git_order order = order_for(task, worktree, part, import);
		struct saved_work *saved = &import->parts.items[number];
		struct worktree negotiated = *part;
		int result;

		if (is_retry_in_place(part, import) &&
		    !texts_contain(task->record.to_retry.items, task->record.to_retry.count,
				   git_dir_in_folder(part)))
			continue;
		do
			result = import_part(task, order, &negotiated, import, err);
		while (result == IMPORT_AGAIN);
		if (result < 0 && number == 0)
			return -1;
		if (result < 0)
			*saved = (struct saved_work){ .left_behind = pool_copy(err->text) };
		if (result < 0 && part->in_place)
			APPEND(import->to_retry, git_dir_in_folder(part));
		if (saved->left_behind)
			fates_add(import->findings, git_dir_in_folder(part), FATE_UNSAVED,
				  number ? pool_format("in %s, %s", worktree_part_name(part),
						       saved->left_behind)
					 : saved->left_behind,
				  true);
	}
	return 0;
}

bool import_is_news(const struct import *import)
{
	FOR_EACH (saved, import->parts)
		if (saved->ref || saved->side_refs || saved->staged || saved->not_followed ||
		    saved->ended || saved->goes_on)
			return true;
	return false;
}

struct task_record import_note(const struct task *task, const struct worktree *worktree,
			       const struct import *import)
{
	const struct saved_work *own =
		import->parts.count ? import->parts.items : &(struct saved_work){ 0 };
	struct task_record note = { .has = HAS_BRANCH |
					   (import->parts.count > 1 ? HAS_SUBMODULES : 0),
				    .ref = own->ref,
				    .commit = own->commit,
				    .first_ref = own->first_tip ? worktree->head_ref : NULL,
				    .first_commit = own->first_tip,
				    .to_retry = import->to_retry };

	if (import->to_retry.count || task->record.to_retry.count)
		note.has |= HAS_TO_RETRY;
	if (is_retry_in_place(worktree, import)) {
		note.ref = task->record.ref;
		note.commit = task->record.commit;
		FOR_EACH (branch, task->record.submodules)
			APPEND(note.submodules, *branch);
	}
	for (size_t number = 1; number < import->parts.count; number++) {
		const struct saved_work *saved = &import->parts.items[number];

		if (saved->ref)
			APPEND(note.submodules,
			       (struct saved_branch){
				       .path = worktree_part(worktree, number)->place + 1,
				       .ref = saved->ref,
				       .commit = saved->commit });
	}
	return note;
}

void import_recall(const struct task *task, struct worktree *worktree)
{
	FOR_EACH_PART (part, worktree)
		recall_branch(branch_of(task, part), part);
}

/* The git job has no --rw folder, so only the host can tell that a worktree is still in one. */
static void tell_of_outside(strings worktrees)
{
	strings gone = { 0 };
	strings lasting = { 0 };

	FOR_EACH (path, worktrees)
		if (is_gone(path_join(*path, ".git")))
			APPEND(gone, *path);
		else
			APPEND(lasting, *path);
	if (gone.count)
		complain("what was not staged in these worktrees went with their temporary folder: "
			 "%s",
			 summary_list(gone));
	if (lasting.count)
		say("what was not staged in these worktrees is on no ref, and stays in their "
		    "folders: %s",
		    summary_list(lasting));
}

void import_tell(const struct worktree *worktree, const struct import *import)
{
	FOR_EACH (saved, import->parts)
		summary_of_work(worktree_part(worktree, (size_t)(saved - import->parts.items)),
				saved);
	source_hooks_tell(worktree, import->parts.items);
	tell_of_outside(import->outside);
	FOR_EACH (saved, import->parts)
		summary_of_flagged(worktree_part(worktree, (size_t)(saved - import->parts.items)),
				   saved);
}
