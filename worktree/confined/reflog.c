#include "worktree/confined/reflog.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"

/* Subjects are a stored format, which git never translates and itself parses for @{-1}. */
static const char *const makings[] = {
	"commit*",	"cherry-pick: *",  "revert: *",	  "am: *",	  "*: Merge made *",
	"* (pick): *",	"* (reword): *",   "* (edit): *", "* (fixup): *", "* (squash): *",
	"* (merge): *", "* (continue): *", NULL,
};

/* As "COMMIT SUBJECT", the newest first. */
static strings list_entries(const struct checkout *checkout)
{
	strings entries = { 0 };
	struct error ignored;

	if (checkout->has_reftable) {
		confined_list(GIT("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs",
				  "HEAD", "--"),
			      '\n', &entries, &ignored);
		return entries;
	}

	/* Its lines are "OLD NEW WHO WHEN\tSUBJECT". To read it spares most saves a process. */
	strings lines = list_from_file(path_join(checkout->git_dir, "logs/HEAD"), MIB(256), '\n');

	for (size_t i = lines.count; i-- > 0;) {
		const char *space = strchr(lines.items[i], ' ');
		const char *tab = strchr(lines.items[i], '\t');

		if (space)
			APPEND(entries, pool_format("%.*s %s", (int)strcspn(space + 1, " "),
						    space + 1, tab ? tab + 1 : ""));
	}
	return entries;
}

bool reflog_is_making(const char *subject)
{
	return matches_any(makings, subject, 0);
}

/* Whether `entry` took HEAD from `commit` to elsewhere. An amend or reset replaces it. */
static bool leaves(const char *entry, const char *commit)
{
	const char *subject = entry + strcspn(entry, " ");

	return !text_after(entry, commit) &&
	       (text_after(subject, pool_format(" checkout: moving from %s ", commit)) ||
		text_after(subject, " commit (initial)"));
}

/* It replaces the commits of a branch, but those of a detached HEAD it may only leave. */
static bool starts_rebase(const char *entry)
{
	return matches_any(ARGUMENTS("* (start): checkout *", "* rebase: checkout *"), entry, 0);
}

/* Adds those of `commits` that no branch has ever been on. */
static void add_detached(strings commits, strings *left)
{
	strings on_branches = { 0 };

	if (commits.count)
		confined_list(GIT("rev-list", "--walk-reflogs", "--branches", "--"), '\n',
			      &on_branches, &(struct error){ 0 });
	strings_sort_unique(&on_branches);
	strings_extend(left, list_without(commits, on_branches).items);
}

struct reflog reflog_read(const struct checkout *checkout, const struct repository *source)
{
	strings entries = list_entries(checkout);
	struct reflog log = { 0 };
	strings left = { 0 };
	strings before_rebase = { 0 };

	FOR_EACH (entry, entries) {
		const char *commit = first_word(*entry);
		const char *subject = text_after(*entry + strlen(commit), " ");

		if (!subject || !repository_is_object_name(source, commit))
			continue;
		APPEND(log.all, commit);
		if (reflog_is_making(subject))
			APPEND(log.made, commit);
		if (text_after(subject, "clone: "))
			APPEND(log.cloned, commit);
		if (entry > entries.items && leaves(entry[-1], commit))
			APPEND(left, commit);
		if (entry > entries.items && starts_rebase(entry[-1]))
			APPEND(before_rebase, commit);
	}
	add_detached(before_rebase, &left);
	strings_sort_unique(&log.all);
	strings_sort_unique(&log.made);
	strings_sort_unique(&log.cloned);
	strings_sort_unique(&left);
	log.left = list_among(left, log.made);
	return log;
}
