#include "worktree/in_place/stand_in.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "worktree/host/config.h"
#include "worktree/host/repository.h"

#include <sys/stat.h>

/* Git directories that lie deeper in modules/ and worktrees/ are left out. */
enum { DEPTH_MOST = 32 };

/* A copy costs no descriptor, and cannot be gone by the time that it is mounted. */
#define COPIED_MOST KIB(64)
#define LOG_MOST MIB(64)

static const char ref_names[] = "HEAD refs packed-refs";
static const char other_names[] =
	"objects index sharedindex.* shallow commondir gitdir MERGE_HEAD CHERRY_PICK_HEAD "
	"REVERT_HEAD REBASE_HEAD MERGE_MSG rebase-merge rebase-apply sequencer BISECT_*";
static const char *const inner_paths[] = { "info/exclude", "info/attributes",
					   "info/sparse-checkout", "lfs/objects" };

struct making {
	struct config_reader reader;
	bool may_ask_git;
	struct stand_in made;
};

static void add_text(stand_in_parts *parts, const char *path, const char *text)
{
	APPEND(*parts, (struct stand_in_part){ .kind = PART_TEXT, .path = path, .text = text });
}

/* Root reads all, but its task is only the owner of the workspace, with no capabilities. */
static bool is_shut_to_task(const struct making *making, const char *path)
{
	struct stat about;

	if (!caller()->is_root || making->reader.owner.uid != 0)
		return false;
	for (; path_beneath(path, making->reader.top); path = path_parent(path))
		if (lstat(path, &about) == 0 && about.st_uid != 0 &&
		    !(about.st_mode & (S_ISDIR(about.st_mode) ? S_IXOTH : S_IROTH)))
			return true;
	return false;
}

static void add_real(struct making *making, const char *path)
{
	ACT_ON_FILES_AS(making->reader.owner);
	autoclose int handle = open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
	struct stat about;
	size_t size = 0;

	if (handle < 0 || fstat(handle, &about) < 0 || is_shut_to_task(making, path))
		return;

	const char *link = S_ISLNK(about.st_mode) ? read_link(handle, "") : NULL;

	if (link)
		APPEND(making->made.parts,
		       (struct stand_in_part){ .kind = PART_LINK, .path = path, .text = link });
	if (!S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode))
		return;

	const char *text = S_ISREG(about.st_mode) && (size_t)about.st_size <= COPIED_MOST
				   ? read_file(AT_FDCWD, pool_format("/proc/self/fd/%d", handle),
					       COPIED_MOST, &size)
				   : NULL;

	if (text && strlen(text) == size)
		add_text(&making->made.parts, path, text);
	else
		APPEND(making->made.parts,
		       (struct stand_in_part){ .kind = PART_SHARED,
					       .path = path,
					       .is_file = S_ISREG(about.st_mode) });
}

static strings list_names(const struct making *making, const char *path)
{
	ACT_ON_FILES_AS(making->reader.owner);
	autoclose int folder = open_directory(AT_FDCWD, path);

	return folder < 0 || is_shut_to_task(making, path) ? (strings){ 0 } : names_in(folder, ".");
}

/* Returns whether that name may stay in sight. A link out of the workspace is not followed. */
static bool read_config(struct making *making, const char *path, strings *settings)
{
	const char *real = path_resolve(path);

	if (!real || !(text_equal(real, path) || path_within(real, making->reader.top)))
		return true;

	bool is_harmless =
		config_file_read(making->reader, real, settings) && config_is_harmless(*settings);

	config_file_includes(making->reader, path, &making->made.includes);
	if (text_equal(real, path))
		return is_harmless;
	if (!is_harmless)
		APPEND(making->made.includes, real);
	return true;
}

static void add_config(struct making *making, const char *git_dir, bool has_reftables)
{
	const char *path = path_join(git_dir, "config");
	strings settings = { 0 };
	bool is_harmless = read_config(making, path, &settings);
	struct config_options options = { .object_format = settings_object_format(settings),
					  .in_place = true,
					  .lfs = settings_value(settings, "filter.lfs.clean"),
					  .bare = settings_flag(settings, "core.bare") };

	add_text(&making->made.parts, path, config_for_task(settings, &options));
	options.reftables = has_reftables;
	if (!is_harmless)
		add_text(&making->made.configs, path, config_for_task(settings, &options));
}

static const char *ask(const struct making *making, const char *git_dir,
		       const char *const *arguments)
{
	const struct repository repository = { .top = making->reader.top,
					       .git_dir = git_dir,
					       .owner = making->reader.owner };
	struct program git = repository_git(&repository, arguments, NULL);
	struct program_result result;

	git.time_limit = SECONDS(10);
	return making->may_ask_git && program_run(git, &result, IGNORED) == 0 ? result.output
									      : NULL;
}

static void add_refs_of_reftables(struct making *making, const char *git_dir)
{
	const char *branch = ask(making, git_dir, ARGUMENTS("symbolic-ref", "--quiet", "HEAD"));
	const char *head =
		branch ? pool_format("ref: %s", branch)
		       : ask(making, git_dir, ARGUMENTS("rev-parse", "--verify", "HEAD"));
	const char *refs = ask(making, git_dir,
			       ARGUMENTS("for-each-ref", "--format=%(objectname) %(refname)"));

	add_text(&making->made.parts, path_join(git_dir, "HEAD"),
		 head ? head : "ref: refs/heads/unknown\n");
	add_text(&making->made.parts, path_join(git_dir, "packed-refs"), refs ? refs : "");
	APPEND(making->made.parts,
	       (struct stand_in_part){ .kind = PART_FOLDER, .path = path_join(git_dir, "refs") });
}

/* `git pull URL` logs its arguments as they were typed. */
static bool logs_credentials(const struct making *making, const char *git_dir, const char *name)
{
	ACT_ON_FILES_AS(making->reader.owner);
	const char *text = read_file(AT_FDCWD, path_join(git_dir, name), LOG_MOST, NULL);

	if (!text)
		return errno == EFBIG;
	for (const char *at = text; (at = strstr(at, "://")); at++) {
		const char *start = at - text >= 3 && text_after(at - 3, "ssh") ? at - 3 : at;
		const char *url = pool_slice(start, strcspn(start, " \t\n"));

		if (!text_equal(url, url_without_credentials(url)))
			return true;
	}
	return false;
}

static void add_git_dir(struct making *making, const char *git_dir, strings names, int depth);

/* A submodule's name may have slashes in it. */
static void add_git_dirs_in(struct making *making, const char *folder, strings names, int depth)
{
	FOR_EACH (name, names) {
		const char *path = path_join(folder, *name);
		strings inner = depth < DEPTH_MOST ? list_names(making, path) : (strings){ 0 };

		(strings_contain(inner, "HEAD") ? add_git_dir : add_git_dirs_in)(making, path,
										 inner, depth + 1);
	}
}

static void add_git_dir(struct making *making, const char *git_dir, strings names, int depth)
{
	bool has_reftables = strings_contain(names, "reftable");

	if (!names.count)
		return;
	FOR_EACH (name, names) {
		const char *path = path_join(git_dir, *name);
		strings settings = { 0 };

		if (name_matches(*name, other_names) ||
		    (!has_reftables && name_matches(*name, ref_names)))
			add_real(making, path);
		else if (text_equal(*name, "config"))
			add_config(making, git_dir, has_reftables);
		else if (text_equal(*name, "config.worktree") &&
			 !read_config(making, path, &settings))
			add_text(&making->made.configs, path, "");
		else if (text_equal(*name, "modules") || text_equal(*name, "worktrees"))
			add_git_dirs_in(making, path, list_names(making, path), depth);
	}
	for (size_t i = 0; i < COUNT(inner_paths); i++)
		add_real(making, path_join(git_dir, inner_paths[i]));
	if (has_reftables)
		add_refs_of_reftables(making, git_dir);
	making->made.logs_credentials = making->made.logs_credentials ||
					logs_credentials(making, git_dir, "FETCH_HEAD") ||
					logs_credentials(making, git_dir, "logs/HEAD");
}

struct stand_in stand_in_for(struct config_reader reader, const char *git_dir, bool may_ask_git)
{
	struct making making = { .reader = reader, .may_ask_git = may_ask_git };

	add_git_dir(&making, git_dir, list_names(&making, git_dir), 0);
	return making.made;
}
