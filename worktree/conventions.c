#include "worktree/conventions.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/rebuildable.h"
#include "common/remove.h"

/* Among attributes a blank cannot be escaped, so it is put in a class. */
const char *git_pattern_for(const char *path)
{
	char *pattern = pool_zeroed(strlen(path) * strlen("[[:space:]]") + sizeof "/");
	char *end = stpcpy(pattern, "/");

	for (; *path; path++) {
		if (strchr("\\*?[", *path))
			*end++ = '\\';
		if (strchr(" \t\n\r", *path))
			end = stpcpy(end, "[[:space:]]");
		else
			*end++ = *path;
	}
	return pattern;
}

/* Not the dot folders: they are tools' state, with the clones of plug-ins and package indexes. */
strings home_folders_to_search(int parent, const char *home)
{
	autoclosedir DIR *listing = open_listing(parent, home);
	strings names = { 0 };

	FOR_EACH_ENTRY (entry, listing)
		if (entry->d_name[0] != '.' &&
		    (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
		    !is_rebuildable(dirfd(listing), entry->d_name) &&
		    !tree_is_hollow(dirfd(listing), entry->d_name))
			APPEND(names, pool_copy(entry->d_name));
	strings_sort_unique(&names);
	return names;
}
