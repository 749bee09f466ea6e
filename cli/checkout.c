/* cordon checkout: a task's branch, or a running task's work, as an ordinary worktree of the
 * source. */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/review.h"
#include "common/writable.h"
#include "task/work/answers.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"
#include "worktree/host/live_branches.h"

/*
 * git-crypt looks for its keys in each worktree's own git directory, and fails without. Through a
 * link, 'git-crypt lock' in the new worktree would delete what may be their only copy.
 */
static int copy_keys(const struct repository *source, const struct repository *made,
		     struct error *err)
{
	ACT_ON_FILES_AS(made->owner);
	const char *keys = path_resolve(path_join(source->common_dir, "git-crypt"));
	autoclose int git_dir = open_directory(AT_FDCWD, made->git_dir);
	const struct copy copy = {
		.path = keys, .folder = git_dir, .name = "git-crypt", .manner = COPY_WHOLE
	};

	return keys ? copy_item(AT_FDCWD, keys, &copy, err) : 0;
}

/* What the task wrote is filtered apart, so that it has no say in files that nobody examined. */
static int answer(const struct review *review, const struct replay *replay, bool is_changed,
		  questions asked, strings *answered, struct error *err)
{
	const struct rehearsal rehearsal = { .replay = replay,
					     .source = &review->source,
					     .head = review->head };
	questions chosen = { 0 };

	FOR_EACH (question, asked)
		if (question->action == ACTION_SMUDGE &&
		    strings_contain(review->changes.paths, question->path) == is_changed)
			APPEND(chosen, *question);
	TRY(answers_find(&rehearsal, chosen, err));
	FOR_EACH (question, chosen)
		if (!question->failure)
			APPEND(*answered, question->path);
	if (answers_name_failures(chosen))
		complain(
			"those files are as git stores them; after the review, delete them and run "
			"'git restore' on them, which runs your filters unconfined");
	return 0;
}

/* git may have to clean a file to tell that it is unchanged. */
static int check_is_clean(const struct review *review, const struct replay *replay,
			  struct error *err)
{
	const struct rehearsal rehearsal = { .replay = replay,
					     .source = &review->source,
					     .head = review->head };
	struct program status =
		replay_git(replay, ARGUMENTS("--no-optional-locks", "status", "--porcelain", "-z",
					     "--untracked-files=no", "--ignore-submodules=all"));
	strings changes = { 0 };
	questions asked;

	program_run(status, NULL, IGNORED);
	TRY(replay_take_questions(replay, &asked, err));
	TRY(answers_find(&rehearsal, asked, err));
	TRY(repository_list(status, '\0', &changes, err));
	if (changes.count)
		return fail(err, "%s has uncommitted changes; commit them, or name another folder",
			    replay->repository.top);
	return 0;
}

/* One that `is_earlier` has other files, and is on another branch. */
static int write_files(const struct review *review, const struct repository *made, bool is_earlier,
		       struct error *err)
{
	autoendreplay struct replay replay = REPLAY_NONE;
	strings answered = { 0 };
	questions asked;

	TRY(replay_begin(made, &replay, err));

	struct program reset = replay_git(&replay, ARGUMENTS("reset", "--hard", "--quiet"));
	/* It stops at an untracked file that is in the way, where a reset would not. */
	struct program move =
		replay_git(&replay, ARGUMENTS("checkout", "--quiet", "--no-overwrite-ignore",
					      "--no-recurse-submodules", review->ref, "--"));

	if (is_earlier)
		TRY(check_is_clean(review, &replay, err));
	TRY(program_run(is_earlier ? move : reset, NULL, err));
	TRY(replay_take_questions(&replay, &asked, err));
	TRY(answer(review, &replay, false, asked, &answered, err));
	TRY(answer(review, &replay, true, asked, &answered, err));
	if (!answered.count)
		return 0;

	/* git writes anew only what its index does not take for unchanged. */
	struct program forget =
		replay_git(&replay, ARGUMENTS("update-index", "--force-remove", "-z", "--stdin"));

	program_feed(&forget, answered);
	TRY(program_run(forget, NULL, err));
	return program_run(reset, NULL, err);
}

/* A step of its own, as an includeIf can give the new worktree drivers that the source lacks. */
static int populate(const struct review *review, const char *folder, struct error *err)
{
	const char *top = path_resolve(folder);
	struct repository made;

	if (!top || caller_move(top) < 0)
		return fail_errno(err, "cannot enter %s", folder);
	TRY(repository_find(&made, err));
	if (!text_equal(made.top, top))
		return fail(err, "git takes %s for a part of %s", folder, made.top);
	TRY(writable_record_checkout(top, err));
	TRY(copy_keys(&review->source, &made, err));
	return write_files(review, &made, false, err);
}

static int check_out(const struct review *review, const char *folder, struct error *err)
{
	struct program git;

	TRY(git_without_drivers(
		&review->source,
		ARGUMENTS("worktree", "add", "--quiet", "--no-checkout", folder, review->ref), &git,
		err));
	TRY(program_run(git, NULL, err));
	if (populate(review, folder, err) == 0)
		return 0;
	program_run(HOST_GIT(&review->source, "worktree", "remove", "--force", folder), NULL,
		    IGNORED);
	return -1;
}

/* Whether the folder has a checkout that was made while the task ran. It then moves there. */
static bool is_earlier_checkout(const struct review *review, const char *folder,
				struct repository *earlier)
{
	const char *top = path_resolve(folder);

	return top && live_branch_is_in(&review->source, review->name, top) &&
	       caller_move(top) == 0 && repository_find(earlier, IGNORED) == 0 &&
	       text_equal(earlier->top, top) &&
	       text_equal(earlier->common_dir, review->source.common_dir);
}

static int make_live_branch(struct review *review, struct error *err)
{
	TRY(look_keep(&review->look, err));
	review->source.quarantine = NULL;
	review->ref = live_branch_name(&review->source, review->name, review->commit);
	return program_run(HOST_GIT(&review->source, "update-ref",
				    pool_format("refs/heads/%s", review->ref), review->commit, ""),
			   NULL, err);
}

static int checkout_main(const char *const *words, struct error *err)
{
	const char *here = caller()->directory;
	autoclosereview struct review review = { 0 };
	strings operands = { 0 };
	struct repository earlier;

	TRY(subcommand_parse_task(&subcommand_checkout, NULL, words, 1, 2, &operands, err));
	TRY(review_open(operands.items[0], false, &review, err));
	if (!review.commit)
		return fail(err, "%s changed nothing, so it has no branch", review.name);

	const char *folder = operands.count > 1
				     ? path_tidy(operands.items[1], here)
				     : pool_format("%s-%s", review.source.top, review.name);

	if (review.is_running)
		TRY(make_live_branch(&review, err));

	int result = is_earlier_checkout(&review, folder, &earlier)
			     ? write_files(&review, &earlier, true, err)
			     : check_out(&review, folder, err);

	live_branches_tidy(&review.source, "*");
	if (result < 0)
		return fail_within(err, "cannot check out %s", review.ref);
	say("%s is checked out in %s; 'git worktree remove' takes it away", review.ref, folder);
	if (review.is_running)
		say("that is where %s stands now; the same command brings it up to date",
		    review.name);
	review_name_flagged(&review);
	review_name_leaks(&review);
	return 0;
}

const struct subcommand subcommand_checkout = {
	"checkout",
	"TASK [DIR]",
	"Check a task's work out as an ordinary worktree, even while it runs",
	no_options,
	checkout_main,
};
