#include "worktree/host/rehearsal.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/remove.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"

#define BRANCH "rehearsal"

/* What decides the outcome of a merge. Nothing here names a program. */
static const char carried[] =
	"attr.tree core.abbrev core.attributesfile core.autocrlf core.eol core.ignorecase "
	"core.symlinks core.sparsecheckout core.sparsecheckoutcone diff.algorithm diff.renamelimit "
	"diff.renames merge.*.recursive merge.conflictstyle merge.default merge.renamelimit "
	"merge.renames merge.renormalize pull.twohead";

int rehearsal_make_git_dir(const struct repository *source, const char *path, struct error *err)
{
	ACT_ON_FILES_AS(source->owner);

	TRY(put_file(path, "HEAD", "ref: refs/heads/" BRANCH "\n", err));
	TRY(put_file(path, "config",
		     text_equal(source->object_format, "sha256")
			     ? "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = "
			       "sha256\n"
			     : "",
		     err));
	if (make_folders(path_join(path, "objects"), 0700) < 0 ||
	    make_folders(path_join(path, "refs"), 0700) < 0)
		return fail_errno(err, "cannot make %s", path);
	return 0;
}

static int make_empty(const struct repository *scratch, struct error *err)
{
	ACT_ON_FILES_AS(scratch->owner);

	if (remove_tree(AT_FDCWD, path_parent(scratch->top)) < 0 ||
	    make_folders(scratch->top, 0700) < 0)
		return fail_errno(err, "cannot make %s", scratch->top);
	return 0;
}

static int make(const struct rehearsal *rehearsal, struct repository *scratch, struct error *err)
{
	const struct repository *source = rehearsal->source;
	const char *git = path_join(rehearsal->replay->path, "rehearsal/git");
	const char *const files[][2] = {
		{ "objects/info/alternates", pool_format("%s/objects\n", source->common_dir) },
		{ "refs/heads/" BRANCH,
		  rehearsal->head ? pool_format("%s\n", rehearsal->head) : NULL },
		{ "info/attributes",
		  repository_file(source, source->common_dir, "info/attributes") },
		{ "info/grafts", repository_file(source, source->common_dir, "info/grafts") },
		{ "info/sparse-checkout",
		  repository_file(source, source->git_dir, "info/sparse-checkout") },
		{ "shallow", repository_file(source, source->common_dir, "shallow") },
	};

	*scratch = (struct repository){ .top = path_join(rehearsal->replay->path, "rehearsal/work"),
					.git_dir = git,
					.common_dir = git,
					.object_format = source->object_format,
					.owner = source->owner };
	TRY(make_empty(scratch, err));
	TRY(rehearsal_make_git_dir(source, git, err));

	ACT_ON_FILES_AS(source->owner);

	for (size_t i = 0; i < COUNT(files); i++)
		TRY(put_file(git, files[i][0], files[i][1], err));
	return 0;
}

static strings carried_options(const struct rehearsal *rehearsal)
{
	strings words = { 0 };

	FOR_EACH (setting, rehearsal->replay->settings) {
		const char *key = setting_key(*setting);
		const char *value = (*setting)[strlen(key)] ? *setting + strlen(key) + 1 : "true";

		if (text_equal(key, "core.attributesfile") && value[0] && !strchr("/~%", value[0]))
			value = path_join(rehearsal->source->top, value);
		if (name_matches(key, carried) && !strchr(key, '='))
			strings_extend(&words, ARGUMENTS("-c", pool_format("%s=%s", key, value)));
	}
	return words;
}

/* It reads no file of settings, whose conditional includes could give it drivers of its own. */
static struct program scratch_git(const struct rehearsal *rehearsal,
				  const struct repository *scratch, bool replays,
				  const char *const *arguments)
{
	strings words = CONCAT(carried_options(rehearsal).items, arguments);
	struct program git =
		replays ? replay_git_in(rehearsal->replay, scratch, (strings){ 0 }, words.items)
			: git_knowing_drivers(scratch, (strings){ 0 }, words.items);

	git_change_variables(&git, "GIT_CONFIG_",
			     ARGUMENTS("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"));
	git.interruptible = true;
	return git;
}

/* They are the only files of the checkout that git reads while it merges. */
static int copy_attributes(const struct rehearsal *rehearsal, const struct repository *scratch,
			   strings folders, struct error *err)
{
	struct program git = scratch_git(rehearsal, scratch, false,
					 ARGUMENTS("ls-files", "-z", ":(glob)**/.gitattributes"));
	strings names = { 0 };

	TRY(repository_list(git, '\0', &names, err));
	APPEND(names, ".gitattributes");
	FOR_EACH (folder, folders)
		APPEND(names, pool_format("%s/.gitattributes", *folder));
	strings_sort_unique(&names);
	FOR_EACH (name, names) {
		const char *text =
			repository_file(rehearsal->source, rehearsal->source->top, *name);
		ACT_ON_FILES_AS(scratch->owner);

		TRY(put_file(scratch->top, *name, text, err));
	}
	return 0;
}

int rehearsal_merge(const struct rehearsal *rehearsal, const char *commit, const char *options,
		    strings folders, strings *written, struct error *err)
{
	struct program_result result;
	struct repository scratch;

	TRY(make(rehearsal, &scratch, err));

	/* To git a missing file has no changes, so the index will do for a checkout. */
	struct program git =
		scratch_git(rehearsal, &scratch, false,
			    ARGUMENTS("read-tree", rehearsal->head ? rehearsal->head : "--empty"));

	TRY(program_run(git, NULL, err));
	TRY(copy_attributes(rehearsal, &scratch, folders, err));
	git = scratch_git(rehearsal, &scratch, true,
			  ARGUMENTS("-c", "user.name=cordon", "-c", "user.email=cordon@localhost",
				    "-c", "merge.directoryRenames=false", "-c",
				    pool_format("branch." BRANCH ".mergeOptions=%s", options),
				    "merge", rehearsal->head ? "--no-ff" : "--ff", "--no-commit",
				    "--no-stat", "--no-squash", "--no-autostash",
				    "--no-verify-signatures", commit));
	repository_lend_path(&git);
	TRY(program_try(git, &result, err));
	if (result.status != 0 && !repository_file(&scratch, scratch.git_dir, "MERGE_HEAD"))
		return fail(err, "git says: %s", result.complaint);
	git = scratch_git(
		rehearsal, &scratch, false,
		ARGUMENTS("diff-index", "--cached", "--name-only", "-z", rehearsal->head, "--"));
	*written = (strings){ 0 };
	TRY(rehearsal->head ? repository_list(git, '\0', written, err) : 0);
	strings_sort_unique(written);
	return 0;
}

int rehearsal_check_out(const struct rehearsal *rehearsal, const char **top, struct error *err)
{
	struct repository scratch;

	TRY(make(rehearsal, &scratch, err));
	*top = scratch.top;

	struct program git = scratch_git(rehearsal, &scratch, false,
					 ARGUMENTS("read-tree", "--reset", "-u", rehearsal->head));

	return rehearsal->head ? program_run(git, NULL, err) : 0;
}
