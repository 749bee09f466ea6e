#include "worktree/host/file_times.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/file_clock.h"
#include "common/progress.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"
#include "worktree/host/submodules.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct alignment {
	const struct worktree *worktree;
	strings copies;
	struct timespec later; /* than every copy */
};

static int open_twin(const struct alignment *alignment, int folder, const char *name, int flags)
{
	return folder == -1 ? -1 : open_as(alignment->worktree->source.owner, folder, name, flags);
}

/* Returns whether the user's checkout has the same file or link, and then `about` is of that. */
static bool is_same(const struct alignment *alignment, int own, int theirs, const char *name,
		    struct stat *about)
{
	const struct stat first = *about;
	char links[2][PATH_MAX] = { "", "" };

	if (theirs < 0 || fstatat(theirs, name, about, AT_SYMLINK_NOFOLLOW) < 0 ||
	    about->st_size != first.st_size || (about->st_mode ^ first.st_mode) & S_IFMT)
		return false;
	if (!S_ISREG(first.st_mode))
		return readlinkat(own, name, links[0], PATH_MAX - 1) > 0 &&
		       readlinkat(theirs, name, links[1], PATH_MAX - 1) > 0 &&
		       text_equal(links[0], links[1]);

	autoclose int one = open_without_links(own, name, O_RDONLY | O_NONBLOCK, 0);
	autoclose int other = open_twin(alignment, theirs, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);

	return one >= 0 && other >= 0 && have_same_bytes(one, other);
}

static const char *extension_of(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && dot != name ? dot : NULL;
}

/* A build from "*.c" has had every such file of the user's, and so is stale if one is missing. */
static strings missing_extensions(int theirs, strings own_names, bool *is_whole)
{
	strings extensions = { 0 };
	strings names = { 0 };

	*is_whole = theirs >= 0 && list_folder(theirs, ".", &names) == 0 &&
		    names.count == own_names.count;
	FOR_EACH (name, names) {
		if (strings_contain(own_names, *name))
			continue;
		*is_whole = false;
		if (extension_of(*name))
			APPEND(extensions, extension_of(*name));
	}
	return strings_sorted(extensions);
}

static int set_time(int folder, const char *name, struct timespec time)
{
	return utimensat(folder, name, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, time },
			 AT_SYMLINK_NOFOLLOW);
}

/* `path` is the user's name for both folders. `theirs` is -1 if the user has none. */
static int align_folder(const struct alignment *alignment, int own, int theirs, const char *path,
			int depth)
{
	strings names = { 0 };
	struct stat about;
	bool is_whole;

	if (own < 0 || list_folder(own, ".", &names) < 0)
		return -1;
	/* One that is in a layer is not in this folder. */
	FOR_EACH (copy, alignment->copies)
		if (path_beneath(*copy, path) && text_equal(path_parent(*copy), path))
			APPEND(names, path_name(*copy));
	strings_sort_unique(&names);

	strings missing = missing_extensions(theirs, names, &is_whole);

	FOR_EACH (name, names) {
		const char *inner = path_join(path, *name);
		const char *extension = extension_of(*name);

		progress_tick(NO_DEADLINE);
		if (text_equal(*name, ".git") || strings_contain(alignment->copies, inner))
			continue;
		TRY(fstatat(own, *name, &about, AT_SYMLINK_NOFOLLOW));
		if (S_ISDIR(about.st_mode) && depth < COPY_DEPTH_MOST) {
			autoclose int one = open_directory(own, *name);
			autoclose int other =
				open_twin(alignment, theirs, *name, O_PATH | O_DIRECTORY);

			TRY(align_folder(alignment, one, other, inner, depth + 1));
			continue;
		}

		bool is_current = !(extension && strings_contain(missing, extension)) &&
				  is_same(alignment, own, theirs, *name, &about);

		TRY(set_time(own, *name, is_current ? about.st_mtim : alignment->later));
	}
	return set_time(own, ".",
			is_whole && fstat(theirs, &about) == 0 ? about.st_mtim : alignment->later);
}

int file_times_align(const struct worktree *worktree, strings copies, struct timespec newest,
		     struct error *err)
{
	struct alignment alignment = { .worktree = worktree, .copies = copies };
	const char *checkout = worktree_checkout(worktree);
	const char *top = worktree->source.top;
	autoclose int own = open_directory(AT_FDCWD, checkout);
	autoclose int theirs = open_twin(&alignment, AT_FDCWD, top, O_PATH | O_DIRECTORY);

	UNSHARE(alignment.copies);
	strings_sort_unique(&alignment.copies);
	/* The clock that files are stamped by. A copy may be from the future, as on NFS. */
	clock_gettime(CLOCK_REALTIME_COARSE, &alignment.later);
	if (!time_is_before(newest, alignment.later))
		alignment.later = (struct timespec){ .tv_sec = newest.tv_sec + 1 };
	if (align_folder(&alignment, own, theirs, top, 0) < 0)
		return fail_errno(err, "cannot set the times of the files in %s", checkout);
	return 0;
}

int file_times_list_outdated(const struct worktree *part, int64_t since, strings *paths,
			     struct error *err)
{
	const struct repository *source = &part->source;
	strings settings = part->snapshot.settings;
	strings tracked = { 0 };
	struct stat about;

	if (!part->base || repository_is_bare(source) ||
	    (part->number && !submodule_is_checked_out(part)))
		return 0;
	TRY(repository_list(git_knowing_drivers(source, settings,
						ARGUMENTS("diff-index", "--name-only", "-z",
							  "--ignore-submodules", part->base, "--")),
			    '\0', paths, err));
	TRY(repository_list(git_knowing_drivers(source, settings, ARGUMENTS("ls-files", "-z")),
			    '\0', &tracked, err));
	FOR_EACH (path, tracked)
		if (lstat(path_join(source->top, *path), &about) == 0 && !S_ISDIR(about.st_mode) &&
		    nanoseconds_of(about.st_mtim) > since)
			APPEND(*paths, *path);
	return 0;
}
