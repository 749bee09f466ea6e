/* The search for the paths of protection.h, in a tree that a task has had for its own. */
#include "worktree/in_place/protection.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "common/progress.h"
#include "worktree/host/copy.h"
#include "worktree/host/makers.h"
#include "worktree/host/rights.h"
#include "worktree/in_place/in_place.h"
#include "worktree/in_place/inert.h"
#include "worktree/in_place/listings.h"
#include "worktree/lists.h"

#include <limits.h>
#include <sys/stat.h>

/* A folder beyond these is not looked into, and counts as such a path itself. */
enum { DEPTH_MOST = 100, PATH_MOST = 2048 };

/* Of a git directory with another name than .git. Without the first it is none. */
static const char *const git_parts[] = { "HEAD", "commondir", "config", "config.worktree",
					 "hooks" };

struct walk {
	struct protection *protection;
	struct listings *listings;
	protected_visitor *visit;
	void *context;
	struct error *err;
};

struct folder {
	int fd;
	const char *path; /* "" or "a/b/" */
	int depth;
	struct stat about; /* zeroed if it is not known */
	bool changed;	   /* it, or one above it, which may have been moved here */
	bool unvisited;	   /* it is searched for git directories alone */
	strings subfolders;
	strings suspect_folders;
	strings package_folders;
	LIST(struct protected) suspects;
	bool has_head;
	strings git_names;
	/* A task's repositories that are left alone: its .git, and itself as a bare one. */
	bool spares_dot_git, is_spared;
};

bool protection_passes_over(const char *path)
{
	return list_has_match(text_pieces(path, '/'), PACKAGE_FOLDERS);
}

static int visit_entry(const struct walk *walk, struct protected entry)
{
	const char *path = path_join(walk->protection->top, entry.path);

	if (flag_is_lifted(entry.path, walk->protection->rules) ||
	    path_within_any(path, walk->protection->skipped) ||
	    (walk->protection->since && !protection_can_be_made(walk->protection, path)) ||
	    !file_exists(entry.folder, entry.name))
		return 0;
	return walk->visit(walk->context, &entry, walk->err);
}

static struct protected entry_in(const struct folder *folder, const char *name)
{
	return (struct protected){ folder->fd, name, pool_format("%s%s", folder->path, name) };
}

/* It would put a part of what the walk leaves out among the user's own folders. */
static bool leads_into_packages(const struct walk *walk, const struct folder *folder,
				const char *name)
{
	const char *top = walk->protection->top;

	if (name_matches(name, PACKAGE_FOLDERS) || !S_ISDIR(file_mode(folder->fd, name, 0)))
		return false;

	const char *target = path_resolve(pool_format("%s/%s%s", top, folder->path, name));

	return !target ||
	       (path_within(target, top) && protection_passes_over(path_below(target, top)));
}

static bool is_suspect(const struct walk *walk, const struct folder *folder, const char *name,
		       bool is_link)
{
	return strcasecmp(name, ".git") == 0 ||
	       (flag_sieve_passes(&walk->listings->sieve, name) &&
		flag_of(pool_format("%s%s%s", folder->path, name, is_link ? "" : "/"),
			walk->protection->rules) == FLAG_CONFIGURATION);
}

/* A package that is a clone. The search goes no deeper, as these folders are vast. */
static void note_cloned_packages(const struct walk *walk, int parent, const char *path)
{
	autoclosedir DIR *listing = open_listing(parent, path_name(path_join("/", path)));

	FOR_EACH_ENTRY (entry, listing) {
		char inner[NAME_MAX + sizeof "/.git"] = "";

		if (entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN)
			continue;
		text_append(inner, sizeof inner, "%s/.git", entry->d_name);
		if (entry->d_name[0] == '@' && !strstr(path, "/@"))
			note_cloned_packages(walk, dirfd(listing), path_join(path, entry->d_name));
		else if (S_ISDIR(file_mode(dirfd(listing), inner, AT_SYMLINK_NOFOLLOW)))
			APPEND(walk->protection->git_dirs, path_join(path, inner));
	}
}

static void sort_entry(const struct walk *walk, struct folder *folder, const char *name, int type)
{
	folder->has_head = folder->has_head || strcasecmp(name, "HEAD") == 0;
	if (name_hints_at_a_git_directory(name))
		APPEND(folder->git_names, pool_copy(name));
	if (is_suspect(walk, folder, name, type == DT_LNK)) {
		APPEND(folder->suspects, entry_in(folder, pool_copy(name)));
		if (type == DT_DIR)
			APPEND(folder->suspect_folders, pool_copy(name));
	} else if (type == DT_LNK && !folder->unvisited &&
		   leads_into_packages(walk, folder, name)) {
		APPEND(folder->suspects,
		       (struct protected){ folder->fd, pool_copy(name),
					   pool_format("%s%s", folder->path, name), true });
	} else if (type == DT_DIR) {
		strings *list = name_matches(name, PACKAGE_FOLDERS) ? &folder->package_folders
								    : &folder->subfolders;

		APPEND(*list, pool_copy(name));
	}
}

static bool is_bare(const struct folder *folder)
{
	return folder->has_head && names_make_a_git_directory(folder->git_names);
}

/* There the user's git would turn to the task's repository, and push to its remotes. */
static bool is_among_users_files(const char *git)
{
	const char *folder = text_ends_with(git, "/.git") ? path_parent(git) : git;
	const char *top = checkout_of_user(path_parent(folder));

	return top && checkout_tracks(top, folder);
}

/* For the repository `name` in the folder, which is "." for a bare one. */
static bool is_left_to_tasks(const struct walk *walk, const struct folder *folder, const char *name)
{
	struct protection *protection = walk->protection;
	const char *git = path_tidy(entry_in(folder, name).path, protection->top);
	const char *identity = maker_identity(folder->fd, name, git);
	bool is_own = protection->had_git && !folder->depth && name[1];

	if (!identity)
		return false;
	if (!protection->since) {
		if (!is_own && maker_of(git, IGNORED) == MAKER_TASK)
			return true;
		APPEND(protection->repositories, identity);
		APPEND(protection->users_gits, git);
		return false;
	}
	if (is_own || !protection_can_be_made(protection, path_join(git, "HEAD")) ||
	    strings_contain(protection->repositories, identity) ||
	    protection_is_too_young(protection, folder->fd, name))
		return false;
	if (maker_mark(protection->state, identity, git) < 0) {
		protection->unmarked = git;
		return false;
	}
	return !folder->unvisited && !is_among_users_files(git) &&
	       repository_is_inert((struct config_reader){ caller()->id, protection->top }, git);
}

static void sort_repositories(const struct walk *walk, struct folder *folder)
{
	FOR_EACH (suspect, folder->suspects)
		if (strcasecmp(suspect->name, ".git") == 0)
			folder->spares_dot_git = is_left_to_tasks(walk, folder, ".git");
	folder->is_spared = is_bare(folder) && is_left_to_tasks(walk, folder, ".");
}

static bool is_spared(const struct folder *folder, const char *name)
{
	return folder->spares_dot_git && text_equal(name, ".git");
}

static int visit_git_parts(const struct walk *walk, const struct folder *folder)
{
	/* To lift .git is to lift repositories, whatever they are called. */
	if (!is_bare(folder) || folder->is_spared ||
	    flag_is_lifted(pool_format("%s.git", folder->path), walk->protection->rules))
		return 0;
	for (size_t i = 0; i < COUNT(git_parts); i++) {
		int gone = visit_entry(walk, entry_in(folder, git_parts[i]));

		if (gone < 0 || (gone && i == 0))
			return gone;
	}
	return 0;
}

static int walk_anchored(const struct walk *walk, int top);
static int walk_subfolder(const struct walk *walk, const struct folder *parent, const char *name);

static int visit_suspects(const struct walk *walk, const struct folder *folder)
{
	TRY(visit_git_parts(walk, folder));
	FOR_EACH (suspect, folder->suspects)
		if (!is_spared(folder, suspect->name))
			TRY(visit_entry(walk, *suspect));
	return 0;
}

/* Also where the visits stop: an agent keeps the clones of its plugins among its settings. */
static int note_git_dirs(const struct walk *walk, const struct folder *folder)
{
	struct folder unvisited = *folder;

	unvisited.unvisited = true;
	if (is_bare(folder) && !folder->is_spared)
		APPEND(walk->protection->git_dirs, folder->path);
	FOR_EACH (name, folder->package_folders)
		note_cloned_packages(walk, folder->fd, entry_in(folder, *name).path);
	FOR_EACH (name, folder->suspect_folders)
		if (strcasecmp(*name, ".git") != 0)
			TRY(walk_subfolder(walk, &unvisited, *name));
		else if (!is_spared(folder, *name))
			APPEND(walk->protection->git_dirs, entry_in(folder, *name).path);
	return 0;
}

static int walk_folder(const struct walk *walk, int parent, const char *name, struct folder *folder)
{
	const char *entry = listings_recall(walk->listings, &folder->about);

	if (entry && !*entry && folder->depth > 0)
		return 0;
	progress_tick(NO_DEADLINE);

	autoclosedir DIR *listing = open_listing(parent, name);

	if (!listing && (errno == ENOENT || errno == EACCES || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!listing || (!entry && !(entry = listings_read(walk->listings, listing))))
		return fail_errno(walk->err, "cannot look into %s/%.500s", walk->protection->top,
				  folder->path);
	folder->fd = dirfd(listing);
	for (; *entry; entry += strlen(entry) + 1)
		sort_entry(walk, folder, entry + 1, *entry);
	if (walk->protection->mounted.count)
		sort_repositories(walk, folder);
	if (!folder->unvisited)
		TRY(visit_suspects(walk, folder));
	if (!walk->protection->since)
		TRY(note_git_dirs(walk, folder));
	FOR_EACH (subfolder, folder->subfolders)
		TRY(walk_subfolder(walk, folder, *subfolder));
	return folder->depth == 0 && !folder->unvisited ? walk_anchored(walk, folder->fd) : 0;
}

/* The same, once a task has run. */
static int walk_again(const struct walk *walk, int parent, const char *name, struct folder *folder)
{
	const struct stat *about = &folder->about;

	folder->changed |= SECONDS(about->st_ctime) + CTIME_MARGIN >= walk->protection->since;
	/* With two links it has no folder in it. A task's own .git file can be written over. */
	if (!folder->changed && about->st_nlink == 2 && folder->depth > 0 &&
	    !(walk->protection->mounted.count && file_exists(parent, path_join(name, ".git"))))
		return 0;

	/* git finds a repository in a folder that cannot be listed, too. */
	LEND_RIGHTS(parent, name, about, S_IRUSR | S_IXUSR);

	return walk_folder(walk, parent, name, folder);
}

/* A task can give itself the rights that this search lacks. */
static bool is_shut_by_its_owner(const struct stat *about)
{
	return S_ISDIR(about->st_mode) && !caller()->is_root && about->st_uid == caller()->id.uid &&
	       (~about->st_mode & (S_IRUSR | S_IXUSR));
}

static int walk_into(const struct walk *walk, int parent, const char *name, struct folder *folder)
{
	if (fstatat(parent, name, &folder->about, AT_SYMLINK_NOFOLLOW) < 0 &&
	    walk->protection->since)
		return 0;
	if (!walk->protection->since && is_shut_by_its_owner(&folder->about)) {
		APPEND(walk->protection->unsearched, folder->path);
		return 0;
	}
	return (walk->protection->since ? walk_again : walk_folder)(walk, parent, name, folder);
}

static bool leads_to_a_mount(const struct protection *protection, const char *folder)
{
	if (!protection->mounted.count || text_equal(protection->mounted.items[0], protection->top))
		return true;

	const char *path = path_tidy(folder, protection->top);

	return path_within_any(path, protection->mounted) ||
	       path_holds_any(path, protection->mounted);
}

static int walk_subfolder(const struct walk *walk, const struct folder *parent, const char *name)
{
	struct protection *protection = walk->protection;
	struct folder folder = { .path = pool_format("%s%s/", parent->path, name),
				 .depth = parent->depth + 1,
				 .changed = parent->changed,
				 .unvisited = parent->unvisited };

	if (folder.depth > DEPTH_MOST || strlen(folder.path) > PATH_MOST) {
		if (!protection->since)
			APPEND(protection->unsearched, folder.path);
		return folder.unvisited ? 0 : visit_entry(walk, entry_in(parent, name));
	}
	if (protection->skipped.count &&
	    path_within_any(path_join(protection->top, folder.path), protection->skipped))
		return 0;
	if (protection->since && !leads_to_a_mount(protection, folder.path))
		return 0;
	return walk_into(walk, parent->fd, name, &folder);
}

/* Visits the path, or the first link on the way to it. `done` is the length of what is behind us.
 */
static int walk_down(const struct walk *walk, int folder, const char *path, size_t done)
{
	size_t end = done + strcspn(path + done, "/");
	const char *name = pool_slice(path + done, end - done);
	struct stat about;

	if (strcasecmp(name, ".git") == 0 || fstatat(folder, name, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	if (!path[end] || S_ISLNK(about.st_mode))
		return visit_entry(walk, (struct protected){ folder, name, pool_slice(path, end) });
	/* It lies in a folder that has been visited as a whole. */
	if (flag_of(pool_slice(path, end + 1), walk->protection->rules) == FLAG_CONFIGURATION)
		return 0;

	LEND_RIGHTS(folder, name, &about, S_IXUSR);
	autoclose int next = open_directory(folder, name);

	return next < 0 ? 0 : walk_down(walk, next, path, end + 1);
}

/* By index, since the survey's visitor adds to them. */
static int walk_anchored(const struct walk *walk, int top)
{
	const strings *anchored = &walk->protection->anchored;

	for (size_t i = 0; i < anchored->count; i++) {
		bool is_done = text_equal(anchored->items[i], "*");

		for (size_t earlier = 0; earlier < i && !is_done; earlier++)
			is_done = path_within(anchored->items[i], anchored->items[earlier]);
		if (!is_done)
			TRY(walk_down(walk, top, anchored->items[i], 0));
	}
	return 0;
}

int protection_walk(struct protection *protection, protected_visitor *visit, void *context,
		    struct error *err)
{
	autocloselistings struct listings listings = { 0 };
	const struct walk walk = { protection, &listings, visit, context, err };
	autoclose int parent = open_directory(AT_FDCWD, path_parent(protection->top));
	struct folder top = { .path = "" };
	SHOW_PROGRESS("looking through the workspace");

	FOR_EACH (pattern, protection->rules.lifted)
		top.unvisited |= text_equal(*pattern, "*");
	if (top.unvisited && protection->since && !protection->mounted.count)
		return 0;
	if (parent < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot reach %s", protection->top);
	if (listings_open(&listings, protection->state, protection->top, protection->rules) < 0)
		return fail_errno(err, "cannot look into %s", protection->top);
	TRY(walk_into(&walk, parent, path_name(protection->top), &top));
	if (!protection->since)
		listings_keep(&listings);
	return 0;
}
