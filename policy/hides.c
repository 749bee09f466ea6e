/* --hide, and the refusal of a hide that could never match. */
#include "base/inner.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/patterns.h"
#include "policy/handlers.h"

#include <unistd.h>

#define ONE_A_LINE "write one path for each hide"

static const struct {
	const char *signs[12];
	const char *mistake;
} mistakes[] = {
	{ { "*", "?", "[", "{" }, "wildcards are not expanded; name each path, or their folder" },
	{ { "$", "`", "%" }, "variables are not expanded; write the path out, or start with ~/" },
	/* Straight, curly, low and angle quotes */
	{ { "\"", "\u201c", "\u201d", "\u201e", "\u2018", "\u2019", "\u00ab", "\u00bb" },
	  "it has quotes in it; drop them, or put straight ones around the whole path" },
	{ { ",", ";", "|", ":/", ":~", ":.", " /", " ~", " .", "\t" }, ONE_A_LINE },
	{ { "\\" },
	  "a backslash is an ordinary character; write / between names, and spaces bare" },
	/* No-break and zero-width spaces, direction marks, and a byte order mark */
	{ { "\u00a0", "\u202f", "\u200b", "\u200e", "\u200f", "\u2060", "\ufeff" },
	  "it has an invisible character in it; type it anew" },
	{ { "#" }, "a comment needs a space before it" },
};

/* For a path that does not exist: what shows that it was not meant as it stands, or NULL. */
static const char *hide_mistake(const char *value)
{
	for (size_t i = 0; i < COUNT(mistakes); i++)
		for (const char *const *sign = mistakes[i].signs; *sign; sign++)
			if (strstr(value, *sign))
				return mistakes[i].mistake;
	if (value[0] == '\'' || text_ends_with(value, "'"))
		return "it has quotes in it; drop them, or put straight ones around the whole path";
	if (value[0] == '~' ? value[1] != '/' : strstr(value, "/~/") != NULL)
		return "only ~/ at the start stands for a home; write the path out";
	return NULL;
}

static const char *mistake_in(const struct policy_parser *parser, const char *value)
{
	const char *mistake = hide_mistake(value);
	const char *space = strchr(value, ' ');

	if (mistake)
		return mistake;
	if (access(path_tidy(policy_absolute(parser, value), "/"), F_OK) == 0)
		return "it goes through a file, or a folder that is missing; write the plain path";
	if (space &&
	    access(policy_absolute(parser, pool_slice(value, (size_t)(space - value))), F_OK) == 0)
		return ONE_A_LINE;
	if ((parser->layer == LAYER_SYSTEM || parser->layer == LAYER_USER) &&
	    !strchr("/~", value[0]) && !text_after(value, "./") && !text_after(value, "../"))
		return pool_format(
			"here a relative path starts in %s, and not in each checkout; write "
			"the path out, or start with ./ if that folder is meant",
			parser->paths_from);
	return NULL;
}

/* The task has its own of these, and the probes could not do their work without them. */
static bool is_indispensable(const char *path)
{
	return path_within(ROOTS_OWN_SETTING, path) ||
	       name_matches(path, "/dev/full /dev/null /dev/random /dev/tty /dev/urandom /dev/zero "
				  "/proc/[0-9]*");
}

/* A layer serves many machines and checkouts, so a path of its may be missing. */
static int pass_over(struct policy_parser *parser, const char *value, struct error *err)
{
	bool is_missing = err->code == ENOENT || err->code == ENOTDIR;
	bool is_barred =
		err->code == EACCES && path_barred_by_another(policy_absolute(parser, value));
	const char *mistake = is_missing || is_barred ? mistake_in(parser, value) : NULL;

	if (mistake)
		return fail_advising(err, "%s", mistake);
	if (parser->layer == LAYER_FLAGS || (!is_missing && !is_barred))
		return -1;
	TRY(policy_check_room(parser->policy.hidden_if_there.count, PATHS_MOST, "such paths", err));
	if (is_missing)
		APPEND(parser->policy.hidden_if_there,
		       path_resolve_start(path_tidy(policy_absolute(parser, value), "/")));
	return 0;
}

int hide_take(struct option_target to, const char *value, struct error *err)
{
	const char *path;

	TRY(policy_check_room(to.parser->policy.hidden.count, PATHS_MOST, "such paths", err));
	if (policy_resolve(to.parser, value, &path, err) < 0)
		return pass_over(to.parser, value, err);
	if (is_indispensable(path))
		return fail(err, "the task has its own %s, which cannot be hidden; drop this",
			    path);
	APPEND(to.parser->policy.hidden, path);

	const char *link =
		to.parser->layer == LAYER_FLAGS
			? NULL
			: path_loose_link(policy_absolute(to.parser, value), caller()->home);

	if (link)
		APPEND(to.parser->policy.trusted_links, link);
	return 0;
}
