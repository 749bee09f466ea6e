/* What git says of a repository's refs, remembered while their files are unchanged (answers.h). */
#include "worktree/host/repository.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#define LISTED "refs/heads", "refs/remotes", "refs/tags"

/* Of folders and symbolic refs together, which may form a loop. */
enum { DEPTH_MOST = 32 };

static bool is_listed(const char *name)
{
	const char *spaces[] = { LISTED };

	return !strstr(name, "..") && path_within_any(name, (strings){ spaces, COUNT(spaces) });
}

/* A folder with all that is in it, and a symbolic ref with its target. */
static void watch(struct query *query, const struct repository *repository, const char *name,
		  int depth)
{
	const char *path = path_join(
		text_equal(name, "HEAD") ? repository->git_dir : repository->common_dir, name);
	const char *text = query_watch(query, path);
	const char *target = text ? text_after(text, "ref:") : NULL;
	strings names = { 0 };

	target = target ? text_trim(pool_copy(target)) : NULL;
	/* Git takes a link for a symbolic ref, and keeps some other refs for each worktree. */
	query->is_open_ended |= depth > DEPTH_MOST ||
				S_ISLNK(file_mode(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)) ||
				(!text && list_folder(AT_FDCWD, path, &names) < 0) ||
				(target && !is_listed(target));
	strings_sort_unique(&names);
	FOR_EACH (inner, names)
		if (!query->is_open_ended)
			watch(query, repository, path_join(name, *inner), depth + 1);
	if (target && !query->is_open_ended)
		watch(query, repository, target, depth + 1);
}

void query_watch_ref(struct query *query, const struct repository *repository, const char *name)
{
	const char *config = query_watch(query, path_join(repository->common_dir, "config"));

	query_watch(query, path_join(repository->git_dir, "commondir"));
	/* The refs may be anywhere then. Reftables change at each launch anyway, by its own pin. */
	query->is_open_ended |= !config || strcasestr(config, "refstorage");
	watch(query, repository, name, 0);
}

/* In a repository that git cannot open, a task's work could not be saved. So git is to say so. */
static bool has_its_folders(const struct repository *repository)
{
	ACT_ON_FILES_AS(repository->owner);

	return !faccessat(AT_FDCWD, path_join(repository->common_dir, "objects/"), X_OK,
			  AT_EACCESS) &&
	       !faccessat(AT_FDCWD, path_join(repository->common_dir, "refs/"), X_OK, AT_EACCESS);
}

int repository_refs(const struct repository *repository, const char **refs, struct error *err)
{
	static const char *const spaces[] = { LISTED };
	struct query query = {
		.git = repository_git_reading(
			repository,
			ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)", LISTED)),
		.is_open_ended = !has_its_folders(repository),
	};
	struct program_result listed;
	strings answer = { 0 };

	query_watch_ref(&query, repository, "HEAD");
	for (size_t i = 0; i < COUNT(spaces); i++)
		watch(&query, repository, spaces[i], 0);
	query_watch(&query, path_join(repository->common_dir, "packed-refs"));
	if (!answer_recall(&query, &answer)) {
		TRY(program_run(query.git, &listed, err));
		if (listed.output[0])
			APPEND(answer, listed.output);
		/* It has left out a ref whose object is missing, and that may come back. */
		if (!listed.complaint[0])
			answer_keep(&query, answer, true);
	}
	*refs = answer.count ? answer.items[0] : "";
	return 0;
}

int repository_symbolic_ref(const struct repository *repository, const char *name,
			    const char **target, struct error *err)
{
	struct query query = {
		.git = repository_git_reading(repository,
					      ARGUMENTS("symbolic-ref", "--quiet", name)),
	};
	strings answer = { 0 };

	query_watch_ref(&query, repository, name);
	if (!answer_recall(&query, &answer)) {
		TRY(repository_list(query.git, '\n', &answer, err));
		answer_keep(&query, answer, true);
	}
	*target = answer.count ? answer.items[0] : NULL;
	return 0;
}

int repository_branch(const struct repository *repository, const char **ref, struct error *err)
{
	return repository_symbolic_ref(repository, "HEAD", ref, err);
}
