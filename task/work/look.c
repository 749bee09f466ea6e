#include "task/work/look.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/remove.h"
#include "task/own_mounts.h"
#include "task/running.h"
#include "task/secrets/sought.h"
#include "task/work/git_job.h"
#include "task/work/import.h"
#include "worktree/host/given_paths.h"
#include "worktree/host/import.h"
#include "worktree/host/lfs.h"
#include "worktree/host/quarantine.h"
#include "worktree/lists.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

/* In the state folder. Not in the task's, where it would count against --disk-limit. */
#define LOOKS_FOLDER "looks"
#define LOOK_WAIT MINUTES(10)
#define SWEEP_WAIT SECONDS(2)

/* The task may repack or delete what git is about to read, so a failure is worth more tries. */
enum { TRIES = 3, CHECK_EVERY = 20, NAMED_MOST = 10 };

struct looking {
	const struct task *task;
	struct look *look;
	struct own_mounts mounts;
	int64_t deadline; /* for all parts and tries */
};

static bool clear(const struct look *look)
{
	bool is_clear = remove_tree(AT_FDCWD, look->scratch) == 0;

	FOR_EACH_PART (part, &look->worktree) {
		quarantine_clear(part);
		import_let_go(part);
		is_clear = is_clear && !file_exists(AT_FDCWD, quarantine_path(part));
	}
	return is_clear;
}

/* For Ctrl-C too, and a pager that is quit. The children of a killed cordon write on for a moment.
 */
static int start_sweeper(struct look *look, struct error *err)
{
	autoclose int cordon = process_open(getpid());
	pid_t sweeper = cordon < 0 ? -1 : fork();

	if (sweeper != 0) {
		look->sweeper = sweeper < 0 ? 0 : sweeper;
		return sweeper < 0 ? fail_errno(err, "cannot start a process") : 0;
	}
	if (process_detach(&cordon, 1) == 0 &&
	    poll(&(struct pollfd){ .fd = cordon, .events = POLLIN }, 1, -1) > 0)
		for (int64_t end = clock_now() + SWEEP_WAIT; !clear(look) && clock_now() < end;)
			poll(NULL, 0, CHECK_EVERY);
	_exit(0);
}

/* Each look shares the lock on the folder of them all. With none left, it has a power cut's. */
static int make_scratch(struct look *look, struct error *err)
{
	const char *all = path_parent(look->scratch);

	mkdir(all, 0700);
	look->lock = open_without_links(AT_FDCWD, all, O_RDONLY | O_DIRECTORY, 0);
	if (look->lock >= 0 && flock(look->lock, LOCK_EX | LOCK_NB) == 0)
		FOR_EACH (name, names_in(look->lock, "."))
			remove_tree(look->lock, *name);
	if (look->lock >= 0)
		flock(look->lock, LOCK_SH);
	return mkdir(look->scratch, 0700) < 0 ? fail_errno(err, "cannot make %s", look->scratch)
					      : 0;
}

/* It is laid out as a task's folder is, with git/ in it. */
static const char *scratch_of(const struct look *look, const struct worktree *part)
{
	return pool_format("%s/%zu", look->scratch, part->number);
}

static bool has_files(const struct worktree *part)
{
	return git_kind(part)->has_own_files
		       ? import_has_files(part)
		       : file_exists(AT_FDCWD, path_join(part->source.top, ".git"));
}

static bool needs_mount(const struct worktree *part)
{
	return part->underlay.layers.count || !git_kind(part)->has_own_files;
}

static struct git_order order_for(const struct look *look, const struct worktree *part)
{
	struct git_order order = { .kind = GIT_JOB_LOOK,
				   .worktree = part,
				   .without_files = !has_files(part),
				   .ended = clock_calendar(),
				   .given = given_paths_untouched(part),
				   .previous_is_merged = refs_is_merged(part, part->previous),
				   .scratch = path_join(scratch_of(look, part), "git") };

	FOR_EACH (inner, look->worktree.submodules) {
		const char *commit = look->commits.items[inner->number];

		if (commit && path_beneath(inner->place, part->place) && has_files(inner))
			APPEND(order.links,
			       (struct saved_link){ .path = path_below(inner->place, part->place) +
							    1,
						    .commit = commit });
	}
	return order;
}

/* The task's save waits for its overlay to be let go of, so the job must not outlast the task. */
static int await_job(const struct looking *work, struct git_job *job, struct error *err)
{
	while (progress_wait(job->sandbox.control, clock_now() + CHECK_EVERY) == 0)
		if (!task_still_runs(work->task) || clock_now() > work->deadline)
			return fail(err, "git did not finish in time");
	return git_job_await_checkout(job, err);
}

static int run_job(const struct looking *work, const struct worktree *part, int pack,
		   json_t **manifest, struct error *err)
{
	struct git_order order = order_for(work->look, part);
	autoclose int overlay = -1;
	autoendjob struct git_job job = GIT_JOB_NONE;
	struct stat about;

	if (remove_tree(AT_FDCWD, order.scratch) < 0 || make_folders(order.scratch, 0755) < 0)
		return fail_errno(err, "cannot make %s", order.scratch);
	if (needs_mount(part) && !order.without_files) {
		TRY(order.overlay = overlay = own_mounts_clone(
			    &work->mounts, part->place, !git_kind(part)->has_own_files, err));
		if (fstat(work->mounts.workspace, &about) < 0)
			return fail_errno(err, "cannot look at the task's worktree");
		order.task = (struct owner){ about.st_uid, about.st_gid };
	}
	TRY(git_job_begin(&order, work->task->state, pack, &job, err));
	TRY(await_job(work, &job, err));

	strings whole = git_job_output(&job, '\0');

	*manifest = whole.count ? json_loads(whole.items[0], 0, NULL) : NULL;
	return *manifest ? 0 : fail(err, "the manifest of the task's work is malformed");
}

static void name_missing(const json_t *manifest)
{
	const char *left_behind = json_get_text(manifest, "left_behind");
	size_t named = 0;

	if (left_behind)
		complain("left out: %.500s", left_behind);
	FOR_EACH_ELEMENT (finding, json_object_get(manifest, "left")) {
		const char *path = json_get_bytes(finding, "path") ?: "";

		if (named++ < NAMED_MOST)
			complain("left out: %.500s (%.200s)",
				 text_after(path, TASK_WORKTREE "/") ?: path,
				 json_peek_text(finding, "why"));
	}
	if (named > NAMED_MOST)
		complain("left out: %zu more", named - NAMED_MOST);
}

/* Returns 1 if the pack is in quarantine, and 0 if it takes another round. */
static int try_round(const struct looking *work, const struct worktree *part, struct error *err)
{
	const char *path = path_join(work->look->scratch, "pack");
	autoclose int pack = open_without_links(AT_FDCWD, path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	json_auto_t *manifest = NULL;

	if (pack < 0)
		return fail_errno(err, "cannot make %s", path);
	TRY(run_job(work, part, pack, &manifest, err));

	const char *head = json_get_text(manifest, "head");
	const char *known = part->negotiation.round == ROUND_FROM_BASE ? part->base : "--all";

	error_set(err, STATUS_FAILED, 0, "the manifest of the task's work is malformed");
	if (json_get_flag(manifest, NEEDS_ROUND))
		return 0;
	if (head && !repository_is_object_name(&part->source, head))
		return -1;
	TRY(quarantine_open(part, err));
	if (head && !text_same(head, part->base) &&
	    import_check_pack(part, pack, list_of(head), known, err) < 0)
		return 0;
	work->look->commits.items[part->number] = head;
	name_missing(manifest);
	return 1;
}

static int negotiate(const struct looking *work, struct worktree part, struct error *err)
{
	int is_taken;

	TRY(worktree_check_source(&part, err));
	while ((is_taken = try_round(work, &part, err)) == 0)
		TRY(negotiation_advance(&part.negotiation, &part.source, err));
	return is_taken;
}

static int look_at_part(const struct looking *work, const struct worktree *part, struct error *err)
{
	autoclose int git = open_directory(AT_FDCWD, worktree_git_dir(part));

	/* One that the task has removed. */
	if (git < 0 && part->number)
		return 0;
	for (int tries = 1; negotiate(work, *part, err) < 0; tries++)
		if (tries == TRIES || !task_still_runs(work->task))
			return -1;
	return 0;
}

static int look_at_all(struct looking *work, struct error *err)
{
	SHOW_PROGRESS("looking at the running task");
	const struct worktree *worktree = &work->look->worktree;

	if (needs_mount(worktree))
		TRY(own_mounts_borrow(work->task, &work->mounts, err));
	for (size_t number = worktree->submodules.count; number > 0; number--) {
		const struct worktree *part = worktree_part(worktree, number);

		if (look_at_part(work, part, err) < 0 && task_still_runs(work->task))
			complain("left out: the submodule %s (%s)", part->place + 1, err->text);
	}
	return look_at_part(work, worktree, err);
}

int look_take(const struct task *task, const struct worktree *worktree, struct look *look,
	      struct error *err)
{
	const char *id = pool_format("look-%s", random_hex(16));
	struct looking work = { .task = task,
				.look = look,
				.mounts = OWN_MOUNTS_NONE,
				.deadline = clock_now() + LOOK_WAIT };

	*look = (struct look){
		.worktree = *worktree,
		.scratch = pool_format("%s/" LOOKS_FOLDER "/%s", task->state->path, id),
		.secrets = task->record.sought,
		.lock = -1,
	};
	/* It names the quarantine and its packs, which the save and other looks have too. */
	UNSHARE(look->worktree.submodules);
	FOR_EACH_PART (part, &look->worktree) {
		part->run_id = id;
		APPEND(look->commits, NULL);
	}
	TRY(start_sweeper(look, err));
	TRY(make_scratch(look, err));
	if (look->secrets.count && sought_fetch(task, &look->sought, &look->unsought) == 0)
		error_set(&look->unsought, STATUS_FAILED, 0,
			  "only the run that had it knew its value");

	int result = look_at_all(&work, err);

	own_mounts_close(&work.mounts);
	/* Its supervisor changes the folder from then on, and may delete it. */
	if (!task_still_runs(task)) {
		error_set(err, STATUS_FAILED, 0, "%s has ended meanwhile; try again", task->name);
		err->code = ESRCH;
		return -1;
	}
	return result < 0 ? fail_within(err, "cannot look at the work of %s", task->name) : 0;
}

struct repository look_source(const struct worktree *part)
{
	struct repository source = part->source;

	source.quarantine = quarantine_path(part);
	return source;
}

int look_keep(struct look *look, struct error *err)
{
	FOR_EACH_PART (part, &look->worktree) {
		struct worktree uncommitted = *part;

		if (!look->commits.items[part->number])
			continue;
		uncommitted.folder = scratch_of(look, part);
		uncommitted.module = "";
		if (lfs_import(part, err) < 0 || lfs_import(&uncommitted, err) < 0)
			complain("left out: %s", err->text);
		TRY(quarantine_release(part, err));
	}
	return 0;
}

void look_search(const struct look *look)
{
	strings known = { 0 };

	FOR_EACH_PART (part, &look->worktree) {
		struct worktree searched = *part;

		searched.source = look_source(part);
		searched.sought = look->sought;
		leaks_in_objects(&searched, list_of(look->commits.items[part->number]));
	}
	FOR_EACH (each, look->sought)
		APPEND(known, each->name);
	FOR_EACH (name, list_without(look->secrets, strings_sorted(known)))
		complain("the work was not searched for the secret %s: %s", *name,
			 look->unsought.text);
}

void look_end(struct look *look)
{
	if (!look->sweeper)
		return;
	clear(look);
	close_fd(&look->lock);
	process_end(&look->sweeper);
}
