#include "policy/inner_paths.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/units.h"
#include "policy/handlers.h"

#include <limits.h>

static int spell(const struct policy_parser *parser, const char *value, const char **spelled,
		 struct error *err)
{
	*spelled = path_tidy(policy_absolute(parser, value), "/");
	if (!value[0] || strlen(*spelled) >= PATH_MAX)
		return fail(err, "write a path of 1 to %d bytes", PATH_MAX - 1);
	return 0;
}

static const char *follow(const struct policy_parser *parser, const char *spelled)
{
	const char *real = parser->policy.image.reference ? NULL : path_resolve(spelled);

	return real && !path_loose_link(spelled, caller()->home) ? real : spelled;
}

/* Cuts them off `*value`. Any other colon is part of the path. */
static int take_terms(const char **value, struct scratch_terms *terms, struct error *err)
{
	const char *colon = strrchr(*value, ':');

	if (!colon || (!text_after(colon, ":size=") && !text_after(colon, ":noexec")))
		return 0;

	FOR_EACH (word, text_pieces(colon + 1, ',')) {
		const char *size = text_after(*word, "size=");

		if (text_equal(*word, "noexec"))
			terms->no_exec = true;
		else if (!size || !text_to_size(size, &terms->bytes) || !terms->bytes)
			return fail(
				err,
				"write noexec, or a size such as size=64m, with a comma between");
	}
	*value = pool_slice(*value, (size_t)(colon - *value));
	return 0;
}

int inner_take_scratch(struct option_target to, const char *value, struct error *err)
{
	struct scratch_terms terms = { 0 };
	const char *spelled;

	TRY(policy_check_room(to.parser->policy.scratch.count, PATHS_MOST, "such paths", err));
	TRY(take_terms(&value, &terms, err));
	TRY(spell(to.parser, value, &spelled, err));

	const char *folder = follow(to.parser, spelled);

	if (text_equal(folder, "/"))
		return fail(err,
			    "DEST cannot be /; drop it, as --strict-read, the default, leaves only "
			    "the system's folders");
	APPEND(to.parser->policy.scratch, folder);
	APPEND(to.parser->policy.scratch_terms, terms);
	APPEND(to.parser->spelled.scratch, spelled);
	return 0;
}

const char *inner_scratch_text(const char *folder, struct scratch_terms terms)
{
	strings words = { 0 };

	if (terms.bytes)
		APPEND(words, pool_format("size=%lld", (long long)terms.bytes));
	if (terms.no_exec)
		APPEND(words, "noexec");
	return words.count ? pool_format("%s:%s", folder, text_join(words, ",")) : folder;
}

void inner_describe_scratch(const void *settings, strings *lines)
{
	const struct policy *policy = settings;

	for (size_t i = 0; i < policy->scratch.count; i++)
		APPEND(*lines, pool_format("tmpfs = %s",
					   inner_scratch_text(policy->scratch.items[i],
							      policy->scratch_terms.items[i])));
}

int inner_take_directory(struct option_target to, const char *value, struct error *err)
{
	TRY(spell(to.parser, value, &to.parser->spelled.directory, err));
	to.parser->policy.directory = follow(to.parser, to.parser->spelled.directory);
	return 0;
}

int inner_take_mirror(struct option_target to, const char *value, struct error *err)
{
	const char *colon = strrchr(value, ':');
	struct grant mirror = { .moved = true, .writable = true };

	TRY(policy_check_room(to.parser->policy.mirrors.count, PATHS_MOST, "such paths", err));
	if (!colon || colon[1] != '/')
		return fail(err, "write PATH:DEST, where DEST is an absolute path");
	TRY(policy_resolve(to.parser, pool_slice(value, (size_t)(colon - value)), &mirror.source,
			   err));
	TRY(spell(to.parser, colon + 1, &mirror.target, err));
	if (text_equal(mirror.target, "/"))
		return fail(err, "DEST cannot be /; name a folder in it");
	APPEND(to.parser->policy.mirrors, mirror);
	return 0;
}

int inner_paths_leave_host(struct policy_parser *parser, struct error *err)
{
	strings binds = parser->spelled.system_binds;

	parser->policy.directory = parser->spelled.directory;
	parser->policy.scratch = parser->spelled.scratch;
	UNSHARE(parser->policy.scratch);
	parser->spelled.system_binds = (strings){ 0 };
	FOR_EACH (path, binds)
		if (grant_add(parser, (struct grant){ .paired = true }, *path, *path, err) < 0)
			return fail_within(err, "--ro-bind '%s'", *path);
	return 0;
}
