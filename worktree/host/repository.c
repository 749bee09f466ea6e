#include "worktree/host/repository.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/search_path.h"
#include "common/writable.h"
#include "worktree/host/config.h"
#include "worktree/host/config_file.h"
#include "worktree/host/hooks.h"
#include "worktree/host/makers.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of git's own variables, only those that say how it is set up, and who commits. */
static bool is_passed_to_git(const char *variable)
{
	return name_matches(variable, "GIT_CONFIG_* GIT_EXEC_PATH=* GIT_CEILING_DIRECTORIES=* "
				      "GIT_AUTHOR_NAME=* GIT_AUTHOR_EMAIL=* GIT_COMMITTER_NAME=* "
				      "GIT_COMMITTER_EMAIL=*") ||
	       !name_matches(variable, "GIT_* LC_ALL=* SUDO_UID=* PATH=*");
}

strings repository_tops(const struct repository *repository)
{
	strings tops = { 0 };

	if (!repository->top)
		return tops;
	APPEND(tops, repository->top);
	if (repository->common_dir && text_ends_with(repository->common_dir, "/.git") &&
	    !text_equal(path_parent(repository->common_dir), repository->top))
		APPEND(tops, path_parent(repository->common_dir));
	if (repository->superproject)
		APPEND(tops, repository->superproject);
	return tops;
}

void repository_distrust(const struct repository *repository)
{
	FOR_EACH (top, repository_tops(repository))
		writable_assume(*top);
}

static bool has_distributions_git(const struct repository *repository)
{
	repository_distrust(repository);

	const char *git = search_path_program("git");

	return git && text_same(path_resolve(git), "/usr/bin/git");
}

static strings git_environment(const struct repository *repository)
{
	struct owner owner = repository->owner;
	strings variables = { 0 };

	if (owner.uid == caller()->id.uid) {
		for (char **variable = environ; *variable; variable++)
			if (is_passed_to_git(*variable))
				APPEND(variables, *variable);
	} else {
		/* Root's variables are not for a process that another user can read. */
		APPEND(variables, pool_format("HOME=%s", user_home(owner.uid)));
	}
	/* Another may be a wrapper that needs the caller's folders, which take time to examine. */
	APPEND(variables,
	       pool_format("PATH=%s", has_distributions_git(repository) ? SEARCH_PATH_SYSTEM
									: caller()->search_path));
	/* Its core.worktree may name a folder that the present commit does not have. */
	if (repository->superproject)
		APPEND(variables, "GIT_WORK_TREE=.");
	APPEND(variables, "LC_ALL=C");
	/*
	 * Or a task could make a partial clone fetch, past the proxy, whatever it names as missing.
	 */
	APPEND(variables, "GIT_NO_LAZY_FETCH=1");
	APPEND(variables, "GIT_ALLOW_PROTOCOL=");
	return variables;
}

/* The waits are for the locks that a git gc on the host takes. */
static const char *const own_settings[] = {
	"core.hooksPath=/dev/null",
	"core.fsmonitor=",
	/* It would start with the settings of after a merge, and has hooks of its own. */
	"maintenance.auto=false",
	"gc.auto=0",
	"core.filesRefLockTimeout=10000",
	"core.packedRefsTimeout=10000",
	"reftable.lockTimeout=60000",
};

/* Whether only the user can have decided where `spelled`, another name of `top`, leads. */
static bool is_users_spelling(const char *spelled, const char *top)
{
	const char *link = read_link(AT_FDCWD, spelled);
	const char *folder = path_resolve(path_parent(spelled));

	return folder && !writable_reason(path_parent(spelled)) &&
	       (!link || (text_equal(path_tidy(link, folder), top) &&
			  !strstr(link + strspn(link, "./"), "..")));
}

/*
 * As the user's shell spells it, through links: git matches includeIf "gitdir:" against that name
 * as well as the real one.
 */
static const char *spelled_git_dir(const struct repository *repository)
{
	const char *here = getenv("PWD");
	const char *top = repository->top;

	if (!here || here[0] != '/' || !top || !path_within(repository->git_dir, top) ||
	    !caller()->directory || text_equal(here, caller()->directory))
		return repository->git_dir;
	repository_distrust(repository);
	for (here = path_tidy(here, "/"); !text_equal(here, "/"); here = path_parent(here)) {
		if (text_same(path_resolve(here), top) && is_users_spelling(here, top))
			return path_moved(repository->git_dir, top, here);
	}
	return repository->git_dir;
}

/* A repository in a volume is a container's, and git would obey its settings. */
static const char *refusal_for(const char *folder)
{
	const char *state = folder && strstr(folder, "/" VOLUMES_FOLDER "/")
				    ? path_resolve(state_location())
				    : NULL;

	return state && path_within(folder, path_join(state, VOLUMES_FOLDER))
		       ? pool_format("%s is in a volume, where git is not run on the host; mount "
				     "the volume by its name",
				     folder)
		       : NULL;
}

/* `guards` are more options, which come last and so override the user's settings. */
static struct program make_git(const struct repository *repository, strings guards,
			       const char *const *arguments, const char *const *extra_variables)
{
	strings variables = git_environment(repository);
	strings words = { 0 };

	/* For a reflog's line, a git that knows no address would ask DNS for this machine's name.
	 */
	if (name_matches(arguments[0], "update-ref symbolic-ref") && !getenv("EMAIL"))
		APPEND(variables, pool_format("EMAIL=%s", caller_stand_in_email()));
	APPEND(words, "git");
	if (repository->git_dir)
		APPEND(words, pool_format("--git-dir=%s", spelled_git_dir(repository)));
	for (size_t i = 0; i < COUNT(own_settings); i++)
		strings_extend(&words, ARGUMENTS("-c", own_settings[i]));
	APPEND(variables, HOOKS_OFF_VARIABLE);
	if (repository->quarantine)
		APPEND(variables, pool_format("GIT_OBJECT_DIRECTORY=%s", repository->quarantine));
	return (struct program){ .arguments = CONCAT(words.items, guards.items, arguments).items,
				 .environment = CONCAT(variables.items, extra_variables).items,
				 .directory = repository->git_dir,
				 .user = &repository->owner,
				 .refusal = refusal_for(repository->git_dir)
						    ?: refusal_for(repository->top) };
}

struct program repository_git_reading(const struct repository *repository,
				      const char *const *arguments)
{
	return make_git(repository, (strings){ 0 }, arguments, NULL);
}

struct program repository_git_knowing(const struct repository *repository, strings settings,
				      const char *const *arguments,
				      const char *const *extra_variables)
{
	strings guards = hooks_off(settings);

	if (repository->syncs)
		strings_extend(&guards, ARGUMENTS("-c", "core.fsync=committed,index,reference",
						  "-c", "core.fsyncMethod=fsync"));
	return make_git(repository, guards, arguments, extra_variables);
}

struct program repository_git(const struct repository *repository, const char *const *arguments,
			      const char *const *extra_variables)
{
	strings settings = { 0 };
	struct error err;

	/* With no repository there are no refs or files to change. */
	if (hooks_are_out_of_reach(arguments[0]) || !repository->git_dir)
		return make_git(repository, (strings){ 0 }, arguments, extra_variables);

	int known = repository_settings(repository, &settings, NULL, &err);
	struct program git =
		repository_git_knowing(repository, settings, arguments, extra_variables);

	git.refusal = known < 0 ? pool_copy(err.text) : git.refusal;
	return git;
}

void git_change_variables(struct program *git, const char *prefix, const char *const *instead)
{
	strings others = strings_not_starting(CONCAT(git->environment), prefix);

	git->environment = CONCAT(others.items, instead).items;
}

void repository_lend_path(struct program *git)
{
	git_change_variables(git,
			     "PATH=", ARGUMENTS(pool_format("PATH=%s", caller()->search_path)));
}

int repository_list(struct program git, char separator, strings *items, struct error *err)
{
	struct program_result result;

	TRY(program_try(git, &result, err));
	if (result.status > 1 || (result.status == 1 && result.complaint[0]))
		return fail(err, "git ended with status %d: %s", result.status, result.complaint);
	strings_extend(items, text_split(result.output, result.output_size, separator).items);
	return 0;
}

strings repository_items(struct program git, char separator)
{
	strings items = { 0 };

	repository_list(git, separator, &items, IGNORED);
	return items;
}

int repository_lines(const struct repository *repository, const char *const *arguments,
		     strings *lines, struct error *err)
{
	return repository_list(repository_git(repository, arguments, NULL), '\n', lines, err);
}

const char *repository_ask(const struct repository *repository, const char *const *arguments)
{
	struct program git = repository_git(repository, arguments, NULL);
	struct program_result result;

	return program_run(git, &result, IGNORED) < 0 ? NULL : text_trim(result.output);
}

/* Root takes the owner's place; anybody else stays who they are, and git judges that. */
static int find_owner(struct repository *repository, const char *path, struct error *err)
{
	struct stat about;

	if (lstat(path, &about) < 0)
		return fail_errno(err, "cannot look at %s", path);
	repository->owner = caller()->is_root ? user_with_uid(about.st_uid) : caller()->id;
	return 0;
}

/* Or a user's .git could lead root into somebody else's repository. */
static int check_owner(struct repository *repository, struct error *err)
{
	const char *const folders[] = { repository->git_dir, repository->common_dir };
	struct stat about;

	for (size_t i = 0; i < COUNT(folders); i++) {
		if (stat(folders[i], &about) < 0)
			return fail_errno(err, "cannot look at %s", folders[i]);
		if (caller()->is_root && about.st_uid != repository->owner.uid)
			return fail(err,
				    "the checkout belongs to user %u but %s to user %u; give them "
				    "one owner",
				    repository->owner.uid, folders[i], about.st_uid);
	}
	repository->inode = (int64_t)about.st_ino;
	return 0;
}

static int take_layout(struct repository *repository, strings lines, struct error *err)
{
	enum { FORMAT, IS_BARE, IN_CHECKOUT, GIT_DIR, COMMON_DIR, WAY_UP };
	const char *here = caller()->directory;

	if (lines.count < WAY_UP || lines.count > WAY_UP + 1 || lines.items[COMMON_DIR][0] != '/')
		return fail(err,
			    "cannot understand where git says the repository is; cordon needs git "
			    "2.34 or later, and a path with no line break");

	bool bare = text_equal(lines.items[IS_BARE], "true");

	if (!bare && !text_equal(lines.items[IN_CHECKOUT], "true"))
		return fail(err, "%s is inside a git directory; start cordon in the checkout",
			    here);
	repository->object_format = lines.items[FORMAT];
	repository->git_dir = path_resolve(lines.items[GIT_DIR]);
	repository->common_dir = path_resolve(lines.items[COMMON_DIR]);
	if (!repository->git_dir || !repository->common_dir)
		return fail_errno(err, "cannot find the git directory %s", lines.items[GIT_DIR]);
	repository->top = bare ? repository->git_dir
			       : path_tidy(lines.count > WAY_UP ? lines.items[WAY_UP] : "", here);
	if (text_equal(repository->top, "/"))
		return fail(err, "the repository is /, which cannot be a task's worktree");
	return check_owner(repository, err);
}

int repository_find(struct repository *repository, struct error *err)
{
	const char *here = caller()->directory;
	const char *checkout = checkout_around(here);
	struct program_result result;

	*repository = (struct repository){ .top = checkout };
	TRY(maker_check_around(here, err));
	TRY(find_owner(repository, checkout ? path_join(checkout, ".git") : here, err));

	struct program git =
		HOST_GIT(repository, "rev-parse", "--show-object-format", "--is-bare-repository",
			 "--is-inside-work-tree", "--path-format=absolute", "--git-dir",
			 "--git-common-dir", "--show-cdup");

	git.directory = here;
	git.refusal = refusal_for(here);
	TRY(program_try(git, &result, err));
	if (result.status != 0 && strstr(result.complaint, "not a git repository"))
		return fail(err,
			    "%s is not in a git repository; use --in-place to work in the folder "
			    "itself",
			    here);
	if (result.status != 0)
		return fail(err, "git, as user %u, cannot open the repository: %s",
			    repository->owner.uid, result.complaint);
	return take_layout(repository, text_split(result.output, result.output_size, '\n'), err);
}

int repository_adopt(struct repository *repository, struct error *err)
{
	struct stat about;

	if (!repository->superproject &&
	    maker_of(path_join(repository->top, ".git"), err) != MAKER_USER)
		return -1;
	/* git checks the owner only of a repository that it has found by itself. */
	if (lstat(repository->git_dir, &about) < 0 || !S_ISDIR(about.st_mode) ||
	    (!caller()->is_root && about.st_uid != caller()->id.uid))
		return fail(err, "%s is no git directory of yours", repository->git_dir);
	TRY(find_owner(repository, path_join(repository->superproject ?: repository->top, ".git"),
		       err));
	return check_owner(repository, err);
}

/* Only of the distribution's git is it known which files it reads. */
static void watch_settings(struct query *query, const struct repository *repository)
{
	const struct config_reader reader = { .owner = repository->owner, .top = repository->top };
	strings files = config_files_of_user(repository->owner);

	query->is_open_ended = !has_distributions_git(repository) || !repository->common_dir ||
			       !text_same(getenv("HOME"), caller()->home);
	for (const char *const *variable = query->git.environment; *variable; variable++)
		query->is_open_ended |=
			text_after(*variable, "GIT_CONFIG_") && strcasestr(*variable, "include");
	if (query->is_open_ended)
		return;
	APPEND(files, path_join(repository->common_dir, "config"));
	APPEND(files, path_join(repository->git_dir, "config.worktree"));
	query_watch(query, path_join(repository->git_dir, "commondir"));
	/* For includeIf "onbranch:". */
	if (config_files_watch(query, reader, files))
		query_watch_ref(query, repository, "HEAD");
}

static struct program git_for_settings(const struct repository *repository)
{
	return repository_git_reading(repository,
				      ARGUMENTS("config", "--list", "-z", "--show-scope"));
}

/* The global ones come first, and `global` is their number. */
static int list_settings(struct program git, strings *settings, size_t *global, struct error *err)
{
	strings items = { 0 };

	TRY(repository_list(git, '\0', &items, err));
	/* Those of our own command line come last. */
	for (size_t i = 0; i + 1 + 2 * COUNT(own_settings) < items.count; i += 2) {
		APPEND(*settings, items.items[i + 1]);
		*global += text_equal(items.items[i], "global") ||
			   text_equal(items.items[i], "system");
	}
	return 0;
}

int repository_all_settings(const struct repository *repository, strings *settings,
			    struct error *err)
{
	return list_settings(git_for_settings(repository), settings, &(size_t){ 0 }, err);
}

int repository_settings(const struct repository *repository, strings *settings, strings *global,
			struct error *err)
{
	static const char end_of_global[] = "-";
	struct query query = { .git = git_for_settings(repository) };
	strings answer = { 0 };
	strings all = { 0 };
	size_t count = 0;

	watch_settings(&query, repository);
	if (!answer_recall(&query, &answer)) {
		TRY(list_settings(query.git, &all, &count, err));

		bool may_store = config_reduce((strings){ all.items, count }, &answer);

		APPEND(answer, end_of_global);
		if (all.count)
			may_store &= config_reduce(
				(strings){ all.items + count, all.count - count }, &answer);
		answer_keep(&query, answer, may_store);
	}
	*settings = (strings){ 0 };
	FOR_EACH (item, answer) {
		if (!text_equal(*item, end_of_global)) {
			APPEND(*settings, *item);
		} else if (global) {
			*global = *settings;
			UNSHARE(*global);
		}
	}
	return 0;
}

const char *settings_value(strings settings, const char *key)
{
	const char *value = NULL;

	FOR_EACH (setting, settings) {
		const char *rest = text_after(*setting, key);

		if (rest && (!*rest || *rest == '\n'))
			value = *rest ? rest + 1 : "true";
	}
	return value;
}

const char *setting_key(const char *setting)
{
	return pool_slice(setting, strcspn(setting, "\n"));
}

const char *settings_object_format(strings settings)
{
	return text_same(settings_value(settings, "extensions.objectformat"), "sha256") ? "sha256"
											: "sha1";
}

bool settings_flag(strings settings, const char *key)
{
	const char *value = settings_value(settings, key);

	return value && (strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0 ||
			 strcasecmp(value, "on") == 0 || strtoll(value, NULL, 0) != 0);
}

const char *repository_home(const struct repository *repository)
{
	return config_home(repository->owner);
}

bool repository_is_bare(const struct repository *repository)
{
	return text_equal(repository->top, repository->git_dir);
}

bool repository_is_object_name(const struct repository *repository, const char *text)
{
	return text && text_made_of(text, TEXT_HEX) &&
	       strlen(text) == (text_equal(repository->object_format, "sha256") ? 64 : 40);
}

static int look_up(const struct repository *repository, const char *revision, const char **name,
		   struct error *err)
{
	struct program git = HOST_GIT(repository, "rev-parse", "--quiet", "--verify",
				      "--end-of-options", revision);
	struct program_result result;

	TRY(program_try(git, &result, err));
	*name = text_trim(result.output);
	if (result.status != 0 || !repository_is_object_name(repository, *name))
		*name = NULL;
	return 0;
}

int repository_resolve(const struct repository *repository, const char *revision,
		       const char **commit, struct error *err)
{
	const char *wanted = revision ? revision : "HEAD";
	const char *object;

	TRY(look_up(repository, pool_format("%s^{commit}", wanted), commit, err));
	if (*commit)
		return 0;
	/* Either there is no such name, or it is of a form such as :/text that takes no suffix. */
	TRY(look_up(repository, wanted, &object, err));
	if (object)
		TRY(look_up(repository, pool_format("%s^{commit}", object), commit, err));
	if (*commit || (!revision && !object))
		return 0;
	return fail(err, "'%s' names no commit in %s; give --from a branch, a tag or a commit",
		    wanted, repository->top);
}

const char *repository_file(const struct repository *repository, const char *folder,
			    const char *name)
{
	/* Its text goes to the task, so it must not be a link to something else. */
	autoclose int fd = open_as(repository->owner, AT_FDCWD, path_join(folder, name),
				   O_RDONLY | O_NONBLOCK);

	return fd < 0 ? NULL : read_rest(fd, MIB(64), NULL);
}

int open_as(struct owner owner, int folder, const char *path, int flags)
{
	ACT_ON_FILES_AS(owner);

	return open_without_links(folder, path, flags, 0);
}

const char *read_file_as(struct owner owner, const char *path, size_t most, size_t *size)
{
	ACT_ON_FILES_AS(owner);

	return read_file(AT_FDCWD, path, most, size);
}
