#include "policy/plan/version_files.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

/* The [tools] tables of a mise configuration. Its [env] is where people put tokens. */
static const char *tools_of(const char *toml)
{
	strings lines = text_lines(toml);
	strings kept = { 0 };
	bool in_tools = false;

	FOR_EACH (raw, lines) {
		const char *line = text_trim(pool_copy(*raw));

		if (line[0] == '[')
			in_tools = text_after(line, "[tools]") || text_after(line, "[tools.");
		if (in_tools && line[0] != '#')
			APPEND(kept, pool_format("%s\n", line));
	}
	return text_join(kept, "");
}

/* Collections of dotfiles often keep them without the dot. */
static bool is_named_like(const char *path, const char *name)
{
	const char *last = strchr(name, '/') ? strchr(name, '/') + 1 : name + (name[0] == '.');

	return text_ends_with(path, last);
}

static void share_file(const struct retrieval *retrieval, const char *folder, const char *name)
{
	const char *path = path_join(folder, name);
	const char *text =
		retrieval_is_due(retrieval, path) ? read_file(AT_FDCWD, path, KIB(64), NULL) : NULL;
	const char *real = text ? path_resolve(path) : NULL;

	/* A task may have left a link on the way, in a folder above or in a checkout of dotfiles.
	 */
	if (!real || retrieval_withholds(retrieval, real) || !is_named_like(real, name))
		return;
	mount_plan_add(&retrieval->layout->plan,
		       (struct mount_step){ MOUNT_TEXT, path, .optional = true,
					    .text = strstr(name, "mise") ? tools_of(text) : text,
					    .why = "a copy of what chooses a toolchain's version",
					    .change = pool_format("--hide %s hides it",
								  text_shell_word(path)) });
}

void version_files_share(const struct retrieval *retrieval, const char *folder,
			 const char *const *names)
{
	const char *home = retrieval->layout->home;

	for (; *names; names++) {
		share_file(retrieval, home, *names);
		for (const char *above = path_parent(folder); path_beneath(above, home);
		     above = path_parent(above))
			share_file(retrieval, above, *names);
	}
}
