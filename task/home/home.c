#include "task/home/home.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/remove.h"
#include "policy/plan/credentials.h"
#include "policy/plan/environment.h"
#include "task/home/scratch_view.h"
#include "task/summary.h"
#include "worktree/underlay.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>

/* As mounts/build.c makes the mount point of a file. */
enum { PLACEHOLDER_MODE = S_IFREG | 0444, ASIDE_NAME_MOST = 200 };

struct preparation {
	const struct mount_step *home;
	int folder;
	bool is_new;
	struct stack layers; /* of a home that has any */
	home_points points;
};

/* Opens a folder, and gives its owner back the permissions that the task may have taken off it. */
static int enter(int parent, const char *name)
{
	autoclose int folder = open_directory(parent, name);
	struct stat about;

	if (folder < 0 || fstat(folder, &about) < 0)
		return -1;
	if ((about.st_mode & S_IRWXU) != S_IRWXU)
		TRY(chmod(pool_format("/proc/self/fd/%d", folder), about.st_mode | S_IRWXU));
	return take_fd(&folder);
}

/* The folder that the relative `path` is in. */
static int enter_parent(int home, const char *path)
{
	autoclose int folder = fcntl(home, F_DUPFD_CLOEXEC, 0);
	strings names = text_pieces(path, '/');

	for (size_t i = 0; i + 1 < names.count && folder >= 0; i++) {
		autoclose int outer = take_fd(&folder);

		folder = enter(outer, names.items[i]);
	}
	return take_fd(&folder);
}

/* "" if it is no link. */
static const char *link_text(int folder, const char *name)
{
	return read_link(folder, name) ?: "";
}

static mode_t type_needed(const struct mount_step *step)
{
	if (step->kind == MOUNT_LINK)
		return S_IFLNK;
	return step->is_file || step->kind == MOUNT_TEXT || step->kind == MOUNT_DEVICE ? S_IFREG
										       : S_IFDIR;
}

static int move_aside(int folder, const char *inner)
{
	const char *name = path_name(inner);
	const char *aside = pool_format("%.*s.moved-%s", ASIDE_NAME_MOST, name, random_hex(8));

	TRY(renameat(folder, name, folder, aside));
	say("%s was in the way of a mount, and is now %s", inner, aside);
	return 0;
}

/* Returns 1 if the name is free, and 0 if what has it will do: it is then only covered. */
static int clear_name(const struct preparation *work, const char *inner,
		      const struct mount_step *step)
{
	const char *path = path_below(inner, work->home->target) + 1;
	autoclose int folder = enter_parent(work->folder, path);
	mode_t type = step ? type_needed(step) : S_IFDIR;
	struct stat about;

	if (folder < 0 || fstatat(folder, path_name(inner), &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 1 : -1;
	if (work->home->is_layered && is_whiteout(&about))
		return 1;
	if ((about.st_mode & S_IFMT) == type && type != S_IFLNK)
		return 0;
	return move_aside(folder, inner) < 0 ? -1 : 1;
}

/* What a lower layer has in the way is only covered, until the mount point is removed. */
static int clear_beneath(const struct preparation *work, const char *path,
			 const struct mount_step *step)
{
	autoclose int seen = stack_open_file(&work->layers, path, O_PATH | O_NOFOLLOW);
	autoclose int own = open_without_links(work->folder, path, O_PATH | O_NOFOLLOW, 0);
	mode_t type = step ? type_needed(step) : S_IFDIR;

	if (seen < 0 || own >= 0 ||
	    ((file_mode(seen, "", AT_EMPTY_PATH) & S_IFMT) == type && type != S_IFLNK))
		return 0;
	return stack_remove(&work->layers, path);
}

/* `step` is NULL for a folder on the way to one. */
static int clear_the_way(struct preparation *work, const char *inner, const struct mount_step *step)
{
	if (!path_beneath(inner, work->home->target))
		return 0;

	const char *path = path_below(inner, work->home->target) + 1;

	FOR_EACH (point, work->points)
		if (text_equal(point->path, path))
			return 0;
	TRY(clear_the_way(work, path_parent(inner), NULL));

	if (work->home->is_layered)
		TRY(clear_beneath(work, path, step));

	int is_free = work->is_new ? 1 : clear_name(work, inner, step);

	if (is_free > 0)
		APPEND(work->points,
		       (struct home_point){ .path = path,
					    .link = step && step->kind == MOUNT_LINK ? step->text
										     : NULL });
	return is_free;
}

/* A MOUNT_FOLDER is no mount, so what is in it lies in the file system around it. */
static bool lies_in(const struct mount_plan *plan, const char *path, const struct mount_step *home)
{
	const struct mount_step *around = mount_plan_top(plan, path_parent(path));

	return around == home ||
	       (around && around->kind == MOUNT_FOLDER && lies_in(plan, around->target, home));
}

int home_prepare(struct task *task, const struct mount_plan *plan, struct error *err)
{
	const struct mount_step *home = mount_plan_kept_home(plan);

	if (!home)
		return 0;

	bool is_new = mkdirat(task->folder, TASK_HOME, home->mode) == 0;
	autoclose int folder = is_new || errno == EEXIST ? enter(task->folder, TASK_HOME) : -1;
	const struct underlay underlay = underlay_from_fact(task->record.origin.underlay);
	autoclosestack struct stack layers = { 0 };

	if (folder < 0 ||
	    (home->is_layered && underlay_open(&underlay, task->path, TASK_HOME, &layers) < 0))
		return fail_errno(err, "cannot make %s", home->kept);

	struct preparation work = { home, folder, is_new, layers };

	FOR_EACH (step, plan->steps)
		if (path_beneath(step->target, home->target) && lies_in(plan, step->target, home) &&
		    clear_the_way(&work, step->target, step) < 0)
			return fail_errno(err, "cannot make a place for %s in %s", step->target,
					  home->kept);
	return task_note(task, NOTE(.home = home->target, .points = work.points), err);
}

/* Only while it is as cordon made it. A folder that the task has put something in stays. */
static void remove_point(int home, const char *path, const char *link)
{
	autoclose int folder = enter_parent(home, path);
	struct stat about;

	if (folder < 0 || fstatat(folder, path_name(path), &about, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	if (link ? text_equal(link_text(folder, path_name(path)), link)
		 : S_ISDIR(about.st_mode) || (about.st_mode == PLACEHOLDER_MODE && !about.st_size))
		unlinkat(folder, path_name(path), S_ISDIR(about.st_mode) ? AT_REMOVEDIR : 0);
}

/* Of a file that a tool makes beside a store, to rename it over that or to keep the old one. */
static bool is_drafts_ending(const char *text)
{
	static const char *const endings[] = { ".backup", ".bak", ".lock", ".new", ".tmp", "~" };

	for (size_t i = 0; i < COUNT(endings); i++) {
		const char *rest = text_after(text, endings[i]);

		if (rest && !isalpha((unsigned char)rest[0]))
			return true;
	}
	return false;
}

/* A link of the task's own holds nothing. One of ours counts under any name, as `mv` leaves it. */
static bool is_store(int folder, const struct dirent *entry, strings stores)
{
	if ((entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) &&
	    link_text(folder, entry->d_name)[0])
		return path_beneath(link_text(folder, entry->d_name), INNER_CREDENTIALS);
	FOR_EACH (store, stores) {
		const char *rest = text_after(entry->d_name, *store);

		if (rest &&
		    (!rest[0] || (is_drafts_ending(rest) &&
				  S_ISREG(file_mode(folder, entry->d_name, AT_SYMLINK_NOFOLLOW)))))
			return true;
	}
	return false;
}

static void remove_store(int folder, const char *name, const char *path, strings *removed)
{
	bool is_hollow = tree_is_hollow(folder, name);

	if (remove_tree(folder, name) < 0)
		complain("cannot remove the credentials in the task's %s: %s", path,
			 strerror(errno));
	else if (!is_hollow)
		APPEND(*removed, path);
}

/* `stores` are relative to `folder`, which is at `path`. */
static void remove_credentials(int folder, const char *path, strings stores, strings *removed)
{
	autoclosedir DIR *listing = open_listing(folder, ".");

	FOR_EACH_ENTRY (entry, listing) {
		const char *name = entry->d_name;
		strings within = { 0 };

		if (is_store(folder, entry, stores))
			remove_store(folder, name, path_join(path, name), removed);
		FOR_EACH (store, stores) {
			const char *rest = text_after(*store, name);

			if (rest && rest[0] == '/')
				APPEND(within, rest + 1);
		}

		autoclose int inner = within.count ? enter(folder, name) : -1;

		if (inner >= 0)
			remove_credentials(inner, path_join(path, name), within, removed);
	}
}

void home_remove_points(int folder, const char *name, home_points points)
{
	autoclose int home = enter(folder, name);

	for (size_t i = points.count; home >= 0 && i-- > 0;)
		remove_point(home, points.items[i].path, points.items[i].link);
}

void home_settle(int folder, const char *name, home_points points, const char *whose)
{
	autoclose int home = enter(folder, name);
	strings removed = { 0 };

	if (home < 0)
		return;
	remove_credentials(home, "~", credential_stores_in_home(), &removed);
	home_remove_points(folder, name, points);
	strings_sort_unique(&removed);
	if (removed.count)
		say("deleted from the home of %s, as credentials are not kept: %s", whose,
		    summary_list(removed));
}

enum {
	/* Settings and logs are small and lie near the top, and caches do neither. */
	DEPTH_MOST = 3,
	FILE_BYTES_MOST = 1 << 20,
	BYTES_MOST = 64 << 20,
	ENTRIES_MOST = 10000,
};

struct search {
	sought_list sought;
	const char *whose;
	int home;
	strings folders; /* shallowest first */
	int64_t entries_left;
	int64_t bytes_left;
};

/* Returns its name. The task is gone, so the file is still a plain one. */
static const char *find_secret(const struct search *search, int folder, const char *name)
{
	autoclose int file = scratch_open(folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	char *bytes = file < 0 ? NULL : malloc(FILE_BYTES_MOST);
	ssize_t size = bytes ? read(file, bytes, FILE_BYTES_MOST) : -1;
	const char *found = NULL;

	FOR_EACH (sought, search->sought)
		FOR_EACH (token, sought->tokens)
			if (size > 0 && strlen(*token) >= SOUGHT_TOKEN_LEAST &&
			    memmem(bytes, (size_t)size, *token, strlen(*token)))
				found = sought->name;
	free(bytes);
	return found;
}

static void search_file(const struct search *search, int folder, const char *path)
{
	const char *secret = find_secret(search, folder, path_name(path));

	if (secret && text_after(path, "./.") && unlinkat(folder, path_name(path), 0) == 0)
		say("deleted ~%s from the %s's home, as it held the secret %s", path + 1,
		    search->whose, secret);
	else if (secret)
		complain("the value of the secret %s is in ~%s, which is kept with the %s", secret,
			 path + 1, search->whose);
}

/* A checkout is work, which the git job saves and searches. */
static void search_folder(struct search *search, const char *path, int depth)
{
	autoclose int folder = scratch_open(search->home, path, O_PATH | O_DIRECTORY);
	bool is_checkout = depth > 1 && file_exists(folder, ".git");
	autoclosedir DIR *listing = folder < 0 || is_checkout ? NULL : open_listing(folder, ".");
	const struct dirent *entry;
	struct stat about;

	while (listing && search->entries_left-- > 0 && (entry = next_entry(listing))) {
		const char *inner = pool_format("%s/%s", path, entry->d_name);

		if (fstatat(folder, entry->d_name, &about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(about.st_mode) && depth < DEPTH_MOST &&
		    !text_equal(entry->d_name, ".git"))
			APPEND(search->folders, inner);
		if (S_ISREG(about.st_mode) && about.st_size <= FILE_BYTES_MOST &&
		    (search->bytes_left -= about.st_size) >= 0)
			search_file(search, folder, inner);
	}
}

void home_secrets_remove(int folder, const char *name, sought_list sought, const char *whose)
{
	autoclose int home = sought.count ? scratch_open(folder, name, O_PATH | O_DIRECTORY) : -1;
	struct search search = { .sought = sought,
				 .whose = whose,
				 .home = home,
				 .entries_left = ENTRIES_MOST,
				 .bytes_left = BYTES_MOST };

	if (home >= 0)
		APPEND(search.folders, ".");
	for (size_t i = 0; i < search.folders.count && search.entries_left > 0; i++) {
		const char *path = search.folders.items[i];

		search_folder(&search, path, (int)text_pieces(path, '/').count);
	}
}

const char *home_in_root(const struct plan *plan)
{
	const char *home = environment_get(plan->environment, "HOME");

	return home && plan->mounts.changes ? path_tidy(home, "/") : NULL;
}

void home_settle_in_root(int layer, const char *home, sought_list sought)
{
	if (!home)
		return;

	const char *name = pool_format(TASK_ROOT "%s", home);

	home_settle(layer, name, (home_points){ 0 }, "the snapshot");
	home_secrets_remove(layer, name, sought, "snapshot");
}
