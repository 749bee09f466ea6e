#include "worktree/host/submodules.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/in_place/in_place.h"
#include "worktree/lists.h"

enum { SUBMODULES_MOST = 500 };

struct survey {
	struct worktree *outermost;
	bool as_checked_out;
	strings *missing;
};

static bool is_there(const char *path, int flags)
{
	autoclose int fd = open_without_links(AT_FDCWD, path, O_PATH | flags, 0);

	return fd >= 0;
}

static bool is_plain_path(const char *path)
{
	const char *wrapped = pool_format("/%s/", path);

	return !strstr(wrapped, "//") && !strstr(wrapped, "/./") && !strstr(wrapped, "/../") &&
	       !strcasestr(wrapped, "/.git/") && !strchr(path, '\n');
}

/* Each as "submodule.NAME.path\nPATH". A file that git cannot read declares none. */
static strings list_declared(const struct survey *survey, const struct worktree *parent)
{
	const struct repository *source = &parent->source;
	const char *file = path_join(source->top, ".gitmodules");
	const char *text = repository_file(source, source->top, ".gitmodules");

	if (survey->as_checked_out
		    ? !text
		    : !parent->base || !(is_there(file, 0) ||
					 is_there(path_join(source->git_dir, "modules"), 0) ||
					 is_there(path_join(source->common_dir, "modules"), 0)))
		return (strings){ 0 };

	struct program git = HOST_GIT(source, "config", "--no-includes", "-z",
				      survey->as_checked_out
					      ? "--file=-"
					      : pool_format("--blob=%s:.gitmodules", parent->base),
				      "--get-regexp", "^submodule\\..*\\.path$");

	return repository_items(program_given(git, text), '\0');
}

/* What its git directory is called in modules/. Since git 2.54 the settings may say so. */
static const char *module_name(const struct worktree *parent, const char *name)
{
	const struct repository *source = &parent->source;
	strings settings = parent->snapshot.settings;
	const char *named =
		settings_flag(settings, "extensions.submodulepathconfig")
			? settings_value(settings, pool_format("submodule.%s.gitdir", name))
			: NULL;
	const char *const folders[] = { source->git_dir, source->common_dir };

	for (size_t i = 0; named && i < COUNT(folders); i++) {
		const char *below = path_below(path_resolve_start(path_tidy(named, source->top)),
					       path_join(folders[i], "modules"));

		if (below && is_plain_path(below + (below[0] == '/')))
			return below + 1;
	}
	return name;
}

/* Never a .git in the submodule's own folder, which a task in place could have made. */
static const char *find_git_dir(const struct repository *parent, const char *name)
{
	const char *const candidates[] = { pool_format("%s/modules/%s", parent->git_dir, name),
					   pool_format("%s/modules/%s", parent->common_dir, name) };

	for (size_t i = 0; i < COUNT(candidates); i++)
		if (is_there(path_join(candidates[i], "objects"), O_DIRECTORY) &&
		    is_there(path_join(candidates[i], "HEAD"), 0))
			return candidates[i];
	return NULL;
}

bool submodule_is_checked_out(const struct worktree *submodule)
{
	return same_name(checkout_git_dir(submodule->source.top), submodule->source.git_dir) &&
	       is_there(submodule->source.top, O_DIRECTORY);
}

/* NULL if the base has no submodule there. */
static int find_recorded(const struct worktree *parent, const char *path, const char **commit,
			 struct error *err)
{
	struct program git = HOST_GIT(&parent->source, "--literal-pathspecs", "ls-tree", "-z",
				      "--full-tree", parent->base, "--", path);
	strings entries = { 0 };

	TRY(repository_list(git, '\0', &entries, err));
	*commit = entries.count == 1 ? text_after(entries.items[0], "160000 commit ") : NULL;
	if (*commit)
		*commit = pool_slice(*commit, strcspn(*commit, "\t"));
	return 0;
}

/* Two git directories in one place, or one within another but for its modules, would mix. */
static bool clashes(const struct worktree *outermost, const struct worktree *parent,
		    const struct worktree *submodule)
{
	FOR_EACH (other, outermost->submodules) {
		bool is_ancestor = path_within(parent->module, other->module);

		if (text_equal(other->place, submodule->place) ||
		    text_equal(other->source.git_dir, submodule->source.git_dir) ||
		    path_within(other->module, submodule->module) ||
		    (!is_ancestor && path_within(submodule->module, other->module)))
			return true;
	}
	return false;
}

static int add_submodule(const struct survey *survey, size_t parent_number, const char *name,
			 const char *path, struct error *err)
{
	struct worktree *outermost = survey->outermost;
	const struct worktree *parent = worktree_part(outermost, parent_number);
	const char *top = path_join(parent->source.top, path);
	const char *git_dir = find_git_dir(&parent->source, name);
	const char *wanted = NULL;
	struct worktree submodule = {
		.source = { .top = top,
			    .git_dir = git_dir,
			    .common_dir = git_dir,
			    .superproject = outermost->source.top },
		.run_id = outermost->run_id,
		.branch = outermost->branch,
		.in_place = outermost->in_place,
		.flags = outermost->flags,
		.terms = outermost->terms,
		.number = outermost->submodules.count + 1,
		.module = pool_format("%s/modules/%s", parent->module, name),
		.place = pool_format("%s/%s", parent->place, path),
	};

	if (!git_dir && is_there(path_join(top, ".git/HEAD"), 0))
		APPEND(*survey->missing, submodule.place + 1);
	if (!git_dir || clashes(outermost, parent, &submodule) ||
	    (survey->as_checked_out && !submodule_is_checked_out(&submodule)))
		return 0;
	if (!survey->as_checked_out)
		TRY(find_recorded(parent, path, &wanted, err));
	if (!survey->as_checked_out && !wanted)
		return 0;
	if (outermost->submodules.count >= SUBMODULES_MOST)
		return fail(err, "a repository can have at most %d submodules", SUBMODULES_MOST);
	if (repository_adopt(&submodule.source, IGNORED) == 0 &&
	    worktree_take_snapshot(&submodule, IGNORED) == 0 &&
	    repository_resolve(&submodule.source, wanted, &submodule.base, IGNORED) == 0 &&
	    submodule.base &&
	    repository_branch(&submodule.source, &submodule.head_ref, IGNORED) == 0)
		APPEND(outermost->submodules, submodule);
	else
		APPEND(*survey->missing, submodule.place + 1);
	return 0;
}

int submodules_survey(struct worktree *worktree, bool as_checked_out, strings *missing,
		      struct error *err)
{
	const struct survey survey = { worktree, as_checked_out, missing };

	/* By number, as the list grows and moves. */
	for (size_t number = 0; worktree_part(worktree, number); number++) {
		FOR_EACH (setting, list_declared(&survey, worktree_part(worktree, number))) {
			const char *name = text_after(*setting, "submodule.");
			const char *end = name ? strstr(name, ".path\n") : NULL;

			if (!end)
				continue;
			name = pool_slice(name, (size_t)(end - name));
			if (is_plain_path(name) && is_plain_path(end + strlen(".path\n")))
				TRY(add_submodule(
					&survey, number,
					module_name(worktree_part(worktree, number), name),
					end + strlen(".path\n"), err));
		}
	}
	return 0;
}
