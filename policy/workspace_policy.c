/* The options that say what is carried into the workspace, and what is protected there. */
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "policy/handlers.h"
#include "policy/worktree_include.h"

#include <sys/stat.h>

enum { ITEMS_MOST = 500, PATTERN_MOST = 255, SETUP_MOST = 64 << 10 };

static int add_item(strings *items, const char *item, struct error *err)
{
	TRY(policy_check_room(items->count, ITEMS_MOST, "of these", err));
	APPEND(*items, item);
	return 0;
}

static int resolve_folder(const char *spelled, const char **folder, struct error *err)
{
	const char *link = path_loose_link(spelled, caller()->home);

	if (link)
		return fail(err, "it lies behind the link %s; name the real path", link);
	*folder = path_resolve(spelled);
	return *folder ? 0 : fail_errno(err, "cannot find it");
}

/* As much of it as exists is no pattern, since a folder may well be called "[id]". */
static const char *existing_folder(const char *path)
{
	do
		path = path_parent(path);
	while (path[1] && !S_ISDIR(file_mode(AT_FDCWD, path, 0)));
	return path;
}

static int add_pattern(struct policy_parser *parser, const char *start, const char *rest,
		       struct error *err)
{
	copy_rules *rules = &parser->policy.workspace.copy_patterns;
	struct copy_rule rule = { .required = parser->layer == LAYER_FLAGS };
	const char *folder;

	TRY(policy_check_room(rules->count, COPY_RULES_MOST, "such patterns", err));
	TRY(resolve_folder(start, &folder, err));
	TRY(path_pattern_make(folder, rest, &rule.pattern, err));
	APPEND(*rules, rule);
	return 0;
}

int workspace_take_copy(struct option_target to, const char *value, struct error *err)
{
	const char *spelled = path_tidy(policy_absolute(to.parser, value), "/");
	const char *folder;

	if (!value[0])
		return fail(err, "the path is empty");
	if (file_exists(AT_FDCWD, spelled)) {
		TRY(resolve_folder(path_parent(spelled), &folder, err));
		return add_item(to.field, path_join(folder, path_name(spelled)), err);
	}

	const int cause = errno;
	const char *start = existing_folder(spelled);
	const char *rest = path_below(spelled, start);

	if (strpbrk(rest, WILDCARDS))
		return add_pattern(to.parser, start,
				   text_ends_with(value, "/") ? path_join(rest, "") : rest, err);
	/* A layer serves many checkouts, and each has ignored files of its own. */
	errno = cause;
	return to.parser->layer != LAYER_FLAGS && cause == ENOENT
		       ? 0
		       : fail_errno(err, "cannot find it");
}

void workspace_describe_copies(const void *settings, strings *lines)
{
	const struct workspace_policy *asked = &((const struct policy *)settings)->workspace;

	FOR_EACH (path, asked->copies)
		APPEND(*lines, pool_format("copy = %s", *path));
	FOR_EACH (rule, asked->copy_patterns)
		APPEND(*lines, pool_format("copy = %s", rule->pattern.text));
	FOR_EACH (rule, asked->included)
		APPEND(*lines, pool_format("%s = %s%s", worktree_include_line.name,
					   rule->negated ? "!" : "", rule->pattern.text));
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

int workspace_take_setup(struct option_target to, const char *value, struct error *err)
{
	if (strlen(value) > SETUP_MOST)
		return fail(err, "it is over %d KiB; commit it as a script, and name that",
			    SETUP_MOST >> 10);
	*(const char **)to.field = value[strspn(value, " \t\n")] ? value : NULL;
	return 0;
}

int workspace_take_key(struct option_target to, const char *value, struct error *err)
{
	struct path_pattern pattern;

	if (!value[strspn(value, "./")] || value[0] == '/' || value[0] == '~' ||
	    strlen(value) > PATTERN_MOST || strstr(pool_format("/%s/", value), "/../"))
		return fail(
			err,
			"write a name such as '*.lock', or a path from the top of the repository "
			"such as 'deps/**', in up to %d bytes",
			PATTERN_MOST);
	TRY(path_pattern_make("/", value, &pattern, err));
	return add_item(to.field, value, err);
}
