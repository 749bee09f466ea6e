#include "worktree/host/given_paths.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/program.h"

enum { DEPTH_MOST = 64 };

strings given_paths_read(const char *file)
{
	autoclose int fd = open_without_links(AT_FDCWD, file, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	size_t size;
	const char *text = fd < 0 ? NULL : read_rest(fd, MIB(64), &size);
	strings paths = { 0 };

	if (text)
		FOR_EACH (path, text_split(text, size, '\0'))
			if (!text_equal(path_tidy(*path, "/"), "/"))
				APPEND(paths, path_tidy(*path, "/") + 1);
	return paths;
}

int given_paths_write(const char *file, strings paths, struct error *err)
{
	struct program joined = { 0 };

	/* It may be another name of a layer's. */
	unlink(file);
	if (!paths.count)
		return 0;

	autoclose int fd = open_without_links(AT_FDCWD, file, O_WRONLY | O_CREAT | O_EXCL, 0644);

	program_feed(&joined, paths);
	if (fd < 0 || write_all(fd, joined.input, joined.input_size) < 0)
		return fail_errno(err, "cannot write %s", file);
	return 0;
}

/* Returns whether all of it is untouched. Otherwise `parts` gets those of its parts that are. */
static bool sort(const struct underlay *underlay, const struct stack *folder, const char *path,
		 strings *parts)
{
	const char *name = basename(path);
	autoclosestack struct stack inner = { 0 };
	strings names = { 0 };
	strings untouched = { 0 };
	struct stat about;
	int layer = stack_find(folder, name, &about);

	if (layer != 0 || !S_ISDIR(about.st_mode))
		return layer > 0 || (layer == 0 && underlay_has_copied(underlay, &about));
	if (path_depth(path) > DEPTH_MOST || stack_enter(folder, name, &inner) < 0 ||
	    stack_list(&inner, inner.count, &names) < 0)
		return false;
	FOR_EACH (entry, names)
		if (sort(underlay, &inner, path_join(path, *entry), parts))
			APPEND(untouched, path_join(path, *entry));
	if (untouched.count == names.count)
		return true;
	strings_extend(parts, untouched.items);
	return false;
}

strings given_paths_untouched(const struct worktree *part)
{
	strings given = given_paths_read(path_join(worktree_origin(part), GIVEN_PATHS));
	autoclosestack struct stack top = { 0 };
	strings untouched = { 0 };

	if (!given.count || worktree_open_stack(part, &top) < 0)
		return untouched;
	FOR_EACH (path, given) {
		autoclosestack struct stack folder = { 0 };

		if (stack_enter(&top, path_parent(path_join("/", *path)), &folder) == 0 &&
		    sort(&part->underlay, &folder, *path, &untouched))
			APPEND(untouched, *path);
	}
	return untouched;
}
