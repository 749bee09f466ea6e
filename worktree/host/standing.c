#include "worktree/host/standing.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "worktree/host/merged.h"
#include "worktree/host/patches.h"
#include "worktree/lists.h"

#include <stdlib.h>

/* A task can make a commit whose diff has no end. */
#define GIT_WAIT SECONDS(10)
#define OUTPUT_MOST MIB(64)

struct work {
	struct standing *standing;
	const char *tip;
	const char *fork;   /* where it parts from the user's branches; NULL if it never met them */
	strings own;	    /* its commits since then, by first parents */
	strings changes;    /* lines of diff-tree */
	const char *squash; /* that `cordon merge` made of it; else the tip itself */
	int64_t since;	    /* the time of the first of `own` */
	json_int_t age;	    /* how many of the user's commits, newest first, may have merged it */
};

typedef LIST(struct work) works;

static int ask(const struct repository *source, const char *const *words, strings input,
	       strings *lines)
{
	autoclose int output = open_memory_file("", 0);
	struct program git =
		git_given(repository_git(source, words, ARGUMENTS("GIT_INDEX_FILE=")), input);

	*lines = (strings){ 0 };
	git.output_fd = output;
	git.output_most = OUTPUT_MOST;
	git.time_limit = GIT_WAIT;
	if (output < 0 || program_run(git, NULL, IGNORED) < 0 || lseek(output, 0, SEEK_SET) < 0)
		return -1;

	const char *text = read_rest(output, OUTPUT_MOST, NULL);

	*lines = text_lines(text);
	return text ? 0 : -1;
}

/* Of a line of `rev-list --timestamp`. */
static int64_t time_of(const char *line)
{
	return strtoll(line, NULL, 10);
}

static const char *commit_of(const char *line)
{
	return first_word(line + strcspn(line, " ") + (strchr(line, ' ') != NULL));
}

/* The branch as it is now; once that is deleted, the task's own commit, until a gc takes it. */
static int find_tips(const struct repository *source, standings all, works *found)
{
	enum { BRANCH, COMMIT, SQUASH, NAMES };
	strings names = { 0 };
	strings lines;

	FOR_EACH (each, all)
		strings_extend(&names, ARGUMENTS(each->ref, each->commit,
						 branch_squash_of(each->worktree, each->commit)
							 ?: each->commit));
	TRY(ask(source, ARGUMENTS("cat-file", "--batch-check=%(objectname)"), names, &lines));
	for (size_t i = 0; i < all.count && lines.count == names.count; i++) {
		const char *const *its = &lines.items[NAMES * i];
		const char *tip =
			its[repository_is_object_name(source, its[BRANCH]) ? BRANCH : COMMIT];
		bool is_squashed = text_equal(tip, its[COMMIT]) &&
				   repository_is_object_name(source, its[SQUASH]);

		if (repository_is_object_name(source, tip))
			APPEND(*found, (struct work){ .standing = &all.items[i],
						      .tip = tip,
						      .squash = is_squashed ? its[SQUASH] : tip,
						      .since = INT64_MAX });
	}
	return found->count ? 0 : -1;
}

/* With the last parent, a task that has merged the user's branch forks where that was then. */
static const char *parent_of(const json_t *graph, const char *commit, bool last)
{
	strings words = text_words(json_peek_text(graph, commit));

	return words.count > 2 ? words.items[last ? words.count - 1 : 2] : NULL;
}

static int find_forks(const struct repository *source, works all)
{
	json_auto_t *graph = json_object();
	strings tips = { 0 };
	strings lines;

	FOR_EACH (work, all)
		strings_extend(&tips, ARGUMENTS(work->tip, work->squash));
	TRY(ask(source,
		ARGUMENTS("rev-list", "--timestamp", "--parents", "--stdin", "--not",
			  USERS_BRANCHES, "--"),
		tips, &lines));
	FOR_EACH (line, lines)
		json_object_set_new(graph, commit_of(*line), json_string(*line));
	FOR_EACH (work, all) {
		for (const char *at = work->tip; at && json_object_get(graph, at);
		     at = parent_of(graph, at, false)) {
			int64_t time = time_of(json_peek_text(graph, at));

			APPEND(work->own, at);
			work->since = time < work->since ? time : work->since;
		}
		for (work->fork = work->tip; work->fork && json_object_get(graph, work->fork);)
			work->fork = parent_of(graph, work->fork, true);
		work->standing->is_merged =
			!work->own.count || !json_object_get(graph, work->squash);
	}
	return 0;
}

/* `changes` gets a list for each of `commits`, which may have what stands for its parent behind. */
static int diff_each(const struct repository *source, strings commits, strings **changes)
{
	size_t headings = 0;
	strings lines;

	*changes = pool_zeroed((commits.count + 1) * sizeof **changes);
	TRY(ask(source,
		ARGUMENTS("diff-tree", "--stdin", "-r", "--root", "--always", "--no-renames",
			  "--ignore-submodules=none"),
		commits, &lines));
	FOR_EACH (line, lines)
		if (**line != ':')
			headings++;
		else if (headings && headings <= commits.count)
			APPEND((*changes)[headings - 1], *line);
	return headings == commits.count ? 0 : -1;
}

static const char *whole_diff(const struct work *work)
{
	const char *from = work->own.count ? work->fork : work->standing->worktree->base;

	return from ? pool_format("%s %s", work->tip, from) : NULL;
}

static void count_from_nothing(const struct repository *source, const struct work *work)
{
	strings paths;

	work->standing->is_known = ask(source, ARGUMENTS("ls-tree", "-r", "--name-only", work->tip),
				       (strings){ 0 }, &paths) == 0;
	work->standing->files = (int64_t)paths.count;
}

static int find_changes(const struct repository *source, works all)
{
	strings commits = { 0 };
	strings *changes;

	FOR_EACH (work, all)
		if (whole_diff(work))
			APPEND(commits, whole_diff(work));
		else
			count_from_nothing(source, work);
	TRY(diff_each(source, commits, &changes));
	FOR_EACH (work, all)
		if (whole_diff(work)) {
			work->changes = *changes++;
			work->standing->files = (int64_t)work->changes.count;
			work->standing->is_known = true;
		}
	return 0;
}

/* ":MODE MODE OLD NEW STATUS\tPATH" without what the file was before. */
static const char *version_of(const char *change)
{
	enum { NEW_MODE = 1, NEW_OBJECT = 3 };
	strings fields = text_words(pool_slice(change, strcspn(change, "\t")));

	return fields.count > NEW_OBJECT ? pool_format("%s %s %s", fields.items[NEW_MODE],
						       fields.items[NEW_OBJECT], entry_path(change))
					 : change;
}

/* `seen` has the newest of the user's commits for each key. One from before the fork is no merge.
 */
static void note_seen(json_t *seen, const char *key, json_int_t age)
{
	if (age < json_get_number(seen, key, INT64_MAX))
		json_object_set_new_nocheck(seen, key, json_integer(age));
}

static bool has_seen_all(const json_t *seen, strings keys, const struct work *work)
{
	FOR_EACH (key, keys)
		if (json_get_number(seen, *key, INT64_MAX) >= work->age)
			return false;
	return keys.count > 0;
}

/* The user's commits that are newer than some task's fork and its first commit. */
static strings find_recent(const struct repository *source, works all)
{
	json_auto_t *ages = json_object();
	json_int_t oldest = 0;
	strings lines;
	int asked = ask(source,
			ARGUMENTS("rev-list", "--timestamp", COMMITS_MOST, USERS_BRANCHES, "--"),
			(strings){ 0 }, &lines);
	strings commits = strings_map(lines, commit_of);

	FOR_EACH (commit, commits)
		note_seen(ages, *commit, commit - commits.items);
	FOR_EACH (work, all) {
		if (work->standing->is_merged || !work->fork)
			continue;

		json_int_t of_fork = json_get_number(ages, work->fork, (json_int_t)commits.count);

		while (lines.items && work->age < of_fork &&
		       time_of(lines.items[work->age]) >= work->since)
			work->age++;
		work->standing->is_surely_unmerged =
			asked == 0 && work->age < (json_int_t)commits.count;
		oldest = work->age > oldest ? work->age : oldest;
	}
	return (strings){ commits.items, (size_t)oldest };
}

/* Where the user had changed the same files, only the patches are the same. */
static void compare_patches(const struct repository *source, works likely, strings recent)
{
	strings singles = { 0 };
	strings wholes = { 0 };
	strings paths = { 0 };

	FOR_EACH (work, likely) {
		strings_extend(&singles, work->own.items);
		APPEND(wholes, whole_diff(work));
		strings_extend(&paths, strings_map(work->changes, entry_path).items);
	}
	FOR_EACH (commit, recent)
		APPEND(singles, *commit);
	strings_sort_unique(&paths);
	/* A name that git has quoted is no pathspec. */
	if (list_has_match(paths, "\"*"))
		paths = (strings){ 0 };

	json_auto_t *of_singles = patches_digest(source, singles, paths, GIT_WAIT);
	json_auto_t *of_wholes = patches_digest(source, wholes, paths, GIT_WAIT);
	json_auto_t *seen = json_object();

	FOR_EACH (commit, recent)
		if (json_object_get(of_singles, *commit))
			note_seen(seen, json_peek_text(of_singles, *commit), commit - recent.items);
	FOR_EACH (work, likely) {
		strings own = { 0 };

		FOR_EACH (commit, work->own)
			if (json_object_get(of_singles, *commit))
				APPEND(own, json_peek_text(of_singles, *commit));
		work->standing->is_merged =
			has_seen_all(seen, list_of(json_peek_text(of_wholes, work->tip)), work) ||
			has_seen_all(seen, own, work);
	}
}

/* After a squash, a rebase or a cherry-pick. */
static void find_arrivals(const struct repository *source, works all)
{
	json_auto_t *versions = json_object();
	json_auto_t *touched = json_object();
	strings recent = find_recent(source, all);
	works likely = { 0 };
	strings *changes = NULL;
	bool is_read = !recent.count || diff_each(source, recent, &changes) == 0;

	for (size_t age = 0; is_read && age < recent.count; age++)
		FOR_EACH (change, changes[age]) {
			note_seen(versions, version_of(*change), (json_int_t)age);
			note_seen(touched, entry_path(*change), (json_int_t)age);
		}
	FOR_EACH (work, all) {
		bool is_likely =
			has_seen_all(touched, strings_map(work->changes, entry_path), work);

		work->standing->is_surely_unmerged &= is_read && !is_likely;
		if (is_likely &&
		    has_seen_all(versions, strings_map(work->changes, version_of), work))
			work->standing->is_merged = true;
		else if (is_likely)
			APPEND(likely, *work);
	}
	if (likely.count)
		compare_patches(source, likely, recent);
}

void standings_find(const struct repository *source, standings all)
{
	works found = { 0 };

	if (find_tips(source, all, &found) == 0 && find_forks(source, found) == 0 &&
	    find_changes(source, found) == 0)
		find_arrivals(source, found);
}
