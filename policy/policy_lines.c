/*
 * A policy's normal form, as the log and the drain's record keep it, and the copying of a policy.
 * Both walk the option table. A field gets a line if it differs from its default; the lines are in
 * the order of their rows' ranks, and then of the table. That order is part of policy_rev.
 */
#include "policy/handlers.h"

#include "base/text.h"
#include "policy/worktree_include.h"

#include <sha2.h>

enum { REVISION_DIGITS = 16 };

typedef LIST(char) any_list;

static void describe_value(const struct option *option, const void *value, strings *lines)
{
	/* A bool that is set is a switch that is on, or the second of two choices. */
	const char *text = option->print	? option->print(value)
			   : option->value_name ? strrchr(option->value_name, '|') + 1
						: "true";

	if (text)
		APPEND(*lines, pool_format("%s = %s", option->name, text));
}

static void describe_row(const struct option *option, const char *settings, const char *defaults,
			 strings *lines)
{
	const char *field = settings + option->offset;
	any_list list;

	if (option->describe) {
		option->describe(settings, lines);
	} else if (option->is_list) {
		memcpy(&list, field, sizeof list);
		for (size_t i = 0; i < list.count; i++)
			describe_value(option, list.items + i * option->size, lines);
	} else if (memcmp(field, defaults + option->offset, option->size) != 0) {
		describe_value(option, field, lines);
	}
}

strings options_describe(const struct option *table, const void *settings, const void *defaults)
{
	strings lines = { 0 };

	for (int rank = 1; rank <= RANK_MOST; rank++)
		for (const struct option *option = table; option->name; option++)
			if (option->rank == rank)
				describe_row(option, settings, defaults, &lines);
	return lines;
}

_Static_assert(offsetof(struct policy_parser, policy) == 0, "a row's offset serves for both");

strings policy_describe(const struct policy *policy)
{
	const struct policy defaults = policy_defaults();

	return options_describe(policy_options, policy, &defaults);
}

const char *policy_revision(const struct policy *policy)
{
	char digest[SHA256_DIGEST_STRING_LENGTH];
	SHA2_CTX hash;

	SHA256Init(&hash);
	FOR_EACH (line, policy_describe(policy))
		SHA256Update(&hash, (const uint8_t *)*line, strlen(*line) + 1);
	SHA256End(&hash, digest);
	return pool_slice(digest, REVISION_DIGITS);
}

/* Takes the lines that start with `prefix`, but for those of the sections within. */
static int restore(const struct option *table, void *settings, const char *prefix, strings lines,
		   struct error *err)
{
	FOR_EACH (line, lines) {
		const char *key = text_after(*line, prefix);
		const char *separator = key ? strstr(key, " = ") : NULL;
		const struct option *option =
			separator ? options_find(table, pool_slice(key, (size_t)(separator - key)))
				  : NULL;

		if (!key || text_after(key, SECRET_KEY_PREFIX) ||
		    text_after(key, worktree_include_line.name))
			continue;
		if (!option)
			return fail(err, "'%s' is no line of a policy", *line);
		if (!option->lossy && option_apply(option, settings, separator + 3, err) < 0)
			return fail_within(err, "%s", *line);
	}
	return 0;
}

int policy_restore(struct policy_parser *parser, strings lines, struct error *err)
{
	struct secret *secret;

	TRY(restore(policy_options, parser, "", lines, err));
	/* Its line does not tell whether it was a layer's. */
	FOR_EACH (rule, parser->policy.workspace.copy_patterns)
		rule->required = false;
	FOR_EACH (name, parser->policy.secrets.chosen) {
		TRY(secret_open(parser, *name, &secret, err));
		TRY(restore(secret_keys, secret, pool_format(SECRET_KEY_PREFIX "%s.", *name), lines,
			    err));
		TRY(secret_close(parser, secret, err));
	}
	return 0;
}

/* Gives the options' lists from offset `first` up to `end` items of their own. */
static void unshare_lists(char *settings, size_t first, size_t end)
{
	any_list list;

	for (const struct option *option = policy_options; option->name; option++) {
		if (!option->is_list || option->offset < first || option->offset >= end)
			continue;
		memcpy(&list, settings + option->offset, sizeof list);
		list.items = pool_copy_items(list.items, list.count, option->size);
		memcpy(settings + option->offset, &list, sizeof list);
	}
}

struct policy policy_copy(const struct policy *policy)
{
	struct policy copy = *policy;

	unshare_lists((char *)&copy, 0, sizeof copy);
	/* No option has these for its field. */
	UNSHARE(copy.hidden_if_there);
	UNSHARE(copy.scratch_terms);
	UNSHARE(copy.trusted_links);
	UNSHARE(copy.secrets.files);
	UNSHARE(copy.layer_files);
	UNSHARE(copy.workspace.copy_patterns);
	UNSHARE(copy.workspace.included);
	return copy;
}

struct policy_parser parser_copy(const struct policy_parser *parser)
{
	struct policy_parser copy = *parser;

	copy.policy = policy_copy(&parser->policy);
	unshare_lists((char *)&copy, sizeof copy.policy, sizeof copy);
	UNSHARE(copy.spelled.scratch);
	UNSHARE(copy.spelled.system_binds);
	UNSHARE(copy.exposures);
	UNSHARE(copy.inherited);
	UNSHARE(copy.group_uses);
	UNSHARE(copy.passed_on);
	return copy;
}
