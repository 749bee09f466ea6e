#include "worktree/host/private_dir.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/remove.h"
#include "worktree/conventions.h"
#include "worktree/host/config.h"
#include "worktree/host/copy.h"
#include "worktree/host/filter_script.h"
#include "worktree/host/given_paths.h"
#include "worktree/host/source_hooks.h"
#include "worktree/host/user_rules.h"

#include <sys/stat.h>

/* MARK is a time that no change can have, however coarse the clock. */
enum { MARK = 1, MARKED_DEPTH_MOST = 100 };

static const char *inner_alternates(const struct worktree *worktree)
{
	const char *text = "";

	for (size_t i = 0; i < worktree->stores.count; i++)
		text = pool_format("%s%s\n", text, worktree_inner_store(worktree, i));
	return text;
}

static struct config_options common_options(const struct worktree *worktree)
{
	return (struct config_options){ .object_format = worktree->source.object_format,
					.top = worktree->source.top,
					.in_place = worktree->in_place,
					.lfs = worktree->snapshot.has_lfs };
}

static const char *tasks_config(const struct worktree *worktree, struct user_rules ignore,
				struct user_rules attributes)
{
	struct config_options options = common_options(worktree);

	options.refused_filters = worktree->snapshot.withheld_filters;
	/* Not by its path, in which a submodule's name would have to be quoted. */
	options.refusal = "sh \"$(git rev-parse --git-common-dir)/" REFUSING_FILTER "\" %f";
	options.may_have_token = worktree->terms.has_secrets;
	options.more = filters_for_task(worktree);
	APPEND(options.more, source_hooks_setting(worktree));
	/*
	 * git-annex would set itself up here, move the user's files in, and leave links that lead
	 * nowhere on the host. It refuses a repository that has a version and no UUID.
	 */
	if (!git_kind(worktree)->has_own_files &&
	    access(path_join(worktree->source.common_dir, "annex"), F_OK) == 0)
		APPEND(options.more, "annex.version\n10");
	if (ignore.for_task)
		options.ignore_file = pool_format(INNER_GIT "%s/" USER_IGNORE, worktree->module);
	if (attributes.for_task)
		options.attributes_file =
			pool_format(INNER_GIT "%s/" USER_ATTRIBUTES, worktree->module);
	return config_for_task(worktree->snapshot.settings, &options);
}

/* The work is saved by copies of the rules that the task cannot change. */
static const char *saving_config(const struct worktree *worktree)
{
	struct config_options options = common_options(worktree);

	options.for_saving = true;
	options.ignore_file = INNER_ORIGIN "/" USER_IGNORE;
	options.attributes_file = INNER_ORIGIN "/" USER_ATTRIBUTES;
	return config_for_task(worktree->snapshot.settings, &options);
}

static const char *first_head(const struct worktree *worktree)
{
	if (git_kind(worktree)->shares_head && worktree->head_ref)
		return pool_format("ref: %s\n", worktree->head_ref);
	if (!git_kind(worktree)->has_own_branch)
		return pool_format("%s\n", worktree->base);
	return pool_format("ref: refs/heads/%s\n", worktree->branch);
}

/* With its time, by which git tells the entries that it has to check again. */
static int copy_index_file(const struct worktree *worktree, const char *name, const char *folder,
			   struct error *err)
{
	const char *path = path_join(worktree->source.git_dir, name);
	autoclose int from = open_as(worktree->source.owner, AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
	struct stat about;

	if (from < 0 && errno == ENOENT)
		return 0;

	autoclose int to = from < 0 ? -1
				    : open_without_links(AT_FDCWD, path_join(folder, name),
							 O_WRONLY | O_CREAT | O_EXCL, 0644);

	if (to < 0 || fstat(from, &about) < 0 || copy_data(from, to, about.st_size) < 0 ||
	    futimens(to, (struct timespec[]){ about.st_atim, about.st_mtim }) < 0)
		return fail_errno(err, "cannot copy %s to %s", path, folder);
	return 0;
}

/* git replaces its index and never changes it, so for origin/ a second name is as good as a copy.
 */
static bool link_index(const struct worktree *worktree)
{
	autoclose int index = open_without_links(
		AT_FDCWD, path_join(worktree->source.git_dir, "index"), O_PATH, 0);

	return index >= 0 && worktree->source.owner.uid == caller()->id.uid &&
	       linkat(AT_FDCWD, pool_format("/proc/self/fd/%d", index), AT_FDCWD,
		      path_join(worktree_origin(worktree), "index"), AT_SYMLINK_FOLLOW) == 0;
}

static int copy_index(const struct worktree *worktree, struct error *err)
{
	TRY(copy_index_file(worktree, "index", worktree_git_dir(worktree), err));
	if (!link_index(worktree))
		TRY(copy_index_file(worktree, "index", worktree_origin(worktree), err));
	FOR_EACH (name, names_in(AT_FDCWD, worktree->source.git_dir))
		if (text_after(*name, "sharedindex."))
			TRY(copy_index_file(worktree, *name, worktree_git_dir(worktree), err));
	return 0;
}

static int write_filters(const struct worktree *worktree, struct error *err)
{
	const char *origin = worktree_origin(worktree);
	strings hidden = strings_map(worktree->terms.hidden, text_encode);

	if (!worktree->snapshot.lent_filters.count)
		return 0;
	TRY(put_file(worktree_git_dir(worktree), FILTER_SCRIPT, filter_script, err));
	if (!git_kind(worktree)->has_own_files)
		return 0;
	TRY(put_file(origin, FILTER_SCRIPT, filter_script, err));
	TRY(put_file(origin, HIDDEN_FROM_FILTERS, text_join(hidden, "\n"), err));
	return put_file(origin, LENT_FILTERS, config_text(filters_for_job(worktree)), err);
}

/* packed-refs has the commit of each remote's HEAD, but cannot say which branch that is. */
static int name_remote_heads(const struct worktree *worktree, struct error *err)
{
	const char *refs = worktree->snapshot.refs;

	for (const char *end = refs; (end = strstr(end, "/HEAD\n")); end++) {
		const char *space = memrchr(refs, ' ', (size_t)(end - refs));
		const char *name =
			space ? pool_slice(space + 1, (size_t)(end - space - 1) + strlen("/HEAD"))
			      : "";
		const char *target = NULL;

		if (text_after(name, "refs/remotes/"))
			repository_symbolic_ref(&worktree->source, name, &target, IGNORED);
		if (target && text_after(target, "refs/remotes/"))
			TRY(put_file(worktree_git_dir(worktree), name,
				     pool_format("ref: %s\n", target), err));
	}
	return 0;
}

/* A filter has run in the git directory above it, and may be anybody's code. */
static int make_modules_folder(const struct worktree *submodule)
{
	const char *path = pool_format("git%s", submodule->module);
	autoclose int top = open_directory(AT_FDCWD, submodule->folder);
	autoclose int parent = top < 0 ? -1 : open_parent_beneath(top, path, false);

	if (parent < 0 || remove_tree(parent, path_name(path)) < 0)
		return -1;
	return mkdirat(parent, path_name(path), 0755);
}

/* The save goes by origin/, so for it these rules do not count. */
static struct user_rules ignoring_too(struct user_rules rules, strings paths)
{
	if (paths.count)
		rules.for_task = pool_format("%s\n%s\n", rules.for_task ?: "",
					     text_join(strings_map(paths, git_pattern_for), "\n"));
	return rules;
}

/* No task has been in these folders yet, so they have no links. */
int private_dir_create(const struct worktree *worktree, strings given, struct error *err)
{
	/* Without the last, the gc of git 2.34 complains. */
	static const char *const folders[] = { "hooks",	  "info",	  "refs",
					       "objects", "objects/info", "objects/pack" };
	const struct repository *source = &worktree->source;
	struct user_rules ignore = ignoring_too(user_rules_to_ignore(worktree), given);
	struct user_rules attributes = user_rules_for_attributes(worktree);
	const char *own_attributes = repository_file(source, source->common_dir, "info/attributes");
	strings filters = filters_all(worktree);
	const char *shallow = repository_file(source, source->common_dir, "shallow");
	const char *git = worktree_git_dir(worktree);
	const char *origin = worktree_origin(worktree);
	bool has_branch = git_kind(worktree)->has_own_branch;
	/* A file with no text is not made. */
	const char *const files[][3] = {
		{ worktree_checkout(worktree), ".git",
		  has_branch ? "gitdir: " INNER_GIT "\n" : NULL },
		{ git, "HEAD", first_head(worktree) },
		{ git, pool_format("refs/heads/%s", worktree->branch),
		  has_branch && worktree->base ? pool_format("%s\n", worktree->base) : NULL },
		{ git, "objects/info/alternates", inner_alternates(worktree) },
		{ git, "info/exclude",
		  repository_file(source, source->common_dir, "info/exclude") },
		{ git, "info/sparse-checkout",
		  repository_file(source, source->git_dir, "info/sparse-checkout") },
		{ git, "info/attributes", own_attributes },
		{ git, USER_IGNORE, ignore.for_task },
		{ git, USER_ATTRIBUTES, attributes.for_task },
		{ git, REFUSING_FILTER, filters.count ? refusing_filter_script : NULL },
		{ git, "config", tasks_config(worktree, ignore, attributes) },
		{ git, "packed-refs", worktree->snapshot.refs },
		{ git, "shallow", shallow },
		{ origin, "attributes", own_attributes },
		{ origin, USER_IGNORE, ignore.text },
		{ origin, USER_ATTRIBUTES, attributes.text },
		{ origin, WITHHELD_FILTERS, filters.count ? text_join(filters, "\n") : NULL },
		{ origin, "config", saving_config(worktree) },
		{ origin, "packed-refs", worktree->snapshot.refs },
		{ origin, "shallow", shallow },
	};

	/* That of a further checkout is mounted by now, and no filter has run yet. */
	if (worktree->number && !worktree_is_apart(worktree) && make_modules_folder(worktree) < 0)
		return fail_errno(err, "cannot make %s", git);
	for (size_t i = 0; i < COUNT(folders); i++)
		if (make_folders(path_join(git, folders[i]), 0755) < 0)
			return fail_errno(err, "cannot make %s/%s", git, folders[i]);
	/* A snapshot has one. */
	if (has_branch)
		unlink(path_join(worktree_checkout(worktree), ".git"));
	for (size_t i = 0; i < COUNT(files); i++)
		TRY(put_file(files[i][0], files[i][1], files[i][2], err));
	if (given.count)
		TRY(given_paths_write(path_join(origin, GIVEN_PATHS), given, err));
	TRY(write_filters(worktree, err));
	TRY(name_remote_heads(worktree, err));
	TRY(operation_copy(&worktree->snapshot.operation, git, true, err));
	TRY(operation_copy(&worktree->snapshot.operation, path_join(origin, OPERATION_FOLDER),
			   false, err));
	return git_kind(worktree)->shares_index ? copy_index(worktree, err) : 0;
}

/* After the checkout, in which a filter may have run. */
static int add_line(const char *folder, const char *name, const char *text, struct error *err)
{
	const char *file = path_join(folder, name);
	const char *line = pool_format("\n%s\n", text);
	autoclose int fd = open_without_links(AT_FDCWD, file,
					      O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK, 0644);

	if (fd < 0 || write_all(fd, line, strlen(line)) < 0)
		return fail_errno(err, "cannot write %s", file);
	return 0;
}

int private_dir_ignore(const struct worktree *worktree, const char *path, struct error *err)
{
	return add_line(worktree_git_dir(worktree), "info/exclude", git_pattern_for(path), err);
}

int private_dir_add_rules(const struct worktree *worktree, const char *rules, struct error *err)
{
	return add_line(worktree_git_dir(worktree), "info/exclude", rules, err);
}

int private_dir_filter(const struct worktree *worktree, const char *path, const char *filter,
		       struct error *err)
{
	const char *rule = pool_format("%s filter=%s", git_pattern_for(path), filter);

	TRY(add_line(worktree_git_dir(worktree), "info/attributes", rule, err));
	return add_line(worktree_origin(worktree), "attributes", rule, err);
}

int private_dir_note_copy(const struct worktree *worktree, const char *path, const char *blob,
			  struct error *err)
{
	const char *line = pool_format("%s %s", blob, path);

	TRY(add_line(worktree_git_dir(worktree), COPIED_IN_CLEAR, line, err));
	return add_line(worktree_origin(worktree), COPIED_IN_CLEAR, line, err);
}

/* Checks every folder, after marking it if asked. Whatever git does makes or replaces an entry. */
static bool is_marked(int parent, const char *name, bool marks, int depth)
{
	static const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = MARK } };
	autoclosedir DIR *listing = open_listing(parent, name);
	struct stat about;

	if (!listing)
		return depth && (errno == ENOTDIR || errno == ELOOP);
	if (depth == MARKED_DEPTH_MOST || (marks && futimens(dirfd(listing), times) < 0) ||
	    fstat(dirfd(listing), &about) < 0 || about.st_mtime != MARK)
		return false;
	FOR_EACH_ENTRY (entry, listing)
		if (entry->d_type != DT_REG &&
		    !is_marked(dirfd(listing), entry->d_name, marks, depth + 1))
			return false;
	return true;
}

int private_dir_mark(const struct worktree *worktree, struct error *err)
{
	const char *git = worktree_git_dir(worktree);

	return is_marked(AT_FDCWD, git, true, 0)
		       ? 0
		       : fail_errno(err, "cannot set the time of %s", git);
}

bool private_dir_is_untouched(const struct worktree *worktree)
{
	return is_marked(AT_FDCWD, worktree_git_dir(worktree), false, 0);
}
