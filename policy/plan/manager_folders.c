/* Which folders are the installers' of managers.h, and which may have been a task's workspace. */
#include "policy/plan/managers.h"

#include "base/path.h"

#include <stdlib.h>

strings managers_folders(const char *home)
{
	strings folders = { 0 };

	APPEND(folders, path_join(home, ".local"));
	APPEND(folders, path_join(home, ".cargo"));
	for (const struct manager *manager = managers; manager->root; manager++) {
		const char *moved = manager->variable ? getenv(manager->variable) : NULL;

		APPEND(folders, moved && moved[0] == '/' ? path_tidy(moved, "/")
							 : path_join(home, manager->root));
	}
	return folders;
}

bool is_in_a_project(const char *path, const char *home)
{
	const char *real = path_resolve(path);
	const char *checkout = real ? checkout_around(real) : NULL;

	return checkout && !path_within(home, checkout) &&

	       !path_within_any(checkout, managers_folders(home));
}
