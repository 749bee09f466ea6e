#include "policy/worktree_include.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/lines.h"
#include "policy/handlers.h"
#include "policy/layers.h"

#include <sys/stat.h>

enum { FILE_MOST_MIB = 1 };

static int take_line(struct option_target to, const char *value, struct error *err)
{
	copy_rules *rules = to.field;
	struct copy_rule rule = { .negated = value[0] == '!' };
	const char *rest = value + rule.negated;
	const char *slash = strchr(rest, '/');

	/* To git these match nothing, and here they would match the checkout. */
	if (text_equal(path_tidy(rest, "/"), "/") && !strstr(rest, ".."))
		return 0;
	TRY(policy_check_room(rules->count, COPY_RULES_MOST, "such patterns", err));
	TRY(path_pattern_make(path_parent(to.parser->reading),
			      slash && slash[1] ? rest : pool_format("**/%s", rest), &rule.pattern,
			      err));
	APPEND(*rules, rule);
	return 0;
}

const struct option worktree_include_line = {
	.name = "worktreeinclude",
	.take = take_line,
	OPTION_LIST(struct policy_parser, policy.workspace.included),
};

const char *worktree_include_find(void)
{
	const char *top = caller()->directory ? checkout_around(caller()->directory) : NULL;
	const char *path = top ? path_join(top, WORKTREE_INCLUDE) : NULL;

	return path && (file_exists(AT_FDCWD, path) || trust_is_on_record(path)) ? path : NULL;
}

int worktree_include_load(const char *path, const char **text, struct error *err)
{
	mode_t mode = file_mode(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW);

	/* By a link, a task could have the lines of any file printed and logged. */
	if (mode && !S_ISREG(mode))
		return fail(err, "%s is a link or no file; put a plain file in its place", path);

	autoclose int fd = open_without_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);

	return settings_read_text(fd, path, FILE_MOST_MIB, text, err);
}

/* Unlike git, it forgives indentation, quotes and a comment behind a pattern. */
int worktree_include_take(struct policy_parser *parser, const char *path, const char *text,
			  struct error *err)
{
	parser->reading = path;
	for (struct lines lines = lines_of_text(text); lines_next(&lines);) {
		const char *line = text_trim(pool_slice(lines.text, lines.length));

		if (!line[0] || line[0] == '#')
			continue;

		const char *origin = pool_format("%s:%zu", path, lines.number);

		if (settings_clean_value(line, "#", &line, err) < 0 ||
		    /* The space that a final backslash was to keep has been trimmed. */
		    option_take(&worktree_include_line, NULL, parser,
				text_ends_with(line, "\\") ? pool_format("%s ", line) : line,
				origin, err) < 0)
			return fail_within(err, "%s", origin);
	}
	parser->reading = NULL;
	return 0;
}

int worktree_include_read(struct policy_parser *parser, struct error *err)
{
	const char *path = worktree_include_find();
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	const char *text;

	if (!path || !file_exists(AT_FDCWD, path))
		return 0;
	if (trust_is_on_record(path)) {
		TRY(state_open(&state, err));
		if (worktree_include_load(path, &text, IGNORED) == 0 &&
		    trust_holds(&state, path, text))
			return worktree_include_take(parser, path, text, err);
	}
	parser->untrusted_include = path;
	return 0;
}
