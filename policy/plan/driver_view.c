#include "policy/plan/driver_view.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/search_path.h"
#include "common/writable.h"
#include "policy/plan/environment.h"
#include "worktree/git_order.h"
#include "worktree/host/command_paths.h"
#include "worktree/host/copy.h"

#include <sys/stat.h>

static const struct known_program {
	const char *name;
	const char *folder; /* of the git directory; lent read-only */
} known_programs[] = {
	{ "git-lfs", "lfs/objects" },
	{ "git-crypt", "git-crypt/keys" },
	{ "cat" },
	{ "true" },
};

/* Besides those of the driver's own section. */
static const char *const carried[] = { "user.name", "user.email", "merge.conflictstyle",
				       "lfs.fetchinclude", "lfs.fetchexclude" };

static const char scripts[] = "*.sh *.bash *.py *.pl *.rb *.js *.mjs *.awk *.sed *.jq";

static const struct known_program *known_program_of(const char *command)
{
	const char *start = command + (command[0] == '"');
	const char *word = text_after(command, "git lfs ")
				   ? "git-lfs"
				   : pool_slice(start, strcspn(start, "\" "));

	/* Nothing with which a shell would start a second program. */
	if (!text_made_of(command, TEXT_ALPHANUMERIC " \"%+-./=_") ||
	    (strchr(word, '/') && (word[0] != '/' || writable_reason(word))))
		return NULL;
	for (size_t i = 0; i < COUNT(known_programs); i++)
		if (text_equal(word[0] == '/' ? path_name(word) : word, known_programs[i].name))
			return &known_programs[i];
	return NULL;
}

bool driver_view_is_known(const char *command)
{
	return known_program_of(command) != NULL;
}

static struct mount_step share(const struct repository *source, const char *from, const char *to,
			       bool writable)
{
	return (struct mount_step){ .source = from,
				    .target = to,
				    .writable = writable,
				    .idmapped = true,
				    .owner = source->owner };
}

static int lend_folder(const struct repository *source, const char *name, const char *work,
		       struct driver_request *request, struct error *err)
{
	const char *const git_dirs[] = { source->git_dir, source->common_dir };
	ACT_ON_FILES_AS(source->owner);

	for (size_t i = 0; i < COUNT(git_dirs); i++) {
		const char *folder = path_join(git_dirs[i], name);
		autoclose int fd = open_directory(AT_FDCWD, folder);

		if (fd < 0)
			continue;
		if (make_folders(pool_format("%s/.git/%s", work, name), 0700) < 0)
			return fail_errno(err, "cannot make a folder in %s", work);
		APPEND(request->shares,
		       share(source, folder, pool_format("%s/.git/%s", source->top, name), false));
		break;
	}
	return 0;
}

/* Any other file that a command names may be its key. */
static bool is_program(const char *path, const struct stat *about)
{
	return S_ISREG(about->st_mode) &&
	       ((about->st_mode & S_IXUSR) || name_matches(path_name(path), scripts));
}

/* As the user has it now, which HEAD may not. If this fails, so does the driver, and says why. */
static void copy_program(const char *path, const char *work, const char *name,
			 const struct stat *about)
{
	autoclose int from = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	autoclose int top = open_directory(AT_FDCWD, work);
	autoclose int folder = top < 0 ? -1 : open_parent_beneath(top, name, false);

	if (from < 0 || folder < 0)
		return;
	unlinkat(folder, path_name(path), 0);

	autoclose int to =
		open_without_links(folder, path_name(path), O_WRONLY | O_CREAT | O_EXCL, 0700);

	if (to >= 0 && copy_data(from, to, about->st_size) < 0)
		unlinkat(folder, path_name(path), 0);
}

static void lend_programs(const struct repository *source, const char *command, const char *work,
			  struct driver_request *request)
{
	strings paths = command_paths(command, source->top, repository_home(source));
	ACT_ON_FILES_AS(source->owner);
	struct stat about;

	FOR_EACH (each, paths) {
		const char *path = path_tidy(*each, "/");
		const char *real = path_resolve(path);

		if (!real || stat(real, &about) < 0 || !is_program(path, &about))
			continue;
		if (path_beneath(path, source->top)) {
			if (!known_program_of(command))
				copy_program(path, work, path_below(path, source->top) + 1, &about);
		} else if (text_equal(path_name(path_parent(path)), "bin")) {
			/* With its installation, as the Python of a virtualenv needs. */
			request->search_path =
				pool_format("%s:%s", request->search_path, path_parent(path));
		} else {
			APPEND(request->programs, share(source, real, path, false));
		}
	}
}

static bool is_carried(const char *key, const struct driver *driver)
{
	const char *rest = text_after(key, driver->section);

	return TEXT_AMONG(key, carried) || (rest && strrchr(key, '.') == rest);
}

static void add_variables(strings settings, const struct driver *driver, strings *variables)
{
	const char *skips = getenv("GIT_LFS_SKIP_SMUDGE");
	size_t count = 0;

	FOR_EACH (setting, settings) {
		const char *key = pool_slice(*setting, strcspn(*setting, "\n"));

		if (!is_carried(key, driver))
			continue;
		APPEND(*variables, pool_format("GIT_CONFIG_KEY_%zu=%s", count, key));
		APPEND(*variables, pool_format("GIT_CONFIG_VALUE_%zu=%s", count++,
					       settings_value(settings, key)));
	}
	APPEND(*variables, pool_format("GIT_CONFIG_COUNT=%zu", count));
	APPEND(*variables, "GIT_CONFIG_NOSYSTEM=1");
	if (skips)
		APPEND(*variables, pool_format("GIT_LFS_SKIP_SMUDGE=%s", skips));
	environment_add_locale(variables);
}

int driver_view_plan(const struct rehearsal *rehearsal, const struct question *question,
		     const char *files, struct plan *plan, struct error *err)
{
	const struct repository *source = rehearsal->source;
	const char *command = question->driver->commands[question->action];
	const struct known_program *known = known_program_of(command);
	const char *search_path = search_path_folders(caller()->search_path,
						      ARGUMENTS("git", known ? known->name : NULL));
	struct driver_request request = { .top = source->top, .search_path = search_path };
	struct rehearsal files_of = *rehearsal;
	const char *work;

	files_of.head = known ? NULL : rehearsal->head;
	TRY(rehearsal_check_out(&files_of, &work, err));
	TRY(rehearsal_make_git_dir(source, path_join(work, ".git"), err));
	APPEND(request.shares, share(source, work, source->top, true));
	APPEND(request.shares, share(source, files, INNER_DRIVER_FILES, true));
	if (known && known->folder)
		TRY(lend_folder(source, known->folder, work, &request, err));
	lend_programs(source, command, work, &request);
	TRY(plan_driver(&request, plan, err));
	environment_set(&plan->environment, pool_format("PATH=%s", search_path));
	add_variables(rehearsal->replay->settings, question->driver, &plan->environment);
	return 0;
}
