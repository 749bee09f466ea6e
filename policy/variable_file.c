#include "policy/variable_file.h"

#include "base/path.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/writable.h"

#include <string.h>
#include <sys/stat.h>

/* Not /dev/stdin, nor what a shell makes for <(...). */
static bool tasks_could_write(const char *path)
{
	return path && !path_within(path, "/dev") && !path_within(path, "/proc") &&
	       writable_reason(path);
}

int variable_file_check(const char *path, bool is_suspect, bool *is_wary, struct error *err)
{
	const char *folder = path_parent(path);
	const char *real_folder = path_resolve(folder);
	const char *link = tasks_could_write(folder) ? path_loose_link(path, caller()->home) : NULL;
	struct stat about;

	is_suspect |= tasks_could_write(real_folder);
	if (is_suspect && lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
		return fail(err,
			    "%s is a link or no file, which a task could have made; name the file "
			    "itself",
			    path);
	if (link && tasks_could_write(path_parent(link)))
		return fail(err,
			    "a task could have made the link %s; name the file that it leads to",
			    link);
	*is_wary = is_suspect || tasks_could_write(path_resolve(path));
	return 0;
}

int variable_file_check_line(const char *line, struct error *err)
{
	if (strchr(line, '='))
		return 0;
	return fail(
		err,
		"write NAME=VALUE, or pass yours on with --env %.100s: a task could have written "
		"this file",
		line);
}
