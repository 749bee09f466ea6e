#include "policy/plan/sockets.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/lines.h"

#include <sys/stat.h>

#define SOCKET_TABLE "/proc/net/unix"

/* Line by line, as a busy host's table is larger than all else that a launch keeps in memory. */
int sockets_list(strings *paths)
{
	FILE *table = fopen(SOCKET_TABLE, "re");
	char line[512];

	if (!table)
		return -1;
	while (line_read(table, line, sizeof line) >= 0) {
		/* The fields before the path are numbers; an abstract name starts with "@". */
		const char *name = strpbrk(line, "/@");

		if (name && name > line && name[0] == '/' && name[-1] == ' ')
			APPEND(*paths, pool_copy(name));
	}

	bool failed = ferror(table);

	fclose(table);
	return failed ? -1 : 0;
}

int sockets_cover(struct mount_plan *plan, struct error *err)
{
	strings paths = { 0 };

	if (sockets_list(&paths) < 0)
		return fail_errno(err, "cannot list the host's sockets in " SOCKET_TABLE);
	/* Each accepted connection repeats its listener's path. */
	strings_sort_unique(&paths);
	FOR_EACH (path, paths) {
		const char *socket = path_resolve(*path);

		if (socket && S_ISSOCK(file_mode(AT_FDCWD, socket, AT_SYMLINK_NOFOLLOW)))
			mount_plan_hide(plan, socket, true);
	}
	return 0;
}
