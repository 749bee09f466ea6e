/* The options that say what is carried into the workspace, and what is protected there. */
#include "base/files.h"
#include "base/path.h"
#include "common/caller.h"
#include "common/links.h"
#include "policy/handlers.h"

#include <string.h>

enum { ITEMS_MOST = 500, PATTERN_MOST = 255 };

static int add_item(strings *items, const char *item, struct error *err)
{
	TRY(policy_check_room(items->count, ITEMS_MOST, "of these", err));
	APPEND(*items, item);
	return 0;
}

int workspace_take_copy(struct option_target to, const char *value, struct error *err)
{
	const char *spelled = path_tidy(policy_absolute(to.parser, value), "/");
	const char *folder = path_resolve(path_parent(spelled));

	if (!value[0])
		return fail(err, "the path is empty");
	/* A layer serves many checkouts, and each has ignored files of its own. */
	if (!folder || !file_exists(AT_FDCWD, spelled))
		return to.parser->layer != LAYER_FLAGS && errno == ENOENT
			       ? 0
			       : fail_errno(err, "cannot find it");

	const char *link = path_loose_link(path_parent(spelled), caller()->home);

	if (link)
		return fail(err, "it lies behind the link %s; name the real path", link);
	return add_item(to.field, path_join(folder, path_name(spelled)), err);
}

int workspace_take_pattern(struct option_target to, const char *value, struct error *err)
{
	const char *pattern = path_tidy(value, "/") + 1;
	const char *star = strchr(pattern, '*');

	if (value[0] == '/' || value[0] == '~' || !pattern[0] || strlen(pattern) > PATTERN_MOST ||
	    strstr(pool_format("/%s/", value), "/../") || (star && star[1]))
		return fail(
			err,
			"write a name or a relative path of up to %d bytes, such as .vscode or "
			"tools/hooks; it matches at any depth, and only a final * is a wildcard",
			PATTERN_MOST);
	return add_item(to.field, pattern, err);
}
