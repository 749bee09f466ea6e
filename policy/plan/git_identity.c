#include "policy/plan/git_identity.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "worktree/host/config.h"
#include "worktree/host/config_file.h"

#include <stdlib.h>

enum { FILES_MOST = 20 };

struct reading {
	strings withheld;
	strings settings;
	size_t files;
};

/* A conditional include is for certain repositories, and a task's new one is none of them. */
static void read_config(struct reading *reading, const char *path)
{
	const struct config_reader reader = { .owner = caller()->id };
	const char *real = reading->files++ < FILES_MOST ? path_resolve(path) : NULL;
	strings settings = { 0 };

	if (!real || path_within_any(real, reading->withheld))
		return;
	config_file_read(reader, real, &settings);
	FOR_EACH (setting, settings) {
		const char *included = config_included_by(reader, path, *setting);

		if (included && text_after(*setting, "include."))
			read_config(reading, included);
		else
			APPEND(reading->settings, *setting);
	}
}

static void read_global(struct reading *reading)
{
	const char *only = getenv("GIT_CONFIG_GLOBAL");
	const char *shared = getenv("XDG_CONFIG_HOME");

	if (only) {
		read_config(reading, only);
		return;
	}
	read_config(reading, shared && shared[0] ? path_join(shared, "git/config")
						 : path_join(caller()->home, ".config/git/config"));
	read_config(reading, path_join(caller()->home, ".gitconfig"));
}

const char *git_identity_config(strings withheld)
{
	struct reading reading = { withheld };
	/* First a stand-in, so that a machine with no git identity can commit. */
	const char *text = pool_format("[user]\n\tname = %s\n\temail = %s\n"
				       "[include]\n\tpath = /etc/gitconfig\n",
				       caller()->name, caller_stand_in_email());

	read_global(&reading);
	return pool_format("%s%s", text, config_for_any_repository(reading.settings));
}
