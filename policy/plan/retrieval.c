/* Bringing parts of the hidden folders back, read-only. What is not there is passed over. */

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/links.h"
#include "policy/plan/parts.h"
#include "policy/plan/venv.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MATCHES_MOST = 200 };

const char *retrieval_place(const struct retrieval *retrieval, const char *spelled)
{
	const char *path = path_tidy(spelled, "/");

	return path_moved(path, caller()->home, retrieval->layout->home) ?: path;
}

bool retrieval_withholds(const struct retrieval *retrieval, const char *path)
{
	return path_within_any(path, retrieval->withheld);
}

static bool is_out_of_sight(const struct layout *layout, const char *path)
{
	const struct mount_step *top = mount_plan_top(&layout->plan, path);

	if (top && (top->is_users_scratch || (top->kind == MOUNT_SHARE && !top->is_host_entry)))
		return false;
	return !top || layout_is_private(layout, path);
}

bool retrieval_is_due(const struct retrieval *retrieval, const char *path)
{
	return is_out_of_sight(retrieval->layout, path) &&
	       !path_holds_any(path, retrieval->layout->private) &&
	       !retrieval_withholds(retrieval, path);
}

bool retrieval_shows(const struct retrieval *retrieval, const char *path)
{
	const struct mount_plan *plan = &retrieval->layout->plan;
	const struct mount_step *top = mount_plan_top(plan, path);

	/* A worktree lacks what git ignores, such as the checkout's virtualenv. */
	if ((top && top->is_worktree) || retrieval_withholds(retrieval, path))
		return false;
	if (!is_out_of_sight(retrieval->layout, path))
		return true;
	for (size_t i = retrieval->first_step; i < plan->steps.count; i++)
		if (path_within(plan->steps.items[i].target, path))
			return retrieval_is_due(retrieval, path);
	return false;
}

/* A virtualenv or a folder of dotfiles may have been a workspace. There only lib64 is a link. */
static bool is_misleading(const struct layout *layout, const char *path, const char *source)
{
	strings trusted = managers_folders(layout->home);
	const char *folder = path_resolve(path_parent(path));

	return !folder || path_untrusted_link(path, layout->home, true, trusted) ||
	       (!text_after(path_name(source), "lib") &&
		!text_equal(path_name(source), path_name(path)) &&
		path_untrusted_link(path_join(folder, path_name(path)), layout->home, false,
				    trusted));
}

/* What is to be mounted at `path`, or NULL. */
static const char *source_for(const struct retrieval *retrieval, const char *path)
{
	const struct layout *layout = retrieval->layout;
	/* The look comes first, since to resolve a path that is not there costs a call a name. */
	const char *source = access(path, F_OK) == 0 && retrieval_is_due(retrieval, path)
				     ? path_resolve(path)
				     : NULL;

	/* A link must not bring back a whole home, or what the user hid. */
	if (!source || path_holds_any(source, layout->private) ||
	    retrieval_withholds(retrieval, source))
		return NULL;
	return text_equal(source, path) || !is_misleading(layout, path, source) ? source : NULL;
}

/* As a profile of Nix's is: there is nothing in it that the task cannot read anyway. */
static bool is_installed(const struct retrieval *retrieval, const char *source)
{
	const struct mount_step *top = mount_plan_top(&retrieval->layout->plan, source);

	return top && top->is_host_entry && !is_out_of_sight(retrieval->layout, source);
}

static void share(const struct retrieval *retrieval, const char *path, const char *source,
		  strings only)
{
	layout_share(retrieval->layout,
		     (struct mount_step){
			     .target = path, .source = source, .optional = true, .only = only },
		     IGNORED);
}

static void cover(struct mount_plan *plan, const char *place, const struct private_file *file)
{
	/* A grant of that very file wins. */
	if (text_equal(mount_plan_top(plan, place)->target, place))
		return;
	mount_plan_add(
		plan,
		(struct mount_step){
			file->stand_in ? MOUNT_TEXT : MOUNT_HIDE, place, .text = file->stand_in,
			.wants_listing = true, .optional = true,
			.why = "emptied: in a toolchain, and private or able to hold a token",
			.change = pool_format("--ro %s shares it", text_shell_word(file->path)) });
}

void retrieve(const struct retrieval *retrieval, const char *path)
{
	const char *source = source_for(retrieval, path);

	if (!source)
		return;

	strings entries = { 0 };

	/* Entry by entry, as the probes look for each top-level folder of the host. */
	if (text_equal(path_parent(path), "/") &&
	    (list_folder(AT_FDCWD, source, &entries) < 0 || !entries.count))
		return;
	strings_sort_unique(&entries);

	private_files files = is_installed(retrieval, source)
				      ? (private_files){ 0 }
				      : private_files_in(source, retrieval->of_downloads);

	if (files.count > PRIVATE_FILES_MOST) {
		say("%s has over %d private files, so the task does not get it; --ro shares it",
		    source, PRIVATE_FILES_MOST);
		return;
	}
	share(retrieval, path, source, entries);
	FOR_EACH (file, files)
		cover(&retrieval->layout->plan, path_moved(file->path, source, path), file);
}

void retrieve_programs(const struct retrieval *retrieval, const char *folder)
{
	const char *source = source_for(retrieval, folder);
	bool is_whole = source && is_installed(retrieval, source);
	strings programs = source && !is_whole ? programs_in(source) : (strings){ 0 };
	const char *activate = path_join(folder, "activate");
	bool is_venvs = programs.count &&
			S_ISREG(file_mode(AT_FDCWD, activate, AT_SYMLINK_NOFOLLOW)) &&
			file_exists(AT_FDCWD, path_join(path_parent(folder), VENV_SETTINGS));

	if (is_venvs) {
		APPEND(programs, "activate");
		strings_sort_unique(&programs);
	}
	if (is_whole || programs.count)
		share(retrieval, folder, source, programs);
	if (is_venvs)
		cover(&retrieval->layout->plan, activate,
		      &(struct private_file){ activate, venv_activation(path_parent(folder)) });
}

/* Not glob(), to which the root would be a pattern too. The matches need not exist. */
static void find_matches(const char *root, const char *pattern, strings *found)
{
	size_t length = strcspn(pattern, "/");
	const char *first = pool_slice(pattern, length);
	strings names = { 0 };

	if (!strpbrk(pattern, "*[")) {
		APPEND(*found, pattern[0] ? path_join(root, pattern) : root);
		return;
	}
	if (strpbrk(first, "*["))
		list_folder(AT_FDCWD, path_join(root, "."), &names);
	else
		APPEND(names, first);
	FOR_EACH (name, names)
		if (fnmatch(first, *name, FNM_PERIOD) == 0)
			find_matches(path_join(root, *name),
				     pattern + length + (pattern[length] == '/'), found);
}

void retrieve_matches(const struct retrieval *retrieval, const char *root,
		      const char *const *patterns)
{
	strings found = { 0 };

	for (; *patterns; patterns++)
		find_matches(root, *patterns, &found);
	for (size_t i = 0; i < found.count && i < MATCHES_MOST; i++)
		retrieve(retrieval, found.items[i]);
}

bool retrieval_finds(const char *root, const char *pattern)
{
	strings found = { 0 };

	find_matches(root, pattern, &found);
	FOR_EACH (path, found)
		if (access(*path, F_OK) == 0)
			return true;
	return false;
}
