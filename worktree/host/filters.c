#include "worktree/host/filters.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "worktree/host/command_paths.h"
#include "worktree/host/config.h"
#include "worktree/host/drivers.h"
#include "worktree/host/filter_script.h"
#include "worktree/host/user_rules.h"
#include "worktree/lists.h"

#include <unistd.h>

#define SCRIPT_MOST MIB(1)

/* Such as a key's name, which the filter would look for in vain. */
static bool has_further_settings(strings settings, const char *filter)
{
	const char *start = pool_format("filter.%s.", filter);

	FOR_EACH (setting, settings) {
		const char *key = setting_key(*setting);
		const char *name = text_after(key, start);

		if (name && !strchr(name, '.') && !config_carries(key) &&
		    !name_matches(name, "clean smudge process required cordon"))
			return true;
	}
	return false;
}

/* A task sees the system, what is on PATH, and the installation that a link there leads to. */
static bool is_installed(const char *path, const char *module)
{
	const char *search_path = caller()->search_path;
	const char *folder = path_resolve(path_parent(path));
	const char *const names[] = { path_name(path), module };

	for (size_t i = 0; folder && i < COUNT(names) && names[i]; i++) {
		const char *found = path_find_program(names[i], search_path);
		const char *real = found ? path_resolve(found) : NULL;

		if (real && text_equal(path_parent(real), folder))
			return true;
	}
	return strstr(pool_format(":%s:", search_path), pool_format(":%s:", path_parent(path))) ||
	       (folder && path_within(folder, "/usr"));
}

static bool script_needs_host(const struct repository *source, const char *path)
{
	size_t size = 0;
	const char *text = read_file_as(source->owner, path, SCRIPT_MOST, &size);

	return text && strlen(text) == size && filter_text_needs_host(text);
}

/* The files that it runs or reads; false if a task lacks one. */
static bool find_files(const struct repository *source, const struct filter_command *judged,
		       strings named, strings *files)
{
	*files = named;
	FOR_EACH (program, judged->programs) {
		if (strchr(*program, '/'))
			continue;

		const char *found = path_find_program(*program, caller()->search_path);

		/* Among others, the word may be the shell's own. */
		if (!found && judged->programs.count == 1 && !strchr(*program, '='))
			return false;
		if (found && judged->trust == TRUST_NONE)
			APPEND(*files, found);
	}
	FOR_EACH (file, *files) {
		*file = path_tidy(*file, source->top);
		if (access(*file, F_OK) < 0 || path_within(*file, source->common_dir) ||
		    !(path_beneath(*file, source->top) || is_installed(*file, judged->module)))
			return false;
	}
	return true;
}

static bool may_lend_command(const struct repository *source, const char *command, bool restores,
			     bool is_vouched_for, struct lent_filter *filter)
{
	strings files = command_paths(command, source->top, repository_home(source));
	struct filter_command judged = filter_command_judge(command, files, restores);
	bool is_refused = !find_files(source, &judged, files, &files) || judged.may_hold_secret ||
			  filter_text_needs_host(command);

	FOR_EACH (file, files) {
		if (path_beneath(*file, source->top))
			APPEND(filter->scripts, path_below(*file, source->top) + 1);
		if (judged.trust == TRUST_NONE && script_needs_host(source, *file))
			is_refused = true;
	}
	if (!is_vouched_for && judged.trust < filter->trust)
		filter->trust = judged.trust;
	return is_vouched_for || !is_refused;
}

static bool may_lend(const struct worktree *part, const char *name, struct lent_filter *filter)
{
	strings settings = part->snapshot.settings;
	const char *section = pool_format("filter.%s", name);
	const char *choice = pool_format("%s.cordon", section);
	bool is_vouched_for = settings_flag(settings, choice);
	const char *process = driver_command(settings, section, "process");
	const char *smudge = process ? NULL : driver_command(settings, section, "smudge");

	*filter = (struct lent_filter){
		.name = name,
		.clean = process ? NULL : driver_command(settings, section, "clean"),
		.smudge = smudge && !text_equal(smudge, "cat") ? smudge : NULL,
		.process = process,
		.trust = TRUST_WHOLE,
		.is_required = driver_is_required(settings, name),
	};
	if (!is_vouched_for &&
	    (settings_value(settings, choice) || text_equal(name, "lfs") ||
	     filter_text_needs_host(name) || has_further_settings(settings, name)))
		return false;

	const char *first = process ? process : filter->clean;

	return first &&
	       may_lend_command(&part->source, first, process != NULL, is_vouched_for, filter) &&
	       (!filter->smudge ||
		may_lend_command(&part->source, filter->smudge, true, is_vouched_for, filter));
}

static bool is_kept_from_task(struct user_rules rules)
{
	return rules.text && !rules.for_task;
}

void filters_lend(struct worktree *part)
{
	struct snapshot *snapshot = &part->snapshot;
	strings withheld = { 0 };

	/*
	 * An image may lack the programs, and the user's smudged files would then stop git status.
	 * A git job has rules that the task may not read, and a filter could copy them out.
	 */
	if (!snapshot->withheld_filters.count ||
	    (!git_kind(part)->has_own_files && part->terms.has_image) ||
	    is_kept_from_task(user_rules_to_ignore(part)) ||
	    is_kept_from_task(user_rules_for_attributes(part)))
		return;
	FOR_EACH (name, snapshot->withheld_filters) {
		struct lent_filter filter;

		if (may_lend(part, *name, &filter))
			APPEND(snapshot->lent_filters, filter);
		else
			APPEND(withheld, *name);
	}
	snapshot->withheld_filters = withheld;
}

strings filters_all(const struct worktree *part)
{
	strings names = part->snapshot.withheld_filters;

	UNSHARE(names);
	FOR_EACH (filter, part->snapshot.lent_filters)
		APPEND(names, filter->name);
	return strings_sorted(names);
}

/* In a filter's command, git reads a percent sign before the shell reads anything. */
static const char *quoted(const char *text)
{
	const char *word = text_shell_word(text);
	char *doubled = pool_zeroed(2 * strlen(word) + 1);

	for (char *end = doubled; *word; *end++ = *word++)
		if (*word == '%')
			*end++ = '%';
	return doubled;
}

/* A script that the task has changed is no longer the user's filter. */
static const char *checks_for_job(const struct worktree *part, const struct lent_filter *filter)
{
	const char *text = "[ \"$step$" ONLY_SMUDGE "\" != cleanyes ] || exec cat; ";
	strings scripts = filter->scripts;

	UNSHARE(scripts);
	strings_sort_unique(&scripts);
	FOR_EACH (script, scripts)
		text = pool_format("%s[ \"$(git hash-object --no-filters -- %s 2>&1)\" = "
				   "\"$(git rev-parse -q --verify %s:%s)\" ] || "
				   "{ process=; run() { false; }; }; ",
				   text, quoted(*script), part->base ? part->base : "none",
				   quoted(*script));
	return text;
}

static const char *step_setting(const struct worktree *part, const struct lent_filter *filter,
				const char *step, const char *command, bool for_job)
{
	const char *git_dir = quoted(pool_format(INNER_GIT "%s", for_job ? "" : part->module));
	/* Or `python -m nbstripout` would run a file of the checkout. */
	const char *safe = filter->trust != TRUST_NONE && !filter->scripts.count
				   ? "export PYTHONSAFEPATH=1; "
				   : "";

	return pool_format(
		"filter.%s.%s\nrun() { %s\n}; process=%s step=%s path=%%f trust=%d strict=%s "
		"notes=%s/" FILTER_NOTES "/%td; refuse() { %s; }; %s%s. %s/" FILTER_SCRIPT,
		filter->name, step, command ? command : ":",
		filter->process ? quoted(filter->process) : "", step, (int)filter->trust,
		!git_kind(part)->has_own_files && filter->is_required ? "yes" : "", git_dir,
		filter - part->snapshot.lent_filters.items,
		for_job ? "false" : pool_format("sh %s/" REFUSING_FILTER " \"$path\"", git_dir),
		safe, for_job ? checks_for_job(part, filter) : "",
		for_job ? INNER_ORIGIN : git_dir);
}

static strings settings_for(const struct worktree *part, bool for_job)
{
	strings settings = { 0 };

	FOR_EACH (filter, part->snapshot.lent_filters) {
		APPEND(settings, step_setting(part, filter, "clean", filter->clean, for_job));
		APPEND(settings,
		       filter->smudge || filter->process
			       ? step_setting(part, filter, "smudge", filter->smudge, for_job)
			       : pool_format("filter.%s.smudge\ncat", filter->name));
		APPEND(settings, pool_format("filter.%s.required\ntrue", filter->name));
	}
	return settings;
}

strings filters_for_task(const struct worktree *part)
{
	return settings_for(part, false);
}

strings filters_for_job(const struct worktree *part)
{
	return settings_for(part, true);
}

bool filters_run_in_job(const struct worktree *part, strings *hidden)
{
	const char *origin = worktree_origin(part);

	FOR_EACH (line, list_from_file(path_join(origin, HIDDEN_FROM_FILTERS), MIB(64), '\n'))
		APPEND(*hidden, text_decode(*line));
	return access(path_join(origin, LENT_FILTERS), F_OK) == 0;
}
