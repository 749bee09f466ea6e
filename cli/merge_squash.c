#include "cli/merge_squash.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "worktree/host/drivers.h"
#include "worktree/host/signer.h"

#include <unistd.h>

enum { SUBJECTS_MOST = 100 };

/* One commit keeps its message. Several are listed. */
static const char *message_for(const struct review *review)
{
	const struct repository *source = &review->source;
	strings subjects = repository_items(
		HOST_GIT(source, "rev-list", "--no-merges", "--no-commit-header", "--format=* %<(200,trunc)%s",
			 pool_format("--max-count=%d", SUBJECTS_MOST + 1), review->commit, "--not",
			 review->head),
		'\n');
	const char *only = subjects.count == 1
				   ? repository_ask(source, ARGUMENTS("rev-list", "--no-merges",
								      "--no-commit-header", "--format=%B",
								      review->commit, "--not", review->head))
				   : NULL;
	strings lines = { 0 };

	if (subjects.count > SUBJECTS_MOST)
		subjects.items[SUBJECTS_MOST] = "* ...";
	for (size_t i = subjects.count; i-- > 0;)
		APPEND(lines, subjects.items[i]);
	return only ?: pool_format("Squash branch 'cordon/%s'\n\n%s", review->name,
				   text_join(lines, "\n"));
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
	TRY(repository_list(git_knowing_drivers(source, settings,
						ARGUMENTS("diff-index", "--cached", "--name-only", "-z",
							  "--ignore-submodules=none", "HEAD", "--")),
			    '\0', &staged, err));
	if (!staged.count) {
		ACT_ON_FILES_AS(source->owner);

		/* Or it would be offered for the user's next commit. */
		unlink(path_join(source->git_dir, "SQUASH_MSG"));
		return 0;
	}

	const char *signer = signer_divert(source, settings, cordon, &words);
	const char *refusal = signer_guard(source, settings, &words);

	/* Or git takes a commit that only moves a submodule for empty, if it is told to ignore that. */
	strings_extend(&words, ARGUMENTS("commit", "--quiet", "--no-verify", "--no-edit", "--allow-empty",
					 "--cleanup=whitespace", "--file=-",
					 is_signed ? "--gpg-sign" : "--no-gpg-sign"));

	struct program git = program_given(git_knowing_drivers(source, settings, words.items),
					   message ?: message_for(review));

	git.environment = CONCAT(git.environment, ARGUMENTS(signer)).items;
	repository_lend_path(&git);
	if (program_run(git, NULL, err) == 0)
		return 1;
	if (refusal)
		complain("%s", refusal);
	return fail_within(err,
			   "the files of %s are merged, but not committed; run 'git commit' or 'git "
			   "reset --merge'",
			   review->ref);
}
