/*
 * `cordon run --resume TASK` with no command. A run leaves its command line in the task's journal,
 * which no task can reach, and a repeat puts that line in front of its own flags. So every option
 * is parsed, checked and resolved again, and policy files are read afresh.
 *
 * The line is kept as it was typed, each option with the folder that it was typed in, but without
 * the options that are for one run, and without any value that may be a secret.
 */
#pragma once

#include "policy/parser.h"
#include "task/record.h"

/* What stands for a value that is not kept. */
enum stand_in {
	VALUE_KEPT,
	VALUE_OF_CALLER, /* the caller's variable of that name, or else an answer */
	VALUE_ASKED,	 /* an answer: the caller's variable was being overridden */
	VALUE_GONE,	 /* the option must be given again: a password, or a pipe */
};

struct kept_option {
	const char *name;
	const char *value, *second; /* of a variable, only its name */
	const char *folder;
	enum stand_in stand_in;
};

typedef LIST(struct kept_option) kept_options;

/* As the journal has it. */
struct kept_line {
	const char *directory;
	strings command; /* as typed, so none if a profile or an image named it */
	kept_options options;
	strings policy;	   /* what all that came to, to tell what is new */
	strings inherited; /* the caller's variables that it got, by whatever option or file */
	int64_t time;
};

struct repeat {
	struct command_line line; /* for this run to take */
	struct kept_line next;	  /* for this run to leave */
	/* If it is a repeat: */
	const char *task;
	struct kept_line last;
	bool may_ask;
	strings lacking; /* variables that the line has empty, for want of their values */
	bool is_dry;
};

/*
 * Before any option is taken. For a repeat it moves to the last run's folder, and asks for the
 * values that it lacks.
 */
int repeat_begin(struct repeat *repeat, const struct command_line *given, struct error *err);
/* For a failure to take `repeat->line`: says how to do without the last run's options. */
int repeat_explain(const struct repeat *repeat, struct error *err);
/* Once it is taken: fails if a value is still lacking, and else shows what a repeat allows. */
int repeat_complete(struct repeat *repeat, struct policy_parser *parser, struct error *err);
/* For a fork that runs its parent's command. `entrypoint` may be NULL. */
void repeat_inherit(struct repeat *repeat, const char *const *command, const char *entrypoint);
/* For the journal. */
json_t *repeat_fact(struct repeat *repeat, const struct policy_parser *parser);

/* repeat_options.c: */
/* Returns false for one that is not kept. */
bool kept_option_of(const struct argument *argument, struct kept_option *kept);
/* Whether `later`, given now, takes the place of `earlier`. */
bool kept_option_replaces(const struct kept_option *later, const struct kept_option *earlier);
/* For people, and for a shell. */
const char *kept_line_text(const struct kept_line *line);

/* repeat_notice.c: */
void repeat_show(const struct repeat *repeat, const struct policy *policy);
