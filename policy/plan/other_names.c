#include "policy/plan/other_names.h"

#include "base/look.h"
#include "base/path.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>

static uint64_t mount_id_of(const char *path)
{
	struct statx about;

	return look_without_waiting(AT_FDCWD, path, STATX_MNT_ID, &about) == 0 ? about.stx_mnt_id
									       : UINT64_MAX;
}

static const struct mount_entry *mount_of(mount_table table, const char *path)
{
	uint64_t id = mount_id_of(path);

	FOR_EACH (entry, table)
		if (entry->id == id && path_within(path, entry->point))
			return entry;
	return NULL;
}

static strings search(mount_table table, const char *path, bool whole, bool parts)
{
	const struct mount_entry *own = mount_of(table, path);
	const char *in_file_system = own ? path_moved(path, own->point, own->root) : NULL;
	strings names = { 0 };

	FOR_EACH (entry, table) {
		if (!in_file_system || entry == own || !text_equal(entry->device, own->device))
			continue;

		const char *name =
			whole ? path_moved(in_file_system, entry->root, entry->point) : NULL;

		if (parts && path_beneath(entry->root, in_file_system))
			name = entry->point;
		/* Another mount may lie over it. */
		if (name && !path_within(name, path) && !text_equal(name, "/") &&
		    mount_id_of(name) == entry->id)
			APPEND(names, name);
	}
	return names;
}

strings other_names(mount_table table, const char *path)
{
	return search(table, path, true, false);
}

strings other_names_of_parts(mount_table table, const char *path)
{
	return search(table, path, false, true);
}

strings with_other_names(mount_table table, strings paths)
{
	strings all = { 0 };

	FOR_EACH (path, paths) {
		APPEND(all, *path);
		strings_extend(&all, search(table, *path, true, true).items);
	}
	return all;
}

bool has_mount_within(mount_table table, const char *folder)
{
	FOR_EACH (entry, table)
		if (path_beneath(entry->point, folder) && mount_id_of(entry->point) == entry->id)
			return true;
	return false;
}
