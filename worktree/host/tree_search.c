#include "worktree/host/tree_search.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/progress.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/xattr.h>

/* Threads cost more than they save on fewer entries than this. */
enum { ENTRIES_ALONE = 1000, THREADS_MOST = 8, PATH_MOST = 2048 };

/* These are many, so they are not in the pool. */
struct folder {
	struct folder *next;
	int base;
	char path[]; /* from `base`: "." or "./a/b" */
};

/* `lock` guards all that changes here and in the search, and the pool too. */
struct walk {
	struct tree_search *search;
	struct tree_request request;
	int top;
	const struct caller *caller;
	pthread_mutex_t lock;
	pthread_cond_t news;
	struct folder *waiting;
	size_t busy;
	size_t entries;
	bool has_failed;
	struct error *err;
};

static void unlock(struct walk **walk)
{
	pthread_mutex_unlock(&(*walk)->lock);
}

/* Until the end of the scope. */
#define LOCK(walk)                         \
	pthread_mutex_lock(&(walk)->lock); \
	__attribute__((cleanup(unlock), unused)) struct walk *locked = (walk)

static void give_up(struct walk *walk, int code, const char *path)
{
	if (!walk->has_failed)
		error_set(walk->err, STATUS_FAILED, code, "cannot look into %s%.500s",
			  walk->request.top, path + 1);
	walk->has_failed = true;
}

static void add_folder(struct walk *walk, int base, const char *path)
{
	struct folder *folder = malloc(sizeof *folder + strlen(path) + 1);

	if (!folder) {
		give_up(walk, ENOMEM, path);
		return;
	}
	*folder = (struct folder){ .next = walk->waiting, .base = base };
	memcpy(folder->path, path, strlen(path) + 1);
	walk->waiting = folder;
	pthread_cond_signal(&walk->news);
}

static int add_linked(struct tree_search *search, struct found_file file, const char *path,
		      const struct stat *about)
{
	size_t count = search->linked_count;

	if ((count & (count - 1)) == 0) {
		void *more = reallocarray(search->linked, count ? 2 * count : 1, sizeof file);

		if (!more)
			return -1;
		search->linked = more;
	}
	file.device = about->st_dev;
	file.inode = about->st_ino;
	file.links = about->st_nlink;
	search->linked[count] = file;
	TRY(asprintf(&search->linked[count].path, "%s", path));
	search->linked_count++;
	return 0;
}

/* A path cannot grow without end, so a very deep folder becomes a base of its own. */
static void add_subfolder(struct walk *walk, int base, const char *path, int parent)
{
	if (strlen(path) > PATH_MOST) {
		base = fcntl(parent, F_DUPFD_CLOEXEC, 0);
		APPEND(walk->search->bases, base);
		path = pool_format("./%s", path_name(path));
	}
	if (base < 0)
		give_up(walk, errno, path);
	else
		add_folder(walk, base, path);
}

/* An ordinary user's task can set these bits on the user's files by itself. */
static bool could_be_the_tasks_work(const struct caller *who, const struct stat *about)
{
	return !who->is_root && about->st_uid == who->id.uid &&
	       (!(about->st_mode & S_ISGID) || about->st_gid == who->id.gid ||
		group_member(about->st_gid));
}

static bool is_privileged(const struct walk *walk, int folder, const char *name,
			  const struct stat *about)
{
	char path[sizeof "/proc/self/fd/2147483647/" + NAME_MAX];

	if ((about->st_mode & (S_ISUID | S_ISGID)) && !could_be_the_tasks_work(walk->caller, about))
		return true;
	/* Only of programs: to ask it of every file would more than double the search. */
	if (!(about->st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return false;
	snprintf(path, sizeof path, "/proc/self/fd/%d/%s", folder, name);
	return lgetxattr(path, "security.capability", NULL, 0) >= 0;
}

/* Under the lock. Beyond the first base, `whole` is not the file's path. */
static void add_privileged(struct walk *walk, int base, const char *whole)
{
	strings *found = &walk->search->privileged;

	/* Two shares can show the same folder. */
	if (walk->has_failed || texts_contain(found->items, found->count, whole))
		return;
	if (base == walk->top && found->count < PRIVILEGED_FILES_MOST) {
		APPEND(*found, pool_copy(whole));
		return;
	}
	if (base == walk->top)
		error_set(walk->err, STATUS_FAILED, 0,
			  "the task could change more than %d files that are setuid, setgid or "
			  "have a capability, such as %.500s",
			  PRIVILEGED_FILES_MOST, whole);
	else
		error_set(walk->err, STATUS_FAILED, 0,
			  "%s is setuid, setgid or has a capability, and lies too deep in %s to be "
			  "made read-only",
			  path_name(whole), walk->request.top);
	error_advise(walk->err, "share that folder with --ro, or hide it with --hide");
	walk->has_failed = true;
}

static void note_entry(struct walk *walk, const struct folder *folder, int fd, const char *name,
		       const struct stat *about, bool privileged)
{
	char path[PATH_MOST + 2 * (NAME_MAX + 2)];
	char whole[PATH_MAX + sizeof path];
	struct stat parent = { 0 };

	snprintf(path, sizeof path, "%s/%s", folder->path, name);
	snprintf(whole, sizeof whole, "%s%s", walk->request.top, path + 1);
	if (folder->base == walk->top && strings_contain(walk->request.skipped, whole))
		return;
	if (S_ISREG(about->st_mode))
		fstat(fd, &parent);
	LOCK(walk);
	if (privileged)
		add_privileged(walk, folder->base, whole);
	if (S_ISDIR(about->st_mode))
		add_subfolder(walk, folder->base, path, fd);
	else if (S_ISSOCK(about->st_mode) && folder->base == walk->top)
		APPEND(walk->search->sockets, pool_copy(whole));
	else if (S_ISREG(about->st_mode) && about->st_nlink > 1 &&
		 add_linked(walk->search,
			    (struct found_file){ .base = folder->base, .folder = parent.st_ino },
			    path, about) < 0)
		give_up(walk, ENOMEM, path);
}

/* The task could open a folder of the caller's again, however it is shut now. */
static bool lend_rights(struct walk *walk, const struct folder *folder)
{
	autoclose int fd = open_without_links(folder->base, folder->path, O_PATH, 0);
	struct stat about;

	if (fd < 0 || fstat(fd, &about) < 0 || !walk->request.wants_links)
		return false;
	LOCK(walk);

	struct lent_rights lent =
		rights_lend(folder->base, folder->path, &about, S_IRUSR | S_IXUSR);

	APPEND(walk->search->lent, lent);
	return lent.folder >= 0;
}

static DIR *open_folder(struct walk *walk, const struct folder *folder)
{
	/* By way of ".", which takes the right to enter it too. */
	autoclose int fd = open_directory(folder->base, folder->path);
	DIR *listing = fd < 0 ? NULL : open_listing(fd, ".");
	int code = errno;

	if (!listing && code == EACCES && lend_rights(walk, folder))
		return open_listing(fd, ".");
	if (!listing && code == EACCES && folder->base == walk->top && walk->request.wants_links &&
	    faccessat(fd, ".", X_OK, 0) == 0) {
		LOCK(walk);
		APPEND(walk->search->unlisted,
		       pool_format("%s%s", walk->request.top, folder->path + 1));
	}
	if (!listing && code != ENOENT && code != ENOTDIR && code != ELOOP && code != EACCES) {
		LOCK(walk);
		give_up(walk, code, folder->path);
	}
	return listing;
}

static size_t look_into(struct walk *walk, const struct folder *folder)
{
	autoclosedir DIR *listing = open_folder(walk, folder);
	const struct dirent *entry;
	size_t entries = 0;

	for (; listing && (entry = next_entry(listing)); entries++) {
		struct stat about = { .st_mode = DTTOIF(entry->d_type) };
		bool needs_look = entry->d_type == DT_UNKNOWN ||
				  (entry->d_type == DT_REG && walk->request.wants_links);

		if (needs_look &&
		    fstatat(dirfd(listing), entry->d_name, &about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;

		bool is_wanted = S_ISREG(about.st_mode) && walk->request.wants_links;
		bool privileged =
			is_wanted && is_privileged(walk, dirfd(listing), entry->d_name, &about);

		if (S_ISDIR(about.st_mode) || S_ISSOCK(about.st_mode) || privileged ||
		    (is_wanted && about.st_nlink > 1))
			note_entry(walk, folder, dirfd(listing), entry->d_name, &about, privileged);
	}
	if (listing && errno && errno != ENOENT) {
		int code = errno;

		LOCK(walk);
		give_up(walk, code, folder->path);
	}
	return entries;
}

static bool is_over(const struct walk *walk)
{
	return walk->has_failed || (!walk->waiting && !walk->busy) ||
	       (walk->request.entries_most && walk->entries > walk->request.entries_most);
}

/* Looks into one folder. Returns how many entries have been seen in all, or 0 at the end. */
static size_t take_a_turn(struct walk *walk)
{
	LOCK(walk);
	while (!walk->waiting && !is_over(walk))
		pthread_cond_wait(&walk->news, &walk->lock);
	if (is_over(walk)) {
		pthread_cond_broadcast(&walk->news);
		return 0;
	}

	struct folder *folder = walk->waiting;

	walk->waiting = folder->next;
	walk->busy++;
	pthread_mutex_unlock(&walk->lock);

	size_t entries = look_into(walk, folder);

	free(folder);
	pthread_mutex_lock(&walk->lock);
	walk->busy--;
	walk->entries += entries + 1;
	return walk->entries;
}

static void *help(void *walk)
{
	while (take_a_turn(walk))
		;
	return NULL;
}

static size_t start_helpers(struct walk *walk, pthread_t *threads)
{
	cpu_set_t cpus;
	size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) < 0 ? 1 : (size_t)CPU_COUNT(&cpus);
	size_t count = 0;

	while (count + 1 < wanted && count + 1 < THREADS_MOST &&
	       pthread_create(&threads[count], NULL, help, walk) == 0)
		count++;
	return count;
}

static void heed_the_user(struct walk *walk)
{
	LOCK(walk);
	progress_tick(NO_DEADLINE);
	walk->has_failed = walk->has_failed || signals_check(walk->err) < 0;
}

static void run_walk(struct walk *walk)
{
	pthread_t threads[THREADS_MOST];
	size_t helpers = 0;
	size_t next_pause = ENTRIES_ALONE;

	for (size_t entries; (entries = take_a_turn(walk));) {
		if (entries < next_pause)
			continue;
		if (next_pause == ENTRIES_ALONE)
			helpers = start_helpers(walk, threads);
		next_pause = entries + ENTRIES_ALONE;
		heed_the_user(walk);
	}
	while (helpers)
		pthread_join(threads[--helpers], NULL);
}

int tree_search(struct tree_search *search, struct tree_request request, struct error *err)
{
	struct stat about;
	struct stat parent;

	if (lstat(request.top, &about) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot look at %s", request.top);

	size_t linked_before = search->linked_count;
	size_t own_base = search->bases.count;
	bool is_folder = S_ISDIR(about.st_mode);
	struct walk walk = {
		.search = search,
		.request = request,
		.caller = caller(),
		.top = open_directory(AT_FDCWD, is_folder ? request.top : path_parent(request.top)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.news = PTHREAD_COND_INITIALIZER,
		.err = err,
	};

	APPEND(search->bases, walk.top);
	if (walk.top < 0 || fstat(walk.top, &parent) < 0)
		return fail_errno(err, "cannot look into %s", request.top);
	if (S_ISREG(about.st_mode) && about.st_nlink > 1 && request.wants_links &&
	    add_linked(search, (struct found_file){ .base = walk.top, .folder = parent.st_ino },
		       pool_format("./%s", path_name(request.top)), &about) < 0)
		return fail_errno(err, "cannot look at %s", request.top);
	if (S_ISREG(about.st_mode) && request.wants_links &&
	    is_privileged(&walk, walk.top, path_name(request.top), &about))
		add_privileged(&walk, walk.top, request.top);
	if (is_folder)
		add_folder(&walk, walk.top, ".");
	run_walk(&walk);
	search->is_cut_short |= walk.waiting != NULL;
	for (struct folder *next; walk.waiting; walk.waiting = next) {
		next = walk.waiting->next;
		free(walk.waiting);
	}
	if (search->linked_count == linked_before)
		close_fd(&search->bases.items[own_base]);
	return walk.has_failed ? -1 : 0;
}

void tree_search_end(struct tree_search *search)
{
	while (search->linked_count)
		free(search->linked[--search->linked_count].path);
	free(search->linked);
	search->linked = NULL;
	FOR_EACH (lent, search->lent)
		rights_return(lent);
	FOR_EACH (base, search->bases)
		close_fd(base);
}
