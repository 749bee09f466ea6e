#include "cli/cp_host.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/links.h"
#include "common/string_list.h"
#include "common/writable.h"
#include "policy/layers.h"
#include "policy/plan/credentials.h"
#include "policy/plan/host_survey.h"
#include "task/work/guarded.h"
#include "worktree/in_place/protection.h"

#include <sys/stat.h>

static void add_settings(const struct task *task, const char *start, strings *values)
{
	strings_extend(values, strings_behind(task->record.policy, start).items);
}

static int find_rules(const struct task *task, strings *hidden, struct flag_rules *rules,
		      struct error *err)
{
	struct policy_parser parser = parser_defaults();
	struct host_survey host;

	TRY(layers_read_own(&parser, err));
	TRY(layers_read_repositorys(&parser, err));
	*rules = parser.policy.workspace.flags;
	add_settings(task, "hide = ", &parser.policy.hidden);
	add_settings(task, "protect = ", &rules->added);
	add_settings(task, "unprotect = ", &rules->lifted);
	TRY(host_survey_take(&parser.policy, task->state, (struct workspace){ 0 }, true, &host,
			     err));
	*hidden = CONCAT(host.secret.secrets.items, host.secret.state.items);
	return 0;
}

int cp_find_hidden(const struct task *task, strings *hidden, struct error *err)
{
	return find_rules(task, hidden, &(struct flag_rules){ 0 }, err);
}

int cp_find_guards(const struct task *task, const char *landing, struct cp_guards *guards,
		   struct error *err)
{
	const char *checkout = checkout_of_user(landing);
	struct protection protection = { .top = checkout ?: landing, .state = task->state };
	struct in_place place;
	bool is_plain;

	*guards = (struct cp_guards){ 0 };
	TRY(find_rules(task, &guards->paths, &protection.rules, err));
	protection.skipped = strings_where(guards->paths, path_beneath, protection.top);
	strings_extend(&guards->paths, in_place_start_up_files("/").items);
	/* Those that do not exist yet, too. */
	FOR_EACH (home, homes_within("/"))
		FOR_EACH (store, credential_stores_in_home())
			APPEND(guards->paths, path_join(*home, *store));
	if (!S_ISDIR(file_mode(AT_FDCWD, protection.top, AT_SYMLINK_NOFOLLOW)))
		return 0;

	in_place_at(&place, protection.top, checkout);
	place.protection = &protection;
	APPEND(protection.mounted, protection.top);
	TRY(in_place_survey_repositories(&place, &is_plain, err));
	if (is_plain)
		return 0;
	TRY(protection_survey(&protection, err));
	FOR_EACH (path, CONCAT(protection.paths.items, protection.anchored.items))
		if (!flag_is_lifted(*path, protection.rules))
			APPEND(guards->paths, path_join(protection.top, *path));
	guards->top = protection.top;
	guards->rules = protection.rules;
	guards->rules.lifted =
		CONCAT(protection.rules.lifted.items, text_words(PACKAGE_FOLDERS).items);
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
