/*
 * git names the outermost paths that it does not track, and those that it ignores, without looking
 * into an ignored folder. The search starts from these, so it meets no tracked file, and enters
 * a folder only while a pattern could match in it. A "**" does not lead into an ignored folder or
 * another repository: a search for every .env would else read all of node_modules.
 */
#include "task/work/copy_patterns.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/progress.h"
#include "policy/worktree_include.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"
#include "worktree/host/submodules.h"

#include <sys/stat.h>

enum { MATCHES_MOST = 10000, ENTRIES_MOST = 500000 };

struct entry {
	const char *path;
	const char *folder; /* that it is in */
	bool is_folder;
};

struct search {
	const struct worktree *worktree;
	strings withheld;
	LIST(struct entry) untracked;
	strings ignored; /* sorted; a folder has a final slash */
	strings closed;	 /* the folders among those that git has not looked into */
	size_t entries_read;
	strings found;

	copy_rules rules; /* of which the last one that matches decides */
	bool only_ignored;
};

/* What the rules make of one path. */
struct standing {
	pattern_state states[COPY_RULES_MOST];
	size_t decider; /* from 1: the last rule that matches it or a folder above; or 0 */
	bool is_ignored;
	int depth; /* below what git has named */
};

static int ask_git(const struct worktree *part, const char *const *flags, strings *paths,
		   struct error *err)
{
	struct program git = git_knowing_drivers(
		&part->source, part->snapshot.settings,
		CONCAT(ARGUMENTS("ls-files", "-z", "--others", "--directory"), flags).items);
	strings listed = { 0 };

	git.interruptible = true;
	TRY(repository_list(git, '\0', &listed, err));
	FOR_EACH (path, listed)
		APPEND(*paths, path_join(part->source.top, *path));
	return 0;
}

static int survey(struct search *search, struct error *err)
{
	strings untracked = { 0 };

	FOR_EACH_PART (part, search->worktree) {
		if (part->number ? !submodule_is_checked_out(part)
				 : repository_is_bare(&part->source))
			continue;
		TRY(ask_git(part, NULL, &untracked, err));
		TRY(ask_git(part, ARGUMENTS("--ignored", "--exclude-standard"), &search->ignored,
			    err));
	}
	strings_sort_unique(&search->ignored);
	/* git also lists a folder that merely has nothing but ignored files, and then those too. */
	FOR_EACH (path, search->ignored)
		if (text_ends_with(*path, "/") && !(path[1] && text_after(path[1], *path)))
			APPEND(search->closed, *path);
	FOR_EACH (path, untracked) {
		bool is_folder = text_ends_with(*path, "/");
		const char *plain = pool_slice(*path, strlen(*path) - is_folder);

		APPEND(search->untracked, (struct entry){ .path = plain,
							  .folder = path_parent(plain),
							  .is_folder = is_folder });
	}
	return 0;
}

static void step(const struct search *search, struct standing *standing, const char *name,
		 bool is_folder, bool must_name)
{
	for (size_t i = 0; i < search->rules.count; i++) {
		const struct path_pattern *pattern = &search->rules.items[i].pattern;

		standing->states[i] =
			path_pattern_step(pattern, standing->states[i], name, must_name);
		if (i >= standing->decider &&
		    path_pattern_matches(pattern, standing->states[i], is_folder))
			standing->decider = i + 1;
	}
}

/* Whether a rule could decide otherwise for something in this folder. */
static bool may_differ_within(const struct search *search, const struct standing *standing,
			      bool is_chosen)
{
	for (size_t i = standing->decider; i < search->rules.count; i++)
		if (search->rules.items[i].negated == is_chosen &&
		    path_pattern_goes_on(&search->rules.items[i].pattern, standing->states[i]))
			return true;
	return false;
}

static int visit(struct search *search, struct entry entry, struct standing standing,
		 struct error *err);

/* As git does, it passes over a folder that the repository's owner cannot read. */
static int enter(struct search *search, const char *path, struct standing standing,
		 struct error *err)
{
	autoclose int folder =
		open_as(search->worktree->source.owner, AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	strings names = folder < 0 ? (strings){ 0 } : names_in(folder, ".");

	search->entries_read += names.count;
	if (search->entries_read > ENTRIES_MOST || ++standing.depth > COPY_DEPTH_MOST)
		return fail(err,
			    "the search goes through over %d files, or over %d folders deep, at "
			    "%.500s; write a narrower pattern",
			    ENTRIES_MOST, COPY_DEPTH_MOST, path);
	FOR_EACH (name, names) {
		const struct entry entry = {
			.path = path_join(path, *name),
			.folder = path,
			.is_folder = S_ISDIR(file_mode(folder, *name, AT_SYMLINK_NOFOLLOW)),
		};

		TRY(visit(search, entry, standing, err));
	}
	return 0;
}

/* `standing` is that of its folder. */
static int visit(struct search *search, struct entry entry, struct standing standing,
		 struct error *err)
{
	const char *name = path_name(entry.path);
	const char *listed = entry.is_folder ? path_join(entry.path, "") : entry.path;

	progress_tick(NO_DEADLINE);
	if (strcasecmp(name, ".git") == 0 || path_within_any(entry.path, search->withheld))
		return 0;
	standing.is_ignored |= strings_contain(search->ignored, listed);
	step(search, &standing, name, entry.is_folder,
	     entry.is_folder && (strings_contain(search->closed, listed) ||
				 file_exists(AT_FDCWD, path_join(entry.path, ".git"))));

	bool is_chosen = standing.decider && !search->rules.items[standing.decider - 1].negated;
	bool is_eligible = standing.is_ignored || !search->only_ignored;

	if (entry.is_folder &&
	    ((is_chosen && !is_eligible) || may_differ_within(search, &standing, is_chosen)))
		return enter(search, entry.path, standing, err);
	if (is_chosen && is_eligible)
		APPEND(search->found, entry.path);
	return 0;
}

static void descend(const struct search *search, struct standing *standing, const char *names)
{
	POOL_SCOPE;

	FOR_EACH (name, text_pieces(names, '/'))
		step(search, standing, *name, true, false);
}

/* Adds to `found`. */
static int apply(struct search *search, copy_rules rules, bool only_ignored, struct error *err)
{
	const char *top = search->worktree->source.top;
	const char *folder = "";
	struct standing at_top = { 0 };
	struct standing at_folder = { 0 };

	search->rules = rules;
	search->only_ignored = only_ignored;
	for (size_t i = 0; i < rules.count; i++)
		at_top.states[i] = PATTERN_AT_ROOT;
	descend(search, &at_top, top);
	/* A pattern that matches the checkout itself, by chance, must not bring all of it. */
	at_top.decider = 0;
	FOR_EACH (entry, search->untracked) {
		if (!text_equal(entry->folder, folder)) {
			folder = entry->folder;
			at_folder = at_top;
			descend(search, &at_folder, path_below(folder, top));
		}
		if (at_folder.decider || may_differ_within(search, &at_folder, false))
			TRY(visit(search, *entry, at_folder, err));
	}
	return 0;
}

static strings outermost(strings paths)
{
	const strings all = strings_sorted(paths);
	strings kept = { 0 };

	FOR_EACH (path, all) {
		const char *above = path_parent(*path);

		while (above[1] && !strings_contain(all, above))
			above = path_parent(above);
		if (!above[1])
			APPEND(kept, *path);
	}
	return kept;
}

static int find_matches(struct search *search, const struct workspace_policy *asked,
			struct error *err)
{
	TRY(survey(search, err));
	/* One at a time, as a pattern has matched even within what another one brings. */
	FOR_EACH (rule, asked->copy_patterns) {
		size_t before = search->found.count;

		if (apply(search, (copy_rules){ rule, 1 }, false, err) < 0)
			return fail_within(err, "--copy '%s'", rule->pattern.text);
		if (search->found.count == before && rule->required && !search->worktree->has_run)
			return fail(err,
				    "--copy '%s' matches no untracked or ignored path of %s that a "
				    "task may see; 'git status --ignored' lists them",
				    rule->pattern.text, search->worktree->source.top);
	}
	if (asked->included.count && apply(search, asked->included, true, err) < 0)
		return fail_within(err, WORKTREE_INCLUDE);
	search->found = outermost(search->found);
	if (search->found.count > MATCHES_MOST)
		return fail(err,
			    "the patterns of --copy and " WORKTREE_INCLUDE " match %zu paths, and "
			    "the limit is %d; match their folders instead",
			    search->found.count, MATCHES_MOST);
	return 0;
}

bool copy_is_asked(const struct workspace_policy *asked)
{
	return asked->copies.count || asked->copy_patterns.count || asked->included.count;
}

int copy_patterns_expand(const struct worktree *worktree, const struct workspace_policy *asked,
			 strings withheld, strings *paths, struct error *err)
{
	struct search search = {
		.worktree = worktree,
		.withheld = CONCAT(withheld.items, ARGUMENTS(worktree->source.common_dir)),
	};

	if (asked->copy_patterns.count || asked->included.count)
		TRY(find_matches(&search, asked, err));
	*paths = outermost(CONCAT(asked->copies.items, search.found.items));
	return 0;
}
