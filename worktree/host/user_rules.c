#include "worktree/host/user_rules.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "worktree/host/config_file.h"

#include <stdlib.h>

static const char *locate(const struct repository *source, const char *named, const char *usual)
{
	const char *folder =
		source->owner.uid == caller()->id.uid ? getenv("XDG_CONFIG_HOME") : NULL;

	if (!named && folder && folder[0] == '/')
		return path_join(folder, usual);
	if (!named)
		return path_join(path_join(repository_home(source), ".config"), usual);
	return config_path(source->owner, source->top, named);
}

/*
 * A repository's own settings could name any file of the user's, and so could a link in its
 * checkout. Such rules bind the saving commit, but their text is kept from the task.
 */
static struct user_rules find(const struct worktree *worktree, const char *key, const char *usual)
{
	const struct repository *source = &worktree->source;
	const char *named = settings_value(worktree->snapshot.settings, key);
	const char *global = settings_value(worktree->snapshot.global_settings, key);

	if (named && !named[0])
		return (struct user_rules){ 0 };

	const char *path = locate(source, named, usual);
	const char *within = path_below(path_tidy(path, "/"), source->top);
	struct user_rules rules = { .text = read_file_as(source->owner, path, MIB(64), NULL) };

	if (within && within[0])
		rules.for_task = repository_file(source, source->top, within + 1);
	else if (!named || text_same(named, global))
		rules.for_task = rules.text;
	return rules;
}

struct user_rules user_rules_to_ignore(const struct worktree *worktree)
{
	return find(worktree, "core.excludesfile", "git/ignore");
}

struct user_rules user_rules_for_attributes(const struct worktree *worktree)
{
	return find(worktree, "core.attributesfile", "git/attributes");
}
