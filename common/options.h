/*
 * Options as tables. A command's table drives its flags and its --help, and for `cordon run` the
 * keys of the policy file too. Long options cannot be abbreviated, so that adding one never
 * changes what a script means.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>
#include <stdio.h>

struct option;
struct policy_parser;

/* Where an option's value goes. */
struct option_target {
	const struct option *option;
	void *field;
	struct policy_parser *parser; /* for the options of `cordon run`, whose settings are one */
};

/* A switch has the value "true" or "false". */
typedef int option_handler(struct option_target to, const char *value, struct error *err);

/* The value as the option would take it back, from its field or one item of it; NULL for none. */
typedef const char *option_printer(const void *value);
/* Appends whole lines, where they have several keys or depend on other fields. */
typedef void option_describer(const void *settings, strings *lines);

enum { RANK_MOST = 8 };

/* A table ends with a row that has no name. */
struct option {
	const char *name;
	const char *value_name; /* NULL for a switch */
	const char *help;
	option_handler *take;
	size_t offset; /* of the field in `settings`, for the handlers that serve many options */
	char letter;
	bool flag_only; /* not a key of the policy file */
	bool secret;	/* no message repeats its value */
	bool is_script; /* for a shell, so in a file no part of its value is a comment */
	bool repeats;	/* each use adds to the earlier ones, instead of replacing them */
	bool paired; /* it takes two values, which reach its handler as one pair (common/pair.h) */
	char masked_from;	  /* `cordon policy` shows its value only up to this character */
	const char *heading;	  /* in --help, for the rows from this one on */
	strings (*choices)(void); /* the values that cordon knows by name, for the completions */
	size_t size;		  /* of the field, or of one item of it */
	bool is_list; /* the field is a LIST, and this is the row that copies and prints it */
	/* For the normal form (policy/policy_lines.c), which leaves out a row of rank 0: */
	int rank;
	option_printer *print; /* a bool needs none */
	option_describer *describe;
	bool lossy; /* its line lacks the value, and cannot be taken back */
};

#define OPTION_FIELD(type, name) .offset = offsetof(type, name), .size = sizeof(((type *)0)->name)
#define OPTION_LIST(type, name)                                                                    \
	.offset = offsetof(type, name), .size = sizeof(*((type *)0)->name.items), .is_list = true, \
	.repeats = true

/* A switch that cordon decides unless it is given. */
enum tristate { TRISTATE_UNSET, TRISTATE_NO, TRISTATE_YES };

option_handler option_set_switch;   /* a bool */
option_handler option_set_tristate; /* an enum tristate */
option_handler option_set_text;	    /* a const char * */
option_handler option_set_any_text; /* the same, which may be empty */
option_handler option_set_duration; /* an int64_t, in milliseconds */
option_handler option_set_grace;    /* the same, or -1 for never */
option_handler option_set_size;	    /* an int64_t, in bytes */
option_handler option_set_time;	    /* the same, since 1970: how long ago, a day or a time */
option_handler option_set_url;	    /* a struct url with no credentials */
option_handler option_set_choice;   /* a bool or an enum: the index in its value_name, "a|b|c" */
option_printer option_print_text, option_print_duration;

/* One option of a command line. Its values are the very words, or their ends. */
struct argument {
	const struct option *option; /* NULL for a fault */
	const char *value;
	const char *second; /* of a paired option */
	const char *fault;
};

struct command_line {
	LIST(struct argument) given;
	const char *const *operands; /* ends with NULL */
	bool help;		     /* -h or --help was given, and nothing after it was read */
};

/*
 * The one tokeniser: it reads options up to "--" or the first word that is none, and on past a
 * fault, so that --result can report that. `words` ends with NULL.
 */
struct command_line options_split(const struct option *table, const char *const *words);
/* The last value that the line gives that option, or NULL. */
const char *options_last(const struct command_line *line, const char *name);
/* Hands each value to its handler, up to the first fault. */
int options_take(const struct command_line *line, void *settings, struct error *err);
int option_apply(const struct option *option, void *settings, const char *value, struct error *err);
/* Every value that option_take() has applied is told to the observer, if there is one. */
typedef void option_observer(const struct option *option, const char *section, const char *value,
			     const char *origin);
void options_observe(option_observer *observer);
/* `section` is the name of a policy file's section, or NULL. */
int option_take(const struct option *option, const char *section, void *settings, const char *value,
		const char *origin, struct error *err);
/* NULL if there is no such option. */
const struct option *options_find(const struct option *table, const char *name);
/* The option that `name` most looks like, or NULL if none is near. */
const struct option *options_nearest(const struct option *table, const char *name);
void options_print(const struct option *table, FILE *out);
