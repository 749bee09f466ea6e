/* Confined: what git's own records tell of where a task's commits came from. */
#include "worktree/confined/packing.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"

/* For the search for what was fetched. */
enum { DEPTH_MOST = 32 };
#define BYTES_MOST MIB(256)

/* Subjects are a stored format, which git never translates and itself parses for @{-1}. */
static const char *const makings[] = {
	"commit*",	"cherry-pick: *",  "revert: *",	  "am: *",	  "*: Merge made *",
	"* (pick): *",	"* (reword): *",   "* (edit): *", "* (fixup): *", "* (squash): *",
	"* (merge): *", "* (continue): *", NULL,
};

static const char *const fetchings[] = {
	"clone: *",
	"fetch*",
	"pull*: storing *",
	"pull*: fast-forward",
	"pull*: forced-update",
	"pull*: updating tag",
	NULL,
};

/* As "COMMIT SUBJECT", the newest first. */
static strings list_entries(const struct checkout *checkout)
{
	strings entries = { 0 };

	if (checkout->has_reftable)
		return confined_items(GIT("log", "--walk-reflogs", "--no-show-signature",
					  "--format=%H %gs", "HEAD", "--"),
				      '\n');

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
	struct program git = GIT("rev-list", "--walk-reflogs", "--branches", "--");
	strings on_branches = commits.count ? confined_items(git, '\n') : (strings){ 0 };

	strings_extend(left, list_without(commits, strings_sorted(on_branches)).items);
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
		if (matches_any(makings, subject, 0))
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

struct records {
	const struct repository *source;
	size_t room;
	strings fetched;
	strings made;
};

static strings read_lines(struct records *records, const char *path)
{
	size_t size = 0;
	const char *text = read_file(AT_FDCWD, path, records->room, &size);

	if (!text)
		return (strings){ 0 };
	records->room -= size;
	return text_split(text, size, '\n');
}

/* Each line is "OLD NEW WHO WHEN\tMESSAGE". */
static void read_reflogs(struct records *records, const char *path, int depth)
{
	FOR_EACH (line, read_lines(records, path)) {
		const char *blank = strchr(*line, ' ');
		const char *tab = strchr(*line, '\t');

		if (blank && tab && matches_any(makings, tab + 1, 0))
			add_leading_object(&records->made, records->source, blank + 1);
		else if (blank && tab && matches_any(fetchings, tab + 1, 0))
			add_leading_object(&records->fetched, records->source, blank + 1);
	}
	if (depth < DEPTH_MOST)
		FOR_EACH (name, names_in(AT_FDCWD, path))
			read_reflogs(records, path_join(path, *name), depth + 1);
}

strings reflog_fetched_tips(const struct repository *source, strings git_dirs)
{
	struct records records = { .source = source, .room = BYTES_MOST };

	FOR_EACH (git_dir, git_dirs) {
		read_reflogs(&records, path_join(*git_dir, "logs"), 0);
		FOR_EACH (name, text_words("FETCH_HEAD shallow"))
			FOR_EACH (line, read_lines(&records, path_join(*git_dir, *name)))
				add_leading_object(&records.fetched, source, *line);
	}
	/* A fetch can bring a task's own commit back, from where it has pushed that. */
	strings_sort_unique(&records.made);
	strings_sort_unique(&records.fetched);
	return list_without(records.fetched, records.made);
}
