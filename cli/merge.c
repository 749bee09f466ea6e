/* cordon merge: brings a task's branch into the source's checkout, and runs nothing of it. */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/merge_drivers.h"
#include "cli/merge_squash.h"
#include "cli/merge_whole.h"
#include "common/writable.h"
#include "reaper/removal.h"
#include "worktree/host/drivers.h"
#include "worktree/host/merged.h"
#include "worktree/host/signer.h"

#include <strings.h>
#include <unistd.h>

enum { STATUS_CONFLICTS = 1 };

/* It is one argument of git's. */
enum { MESSAGE_MOST = 64 << 10 };

struct settings {
	bool yes, squash, remove, branch_only;
	const char *message;
};

/* As in git, each is a paragraph. */
static int take_message(struct option_target to, const char *value, struct error *err)
{
	const char **message = to.field;

	if (!value[strspn(value, " \t\r\n")])
		return fail(err, "the message is empty");
	*message = *message ? pool_format("%s\n\n%s", *message, value) : value;
	return strlen(*message) > MESSAGE_MOST
		       ? fail(err, "a message can have at most %d KiB", MESSAGE_MOST >> 10)
		       : 0;
}

static const struct option options[] = {
	{ "squash", NULL, "make one commit of all the work", option_set_switch,
	  offsetof(struct settings, squash) },
	{ "message", "TEXT", "the message of the commit, which is then always made", take_message,
	  offsetof(struct settings, message), .letter = 'm' },
	{ "rm", NULL, "then delete the task and its branch", option_set_switch,
	  offsetof(struct settings, remove) },
	{ "branch-only", NULL, "merge the branch though it lacks some of the task's work",
	  option_set_switch, offsetof(struct settings, branch_only) },
	{ "yes", NULL, "do not ask about flagged paths or secrets in the work", option_set_switch,
	  offsetof(struct settings, yes) },
	{ 0 },
};

static int ask(const struct review *review, struct error *err)
{
	char answer[16];

	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return fail(err, "nothing was merged; read 'cordon diff %s', then add --yes",
			    review->name);
	fputs("cordon: merge them? [y/N] ", stderr);
	if (!fgets(answer, sizeof answer, stdin) ||
	    (strcasecmp(text_trim(answer), "y") != 0 && strcasecmp(text_trim(answer), "yes") != 0))
		return fail(err, "nothing was merged");
	return 0;
}

static int check_head_has_stayed(const struct review *review, struct error *err)
{
	const char *head;

	TRY(repository_resolve(&review->source, NULL, &head, err));
	if (!text_same(head, review->head))
		return fail(err, "HEAD has moved meanwhile, so nothing was merged; try again");
	return 0;
}

/* Sorted, like `paths`, in which those that share a folder are therefore neighbours. */
static strings folders_of(strings paths)
{
	const char *previous = "";
	strings folders = { 0 };

	FOR_EACH (path, paths) {
		const char *slash = *path;

		for (; *previous && *previous == *slash; previous++)
			slash++;
		for (slash = strchr(slash, '/'); slash; slash = strchr(slash + 1, '/'))
			APPEND(folders, pool_slice(*path, (size_t)(slash - *path)));
		previous = *path;
	}
	return strings_sorted(folders);
}

/* ls-files lists nothing in a submodule's folder, whether that is checked out or not. */
static int add_replaced_submodules(const struct review *review, strings *untracked,
				   struct error *err)
{
	FOR_EACH (base, review->bases) {
		struct program git = changes_git(
			&review->source,
			ARGUMENTS("--name-only", "--no-renames", "--diff-filter=DT", "-z"), *base,
			review->commit);
		strings replaced = { 0 };

		TRY(repository_list(git, '\0', &replaced, err));
		FOR_EACH (path, replaced)
			if (names_in(AT_FDCWD, path_join(review->source.top, *path)).count)
				APPEND(*untracked, *path);
	}
	return 0;
}

/* Where a file X and a folder X conflict, git moves the file to X~HEAD or X~COMMIT. */
static bool is_taken_in_a_conflict(const struct review *review, strings folders, const char *path)
{
	const char *tilde = strrchr(path, '~');

	if (!tilde || !(text_after(tilde + 1, "HEAD") || text_after(tilde + 1, review->commit)))
		return false;

	const char *name = pool_slice(path, (size_t)(tilde - path));

	return strings_contain(review->changes.paths, name) || strings_contain(folders, name);
}

/* git overwrites ignored files, and heeds --no-overwrite-ignore only in a fast-forward. */
static int check_nothing_is_in_the_way(const struct review *review, struct error *err)
{
	strings untracked = { 0 };
	strings folders = folders_of(review->changes.paths);
	struct program git;

	TRY(git_without_drivers(&review->source, ARGUMENTS("ls-files", "-z", "--others"), &git,
				err));
	TRY(repository_list(git, '\0', &untracked, err));
	TRY(add_replaced_submodules(review, &untracked, err));
	FOR_EACH (path, untracked) {
		/* A nested repository is listed as a folder, with a final slash. */
		char *name = pool_slice(*path, strlen(*path) - text_ends_with(*path, "/"));
		bool in_the_way = strings_contain(folders, name);

		for (char *cut = strchr(name, '\0'); cut && !in_the_way; cut = strrchr(name, '/')) {
			*cut = '\0';
			in_the_way = strings_contain(review->changes.paths, name) ||
				     is_taken_in_a_conflict(review, folders, name);
		}
		if (in_the_way)
			return fail(
				err,
				"the merge would overwrite %s, which git does not track; move it "
				"away first",
				path_join(review->source.top, *path));
	}
	return 0;
}

static bool is_merging(const struct repository *source)
{
	return repository_file(source, source->git_dir, "MERGE_HEAD") != NULL;
}

static bool has_conflicts(const struct replay *replay)
{
	struct program git = replay_git(replay, ARGUMENTS("ls-files", "-z", "--unmerged"));

	return repository_items(git, '\0').count > 0;
}

/* Where the merge goes, and what the user's settings say about merging there. */
struct target {
	const struct settings *asked;
	const char *name;
	const char *options;
	struct signing signing;
	int64_t unsigned_commits; /* of those that it gets, if signing is wanted */
};

static int find_target(const struct review *review, const struct settings *asked, strings settings,
		       struct target *target, struct error *err)
{
	const struct repository *source = &review->source;
	const char *ref;

	TRY(repository_branch(source, &ref, err));

	const char *branch =
		ref && text_after(ref, "refs/heads/") ? text_after(ref, "refs/heads/") : ref;
	const char *given = settings_value(
		settings, pool_format("branch.%s.mergeoptions", branch ? branch : "HEAD"));

	*target = (struct target){
		.asked = asked,
		.name = pool_format("%s in %s", branch ? branch : "the detached HEAD", source->top),
		.options = given ? given : "",
	};
	target->signing = signer_settings(settings, target->options);
	target->signing.only_forward |= !review->head;
	if (asked->squash || asked->message)
		target->signing.only_forward = false;
	if (!target->signing.is_wanted || asked->squash)
		return 0;
	return signer_count_unsigned(source, review->head, review->commit,
				     &target->unsigned_commits, err);
}

static void tell_of_signatures(const struct target *target)
{
	const char *commits = text_counted(target->unsigned_commits, "unsigned commit");

	if (target->signing.is_wanted && target->signing.only_forward)
		complain("no merge commit could be made, so nothing was signed, and the task "
			 "brought %s; 'git rebase --force-rebase' signs commits",
			 commits);
	else if (target->unsigned_commits)
		say("the merge commit is signed, but the task's own are not: it brought %s",
		    commits);
}

static strings manner_of(const struct review *review, const struct target *target)
{
	const struct settings *asked = target->asked;
	/* Even if the commits look signed: a task can write any header. */
	bool needs_commit =
		asked->message || (target->signing.is_wanted && !target->signing.only_forward);

	if (asked->squash)
		return CONCAT(ARGUMENTS("--squash", "--no-commit", "--ff"));
	return CONCAT(
		ARGUMENTS("--no-squash", "--commit", "-m",
			  asked->message ?: pool_format("Merge branch 'cordon/%s'", review->name),
			  needs_commit ? "--no-ff" : NULL));
}

static int end_squash(const struct review *review, const struct replay *replay,
		      const struct target *target, struct error *err)
{
	int is_made = squash_commit(review, target->asked->message, target->signing.is_wanted,
				    replay->program, err);

	TRY(is_made);
	if (is_made)
		say("squashed %s into %s", review->ref, target->name);
	else
		say("%s has all the changes of %s already", target->name, review->ref);
	return 0;
}

static int merge(const struct review *review, const struct replay *replay,
		 const struct target *target, struct error *err)
{
	struct program_result result;
	strings words = { 0 };
	const char *signer =
		signer_divert(&review->source, replay->settings, replay->program, &words);
	const char *refusal = signer_guard(&review->source, replay->settings, &words);

	/* Following a renamed folder would write to paths that nobody has examined. */
	strings_extend(&words, ARGUMENTS("-c", "merge.directoryRenames=false", "merge", "--no-edit",
					 "--no-stat", "--no-autostash", "--no-overwrite-ignore"));
	strings_extend(&words, manner_of(review, target).items);
	APPEND(words, review->commit);

	struct program git = replay_git(replay, words.items);

	git.environment = CONCAT(git.environment, ARGUMENTS(signer)).items;
	repository_lend_path(&git);
	TRY(program_try(git, &result, err));
	if (result.status == 0 || is_merging(&review->source) || has_conflicts(replay))
		merge_name_surprises(replay);
	if (result.status == 0 && target->asked->squash)
		return end_squash(review, replay, target, err);
	if (result.status == 0) {
		say("merged %s into %s", review->ref, target->name);
		tell_of_signatures(target);
		return 0;
	}
	if (has_conflicts(replay))
		return fail_status(
			err, STATUS_CONFLICTS,
			"%s conflicts with %s; 'git status' lists the files: resolve them and "
			"commit, or run 'git %s'%s",
			review->ref, target->name,
			target->asked->squash ? "reset --merge" : "merge --abort",
			target->asked->remove ? "; the task is not removed" : "");
	if (refusal)
		complain("%s", refusal);
	if (is_merging(&review->source))
		return fail(
			err,
			"the files of %s are merged into %s, but not committed; run 'git commit' "
			"or 'git merge --abort'; git says: %s",
			review->ref, target->name, result.complaint);
	return fail(err, "cannot merge %s; git says: %s", review->ref, result.complaint);
}

/* Nothing of the user's changes before the last step. */
static int check_and_merge(const struct review *review, const struct settings *asked,
			   struct error *err)
{
	autoendreplay struct replay replay = REPLAY_NONE;
	struct target target;

	TRY(replay_begin(&review->source, &replay, err));
	TRY(find_target(review, asked, replay.settings, &target, err));
	TRY(merge_check_uncommitted(review, &replay, review->changes.paths, err));
	TRY(check_nothing_is_in_the_way(review, err));
	TRY(merge_prepare_answers(review, &replay, target.options,
				  folders_of(review->changes.paths), err));
	TRY(check_head_has_stayed(review, err));
	TRY(writable_record_checkout(review->source.top, err));
	return merge(review, &replay, &target, err);
}

static int check_is_whole(const struct review *review, const struct settings *asked,
			  strings missing, struct error *err)
{
	if (missing.count)
		complain("a merge of %s leaves out:", review->name);
	FOR_EACH (part, missing)
		complain("  %s", *part);
	if (missing.count && (!asked->branch_only || asked->remove))
		return fail(
			err,
			"nothing was merged; go on with 'cordon run --resume %s' until all is on "
			"its branch, or merge the rest with --branch-only%s",
			review->name, asked->remove ? ", and without --rm" : "");
	return 0;
}

static int check_can_merge(const struct review *review, const struct settings *asked,
			   struct error *err)
{
	if (repository_is_bare(&review->source))
		return fail(err, "%s is bare; fetch %s into a clone and merge it there",
			    review->source.top, review->ref);
	if (is_merging(&review->source))
		return fail(err,
			    "%s is in the middle of a merge; commit it, or run 'git merge --abort'",
			    review->source.top);
	if (!review->head && (asked->squash || asked->message))
		return fail(err, "%s has no commit to merge into; drop --squash and -m",
			    review->source.top);
	return 0;
}

/* As after --from, or a rebase on another branch. `cordon diff` has not shown them. */
static void tell_of_base(const struct review *review, const struct worktree *worktree)
{
	const char *base = worktree->base;
	const char *count =
		base && review->head
			? repository_ask(&review->source, ARGUMENTS("rev-list", "--count", base,
								    "--not", review->head))
			: NULL;

	if (count && !text_equal(count, "0"))
		say("the merge also brings %s that the task builds on, up to %.12s",
		    text_counted(strtoll(count, NULL, 10), "commit"), base);
}

/* It changes the review and the settings, and so has copies. */
static int merge_work(struct review own, const struct merged_task *task, struct settings settings,
		      struct error *err)
{
	const struct worktree *worktree = &task->worktree;
	const struct squash earlier = branch_last_squash(worktree, ARGUMENTS("HEAD"));
	const struct settings *asked = &settings;
	struct review *review = &own;
	const char *commit = review->commit;
	const char *squash = NULL;

	if (!review->commit || text_equal(review->bases.items[0], review->commit) ||
	    text_same(earlier.of, commit)) {
		say("%s has nothing that is not merged", review->name);
		return 0;
	}
	TRY(check_can_merge(review, asked, err));
	if (settings.squash && !settings.message)
		settings.message = squash_message(review, earlier);
	if (earlier.of)
		TRY(squash_go_on(review, earlier, err));
	else
		tell_of_base(review, worktree);
	review_name_flagged(review);
	review_name_leaks(review);
	if ((review->changes.flagged.count || review->leaks.sentences.count) && !asked->yes)
		TRY(ask(review, err));

	int merged = check_and_merge(review, asked, err);

	if (asked->squash && merged == 0)
		repository_resolve(&review->source, NULL, &squash, IGNORED);
	else if (asked->squash && err->status == STATUS_CONFLICTS)
		squash = squash_leave_to_user(review, asked->message);
	if (squash)
		branch_note_squash(worktree, commit, squash);
	TRY(merged);
	FOR_EACH (part, worktree->submodules)
		if (strings_contain(review->changes.paths, part->place + 1))
			say("'git submodule update --recursive' checks out the work in %s",
			    part->place + 1);
	return 0;
}

/* Everything counts as merged there, and to delete the branch would take all of it away. */
static int check_is_elsewhere(const struct review *review, const struct merged_task *task,
			      struct error *err)
{
	const char *ref;

	TRY(repository_branch(&review->source, &ref, err));
	if (ref && !text_equal(ref, pool_format("refs/heads/%s", task->worktree.branch)))
		return 0;
	return fail(err, "%s is on %s; for --rm, switch to the branch that is to get the work",
		    review->source.top, ref ? "the task's own branch" : "no branch");
}

/* If the branch has to stay, as it does under `cordon checkout`, the folder goes all the same. */
static int remove_task(const struct review *review, const struct merged_task *task,
		       struct error *err)
{
	const struct removal both = { .branch = true, .merged = review->commit };
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };

	TRY(state_open(&state, err));
	if (removal_by_name(&state, review->name, both, err) == 0)
		return 0;
	if (!task->name || removal_by_name(&state, task->name, (struct removal){ 0 }, IGNORED) < 0)
		return fail_within(err, "the merge is done, but --rm has failed");
	complain("'cordon rm --branch %s' deletes the branch once it is not checked out, or says "
		 "why it cannot",
		 task->name);
	return 0;
}

static int merge_main(const char *const *words, struct error *err)
{
	struct settings asked = { 0 };
	strings operands = { 0 };
	strings missing = { 0 };
	struct merged_task task;
	struct review review;

	TRY(subcommand_parse_task(&subcommand_merge, &asked, words, 1, 1, &operands, err));
	TRY(merged_task_find(operands.items[0], &task, err));
	TRY(review_open(operands.items[0], true, &review, err));
	TRY(merged_task_compare(&task, &review, &missing, err));
	TRY(check_is_whole(&review, &asked, missing, err));
	if (asked.remove)
		TRY(check_is_elsewhere(&review, &task, err));
	/* The merge must be on the disk before the other copies go. */
	review.source.syncs = asked.remove;
	TRY(merge_work(review, &task, asked, err));
	return asked.remove ? remove_task(&review, &task, err) : 0;
}

const struct subcommand subcommand_merge = {
	"merge",
	"[--squash] [-m TEXT] [--rm] [--branch-only] [--yes] TASK",
	"Merge a task's work into the current branch",
	options,
	merge_main,
	.examples = "cordon merge fix\tkeep the task's commits\n"
		    "cordon merge --squash --rm -m 'Fix it' fix\tone commit, and then clean up",
};
