#include "common/task_name.h"

#include "base/text.h"

enum { NAME_MOST = 64 };

int task_check_name(const char *name, struct error *err)
{
	/* It has to be safe as a folder, as part of a git branch, and as an argument. */
	if (!text_made_of(name, TEXT_ALPHANUMERIC "._-") || strchr("._-", name[0]) ||
	    strlen(name) > NAME_MOST || strstr(name, "..") || text_ends_with(name, ".") ||
	    text_ends_with(name, ".lock"))
		return fail(
			err,
			"a task's name is 1 to %d letters, digits, '.', '_' and '-'; it starts "
			"with a letter or digit, has no '..' and does not end in '.' or '.lock'",
			NAME_MOST);
	return 0;
}
