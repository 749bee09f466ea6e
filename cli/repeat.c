#include "cli/repeat.h"

#include "base/path.h"
#include "base/text.h"
#include "common/ask.h"
#include "common/caller.h"
#include "common/string_list.h"
#include "task/work/work.h"
#include "worktree/lists.h"

static const char *const stand_ins[] = {
	[VALUE_KEPT] = "",
	[VALUE_OF_CALLER] = "caller",
	[VALUE_ASKED] = "ask",
	[VALUE_GONE] = "gone",
	NULL,
};

static const struct json_field option_fields[] = {
	{ "name", AS_TEXT, offsetof(struct kept_option, name) },
	{ "value", AS_BYTES, offsetof(struct kept_option, value) },
	{ "second", AS_BYTES, offsetof(struct kept_option, second) },
	{ "folder", AS_BYTES, offsetof(struct kept_option, folder) },
	{ "stand_in", AS_WORD, offsetof(struct kept_option, stand_in), .words = stand_ins },
	{ 0 },
};

static const struct json_field line_fields[] = {
	{ "directory", AS_BYTES, offsetof(struct kept_line, directory) },
	{ "command", AS_BYTE_LIST, offsetof(struct kept_line, command) },
	{ "options", AS_STRUCTS, offsetof(struct kept_line, options), .fields = option_fields,
	  .size = sizeof(struct kept_option) },
	{ "policy", AS_BYTE_LIST, offsetof(struct kept_line, policy) },
	{ "inherited", AS_TEXTS, offsetof(struct kept_line, inherited) },
	{ "time", AS_NUMBER, offsetof(struct kept_line, time) },
	{ 0 },
};

static int take_folder(struct option_target to, const char *value, struct error *err)
{
	(void)err;
	to.parser->paths_from = value;
	caller_move_near(value);
	return 0;
}

/* The relative paths of the arguments that follow start there. */
static void add_folder(struct command_line *line, const char *folder)
{
	static const struct option in_folder = { "in", "DIR", "", take_folder };

	APPEND(line->given, (struct argument){ .option = &in_folder, .value = folder });
}

static bool is_asked_for(const struct command_line *given)
{
	FOR_EACH (argument, given->given)
		if (!argument->option)
			return false;
	return options_last(given, "resume") && !given->operands[0] && !given->help;
}

static bool is_on(const struct command_line *line, const char *name)
{
	bool on = false;

	option_set_switch((struct option_target){ .field = &on }, options_last(line, name) ?: "",
			  IGNORED);
	return on;
}

/* Returns 0 if there is no such line, and the flags given now name a command by themselves. */
static int recall(struct repeat *repeat, const struct command_line *given, bool *is_slim,
		  struct error *err)
{
	autoclosestate struct state state = { .folder = -1, .tasks = -1 };
	autoclosetask struct task task = TASK_CLOSED;
	struct worktree worktree;

	TRY(state_open(&state, err));
	TRY(task_find(&state, options_last(given, "resume"), &task, err));
	TRY(work_recall(&task, &worktree, err));
	if (task_is_locked(&task) && !repeat->is_dry)
		return fail(err, "%s is running; wait for it, or stop it first", task.name);
	json_to_struct(task.record.repeat, line_fields, &repeat->last);
	if (!repeat->last.directory &&
	    (options_last(given, "profile") || options_last(given, "image")))
		return 0;
	if (!repeat->last.directory)
		return fail(
			err,
			"the options of %s are not on record, as an older cordon started it, or "
			"another command than 'cordon run'; 'cordon inspect %s' shows its policy. "
			"In "
			"%s, write 'cordon run --resume %s [OPTIONS] -- %.1000s'",
			task.name, task.name, worktree.source.top, task.name,
			task.record.command.count
				? text_join(strings_map(task.record.command, text_shell_word), " ")
				: "COMMAND");
	TRY(worktree_check_source(&worktree, err));
	caller_move_near(repeat->last.directory);
	if (!caller()->directory || !path_within(caller()->directory, worktree.source.top))
		return fail(err, "%s, which %s is a task of, is gone; put it back",
			    worktree.source.top, task.name);
	repeat->task = task.name;
	*is_slim = task.record.slim;
	return 1;
}

static bool is_replaced(const struct kept_option *earlier, kept_options later)
{
	FOR_EACH (kept, later)
		if (kept_option_replaces(kept, earlier))
			return true;
	return false;
}

static int ask_for(const char *name, const char **value, struct error *err)
{
	return ask_unseen(pool_format("the value of %s (not shown, and not stored)", name), value,
			  err);
}

/* `variable` is its name, and becomes what --env is to take. */
static int fill_in(struct repeat *repeat, enum stand_in stand_in, const char **variable,
		   struct error *err)
{
	const char *value = "";

	if (stand_in == VALUE_KEPT || (stand_in == VALUE_OF_CALLER && getenv(*variable)))
		return 0;
	if (repeat->may_ask)
		TRY(ask_for(*variable, &value, err));
	else
		APPEND(repeat->lacking, *variable);
	*variable = pool_format("%s=%s", *variable, value);
	return 0;
}

static int add_kept(struct repeat *repeat, const struct kept_option *kept, struct error *err)
{
	struct argument argument = { .option = options_find(policy_options, kept->name),
				     .value = kept->value,
				     .second = kept->second };

	if (!argument.option || !kept->folder)
		return fail(err, "this cordon cannot repeat --%s", kept->name);
	if (kept->stand_in == VALUE_GONE)
		return fail(
			err,
			"the last run's --%s was a pipe or had a password, and is not on record; "
			"give it again",
			kept->name);
	TRY(fill_in(repeat, kept->stand_in, &argument.value, err));
	add_folder(&repeat->line, kept->folder);
	APPEND(repeat->line.given, argument);
	return 0;
}

/* Whether a flag names that variable, and so decides on it. */
static bool has_flag_for(const struct repeat *repeat, const char *name)
{
	return is_replaced(&(struct kept_option){ .name = "env", .value = name },
			   repeat->next.options);
}

/* Those of a profile or a policy file, which look for them as they are read. */
static int ask_for_inherited(const struct repeat *repeat, struct error *err)
{
	const char *value;

	FOR_EACH (name, repeat->last.inherited) {
		if (getenv(*name) || has_flag_for(repeat, *name))
			continue;
		TRY(ask_for(*name, &value, err));
		if (value[0] && setenv(*name, value, 1) < 0)
			return fail_errno(err, "cannot set %s", *name);
	}
	return 0;
}

static int put_in_front(struct repeat *repeat, const struct command_line *given, bool is_slim,
			struct error *err)
{
	kept_options own = repeat->next.options;

	/* A file of variables may have what is lacking. */
	repeat->may_ask = ask_is_possible() && !repeat->is_dry && !options_last(given, "env-file");
	repeat->next = (struct kept_line){ .directory = repeat->last.directory,
					   .command = repeat->last.command };
	repeat->line =
		(struct command_line){ .operands = repeat->last.command.items ?: given->operands };
	FOR_EACH (kept, repeat->last.options) {
		kept->value = kept->value ?: "";
		if (!is_replaced(kept, own))
			APPEND(repeat->next.options, *kept);
	}
	/* Copies are for a new checkout, and need not exist until there is one. */
	FOR_EACH (kept, repeat->next.options)
		if (is_slim || !text_equal(kept->name, "copy"))
			TRY(add_kept(repeat, kept, err));
	add_folder(&repeat->line, parser_start_folder());
	FOR_EACH (argument, given->given)
		APPEND(repeat->line.given, *argument);
	add_folder(&repeat->line, repeat->last.directory);
	FOR_EACH (kept, own)
		APPEND(repeat->next.options, *kept);
	return repeat->may_ask ? ask_for_inherited(repeat, err) : 0;
}

int repeat_begin(struct repeat *repeat, const struct command_line *given, struct error *err)
{
	struct kept_option kept;
	bool is_slim = false;

	*repeat = (struct repeat){ .line = *given,
				   .next = { .directory = caller()->directory,
					     .command = CONCAT(given->operands) },
				   .is_dry = is_on(given, "dry-run") };
	FOR_EACH (argument, given->given)
		if (kept_option_of(argument, &kept))
			APPEND(repeat->next.options, kept);

	int is_repeat = is_asked_for(given) ? recall(repeat, given, &is_slim, err) : 0;

	return is_repeat <= 0 ? is_repeat : put_in_front(repeat, given, is_slim, err);
}

int repeat_explain(const struct repeat *repeat, struct error *err)
{
	if (!repeat->task)
		return -1;
	return fail_advising(err,
			     "with a command, none of the last run's options are repeated. In %s, "
			     "that run had: %.1000s",
			     repeat->last.directory, kept_line_text(&repeat->last));
}

/* The last of a name counts. */
static bool has_value(strings variables, const char *name)
{
	const char *start = pool_format("%s=", name);
	const char *value = NULL;

	FOR_EACH (variable, variables)
		value = text_after(*variable, start) ?: value;
	return value && value[0];
}

static int find_values(const struct repeat *repeat, const struct policy_parser *parser,
		       struct error *err)
{
	const struct policy *policy = &parser->policy;
	strings wanted = list_among(repeat->last.inherited, strings_sorted(parser->inherited));
	strings names = { 0 };
	const char *value;

	FOR_EACH (name, repeat->lacking)
		if (!has_value(policy->variables, *name))
			APPEND(names, *name);

	const char *overridden = NULL;

	FOR_EACH (name, names)
		overridden = getenv(*name) ? *name : overridden;
	FOR_EACH (name, wanted)
		if (!repeat->may_ask && !getenv(*name) && !has_flag_for(repeat, *name) &&
		    !has_value(policy->variables, *name))
			APPEND(names, *name);
	FOR_EACH (secret, secrets_in_effect(policy)) {
		if (!secret->variable || getenv(secret->variable))
			continue;
		if (!ask_is_possible()) {
			APPEND(names, secret->variable);
			continue;
		}
		TRY(ask_for(secret->variable, &value, err));
		/* The secret's stage reads it there, and wipes it. */
		if (setenv(secret->variable, value, 1) < 0)
			return fail_errno(err, "cannot set %s", secret->variable);
	}
	if (!names.count)
		return 0;
	error_set(err, STATUS_FAILED, 0,
		  "values are never stored, and %s needs %.1000s; export each, or run this on a "
		  "terminal to be asked; '-e NAME=' does without a variable",
		  repeat->task, text_join(strings_sorted(names), ", "));
	return overridden
		       ? fail_advising(err,
				       "the last run did not get your own %s, so give -e %s=VALUE, "
				       "or -e %s to pass yours on",
				       overridden, overridden, overridden)
		       : -1;
}

int repeat_complete(struct repeat *repeat, struct policy_parser *parser, struct error *err)
{
	struct invocation *invocation = &parser->invocation;

	if (!repeat->task)
		return 0;
	/* A policy file may have these too, for the run that began the task. */
	if (!options_last(&repeat->line, "name"))
		invocation->name = NULL;
	if (!options_last(&repeat->line, "from"))
		invocation->from = NULL;
	if (!options_last(&repeat->line, "snapshot"))
		invocation->snapshot = NULL;
	/* The task's worktree may well have the folder that the source has lost. */
	if (!parser->policy.directory && !text_same(caller()->directory, repeat->last.directory))
		parser->policy.directory = repeat->last.directory;
	if (!repeat->is_dry)
		TRY(find_values(repeat, parser, err));
	repeat_show(repeat, &parser->policy);
	return 0;
}

void repeat_inherit(struct repeat *repeat, const char *const *command, const char *entrypoint)
{
	repeat->next.command = CONCAT(command);
	if (entrypoint)
		APPEND(repeat->next.options,
		       (struct kept_option){ .name = "entrypoint",
					     .value = entrypoint,
					     .folder = parser_start_folder() });
}

json_t *repeat_fact(struct repeat *repeat, const struct policy_parser *parser)
{
	/* Only now has a placeholder taken the place of a key in it. */
	if (repeat->line.operands[0])
		repeat->next.command = CONCAT(repeat->line.operands);
	repeat->next.policy = policy_describe(&parser->policy);
	FOR_EACH (name, strings_sorted(parser->inherited))
		if (getenv(*name))
			APPEND(repeat->next.inherited, *name);
	repeat->next.time = clock_calendar();
	return json_from_struct(&repeat->next, line_fields, 0);
}
