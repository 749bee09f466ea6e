/*
 * Go's text/template, for --format. parse.c makes a tree of the text, run.c walks
 * it over a JSON value, and template.c prints the results as Docker's commands do.
 *
 * Docker runs its templates on Go's typed structs. JSON has lost those types, so values.c
 * recovers from a field's name the few that change what is printed.
 *
 * A task may have chosen any string of the data. Such a string stays as it is while it is compared
 * or cut, and is escaped when it becomes part of other text. So a newline or a tab in the result is
 * the template's own, and no other control character comes out of an action at all.
 */
#pragma once

#include "common/json.h"

enum {
	TEMPLATE_MOST = 4096,
	TEMPLATE_DEPTH_MOST = 50,
	TEMPLATE_STEPS_MOST = 200000,
	TEMPLATE_BYTES_MOST = 16 << 20, /* that one run reads and makes */
};

enum shape { SHAPE_PLAIN, SHAPE_LIST, SHAPE_MAP, SHAPE_MAP_OF_TEXTS, SHAPE_MAP_OF_LISTS };

struct value {
	json_t *json; /* NULL is Go's "no value" */
	enum shape shape;
	bool is_own; /* the template made it, and what it has of the data is escaped */
};

typedef LIST(struct value) value_list;

struct template_run {
	json_t *made;	 /* holds each value that the run has made */
	bool is_heading; /* of a table, which most functions leave as it is */
	size_t steps;
	size_t bytes;
};

struct template_call {
	struct template_run *run;
	const char *name;
	value_list given;
	struct value result;
};

typedef int template_action(struct template_call *call, struct error *err);

struct template_function {
	const char *name;
	/* A letter for each argument: s for a string, i for an integer, v for any; * for more. */
	const char *takes;
	template_action *call;
	bool keeps_heading;
};

struct pipeline;

struct term {
	enum {
		TERM_STRING,
		TERM_LITERAL,  /* a number, a truth or nil, as JSON writes it */
		TERM_VARIABLE, /* the dot is one, called "." */
		TERM_FUNCTION,
		TERM_PIPELINE,
	} kind;
	const char *text;
	const struct template_function *function;
	const struct pipeline *inner;
	strings fields; /* that follow it */
};

typedef LIST(struct term) term_list;

struct pipeline {
	strings variables;
	bool assigns; /* to variables that exist */
	LIST(term_list) commands;
};

struct node;
typedef LIST(struct node) node_list;

struct node {
	enum {
		NODE_TEXT,
		NODE_ACTION,
		NODE_IF,
		NODE_WITH,
		NODE_RANGE,
		NODE_BREAK,
		NODE_CONTINUE,
	} kind;
	const char *text;
	struct pipeline pipeline;
	node_list body, otherwise;
};

/* parse.c */
int template_parse(const char *text, node_list *nodes, struct error *err);

/* run.c */
/* `*text` has what came before a failure. An unknown field fails with ENOENT. */
int template_run(node_list nodes, const json_t *data, bool is_heading, const char **text,
		 struct error *err);
/* Takes one step, and so many bytes, from what a run may use. */
int template_spend(struct template_run *run, size_t bytes, struct error *err);
/* Takes `json` over until the end of the run. */
struct value template_keep(struct template_run *run, json_t *json, bool is_own);

/* functions.c */
/* NULL if there is none. */
const struct template_function *template_function_named(const char *name);
int template_call(const struct template_function *function, struct template_call *call,
		  struct error *err);

/* printf.c */
template_action template_printf;

/* values.c */
bool value_is_true(struct value value);
const char *value_kind(struct value value);
/* In order. */
strings value_keys(struct value object);
/* As `index` has it: a key that is missing gives an empty element. */
struct value value_member(struct template_run *run, struct value object, const char *key);
int value_field(struct template_run *run, struct value *value, const char *name, struct error *err);
/* As Go's %v prints it, with the data's strings escaped. */
const char *value_text(struct value value);
/* The same, with `show` for whatever is no list, map or struct. */
typedef const char *value_shower(struct value value, const void *context);
const char *value_text_by(struct value value, value_shower *show, const void *context);
/* In double quotes, with Go's escapes. */
const char *text_go_quoted(const char *text);
