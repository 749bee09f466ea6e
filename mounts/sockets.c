#include "mounts/sockets.h"

#include "core/files.h"
#include "core/path.h"
#include "core/text.h"

#include <sys/stat.h>

#define SOCKET_TABLE "/proc/net/unix"

int sockets_cover(struct mount_plan *plan, struct error *err)
{
	size_t size = 0;
	const char *table = read_file(AT_FDCWD, SOCKET_TABLE, MIB(256), &size);

	if (!table)
		return fail_errno(err, "cannot list the host's sockets in " SOCKET_TABLE);

	strings lines = text_split(table, size, '\n');
	strings paths = { 0 };

	/* The fields before the path are numbers; an abstract name starts with "@". */
	FOR_EACH (line, lines) {
		const char *name = strpbrk(*line, "/@");

		if (name && name[0] == '/' && name[-1] == ' ')
			APPEND(paths, name);
	}
	/* Each accepted connection repeats its listener's path. */
	strings_sort_unique(&paths);
	FOR_EACH (path, paths) {
		const char *socket = path_resolve(*path);
		struct stat about;

		if (socket && lstat(socket, &about) == 0 && S_ISSOCK(about.st_mode))
			mount_plan_hide(plan, socket, true);
	}
	return 0;
}
