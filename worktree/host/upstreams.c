#include "worktree/host/upstreams.h"

#include "base/files.h"
#include "base/path.h"
#include "common/patterns.h"
#include "worktree/host/refs.h"
#include "worktree/lists.h"

#define DEFAULT_BRANCHES "main master trunk HEAD"

/* The newest count. They go on a command line. */
enum { TIPS_MOST = 1000 };

/* Of a line "OBJECT NAME": main for refs/heads/main and for refs/remotes/origin/main. Else "". */
static const char *branch_in(const char *line)
{
	const char *name = line + strcspn(line, " ");
	const char *remote = text_after(name, " refs/remotes/");
	const char *slash = remote ? strchr(remote, '/') : NULL;
	const char *branch = slash ? slash + 1 : text_after(name, " refs/heads/");

	return branch && !text_after(branch, "cordon/") ? branch : "";
}

static strings list_branches(const struct worktree *part, const char *const *filters)
{
	strings words =
		CONCAT(ARGUMENTS("for-each-ref", "--sort=-committerdate",
				 "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"),
		       filters);

	return repository_items(repository_git(&part->source, words.items, NULL), '\n');
}

/* Sorted: those of the `lines` that have any commit that the task has shown, even one it has since
 * dropped. */
static strings list_copies(const struct worktree *part, strings lines)
{
	strings words =
		CONCAT(ARGUMENTS("rev-list", "--parents",
				 pool_format("--glob=%s/earlier/*", worktree_ref_space(part)),
				 pool_format("--branches=%s@*", part->branch), part->previous),
		       ARGUMENTS("--not", part->base));
	strings own = repository_items(repository_git(&part->source, words.items, NULL), '\n');
	strings commits = strings_sorted(strings_map(own, first_word));
	strings filters = { 0 };

	FOR_EACH (line, own)
		if (!strchr(*line, ' ') ||
		    !strings_contain(commits, first_word(strchr(*line, ' ') + 1)))
			APPEND(filters, pool_format("--contains=%s", first_word(*line)));
	if (filters.count > TIPS_MOST)
		return strings_sorted(lines);
	return filters.count ? strings_sorted(list_branches(part, filters.items)) : filters;
}

/* Sorted: the names of those that were at the base when the task was given them. */
static strings list_roots(const struct worktree *part, const char *base)
{
	const char *given = path_join(worktree_origin(part), "packed-refs");
	strings names = { 0 };

	FOR_EACH (line, list_from_file(given, MIB(512), '\n'))
		if (base && text_after(*line, base))
			APPEND(names, branch_in(*line));
	return strings_sorted(names);
}

int upstreams_note(const struct worktree *part, strings more, struct error *err)
{
	const char *origin = worktree_origin(part);
	const struct upstreams before = upstreams_read(origin);
	struct upstreams now = { before.first_base ?: part->base, CONCAT(more.items) };
	strings lines = list_branches(
		part, ARGUMENTS(part->base ? pool_format("--no-merged=%s", part->base) : NULL));
	strings copies = lines.count ? list_copies(part, lines) : lines;
	strings roots = list_roots(part, now.first_base);
	strings local = { 0 };

	FOR_EACH (line, text_lines(part->snapshot.refs))
		if (strstr(*line, " refs/heads/"))
			APPEND(local, branch_in(*line));
	strings_sort_unique(&local);
	FOR_EACH (line, lines) {
		const char *branch = branch_in(*line);

		if (branch[0] && now.tips.count < TIPS_MOST &&
		    (name_matches(branch, DEFAULT_BRANCHES) || strings_contain(roots, branch) ||
		     (strings_contain(local, branch) && !strings_contain(copies, *line))))
			APPEND(now.tips, first_word(*line));
	}
	strings_sort_unique(&now.tips);
	if ((now.tips.count || before.tips.count) && upstreams_write(origin, now) < 0)
		return fail_errno(err, "cannot write in %s", origin);
	return 0;
}

strings upstreams_candidates(const struct worktree *part)
{
	const struct upstreams upstreams = upstreams_read(worktree_origin(part));
	bool has_moved = upstreams.first_base && !text_same(upstreams.first_base, part->base);

	if (!upstreams.tips.count && !has_moved)
		return (strings){ 0 };
	return CONCAT(upstreams.tips.items, ARGUMENTS(part->base), ARGUMENTS(upstreams.first_base));
}

/* Whether the source has that commit, in the history of `tips` or else of the `options`. */
static bool is_reached(const struct worktree *part, const char *commit, strings tips,
		       const char *const *options)
{
	strings words = CONCAT(
		ARGUMENTS("rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--not"),
		options);
	struct program git =
		refs_fed_git(part, words.items, list_excluding(list_of(commit), tips), NULL);
	strings beyond = { 0 };

	return repository_list(git, '\n', &beyond, IGNORED) == 0 && !beyond.count;
}

const char *upstreams_choose(const struct worktree *part, strings found)
{
	const char *first = upstreams_read(worktree_origin(part)).first_base;
	const char *commit = found.count ? found.items[0] : NULL;

	if (!repository_is_object_name(&part->source, commit) ||
	    (part->base && texts_contain(found.items, found.count, part->base)) ||
	    repository_resolve(&part->source, commit, &commit, IGNORED) < 0)
		return part->base;
	/* Those are its own commits, which the user has merged. */
	if (part->base && part->previous &&
	    refs_check_ancestor(part, commit, part->previous, IGNORED) == 0 &&
	    refs_check_ancestor(part, part->base, commit, IGNORED) == 0)
		return part->base;
	/* To go back beyond where it began is the task's own doing. */
	if (first && refs_check_ancestor(part, commit, first, IGNORED) == 0)
		commit = first;
	/* A pack counts on all that the base reaches, which only a ref keeps from a gc. */
	return is_reached(part, commit, upstreams_candidates(part), NULL) &&
			       is_reached(part, commit, (strings){ 0 }, ARGUMENTS("--all"))
		       ? commit
		       : part->base;
}

const char *upstreams_recorded(const struct worktree *whole, const struct worktree *part,
			       const char *commit)
{
	const struct worktree *above = whole;

	FOR_EACH (other, whole->submodules)
		if (path_beneath(part->place, other->place))
			above = other;
	if (above != whole)
		commit = upstreams_recorded(whole, above, commit);
	if (!commit)
		return NULL;

	const char *entry = pool_format("%s:%s", commit, part->place + strlen(above->place) + 1);
	const char *link =
		repository_ask(&above->source, ARGUMENTS("rev-parse", "--verify", entry));

	return link && repository_resolve(&part->source, link, &link, IGNORED) == 0 ? link : NULL;
}
