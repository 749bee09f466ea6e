#include "worktree/worktree.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/path.h"
#include "core/text.h"
#include "worktree/config.h"

#include <sys/stat.h>

static int check_branch_is_free(const struct worktree *worktree, struct error *err)
{
	const char *taken = pool_format(" refs/heads/%s\n", worktree->branch);
	const char *nested = pool_format(" refs/heads/%s/", worktree->branch);

	if (strstr(worktree->refs, taken) || strstr(worktree->refs, nested))
		return fail(err,
			    "the name is taken: the branch %s exists; choose another --name, or "
			    "delete the branch",
			    worktree->branch);
	if (strstr(worktree->refs, " refs/heads/cordon\n"))
		return fail(err,
			    "the branch 'cordon' is in the way of %s; rename it with git branch -m",
			    worktree->branch);
	return 0;
}

int worktree_survey(struct worktree *worktree, const char *from, struct error *err)
{
	struct program_result refs;

	TRY(repository_find(&worktree->source, err));
	TRY(repository_resolve(&worktree->source, from, &worktree->base, err));
	worktree->stores = repository_stores(&worktree->source);

	struct program git =
		repository_git(&worktree->source,
			       ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)",
					 "refs/heads", "refs/remotes", "refs/tags"),
			       NULL);

	TRY(program_run(&git, &refs, err));
	worktree->refs = refs.output;
	return check_branch_is_free(worktree, err);
}

const char *worktree_ref_space(const struct worktree *worktree)
{
	return pool_format("refs/cordon/%s", worktree->run_id);
}

static int change_pin(const struct worktree *worktree, bool pinned, struct error *err)
{
	const char *pin = pool_format("%s/base", worktree_ref_space(worktree));
	struct program git = repository_git(&worktree->source,
					    pinned ? ARGUMENTS("update-ref", pin, worktree->base)
						   : ARGUMENTS("update-ref", "-d", pin),
					    NULL);

	if (worktree->base && program_run(&git, NULL, err) < 0)
		return fail_within(err, "cannot %s %s in %s", pinned ? "make" : "delete", pin,
				   worktree->source.top);
	return 0;
}

int worktree_pin(const struct worktree *worktree, struct error *err)
{
	return change_pin(worktree, true, err);
}

int worktree_unpin(const struct worktree *worktree, struct error *err)
{
	TRY(worktree_check_source(worktree, err));
	return change_pin(worktree, false, err);
}

static const char *inner_alternates(const struct worktree *worktree)
{
	const char *text = "";

	for (size_t i = 0; i < worktree->stores.count; i++)
		text = pool_format("%s" INNER_OBJECTS "/%zu\n", text, i);
	return text;
}

static int write_folders(const struct worktree *worktree, const char *config, struct error *err)
{
	static const char *const folders[] = {
		"worktree",
		"origin",
		"git",
		"git/hooks",
		"git/info",
		"git/objects",
		"git/objects/info",
		"git/objects/pack",
		"git/refs",
		"git/refs/heads",
		"git/refs/heads/cordon",
		"git/refs/tags",
	};
	const struct repository *source = &worktree->source;
	const char *shallow = repository_file(source, source->common_dir, "shallow");
	const struct {
		const char *path;
		const char *text; /* NULL for no such file */
	} files[] = {
		{ "worktree/.git", "gitdir: " INNER_GIT "\n" },
		{ "git/HEAD", pool_format("ref: refs/heads/%s\n", worktree->branch) },
		{ pool_format("git/refs/heads/%s", worktree->branch),
		  worktree->base ? pool_format("%s\n", worktree->base) : NULL },
		{ "git/objects/info/alternates", inner_alternates(worktree) },
		{ "git/info/exclude", repository_file(source, source->common_dir, "info/exclude") },
		{ "git/info/sparse-checkout",
		  repository_file(source, source->git_dir, "info/sparse-checkout") },
		{ "git/config", config },
		{ "git/packed-refs", worktree->refs },
		{ "git/shallow", shallow },
		{ "origin/config", config },
		{ "origin/packed-refs", worktree->refs },
		{ "origin/shallow", shallow },
	};
	autoclose int top = open_without_links(AT_FDCWD, worktree->folder, O_PATH | O_DIRECTORY, 0);

	for (size_t i = 0; i < COUNT(folders); i++)
		if (mkdirat(top, folders[i], 0755) < 0)
			return fail_errno(err, "cannot make %s/%s", worktree->folder, folders[i]);
	for (size_t i = 0; i < COUNT(files); i++)
		if (files[i].text && create_file(top, files[i].path, files[i].text) < 0)
			return fail_errno(err, "cannot write %s/%s", worktree->folder,
					  files[i].path);
	return 0;
}

int worktree_create(const struct worktree *worktree, struct error *err)
{
	struct program git =
		repository_git(&worktree->source, ARGUMENTS("config", "--list", "-z"), NULL);
	struct program_result settings;

	TRY(worktree_pin(worktree, err));
	TRY(program_run(&git, &settings, err));
	return write_folders(
		worktree,
		config_for_task(text_split(settings.output, settings.output_size, '\0'),
				worktree->source.object_format),
		err);
}

int worktree_check_source(const struct worktree *worktree, struct error *err)
{
	const struct repository *source = &worktree->source;
	struct stat about;

	if (stat(source->common_dir, &about) < 0)
		return fail_errno(err, "the source repository %s is out of reach",
				  source->common_dir);
	if ((int64_t)about.st_ino != source->inode)
		return fail(err, "%s is no longer the repository that the task started from",
			    source->common_dir);
	return 0;
}

json_t *worktree_fact(const struct worktree *worktree)
{
	const struct repository *source = &worktree->source;

	return json_pack("{so so ss sI sI sI ss ss? sb ss ss*}", "top", json_bytes(source->top),
			 "git_dir", json_bytes(source->common_dir), "object_format",
			 source->object_format, "uid", (json_int_t)source->owner.uid, "gid",
			 (json_int_t)source->owner.gid, "inode", (json_int_t)source->inode,
			 "branch", worktree->branch, "base", worktree->base, "named",
			 worktree->named, "run_id", worktree->run_id, "previous",
			 worktree->previous);
}

int worktree_from_fact(const json_t *fact, struct worktree *worktree, struct error *err)
{
	struct repository *source = &worktree->source;

	source->top = json_get_bytes(fact, "top");
	/* The linked worktree that the task started from may be gone by now. */
	source->git_dir = source->common_dir = json_get_bytes(fact, "git_dir");
	source->object_format = json_get_text(fact, "object_format");
	source->owner.uid = (uid_t)json_get_number(fact, "uid", -1);
	source->owner.gid = (gid_t)json_get_number(fact, "gid", -1);
	source->inode = json_get_number(fact, "inode", 0);
	worktree->branch = json_get_text(fact, "branch");
	worktree->base = json_get_text(fact, "base");
	worktree->named = json_get_flag(fact, "named");
	worktree->previous = json_get_text(fact, "previous");
	if (json_get_text(fact, "run_id"))
		worktree->run_id = json_get_text(fact, "run_id");
	if (!source->top || !source->git_dir || !source->object_format || !worktree->branch ||
	    !worktree->run_id || source->owner.uid == (uid_t)-1 || source->owner.gid == (gid_t)-1)
		return fail(err, "the journal in %s is damaged", worktree->folder);
	worktree->stores = repository_stores(source);
	return 0;
}
