#include "worktree/confined/checkouts.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/confined/git.h"
#include "worktree/conventions.h"

#include <stdlib.h>
#include <unistd.h>

/* What the HEAD file holds when the true one is in a reftable. */
#define REFTABLE_HEAD "ref: refs/heads/.invalid"
#define REFTABLE_SETTINGS \
	"\n[core]\nrepositoryformatversion = 1\n[extensions]\nrefstorage = reftable\n"

static const char *first_line(const char *folder, const char *name)
{
	char *text = read_file(AT_FDCWD, path_join(folder, name), KIB(8), NULL);

	return text ? text_trim(text) : NULL;
}

/* git cannot be asked until the stand-in has a HEAD, and settings that fit its refs. */
static bool keeps_refs_in_reftable(const struct checkout *checkout)
{
	const char *head = first_line(checkout->common_dir, "HEAD");

	return head && text_equal(head, REFTABLE_HEAD) &&
	       file_exists(AT_FDCWD, path_join(checkout->common_dir, "reftable"));
}

static const char *final_head(const struct checkout *checkout, const struct worktree *worktree)
{
	const char *text = first_line(checkout->git_dir, "HEAD");

	if (text && !checkout->passes_over_reftable &&
	    (text_after(text, "ref: refs/") || repository_is_object_name(&worktree->source, text)))
		return text;
	return pool_format("ref: refs/heads/%s", worktree->branch);
}

/* The HEAD that cordon wrote. git cannot name a branch whose file a crash has left empty. */
const char *checkout_branch(const struct checkout *checkout)
{
	const char *head = first_line(checkout->stand_in, "HEAD");

	if (checkout->has_reftable)
		return confined_ask(GIT("symbolic-ref", "--quiet", "HEAD"));
	return head ? text_after(head, "ref: ") : NULL;
}

static int borrow(const char *from, const char *names, const char *to)
{
	FOR_EACH (name, text_words(names))
		TRY(symlink(path_join(from, *name), path_join(to, *name)));
	return 0;
}

static const char *text_of(const char *path)
{
	return read_file(AT_FDCWD, path, MIB(64), NULL) ?: "";
}

static const char *ignore_rules(const struct checkout *checkout)
{
	strings rules = list_of(text_of(INNER_GIT "/info/exclude"));

	if (!text_equal(checkout->common_dir, INNER_GIT))
		APPEND(rules, text_of(path_join(checkout->common_dir, "info/exclude")));
	FOR_EACH (path, checkout->excluded)
		if (checkout->folder && path_beneath(*path, checkout->folder))
			APPEND(rules, git_pattern_for(path_below(*path, checkout->folder) + 1));
	return text_join(rules, "\n");
}

static int make_common_part(const struct checkout *checkout, const char *folder)
{
	const char *common = checkout->common_dir;
	bool is_nested = !text_equal(common, INNER_GIT);
	const char *config = pool_format("%s%s", text_of(INNER_ORIGIN "/config"),
					 checkout->has_reftable ? REFTABLE_SETTINGS : "");

	TRY(make_folders(path_join(folder, "info"), 0700));
	TRY(create_file(AT_FDCWD, path_join(folder, "config"), config));
	TRY(create_file(AT_FDCWD, path_join(folder, "info/exclude"), ignore_rules(checkout)));
	TRY(symlink(INNER_ORIGIN "/attributes", path_join(folder, "info/attributes")));
	TRY(borrow(is_nested ? common : INNER_ORIGIN, "shallow", folder));
	TRY(borrow(INNER_GIT, "objects lfs", folder));
	return borrow(common, "refs packed-refs logs reftable", folder);
}

static int make_stand_in(const struct checkout *checkout, const struct worktree *worktree)
{
	const char *folder = checkout->stand_in;

	if (text_equal(checkout->git_dir, checkout->common_dir)) {
		TRY(make_common_part(checkout, folder));
	} else {
		TRY(make_common_part(checkout, path_join(folder, "common")));
		TRY(make_folders(path_join(folder, "info"), 0700));
		TRY(create_file(AT_FDCWD, path_join(folder, "commondir"), "common\n"));
		TRY(borrow(checkout->git_dir, "refs logs reftable", folder));
	}
	TRY(borrow(checkout->git_dir, "info/sparse-checkout", folder));
	FOR_EACH (name, names_in(AT_FDCWD, checkout->git_dir))
		if (text_after(*name, "sharedindex."))
			TRY(symlink(path_join(checkout->git_dir, *name), path_join(folder, *name)));
	return create_file(AT_FDCWD, path_join(folder, "HEAD"), final_head(checkout, worktree));
}

/* In the quotes that git takes there, as a path may have a colon. */
static const char *as_alternate(const char *path)
{
	char *quoted = pool_zeroed(2 * strlen(path) + sizeof "''");
	char *end = stpcpy(quoted, "\"");

	for (; *path; path++) {
		if (*path == '"' || *path == '\\')
			*end++ = '\\';
		*end++ = *path;
	}
	*end = '"';
	return quoted;
}

int checkout_enter(struct checkout *checkout, const struct worktree *worktree, struct error *err)
{
	static size_t made;
	const char *folder = checkout->folder ? checkout->folder : INNER_WORK;
	const char *own_objects =
		text_equal(checkout->common_dir, INNER_GIT)
			? NULL
			: as_alternate(path_join(checkout->common_dir, "objects"));

	if (!checkout->stand_in) {
		checkout->has_reftable =
			!checkout->passes_over_reftable && keeps_refs_in_reftable(checkout);
		checkout->stand_in = pool_format("/tmp/cordon-git-%zu", made++);
		if (make_stand_in(checkout, worktree) < 0)
			return fail_errno(err, "cannot make %s", checkout->stand_in);
	}
	/* /tmp is memory. */
	if (getenv("GIT_DIR"))
		unlink(confined_index());
	TRY(confined_export(ARGUMENTS(pool_format("GIT_DIR=%s", checkout->stand_in),
				      pool_format("GIT_WORK_TREE=%s", folder),
				      confined_alternates(worktree, own_objects)),
			    err));
	/* Before 2.45, git knows no reftables. */
	return checkout->has_reftable ? confined_run(GIT("rev-parse", "--git-dir"), NULL, err) : 0;
}

const char *checkout_path_here(const char *path, const struct git_order *order)
{
	const struct worktree *worktree = order->worktree;
	const char *top = worktree->source.top;
	const char *here =
		path_moved(path, pool_format(INNER_GIT "%s", worktree->module), INNER_GIT);

	if (!here && !git_kind(worktree)->has_own_files)
		here = path_moved(path, path_join(top, ".git"), INNER_GIT);
	if (!here && path_within(path, top))
		here = order->without_files ? NULL : path_moved(path, top, INNER_WORK);
	else if (!here && order->home)
		here = path_moved(path, order->home, INNER_HOME);
	return here;
}

/* NULL unless the job has that very folder, and not a link to another. */
static const char *seen_here(const char *path, const struct git_order *order)
{
	const char *here = checkout_path_here(path, order);
	const char *real = here ? path_resolve(here) : NULL;

	return real && text_equal(real, here) ? here : NULL;
}

/* To give a relative path its meaning. */
static const char *as_the_task_saw(const char *path, const struct git_order *order)
{
	const struct worktree *worktree = order->worktree;

	if (path_within(path, INNER_GIT))
		return path_moved(path, INNER_GIT, pool_format(INNER_GIT "%s", worktree->module));
	if (order->home && path_within(path, INNER_HOME))
		return path_moved(path, INNER_HOME, order->home);
	return path_within(path, INNER_WORK) ? path_moved(path, INNER_WORK, worktree->source.top)
					     : path;
}

static const char *follow(const char *path, const char *from, const struct git_order *order)
{
	return path ? seen_here(path_tidy(path, as_the_task_saw(from, order)), order) : NULL;
}

bool checkout_at(const char *folder, const struct git_order *order, struct checkout *checkout)
{
	const char *pointer = first_line(folder, ".git");
	const char *git_dir =
		follow(pointer ? text_after(pointer, "gitdir: ") : ".git", folder, order);

	if (!git_dir || !file_exists(AT_FDCWD, path_join(git_dir, "HEAD")))
		return false;

	const char *common = first_line(git_dir, "commondir");

	*checkout = (struct checkout){ .folder = folder,
				       .git_dir = git_dir,
				       .common_dir =
					       common ? follow(common, git_dir, order) : git_dir };
	return checkout->common_dir &&
	       file_exists(AT_FDCWD, path_join(checkout->common_dir, "objects"));
}

struct checkout checkout_of_worktree(const char *git_dir, const struct git_order *order,
				     const char **named)
{
	const char *pointer = first_line(git_dir, "gitdir");
	struct checkout found;

	*named = pointer ? path_parent(path_tidy(pointer, as_the_task_saw(git_dir, order))) : NULL;

	const char *folder = *named ? seen_here(*named, order) : NULL;
	bool is_there = folder && !text_equal(folder, INNER_WORK) &&
			checkout_at(folder, order, &found) && text_equal(found.git_dir, git_dir);

	return (struct checkout){ .folder = is_there ? folder : NULL,
				  .git_dir = git_dir,
				  .common_dir = INNER_GIT };
}
