#include "cli/cp_host.h"

#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "common/string_list.h"
#include "common/writable.h"
#include "policy/layers.h"
#include "policy/plan/host_survey.h"

int cp_find_hidden(const struct task *task, strings *hidden, struct error *err)
{
	struct policy_parser parser = parser_defaults();
	struct host_survey host;

	TRY(layers_read_own(&parser, err));
	TRY(layers_read_repositorys(&parser, err));
	FOR_EACH (line, task->record.policy)
		if (text_after(*line, "hide = "))
			APPEND(parser.policy.hidden, text_after(*line, "hide = "));
	TRY(host_survey_take(&parser.policy, task->state, (struct workspace){ 0 }, true, &host,
			     err));
	*hidden = CONCAT(host.secret.secrets.items, host.secret.state.items);
	return 0;
}

/* The workspace is deeper than a hidden folder around it, and so it wins. */
strings cp_hidden_at(const char *path, const char *workspace, strings hidden)
{
	strings kept = { 0 };

	FOR_EACH (each, hidden)
		if (!workspace || !path_within(path, workspace) || !path_within(workspace, *each))
			APPEND(kept, *each);
	return kept;
}

/*
 * A task may have left a link in a checkout, for the user to hand it what that leads to. One that
 * runs can also swap it, so each link is read only once, both to judge it and to follow it.
 */
int cp_resolve(const char *spelled, const char **real, struct error *err)
{
	struct walk walk = { .folder = "/", .rest = spelled };

	while (walk_next(&walk))
		if (walk_read_link(&walk) && writable_reason(walk.folder))
			return fail(err,
				    "%s is a link that a task could have made; if you mean %s, "
				    "name that",
				    walk.step, path_resolve(spelled) ?: "what it leads to");
	*real = walk.folder;
	return 0;
}
