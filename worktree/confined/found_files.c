#include "worktree/confined/found_files.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/file_clock.h"
#include "worktree/confined/git.h"
#include "worktree/host/drivers.h"
#include "worktree/host/user_rules.h"

#include <sha2.h>
#include <sys/stat.h>
#include <unistd.h>

#define POINTER_MOST KIB(1)

/* git tries each rule on each path, so a folder with more files than this gets one for them all. */
enum { FILES_NAMED_MOST = 100, CLEANINGS_MOST = 100 };

static int write_list(const char *name, strings items, struct error *err)
{
	autoclose int file = open_without_links(AT_FDCWD, path_join(INNER_GIT, name),
						O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0644);
	struct program joined = { 0 };

	program_feed(&joined, items);
	if (file < 0 || write_all(file, joined.input, joined.input_size) < 0)
		return fail_errno(err, "cannot write %s", name);
	return 0;
}

int found_files_refresh(struct error *err)
{
	change_list changes = { 0 };
	change_list regular = { 0 };
	strings paths = { 0 };
	strings same = { 0 };
	strings hashes;

	TRY(confined_run(GIT("update-index", "-q", "--ignore-submodules", "--unmerged",
			     "--no-split-index", "--refresh"),
			 NULL, err));
	TRY(confined_diff(GIT("diff-files", "--ignore-submodules", "--diff-filter=M", "-z"),
			  &changes, err));
	FOR_EACH (change, changes) {
		if (change->is_regular && text_after(change->before, first_word(change->after)) &&
		    !strpbrk(change->path, "\r\n\"")) {
			APPEND(regular, *change);
			APPEND(paths, change->path);
		}
	}
	if (!paths.count || confined_walk(GIT("hash-object", "--no-filters", "--stdin-paths"),
					  paths, &hashes, err) < 0)
		return 0;
	for (size_t i = 0; i < hashes.count && i < regular.count; i++)
		if (text_after(regular.items[i].before + strlen("100644 "), hashes.items[i]))
			APPEND(same, paths.items[i]);
	if (!same.count)
		return 0;
	TRY(confined_feed(GIT("checkout-index", "--force", "-u", "-z", "--stdin"), same, err));
	/* git would read them again if they were of the index's own second. */
	file_clock_pass_second(getenv("GIT_INDEX_FILE") ?: confined_index());
	return 0;
}

/* NULL for anything but a file. */
static const char *digest_of(const char *path, struct stat *about)
{
	const char *whole = path_join(INNER_WORK, path);

	if (lstat(whole, about) < 0 || !S_ISREG(about->st_mode))
		return NULL;
	return SHA256File(whole, pool_zeroed(SHA256_DIGEST_STRING_LENGTH));
}

file_versions found_files_remember(strings paths)
{
	file_versions versions = { 0 };
	struct stat about;

	FOR_EACH (path, paths) {
		const char *digest = digest_of(*path, &about);

		if (digest)
			APPEND(versions, (struct file_version){ *path, digest, about.st_mtim });
	}
	return versions;
}

strings found_files_restore_times(file_versions before)
{
	strings same = { 0 };
	struct stat about;

	FOR_EACH (file, before)
		if (text_same(digest_of(file->path, &about), file->digest) &&
		    utimensat(AT_FDCWD, path_join(INNER_WORK, file->path),
			      (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, file->modified },
			      0) == 0)
			APPEND(same, file->path);
	return strings_sorted(same);
}

int found_files_restored(const struct git_order *order, strings changed, struct error *err)
{
	strings present = { 0 };

	/* A sparse checkout lacks some. */
	FOR_EACH (path, changed)
		if (file_exists(AT_FDCWD, path_join(INNER_WORK, *path)))
			APPEND(present, *path);
	return order->found == FOUND_SETUP ? write_list(SETUP_RESTORED, present, err) : 0;
}

/* Each names a git directory that the new task lacks. The host links those that it lends anew. */
static void unlink_submodules(strings entries)
{
	FOR_EACH (entry, entries)
		if (text_after(*entry, "160000 "))
			unlink(pool_format(INNER_WORK "/%s/.git", entry_path(*entry)));
}

static int list_pointers(strings entries, strings *objects, struct error *err)
{
	strings paths = strings_map(entries, entry_path);

	TRY(drivers_select(confined_git(DRIVERS_QUESTION), list_of("lfs"), &paths, err));
	FOR_EACH (path, paths) {
		const char *text =
			read_file(AT_FDCWD, path_join(INNER_WORK, *path), POINTER_MOST, NULL);
		const char *line = text ? strstr(text, "\noid sha256:") : NULL;

		if (line && text_after(text, "version https://")) {
			line += strlen("\noid sha256:");
			APPEND(*objects, pool_slice(line, strspn(line, TEXT_HEX)));
		}
	}
	return 0;
}

static int list_untracked(strings *paths, struct error *err)
{
	strings files;
	strings tops;
	size_t next = 0;

	TRY(confined_list(GIT("ls-files", "--others", "--exclude-standard", "-z"), '\0', &files,
			  err));
	TRY(confined_list(GIT("ls-files", "--others", "--exclude-standard", "--directory",
			      "--no-empty-directory", "-z"),
			  '\0', &tops, err));
	files = strings_sorted(files);
	FOR_EACH (top, strings_sorted(tops)) {
		size_t first = next;

		while (next < files.count &&
		       (text_equal(files.items[next], *top) ||
			(text_ends_with(*top, "/") && text_after(files.items[next], *top))))
			next++;
		if (next - first > FILES_NAMED_MOST)
			APPEND(*paths, *top);
		for (size_t i = first; i < next && next - first <= FILES_NAMED_MOST; i++)
			APPEND(*paths, files.items[i]);
	}
	while (next < files.count)
		APPEND(*paths, files.items[next++]);
	return 0;
}

/* Again and again, as a .gitignore that goes in one round has spared its files in that. */
static int delete_untracked(struct error *err)
{
	const char *rules = "core.excludesFile=" INNER_GIT "/" USER_IGNORE;

	for (int round = 0; round < CLEANINGS_MOST; round++) {
		const char *deleted;

		TRY(confined_run(GIT("-c", rules, "clean", "-ffd"), &deleted, err));
		if (!deleted[0])
			return 0;
	}
	return fail(err, "git cannot delete the snapshot's untracked files");
}

int found_files_settle(const struct git_order *order, struct error *err)
{
	strings untracked = { 0 };
	strings pointers = { 0 };
	strings entries;

	TRY(confined_list(GIT("ls-files", "--stage", "-z"), '\0', &entries, err));
	unlink_submodules(entries);
	if (order->found == FOUND_WORK)
		return delete_untracked(err);
	TRY(list_pointers(entries, &pointers, err));
	TRY(write_list(SETUP_POINTERS, pointers, err));
	TRY(list_untracked(&untracked, err));
	return write_list(SETUP_GIVEN, untracked, err);
}
