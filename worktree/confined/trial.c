#include "worktree/confined/trial.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/confined/git.h"
#include "worktree/host/quarantine.h"
#include "worktree/lists.h"

#include <unistd.h>

/* On the disk, as a pack can be larger than memory. */
#define SCRATCH INNER_GIT "/objects/tmp_objdir-trial"
/* Where history ends for the source, and where it ends for the task. */
#define SOURCE_SHALLOW "/tmp/cordon-shallow-source"
#define TASK_SHALLOW "/tmp/cordon-shallow-task"
#define SHALLOW_IN "GIT_SHALLOW_FILE="
#define SIFTING_WAIT MINUTES(10)

static int list(const char *const *options, const char *shallow, strings revisions, strings *lines,
		struct error *err)
{
	strings words = CONCAT(ARGUMENTS("rev-list", "--ignore-missing", "--missing=allow-any"),
			       options, ARGUMENTS("--stdin"));

	return confined_walk(offline_git(words.items, ARGUMENTS(shallow)), revisions, lines, err);
}

int trial_list(const struct trial *trial, const char *const *options, strings tips, strings *lines,
	       struct error *err)
{
	return list(options, SHALLOW_IN TASK_SHALLOW, list_excluding(tips, trial->known), lines,
		    err);
}

static int add_shallow(const struct trial *trial, const char *text, strings *commits,
		       const char *path, struct error *err)
{
	FOR_EACH (word, text_words(text ? text : ""))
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

	TRY(list(ARGUMENTS("--no-walk", "--parents"), SHALLOW_IN SOURCE_SHALLOW,
		 trial->worktree->negotiation.commits, &lines, err));
	trial->known = list_newest(lines);
	return 0;
}

int trial_begin(struct trial *trial, struct error *err)
{
	const char *base = trial->worktree->base;
	strings lacking;

	trial->deadline = clock_now() + SIFTING_WAIT;
	TRY(write_shallow_files(trial, err));
	/* For every other git of this job: the source may have what the task has only in part. */
	TRY(confined_export(ARGUMENTS(SHALLOW_IN TASK_SHALLOW), err));
	TRY(find_known(trial, err));
	if (!base || !confined_ask(GIT("cat-file", "-t", base)))
		return 0;
	TRY(trial_list(trial, ARGUMENTS("--max-count=1"), list_of(base), &lacking, err));
	/* git leaves out a known commit's files only for its children, and the index is none. */
	if (!lacking.count)
		APPEND(trial->known, pool_format("%s^{tree}", base));
	return 0;
}

static int check_filtered(struct trial *trial, strings tips, struct error *err)
{
	strings objects;

	if (!trial->is_searched)
		TRY(unfiltered_find(&trial->unfiltered, tips, trial->known, err));
	if (!trial->unfiltered.blobs.count)
		return 0;
	TRY(list(ARGUMENTS("--objects", "--no-object-names"), SHALLOW_IN SOURCE_SHALLOW,
		 list_excluding(tips, trial->known), &objects, err));
	if (list_among(objects, trial->unfiltered.blobs).count)
		return fail(err, "a file did not go through its git filter");
	return 0;
}

int trial_pack(struct trial *trial, strings tips, struct error *err)
{
	bool is_first = trial->worktree->negotiation.round == ROUND_FROM_BASE;
	/* Whether what is missing may be, the check finds. */
	struct program git = offline_git(ARGUMENTS("pack-objects", "--revs", "--quiet",
						   "--missing=allow-any", "--delta-base-offset",
						   "--stdout", trial->borrows ? "--local" : NULL),
					 ARGUMENTS(is_first ? SHALLOW_IN INNER_ORIGIN "/shallow"
							    : SHALLOW_IN SOURCE_SHALLOW));

	TRY(check_filtered(trial, tips, err));
	if (ftruncate(trial->pack, 0) < 0 || lseek(trial->pack, 0, SEEK_SET) < 0)
		return fail_errno(err, "cannot write the pack");
	git.output_fd = trial->pack;
	return confined_run(git_given(git, list_excluding(tips, trial->known)), NULL, err);
}

/* git on the scratch directory, with what the task was lent in sight, and maybe its own objects. */
static struct program scratch_git(const struct trial *trial, bool sees_own,
				  const char *const *arguments)
{
	return offline_git(arguments,
			   ARGUMENTS("GIT_OBJECT_DIRECTORY=" SCRATCH, SHALLOW_IN SOURCE_SHALLOW,
				     confined_alternates(trial->worktree,
							 sees_own ? INNER_GIT "/objects" : NULL)));
}

static int check(const struct trial *trial, strings tips, struct error *err)
{
	bool partial = trial->worktree->negotiation.is_partial;
	strings revisions = list_excluding(tips, trial->known);
	struct program index = scratch_git(trial, true,
					   ARGUMENTS("-c", "core.fsync=none", "index-pack",
						     partial ? "--fsck-objects" : "--strict",
						     "--stdin", PACK_LIMIT));
	struct program whole = scratch_git(
		trial, true,
		ARGUMENTS("rev-list", "--objects", "--quiet", "--missing=error", "--stdin"));
	/* What a remote has promised only to the task does not count. */
	struct program promised = scratch_git(trial, false,
					      ARGUMENTS("rev-list", "--objects", "--quiet",
							"--missing=allow-promisor", "--stdin"));

	/* If this fails so does git, and a full disk is noticed there. */
	make_folders(SCRATCH "/pack", 0700);
	if (lseek(trial->pack, 0, SEEK_SET) < 0)
		return fail_errno(err, "cannot read the pack");
	index.input_fd = trial->pack;
	TRY(confined_run(index, NULL, err));
	if (confined_run(git_given(whole, revisions), NULL, err) == 0)
		return 0;
	return partial ? confined_run(git_given(promised, revisions), NULL, IGNORED) : -1;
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

bool trial_is_fetched(const struct trial *trial, const char *object)
{
	strings fetched = trial->unfiltered.fetched;
	strings own;

	if (strings_contain(fetched, object))
		return true;

	/* A tag with a message is an object of its own, whoever made the commit. */
	const char *type = confined_ask(GIT("cat-file", "-t", object));

	return type && text_equal(type, "commit") &&
	       trial_list(trial, ARGUMENTS("--max-count=1"),
			  list_excluding(list_of(object), fetched), &own, IGNORED) == 0 &&
	       !own.count;
}
