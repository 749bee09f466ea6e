/* cordon merge: brings a task's branch into the source's checkout, and runs nothing of it. */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/merge_drivers.h"
#include "common/writable.h"
#include "worktree/host/drivers.h"
#include "worktree/host/signer.h"

#include <strings.h>
#include <unistd.h>

enum { STATUS_CONFLICTS = 1 };

static const struct option options[] = {
	{ "yes", NULL, "do not ask about flagged paths or secrets in the work", option_set_switch },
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
	const char *name;
	const char *options;
	struct signing signing;
	int64_t unsigned_commits; /* of those that it gets, if signing is wanted */
};

static int find_target(const struct review *review, strings settings, struct target *target,
		       struct error *err)
{
	const struct repository *source = &review->source;
	const char *ref;

	TRY(repository_branch(source, &ref, err));

	const char *branch =
		ref && text_after(ref, "refs/heads/") ? text_after(ref, "refs/heads/") : ref;
	const char *given = settings_value(
		settings, pool_format("branch.%s.mergeoptions", branch ? branch : "HEAD"));

	*target = (struct target){
		.name = pool_format("%s in %s", branch ? branch : "the detached HEAD", source->top),
		.options = given ? given : "",
	};
	target->signing = signer_settings(settings, target->options);
	target->signing.only_forward |= !review->head;
	if (!target->signing.is_wanted)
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
					 "--no-stat", "--commit", "--no-squash", "--no-autostash",
					 "--no-overwrite-ignore", "-m",
					 pool_format("Merge branch '%s'", review->ref)));
	/* Even if the commits look signed: a task can write any header. */
	if (target->signing.is_wanted && !target->signing.only_forward)
		APPEND(words, "--no-ff");
	APPEND(words, review->commit);

	struct program git = replay_git(replay, words.items);

	git.environment = CONCAT(git.environment, ARGUMENTS(signer)).items;
	repository_lend_path(&git);
	TRY(program_try(git, &result, err));
	if (result.status == 0 || is_merging(&review->source))
		merge_name_surprises(replay);
	if (result.status == 0) {
		say("merged %s into %s", review->ref, target->name);
		tell_of_signatures(target);
		return 0;
	}
	if (has_conflicts(replay))
		return fail_status(
			err, STATUS_CONFLICTS,
			"%s conflicts with %s; 'git status' lists the files: resolve them and "
			"commit, or run 'git merge --abort'",
			review->ref, target->name);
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
static int check_and_merge(const struct review *review, struct error *err)
{
	autoendreplay struct replay replay = REPLAY_NONE;
	struct target target;

	TRY(replay_begin(&review->source, &replay, err));
	TRY(find_target(review, replay.settings, &target, err));
	TRY(merge_check_uncommitted(review, &replay, review->changes.paths, err));
	TRY(check_nothing_is_in_the_way(review, err));
	TRY(merge_prepare_answers(review, &replay, target.options,
				  folders_of(review->changes.paths), err));
	TRY(check_head_has_stayed(review, err));
	TRY(writable_record_checkout(review->source.top, err));
	return merge(review, &replay, &target, err);
}

static int merge_main(const char *const *words, struct error *err)
{
	strings operands = { 0 };
	struct review review;
	bool yes = false;

	TRY(subcommand_parse_task(&subcommand_merge, &yes, words, 1, 1, &operands, err));
	TRY(review_open(operands.items[0], true, &review, err));
	if (!review.commit || text_equal(review.bases.items[0], review.commit)) {
		say("%s has nothing that is not merged", review.name);
		return 0;
	}
	if (repository_is_bare(&review.source))
		return fail(err, "%s is bare; fetch %s into a clone and merge it there",
			    review.source.top, review.ref);
	if (is_merging(&review.source))
		return fail(err,
			    "%s is in the middle of a merge; commit it, or run 'git merge --abort'",
			    review.source.top);
	review_name_flagged(&review);
	review_name_leaks(&review);
	if ((review.changes.flagged.count || review.leaks.sentences.count) && !yes)
		TRY(ask(&review, err));
	return check_and_merge(&review, err);
}

const struct subcommand subcommand_merge = {
	"merge", "[--yes] TASK", "Merge a task's work into the current branch", options, merge_main,
};
