#include "worktree/confined/trial.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/confined/git.h"
#include "worktree/confined/offline_git.h"
#include "worktree/host/quarantine.h"

#include <stdlib.h>
#include <unistd.h>

/* On the disk, as a pack can be larger than memory. */
#define SCRATCH INNER_GIT "/objects/tmp_objdir-trial"
/* Where history ends for the source, and where it ends for the task. */
#define SOURCE_SHALLOW "/tmp/cordon-shallow-source"
#define TASK_SHALLOW "/tmp/cordon-shallow-task"
#define SIFTING_WAIT MINUTES(10)

static strings with_known(const struct trial *trial, strings tips)
{
	strings revisions = { 0 };

	strings_extend(&revisions, tips.items);
	strings_extend(&revisions, trial->known.items);
	return revisions;
}

static int list(const char *const *options, const char *shallow, strings revisions, strings *lines,
		struct error *err)
{
	strings words = { 0 };
	struct program_result result;

	strings_extend(&words, ARGUMENTS("rev-list", "--ignore-missing", "--missing=allow-any"));
	strings_extend(&words, options);
	APPEND(words, "--stdin");

	struct program git = offline_git(
		words.items, ARGUMENTS(pool_format("GIT_SHALLOW_FILE=%s", shallow)), revisions);

	TRY(program_run(&git, &result, err));
	*lines = text_split(result.output, result.output_size, '\n');
	return 0;
}

int trial_list(const struct trial *trial, const char *const *options, strings tips, strings *lines,
	       struct error *err)
{
	return list(options, TASK_SHALLOW, with_known(trial, tips), lines, err);
}

static int add_shallow(const struct trial *trial, const char *text, strings *commits,
		       const char *path, struct error *err)
{
	strings words = text_words(text ? text : "");

	FOR_EACH (word, words)
		if (repository_is_object_name(&trial->worktree->source, *word))
			APPEND(*commits, pool_format("%s\n", *word));
	if (replace_file(AT_FDCWD, path, text_join(*commits, "")) < 0)
		return fail_errno(err, "cannot write %s", path);
	return 0;
}

static int write_shallow_files(const struct trial *trial, struct error *err)
{
	strings commits = { 0 };

	TRY(add_shallow(trial, read_file(AT_FDCWD, INNER_ORIGIN "/shallow", MIB(64), NULL),
			&commits, SOURCE_SHALLOW, err));
	TRY(add_shallow(trial, trial->worktree->negotiation.shallow, &commits, SOURCE_SHALLOW,
			err));
	return add_shallow(trial, read_file(AT_FDCWD, INNER_GIT "/shallow", MIB(64), NULL),
			   &commits, TASK_SHALLOW, err);
}

/* Without those that others reach, since each try reads them all. */
static int find_known(struct trial *trial, struct error *err)
{
	strings lines;

	TRY(list(ARGUMENTS("--no-walk", "--parents"), SOURCE_SHALLOW,
		 trial->worktree->negotiation.commits, &lines, err));

	strings newest = confined_git_newest(lines);

	FOR_EACH (commit, newest)
		APPEND(trial->known, pool_format("^%s", *commit));
	return 0;
}

int trial_begin(struct trial *trial, struct error *err)
{
	const char *base = trial->worktree->base;
	strings tips = { 0 };
	strings lacking;

	trial->deadline = clock_now() + SIFTING_WAIT;
	TRY(write_shallow_files(trial, err));
	/* For every other git of this job: the source may have what the task has only in part. */
	if (setenv("GIT_SHALLOW_FILE", TASK_SHALLOW, 1) < 0)
		return fail_errno(err, "cannot set git's variables");
	TRY(find_known(trial, err));
	if (!base || !confined_git_ask(ARGUMENTS("cat-file", "-t", base)))
		return 0;
	APPEND(tips, base);
	TRY(trial_list(trial, ARGUMENTS("--max-count=1"), tips, &lacking, err));
	/* git leaves out a known commit's files only for its children, and the index is none. */
	if (!lacking.count)
		APPEND(trial->known, pool_format("^%s^{tree}", base));
	return 0;
}

static int run(const struct program *git, struct error *err)
{
	struct program_result result;

	return confined_git_execute(git, &result, err);
}

static int check_filtered(struct trial *trial, strings tips, struct error *err)
{
	strings objects;

	if (!trial->is_searched)
		TRY(unfiltered_find(&trial->unfiltered, tips, trial->known, err));
	if (!trial->unfiltered.blobs.count)
		return 0;
	TRY(list(ARGUMENTS("--objects", "--no-object-names"), SOURCE_SHALLOW,
		 with_known(trial, tips), &objects, err));
	FOR_EACH (object, objects)
		if (strings_contain(trial->unfiltered.blobs, *object))
			return fail(err, "a file did not go through its git filter");
	return 0;
}

int trial_pack(struct trial *trial, strings tips, struct error *err)
{
	bool is_first = trial->worktree->negotiation.round == ROUND_FROM_BASE;
	/* Whether what is missing may be, the check finds. */
	struct program git = offline_git(
		ARGUMENTS("pack-objects", "--revs", "--quiet", "--missing=allow-any",
			  "--delta-base-offset", "--stdout", trial->borrows ? "--local" : NULL),
		ARGUMENTS(is_first ? "GIT_SHALLOW_FILE=" INNER_ORIGIN "/shallow"
				   : "GIT_SHALLOW_FILE=" SOURCE_SHALLOW),
		with_known(trial, tips));

	TRY(check_filtered(trial, tips, err));
	if (ftruncate(trial->pack, 0) < 0 || lseek(trial->pack, 0, SEEK_SET) < 0)
		return fail_errno(err, "cannot write the pack");
	git.output_fd = trial->pack;
	return run(&git, err);
}

/* git on the scratch directory, with what the task was lent in sight, and maybe its own objects. */
static struct program scratch_git(const struct trial *trial, bool sees_own,
				  const char *const *arguments, strings lines)
{
	strings stores = { 0 };

	for (size_t i = 0; i < trial->worktree->stores.count; i++)
		APPEND(stores, worktree_inner_store(trial->worktree, i));
	if (sees_own)
		APPEND(stores, INNER_GIT "/objects");
	return offline_git(arguments,
			   ARGUMENTS("GIT_OBJECT_DIRECTORY=" SCRATCH,
				     "GIT_SHALLOW_FILE=" SOURCE_SHALLOW,
				     pool_format("GIT_ALTERNATE_OBJECT_DIRECTORIES=%s",
						 text_join(stores, ":"))),
			   lines);
}

static int check(const struct trial *trial, strings tips, struct error *err)
{
	bool partial = trial->worktree->negotiation.is_partial;
	strings revisions = with_known(trial, tips);
	struct program index = scratch_git(trial, true,
					   ARGUMENTS("-c", "core.fsync=none", "index-pack",
						     partial ? "--fsck-objects" : "--strict",
						     "--stdin", PACK_LIMIT),
					   (strings){ 0 });
	struct program whole = scratch_git(
		trial, true,
		ARGUMENTS("rev-list", "--objects", "--quiet", "--missing=error", "--stdin"),
		revisions);
	/* What a remote has promised only to the task does not count. */
	struct program promised = scratch_git(trial, false,
					      ARGUMENTS("rev-list", "--objects", "--quiet",
							"--missing=allow-promisor", "--stdin"),
					      revisions);
	struct error ignored;

	/* If this fails so does git, and a full disk is noticed there. */
	make_folders(SCRATCH "/pack", 0700);
	if (lseek(trial->pack, 0, SEEK_SET) < 0)
		return fail_errno(err, "cannot read the pack");
	index.input_fd = trial->pack;
	TRY(run(&index, err));
	return run(&whole, err) == 0 || (partial && run(&promised, &ignored) == 0) ? 0 : -1;
}

bool trial_passes(struct trial *trial, strings tips)
{
	remove_tree(AT_FDCWD, SCRATCH);

	bool passes =
		trial_pack(trial, tips, &trial->why) == 0 && check(trial, tips, &trial->why) == 0;

	remove_tree(AT_FDCWD, SCRATCH);
	return passes;
}

bool trial_may_go_on(struct trial *trial)
{
	if (!trial->tries_left || clock_now() > trial->deadline)
		return false;
	trial->tries_left--;
	return true;
}
