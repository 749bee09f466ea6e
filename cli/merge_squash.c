#include "cli/merge_squash.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "worktree/host/drivers.h"
#include "worktree/host/signer.h"
#include "worktree/lists.h"

#include <unistd.h>

enum { SUBJECTS_MOST = 100 };

static const char *describe(const struct review *review, struct squash earlier, const char *format)
{
	return repository_ask(&review->source,
			      ARGUMENTS("rev-list", "--no-merges", "--no-commit-header",
					"--reverse", pool_format("--max-count=%d", SUBJECTS_MOST),
					format, review->commit, "--not", review->head, earlier.of))
		       ?: "";
}

/* One commit keeps its message, unless cordon wrote that. Several are listed. */
const char *squash_message(const struct review *review, struct squash earlier)
{
	strings all = text_lines(describe(review, earlier, "--format=* %<(200,trunc)%s"));
	strings subjects = strings_not_starting(all, "* Save what cordon/");
	const char *whole =
		all.count == 1 && subjects.count ? describe(review, earlier, "--format=%B") : "";

	return whole[0] ? whole
			: pool_format("Squash branch 'cordon/%s'\n\n%s", review->name,
				      text_join(subjects, "\n"));
}

/* In an index of its own, and so with no file written and no driver run. NULL for a conflict. */
static const char *apply_later_changes(const struct review *review, struct squash earlier,
				       const char *index)
{
	const char *const *const steps[] = {
		ARGUMENTS("read-tree", earlier.made),
		ARGUMENTS("apply", "--cached", "--3way", "--whitespace=nowarn"),
		ARGUMENTS("write-tree"),
	};
	struct program_result patch;
	struct program_result result = { 0 };
	struct program git =
		changes_git(&review->source, ARGUMENTS("-p", "--binary", "--full-index"),
			    earlier.of, review->commit);

	if (program_run(git, &patch, IGNORED) < 0)
		return NULL;
	for (size_t i = 0; i < COUNT(steps); i++) {
		if (!patch.output_size && text_equal(steps[i][0], "apply"))
			continue;
		if (git_without_drivers(&review->source, steps[i], &git, IGNORED) < 0)
			return NULL;
		git_change_variables(&git, "GIT_INDEX_FILE=",
				     ARGUMENTS(pool_format("GIT_INDEX_FILE=%s", index)));
		git.input = patch.output;
		git.input_size = patch.output_size;
		if (program_run(git, &result, IGNORED) < 0)
			return NULL;
	}
	return text_trim(result.output);
}

static void delete_file(const struct repository *source, const char *path)
{
	ACT_ON_FILES_AS(source->owner);

	unlink(path);
}

int squash_go_on(struct review *review, struct squash earlier, struct error *err)
{
	const struct repository *source = &review->source;
	const char *index = pool_format("%s/cordon-index-%s", source->git_dir, random_hex(8));
	struct program_result made;

	/* A task that has been rebased since has other changes than its own between the two. */
	FOR_EACH (base, review->bases)
		if (!repository_ask(source,
				    ARGUMENTS("merge-base", "--is-ancestor", *base, earlier.of)))
			return 0;

	const char *tree = apply_later_changes(review, earlier, index);

	delete_file(source, index);
	if (!tree)
		return fail(err,
			    "what %s did after its squash in %.12s conflicts with that commit, so "
			    "nothing was merged; resume it, and rebase that part with 'git rebase "
			    "--onto %.12s %.12s'",
			    review->name, earlier.made, earlier.made, earlier.of);
	TRY(program_run(HOST_GIT(source, "commit-tree", "--no-gpg-sign", "-p", review->commit, "-p",
				 earlier.made, "-m", "Merge the squash of the earlier work", tree),
			&made, err));
	review->commit = text_trim(made.output);
	TRY(changes_bases(source, review->commit, list_of(review->head), &review->bases, err));
	return changes_find(source, review->bases, review->commit, MIB(512), review->flags,
			    &review->changes, err);
}

static void offer_message(const struct repository *source, const char *message)
{
	ACT_ON_FILES_AS(source->owner);

	if (replace_file(AT_FDCWD, path_join(source->git_dir, "MERGE_MSG"), message) == 0)
		unlink(path_join(source->git_dir, "SQUASH_MSG"));
}

/*
 * git keeps no trace of a squash in the commit that ends it. But the one that ends a cherry-pick
 * has the picked commit's time, whatever its message, and a reset gives the cherry-pick up.
 */
const char *squash_leave_to_user(const struct review *review, const char *message)
{
	const struct repository *source = &review->source;
	struct program git =
		HOST_GIT(source, "commit-tree", "--no-gpg-sign", "-p", review->bases.items[0],
			 pool_format("%s^{tree}", review->commit));
	struct program_result made;

	offer_message(source, message);
	if (program_run(program_given(git, message), &made, IGNORED) < 0)
		return NULL;

	const char *picked = text_trim(made.output);
	const char *time =
		repository_ask(source, ARGUMENTS("rev-list", "--no-commit-header", "--max-count=1",
						 "--format=%at", picked));

	if (!time || program_run(HOST_GIT(source, "update-ref", "CHERRY_PICK_HEAD", picked), NULL,
				 IGNORED) < 0)
		return NULL;
	/* So that no other commit has that time, though a script resets and goes on at once. */
	sleep(1);
	return pool_format("%s %s", review->head, time);
}

/* This git starts after the task's files are in place, so the settings are read again. */
int squash_commit(const struct review *review, const char *message, bool is_signed,
		  const char *cordon, struct error *err)
{
	const struct repository *source = &review->source;
	strings settings = { 0 };
	strings staged = { 0 };
	strings words = { 0 };

	TRY(repository_all_settings(source, &settings, err));
	TRY(repository_list(
		git_knowing_drivers(source, settings,
				    ARGUMENTS("diff-index", "--cached", "--name-only", "-z",
					      "--ignore-submodules=none", "HEAD", "--")),
		'\0', &staged, err));
	if (!staged.count) {
		/* Or it would be offered for the user's next commit. */
		delete_file(source, path_join(source->git_dir, "SQUASH_MSG"));
		return 0;
	}

	const char *signer = signer_divert(source, settings, cordon, &words);
	const char *refusal = signer_guard(source, settings, &words);

	/* Or git takes a commit that only moves a submodule for empty, if it is told to ignore
	 * that. */
	strings_extend(&words, ARGUMENTS("commit", "--quiet", "--no-verify", "--no-edit",
					 "--allow-empty", "--cleanup=whitespace", "--file=-",
					 is_signed ? "--gpg-sign" : "--no-gpg-sign"));

	struct program git =
		program_given(git_knowing_drivers(source, settings, words.items), message);

	git.environment = CONCAT(git.environment, ARGUMENTS(signer)).items;
	repository_lend_path(&git);
	if (program_run(git, NULL, err) == 0)
		return 1;
	if (refusal)
		complain("%s", refusal);
	return fail_within(
		err,
		"the files of %s are merged, but not committed; run 'git commit' or 'git "
		"reset --merge'",
		review->ref);
}
