#include "worktree/confined/offline_git.h"

#include "base/text.h"
#include "worktree/confined/git.h"

#include <unistd.h>

struct program offline_git(const char *const *arguments, const char *const *variables,
			   strings lines)
{
	struct program git = confined_git(arguments);
	strings all = { 0 };

	strings_extend(&all, variables);
	APPEND(all, "GIT_NO_LAZY_FETCH=1");
	for (char **variable = environ; *variable; variable++) {
		const char *name = pool_slice(*variable, strcspn(*variable, "=") + 1);
		bool is_replaced = false;

		for (const char *const *own = variables; own && *own; own++)
			is_replaced = is_replaced || text_after(*own, name);
		if (!is_replaced)
			APPEND(all, *variable);
	}
	git.environment = all.items;
	git.input = lines.count ? pool_format("%s\n", text_join(lines, "\n")) : "";
	git.input_size = strlen(git.input);
	return git;
}
