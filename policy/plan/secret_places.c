#include "policy/plan/secret_places.h"

#include "base/look.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "policy/grants.h"
#include "policy/plan/other_names.h"

#include <fcntl.h>
#include <sys/stat.h>

#define USUAL_WINDOWS_HOMES "/mnt/c/Users"

static void add_home(strings *homes, mount_table table, const char *spelled, const char *workspace)
{
	const char *home = spelled ? path_resolve(spelled) : NULL;
	struct statx about;

	if (!home || text_equal(home, "/") ||
	    look_without_waiting(AT_FDCWD, home, STATX_TYPE, &about) < 0 ||
	    !S_ISDIR(about.stx_mode))
		return;

	strings parts = other_names_of_parts(table, home);

	APPEND(*homes, home);
	strings_extend(homes, other_names(table, home).items);
	/* Whoever mounted ~/nix on /nix, or a folder of data in the checkout, meant it to be used.
	 */
	FOR_EACH (part, parts)
		if (!is_in_a_system_folder(*part) && !(workspace && path_within(*part, workspace)))
			APPEND(*homes, *part);
}

/* WSL mounts each Windows drive, and its homes have keys and browser profiles too. */
static void add_windows_homes(strings *homes, mount_table table)
{
	const struct mount_entry *holder = mount_table_holder(table, USUAL_WINDOWS_HOMES);

	if (holder && !mount_may_stall(holder))
		add_home(homes, table, USUAL_WINDOWS_HOMES, NULL);
	FOR_EACH (entry, table)
		if (mount_is_windows_drive(entry))
			add_home(homes, table, path_join(entry->point, "Users"), NULL);
}

struct secret_places secret_places_find(mount_table table, struct secret_sources sources)
{
	const char *const homes[] = { "/home", "/root", caller()->home, caller()->account_home,
				      sources.main_checkout };
	struct secret_places places = {
		.secrets = with_other_names(table, sources.stores),
		.state = with_other_names(table, (strings){ &sources.state, 1 }),
	};

	for (size_t i = 0; i < COUNT(homes); i++)
		add_home(&places.homes, table, homes[i], sources.workspace);
	add_windows_homes(&places.homes, table);
	strings_sort_unique(&places.homes);
	strings_extend(&places.secrets, with_other_names(table, sources.hidden).items);
	return places;
}
