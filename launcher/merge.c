/* cordon merge: brings a task's branch into the source's checkout, and runs nothing of it. */
#include "core/path.h"
#include "core/say.h"
#include "core/text.h"
#include "launcher/review.h"
#include "worktree/drivers.h"

#include <strings.h>
#include <unistd.h>

enum { STATUS_CONFLICTS = 1 };

static const struct option options[] = {
	{ "yes", NULL, "merge changes to flagged paths without asking", option_set_switch },
	{ 0 },
};

static int ask(const struct review *review, struct error *err)
{
	char answer[16];
	const char *head;

	if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
		return fail(err, "nothing was merged; read 'cordon diff %s', then add --yes",
			    review->name);
	fputs("cordon: merge them? [y/N] ", stderr);
	if (!fgets(answer, sizeof answer, stdin) ||
	    (strcasecmp(text_trim(answer), "y") != 0 && strcasecmp(text_trim(answer), "yes") != 0))
		return fail(err, "nothing was merged");
	TRY(repository_resolve(&review->source, NULL, &head, err));
	if (!text_equal(head ? head : "", review->head ? review->head : ""))
		return fail(err, "HEAD has moved meanwhile, so nothing was merged; try again");
	return 0;
}

static void add_folders_of(const char *path, strings *list)
{
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
		APPEND(*list, pool_slice(path, (size_t)(slash - path)));
}

/* A submodule can hold ignored files too, and ls-files lists nothing inside one. */
static int add_replaced_submodules(const struct review *review, strings *untracked,
				   struct error *err)
{
	FOR_EACH (base, review->bases) {
		struct program git = changes_git(
			&review->source,
			ARGUMENTS("--name-only", "--no-renames", "--diff-filter=DT", "-z"), *base,
			review->commit);
		strings replaced = { 0 };

		TRY(repository_list(&git, '\0', &replaced, err));
		FOR_EACH (path, replaced)
			if (access(pool_format("%s/%s/.git", review->source.top, *path), F_OK) == 0)
				APPEND(*untracked, *path);
	}
	return 0;
}

/* git overwrites ignored files, and heeds --no-overwrite-ignore only in a fast-forward. */
static int check_nothing_is_in_the_way(const struct review *review, struct error *err)
{
	strings untracked = { 0 };
	strings folders = { 0 };
	struct program git;

	TRY(git_without_drivers(&review->source, ARGUMENTS("ls-files", "-z", "--others"), &git,
				err));
	TRY(repository_list(&git, '\0', &untracked, err));
	TRY(add_replaced_submodules(review, &untracked, err));
	FOR_EACH (path, review->changes.paths)
		add_folders_of(*path, &folders);
	strings_sort_unique(&folders);
	FOR_EACH (path, untracked) {
		/* A nested repository is listed as a folder, with a final slash. */
		char *name = pool_slice(*path, strlen(*path) - text_ends_with(*path, "/"));
		bool in_the_way = strings_contain(folders, name);

		for (char *cut = strchr(name, '\0'); cut && !in_the_way; cut = strrchr(name, '/')) {
			*cut = '\0';
			in_the_way = strings_contain(review->changes.paths, name);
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

static int merge(const struct review *review, struct error *err)
{
	const char *top = review->source.top;
	struct program_result result;
	struct program git;

	/* Following a renamed folder would write to paths that nobody has examined. */
	TRY(git_without_drivers(
		&review->source,
		ARGUMENTS("-c", "merge.directoryRenames=false", "merge", "--no-edit", "--no-stat",
			  "--no-autostash", "--no-overwrite-ignore", "-m",
			  pool_format("Merge branch '%s'", review->ref), review->commit),
		&git, err));
	TRY(program_try(&git, &result, err));
	if (result.status == 0) {
		say("merged %s into %s", review->ref, top);
		return 0;
	}
	if (!strstr(result.output, "Automatic merge failed"))
		return fail(err, "cannot merge %s; git says: %s", review->ref, result.complaint);
	return fail_status(err, STATUS_CONFLICTS,
			   "%s conflicts with %s; 'git status' lists the files: resolve them and "
			   "commit, or run 'git merge --abort'",
			   review->ref, top);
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
	review_name_flagged(&review);
	if (review.changes.flagged.count && !yes)
		TRY(ask(&review, err));
	TRY(check_nothing_is_in_the_way(&review, err));
	return merge(&review, err);
}

const struct subcommand subcommand_merge = {
	"merge", "[--yes] TASK", "Merge a task's work into the current branch", options, merge_main,
};
