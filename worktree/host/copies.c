/*
 * The record, in origin/, has "PATH\nSTAMP" for each file, ended by a NUL. The stamp of a small
 * file is its hash, so that a touch or a chmod is no edit. For the others it is the size and the
 * change time, which no task can set: to read them all again would double the cost of --copy.
 */
#include "worktree/host/copies.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/prefix.h"
#include "base/text.h"
#include "common/rebuildable.h"
#include "worktree/lists.h"

#include <sha2.h>
#include <sys/stat.h>

#define RECORD "copies"
#define HASHED_FILE_MOST MIB(1)
#define HASHED_MOST MIB(16)
#define HASH_MARK "#"

static const char *time_stamp(const struct stat *about)
{
	return pool_format("%lld %lld.%09ld", (long long)about->st_size,
			   (long long)about->st_ctim.tv_sec, about->st_ctim.tv_nsec);
}

/* NULL if it cannot be read. */
static const char *hash_stamp(const char *path, const struct stat *about)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];
	const char *bytes = S_ISLNK(about->st_mode) ? read_link(AT_FDCWD, path) : NULL;
	size_t size = bytes ? strlen(bytes) : 0;

	if (!bytes)
		bytes = read_file(AT_FDCWD, path, HASHED_FILE_MOST, &size);
	return bytes ? pool_format(HASH_MARK "%s", SHA256Data((const uint8_t *)bytes, size, digest))
		     : NULL;
}

struct recording {
	const char *top;
	strings entries;
	size_t hashed;
};

static void record(struct recording *recording, const char *path)
{
	const char *stamp = NULL;
	strings names = { 0 };
	struct stat about;

	if (lstat(path, &about) < 0)
		return;
	if (S_ISDIR(about.st_mode)) {
		autoclose int parent = open(path_parent(path), O_PATH | O_CLOEXEC);

		if (!is_rebuildable(parent, path_name(path)))
			list_folder(AT_FDCWD, path, &names);
		close_fd(&parent);
		FOR_EACH (name, names)
			record(recording, path_join(path, *name));
		return;
	}
	if ((size_t)about.st_size <= HASHED_FILE_MOST && recording->hashed < HASHED_MOST) {
		recording->hashed += (size_t)about.st_size + KIB(4);
		stamp = hash_stamp(path, &about);
	}
	APPEND(recording->entries, pool_format("%s\n%s", path_below(path, recording->top),
					       stamp ? stamp : time_stamp(&about)));
}

static const char *record_in_layer(const char *layer, const struct worktree *part)
{
	return pool_format("%s/" RECORD ".%zu", layer, part->number);
}

static int write_record(const char *path, strings entries, struct error *err)
{
	struct program joined = { 0 };
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	program_feed(&joined, entries);
	if (fd < 0 || write_all(fd, joined.input, joined.input_size) < 0)
		return fail_errno(err, "cannot write %s", path);
	return 0;
}

int copies_record(const struct worktree *worktree, strings paths, const char *layer,
		  struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		struct recording recording = { .top = layer ? pool_format("%s/" TASK_WORKTREE "%s",
									  layer, part->place)
							    : worktree_checkout(part) };

		FOR_EACH (path, paths)
			if (worktree_part_with(worktree, *path) == part)
				record(&recording,
				       path_moved(*path, part->source.top, recording.top));
		if (recording.entries.count)
			TRY(write_record(layer ? record_in_layer(layer, part)
					       : path_join(worktree_origin(part), RECORD),
					 recording.entries, err));
	}
	return 0;
}

int copies_take_record(const struct worktree *worktree, const char *layer, struct error *err)
{
	FOR_EACH_PART (part, worktree) {
		const char *own =
			pool_format("%s/" RECORD ".%s", worktree_origin(part), path_name(layer));

		if (link(record_in_layer(layer, part), own) < 0 && errno != ENOENT)
			return fail_errno(err, "cannot make %s", own);
	}
	return 0;
}

/* The rest of the first entry that starts with the path and `end`, or NULL. */
static const char *look_up(const char *path, char end)
{
	static strings entries;
	static bool is_read;

	if (!is_read) {
		FOR_EACH (name, names_in(AT_FDCWD, INNER_ORIGIN))
			if (text_after(*name, RECORD))
				strings_extend(&entries,
					       list_from_file(path_join(INNER_ORIGIN, *name),
							      MIB(512), '\0')
						       .items);
		strings_sort_unique(&entries);
		is_read = true;
	}
	return entries.count && path_beneath(path, INNER_WORK)
		       ? strings_after(entries,
				       pool_format("%s%c", path_below(path, INNER_WORK), end))
		       : NULL;
}

bool copies_include(const char *file)
{
	return look_up(file, '\n');
}

bool copies_lie_in(const char *folder)
{
	return look_up(folder, '/');
}

bool copy_is_unedited(const char *file)
{
	const char *then = look_up(file, '\n');
	struct stat about;

	if (!then || lstat(file, &about) < 0)
		return false;

	const char *now =
		text_after(then, HASH_MARK) ? hash_stamp(file, &about) : time_stamp(&about);

	return text_same(now, then);
}
