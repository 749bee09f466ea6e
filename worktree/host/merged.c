#include "worktree/host/merged.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/sha256.h"
#include "worktree/host/changes.h"
#include "worktree/host/patches.h"
#include "worktree/host/refs.h"
#include "worktree/lists.h"

#include <inttypes.h>
#include <stdlib.h>

/*
 * In the task's folder: "COMMIT SQUASH" for each `cordon merge --squash`, or "COMMIT PARENT TIME"
 * for one that the user is to commit.
 */
#define SQUASHES "squashes"

enum { PATHS_MOST = 1000 };

int branch_look_up(const struct worktree *worktree, const char *ref, const char *commit,
		   enum branch_state *state, const char **tip, struct error *err)
{
	struct program git =
		HOST_GIT(&worktree->source, "for-each-ref", "--format=%(objectname)", ref);
	struct program_result found;

	*tip = NULL;
	*state = BRANCH_SOURCE_GONE;
	if (worktree_check_source(worktree, err) < 0)
		return 0;
	/* Not by rev-parse, whose failure would look like a branch that was deleted. */
	TRY(program_run(git, &found, err));
	*state = BRANCH_DELETED;
	if (!repository_is_object_name(&worktree->source, text_trim(found.output)))
		return found.complaint[0] ? fail(err, "git says: %s", found.complaint) : 0;
	*tip = text_trim(found.output);
	*state = text_equal(*tip, commit) || refs_check_ancestor(worktree, commit, *tip, err) == 0
			 ? BRANCH_HOLDS_WORK
			 : BRANCH_MOVED_OFF;
	return 0;
}

static struct program on_paths(const struct worktree *worktree, const char *const *arguments,
			       strings paths, strings input)
{
	strings words =
		CONCAT(arguments, ARGUMENTS("--"), paths.count <= PATHS_MOST ? paths.items : NULL);

	return refs_fed_git(worktree, words.items, input,
			    ARGUMENTS("GIT_LITERAL_PATHSPECS=1", "GIT_INDEX_FILE="));
}

static strings patch_ids(const struct worktree *worktree, strings commits, strings paths)
{
	json_auto_t *digests = patches_digest(&worktree->source, commits, paths, 0);

	return strings_sorted(list_values(digests));
}

/* Sorted: each version of a file that those commits bring, as "MODE OBJECT PATH". */
static strings versions(const struct worktree *worktree, strings commits, strings paths)
{
	enum { OLD_MODE, NEW_MODE, OLD_OBJECT, NEW_OBJECT };
	struct program diff = on_paths(
		worktree,
		ARGUMENTS("diff-tree", "--stdin", "-r", "--root", "--ignore-submodules=none"),
		paths, commits);
	strings found = { 0 };

	FOR_EACH (line, repository_items(diff, '\n')) {
		strings fields = text_words(pool_slice(*line, strcspn(*line, "\t")));

		if (fields.count > NEW_OBJECT)
			APPEND(found,
			       pool_format("%s %s %s", fields.items[NEW_MODE],
					   fields.items[NEW_OBJECT], *line + strcspn(*line, "\t")));
	}
	return strings_sorted(found);
}

static bool is_among(strings some, strings all)
{
	return some.count && !list_without(some, all).count;
}

/*
 * `own` are the task's commits, which part from the revisions `into` at `fork`. A commit from
 * before the first of them, at `since`, is no merge: the task may have picked it, as for a
 * backport.
 */
static bool has_arrived(const struct worktree *worktree, const char *commit, const char *fork,
			strings own, int64_t since, const char *const *into)
{
	struct changes changes;
	strings whole = list_of(fork ? pool_format("%s %s", commit, fork) : commit);
	const char *from = fork ?: changes_empty_tree(&worktree->source);

	if (changes_find(&worktree->source, list_of(from), commit, MIB(16),
			 (struct flag_rules){ 0 }, &changes, IGNORED) < 0)
		return false;

	strings paths = changes.paths;

	if (!paths.count)
		return !own.count;

	strings words = CONCAT(ARGUMENTS("rev-list", "--no-merges", "--full-history", COMMITS_MOST,
					 pool_format("--max-age=%" PRId64, since)),
			       into, ARGUMENTS("--not", commit));
	strings theirs =
		repository_items(on_paths(worktree, words.items, paths, (strings){ 0 }), '\n');

	if (!theirs.count)
		return false;
	if (is_among(versions(worktree, whole, paths), versions(worktree, theirs, paths)))
		return true;

	/* Where the user had changed the same files, only the patches are the same. */
	strings ids = patch_ids(worktree, theirs, paths);

	return is_among(patch_ids(worktree, whole, paths), ids) ||
	       (own.count && is_among(patch_ids(worktree, own, paths), ids));
}

bool branch_has_changes(const struct worktree *worktree, const char *tip, const char *fork,
			const char *commit)
{
	return has_arrived(worktree, commit, fork, (strings){ 0 }, 0, ARGUMENTS(tip));
}

const char *branch_with_work(const struct worktree *worktree, const char *ref)
{
	return text_after(ref, "refs/") &&
			       refs_check_ancestor(worktree, ref,
						   pool_format("refs/heads/%s", worktree->branch),
						   IGNORED) == 0
		       ? worktree->branch
		       : ref;
}

static strings list_squashes(const struct worktree *worktree)
{
	return worktree->folder
		       ? list_from_file(path_join(worktree->folder, SQUASHES), MIB(1), '\n')
		       : (strings){ 0 };
}

void branch_note_squash(const struct worktree *worktree, const char *commit, const char *squash)
{
	strings lines = list_squashes(worktree);

	APPEND(lines, pool_format("%s %s", commit, squash));
	if (worktree->folder)
		replace_file(AT_FDCWD, path_join(worktree->folder, SQUASHES),
			     text_join(lines, "\n"));
}

/* `made` is NULL if the user has not committed it. */
static struct squash read_squash(const struct worktree *worktree, const char *line)
{
	enum { COMMIT, OTHER, TIME };
	strings words = text_words(line);

	if (words.count <= TIME)
		return words.count > OTHER
			       ? (struct squash){ words.items[COMMIT], words.items[OTHER] }
			       : (struct squash){ 0 };

	struct squash found = { .of = words.items[COMMIT] };
	const char *start = pool_format("%s %s ", words.items[OTHER], words.items[TIME]);
	struct program git =
		HOST_GIT(&worktree->source, "rev-list", "--no-commit-header", "--format=%P %at %H",
			 "HEAD", USERS_BRANCHES, "--not", words.items[OTHER], "--");

	FOR_EACH (later, repository_items(git, '\n'))
		found.made = found.made ?: text_after(*later, start);
	return found;
}

const char *branch_squash_of(const struct worktree *worktree, const char *commit)
{
	const char *made = NULL;

	FOR_EACH (line, list_squashes(worktree))
		if (text_after(*line, pool_format("%s ", commit)))
			made = read_squash(worktree, *line).made ?: made;
	return made;
}

struct squash branch_last_squash(const struct worktree *worktree, const char *const *into)
{
	strings lines = list_squashes(worktree);

	for (size_t i = lines.count; i-- > 0;) {
		const struct squash squash = read_squash(worktree, lines.items[i]);
		const char *made = squash.made;
		strings words = CONCAT(ARGUMENTS("rev-list", "--max-count=1", made, "--not"), into);

		if (made && text_same(repository_ask(&worktree->source, words.items), ""))
			return squash;
	}
	return (struct squash){ 0 };
}

bool branch_is_merged(const struct worktree *worktree, const char *commit)
{
	const char *fork = NULL;
	int64_t since = INT64_MAX;
	strings lines = { 0 };
	strings own = { 0 };

	if (text_same(branch_last_squash(worktree, ARGUMENTS(USERS_BRANCHES)).of, commit))
		return true;
	if (repository_lines(&worktree->source,
			     ARGUMENTS("rev-list", "--boundary", "--topo-order", "--timestamp",
				       commit, "--not", USERS_BRANCHES, "--"),
			     &lines, IGNORED) < 0)
		return false;
	FOR_EACH (line, lines) {
		char *name;
		int64_t time = strtoll(*line, &name, 10);

		name += strspn(name, " ");
		if (*name == '-') {
			fork = fork ?: name + 1;
			continue;
		}
		APPEND(own, name);
		since = time < since ? time : since;
	}
	return !own.count ||
	       (fork && has_arrived(worktree, commit, fork, own, since, ARGUMENTS(USERS_BRANCHES)));
}

/* The reaper asks about thousands of tasks of one source, so git is asked once for them all. */
static const json_t *branches_of(const struct worktree *worktree)
{
	static json_t *known;
	const char *source = text_encode(worktree->source.common_dir);
	strings lines = { 0 };
	strings users = { 0 };

	known = known ? known : json_object();
	if (json_object_get(known, source))
		return json_object_get(known, source);

	if (worktree_check_source(worktree, IGNORED) < 0 ||
	    repository_lines(&worktree->source,
			     ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)",
				       "refs/heads", "refs/remotes", "refs/cordon/*/head"),
			     &lines, IGNORED) < 0)
		return NULL;

	json_t *tips = json_object();

	FOR_EACH (line, lines)
		if (strstr(*line, "/cordon/"))
			json_object_set_new(tips, strchr(*line, ' ') + 1, json_text(*line));
		else
			APPEND(users, *line);
	json_object_set_new(tips, "others", json_string(sha256_of(text_join(users, ""))));
	json_object_set_new(known, source, tips);
	return json_object_get(known, source);
}

const char *branch_stamp(const struct worktree *worktree, const char *ref)
{
	const json_t *tips = branches_of(worktree);

	return tips ? pool_format("%s %s\n", json_peek_text(tips, "others"),
				  json_peek_text(tips, ref))
		    : NULL;
}
