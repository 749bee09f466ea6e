#include "worktree/host/leaks.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "worktree/host/lfs.h"
#include "worktree/host/refs.h"

#include <fts.h>
#include <sys/stat.h>

#define ONE_MOST MIB(64)
#define ALL_MOST MIB(4096)

enum { PLACES_MOST = 8 };

struct search {
	sought_list sought;
	const struct repository *source; /* NULL in a search of files */
	size_t searched;
	const char *passed_over; /* the first thing that was too large, or why the search failed */
};

struct object {
	const char *name;
	const char *place;
	size_t size;
};

typedef LIST(struct object) objects;

static bool has_room(struct search *search, size_t size, const char *place)
{
	if (size <= ONE_MOST && (search->searched += size) <= ALL_MOST)
		return true;
	if (!search->passed_over)
		search->passed_over =
			pool_format("%.200s is over 64 MiB, or past the first 4 GiB", place);
	return false;
}

static bool has_token(const struct sought *sought, const char *bytes, size_t size)
{
	FOR_EACH (token, sought->tokens)
		if (memmem(bytes, size, *token, strlen(*token)))
			return true;
	return false;
}

static void search_part(struct search *search, int fd, off_t offset, size_t size, const char *place)
{
	char *bytes = malloc(size + 1);
	ssize_t got = bytes ? pread(fd, bytes, size, offset) : -1;

	if (got < 0 && !search->passed_over)
		search->passed_over = pool_format("%.200s cannot be read", place);
	FOR_EACH (sought, search->sought) {
		if (got <= 0 || sought->places.count == PLACES_MOST ||
		    !has_token(sought, bytes, (size_t)got))
			continue;

		/* Its name may be the value too. */
		const char *shown = has_token(sought, place, strlen(place)) ? "a file named by it"
									    : pool_copy(place);

		strings_sort_unique(&sought->places);
		if (strings_contain(sought->places, shown))
			continue;
		APPEND(sought->places, shown);
		complain("the value of the secret %s is in the task's work, in %.200s; replace the "
			 "secret, or push none of that",
			 sought->name, shown);
	}
	free(bytes);
}

/* The pointer at `offset`, if it is one, stands for a file that has been imported by now. */
static void search_behind_pointer(struct search *search, int fd, off_t offset, size_t size,
				  const char *place)
{
	char text[LFS_POINTER_MOST + 1] = "";
	struct stat about;

	if (size > LFS_POINTER_MOST || pread(fd, text, size, offset) < 0)
		return;

	const char *line = strstr(text, "\noid sha256:");
	const char *name = line ? strchr(line, ':') + 1 : "";

	if (strspn(name, TEXT_HEX) != LFS_NAME_DIGITS)
		return;

	ACT_ON_FILES_AS(search->source->owner);
	autoclose int file =
		open(lfs_path(path_join(search->source->common_dir, "lfs/objects"), name),
		     O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (file >= 0 && fstat(file, &about) == 0 && has_room(search, (size_t)about.st_size, place))
		search_part(search, file, 0, (size_t)about.st_size, place);
}

static void conclude(const struct search *search)
{
	const char *reason = search->passed_over;

	FOR_EACH (sought, search->sought)
		if (reason && has_token(sought, reason, strlen(reason)))
			reason = "a file that is named by one was passed over";
	if (reason)
		complain("not all of the work was searched for secrets: %s", reason);
	FOR_EACH (sought, search->sought)
		if (reason || !sought->tokens.count)
			sought->unsearched = reason ? reason : "its value is too short to look for";
}

static struct program fed_git(const struct worktree *worktree, const char *const *arguments,
			      strings lines)
{
	return refs_fed_git(worktree, arguments, lines,
			    ARGUMENTS("GIT_NO_REPLACE_OBJECTS=1", "GIT_REF_PARANOIA=0"));
}

static int list_objects(const struct worktree *worktree, strings tips, objects *found,
			struct error *err)
{
	/* What was checked out while the task ran is still its work. */
	struct program git = fed_git(worktree,
				     ARGUMENTS("rev-list", "--objects", "--missing=allow-any",
					       "--single-worktree", "--stdin", "--not",
					       "--exclude=refs/heads/cordon/*@*", "--all"),
				     tips);
	strings names = { 0 };
	strings lines = { 0 };

	TRY(repository_list(git, '\n', &names, err));
	if (!names.count)
		return 0;
	git = fed_git(worktree,
		      ARGUMENTS("cat-file",
				"--batch-check=%(objectsize) %(objectname) %(objecttype) %(rest)"),
		      names);
	TRY(repository_list(git, '\n', &lines, err));
	FOR_EACH (line, lines) {
		char *rest;
		size_t size = strtoull(*line, &rest, 10);
		strings words = text_pieces(rest, ' ');
		const char *path = strstr(rest, " blob ");

		if (words.count < 2)
			continue;

		const char *place =
			path && words.count > 2
				? path + strlen(" blob ")
				: pool_format("the %s %.12s", words.items[1], words.items[0]);

		APPEND(*found,
		       (struct object){ .name = words.items[0], .place = place, .size = size });
	}
	return 0;
}

/* git prints each behind a line with its name, and a newline behind it. */
static int search_batch(const struct worktree *worktree, struct search *search, objects batch,
			struct error *err)
{
	autoclose int output = open_memory_file("", 0);
	strings names = { 0 };
	off_t offset = 0;

	if (output < 0)
		return fail_errno(err, "cannot make a file in memory");
	FOR_EACH (object, batch)
		APPEND(names, object->name);

	struct program git =
		fed_git(worktree, ARGUMENTS("cat-file", "--batch=%(objectname)"), names);

	git.output_fd = output;
	TRY(batch.count ? program_run(git, NULL, err) : 0);
	FOR_EACH (object, batch) {
		offset += (off_t)strlen(object->name) + 1;
		search_part(search, output, offset, object->size, object->place);
		search_behind_pointer(search, output, offset, object->size, object->place);
		offset += (off_t)object->size + 1;
	}
	return 0;
}

static int search_objects(const struct worktree *worktree, struct search *search, strings tips,
			  struct error *err)
{
	objects all = { 0 };
	objects batch = { 0 };
	size_t size = 0;

	TRY(list_objects(worktree, tips, &all, err));
	FOR_EACH (object, all) {
		if (!has_room(search, object->size, object->place))
			continue;
		APPEND(batch, *object);
		size += object->size;
		if (size < ONE_MOST)
			continue;
		TRY(search_batch(worktree, search, batch, err));
		batch = (objects){ 0 };
		size = 0;
	}
	return search_batch(worktree, search, batch, err);
}

void leaks_in_objects(const struct worktree *worktree, strings tips)
{
	struct search search = { .sought = worktree->sought, .source = &worktree->source };
	struct error err;

	if (!search.sought.count || !tips.count)
		return;
	if (search_objects(worktree, &search, tips, &err) < 0)
		search.passed_over = pool_copy(err.text);
	conclude(&search);
}

void leaks_in_files(sought_list sought, const char *top, int64_t since)
{
	struct search search = { .sought = sought };
	FTS *walk = sought.count ? fts_open((char *[]){ pool_copy(top), NULL },
					    FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL)
				 : NULL;

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D && text_equal(entry->fts_name, ".git"))
			fts_set(walk, entry, FTS_SKIP);
		/* A file's clock is coarse. */
		if (entry->fts_info != FTS_F || SECONDS(entry->fts_statp->st_ctime + 2) < since)
			continue;

		const char *place = entry->fts_path + strlen(top) + 1;
		size_t size = (size_t)entry->fts_statp->st_size;
		autoclose int fd = open_without_links(AT_FDCWD, entry->fts_path,
						      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

		if (has_room(&search, size, place))
			search_part(&search, fd, 0, size, place);
	}
	if (walk)
		fts_close(walk);
	conclude(&search);
}
