/*
 * Flags in the syntax of Go's pflag, which Docker has. Each row of a table says what becomes of its
 * flag, and a flag without a row is refused, so none is lost in silence.
 */
#pragma once

#include "cli/docker/request.h"

/* A switch has the value "true" or "false". */
typedef int flag_handler(const struct docker_flag *flag, struct docker_request *request,
			 const char *value, struct error *err);

/* A table ends with a row that has no name. */
struct docker_flag {
	const char *name;
	char letter;
	const char *value_name; /* NULL for a switch */
	flag_handler *take;	/* NULL if every value says what is so anyway */
	const char *native;	/* cordon's name for it, if that is another */
	const char *usual;	/* the value that says what a task has anyway */
	const char *refusal;	/* for any other value: why not, and what to do */
	size_t offset;		/* of a field of the request */
};

#define REQUEST_FIELD(name) .offset = offsetof(struct docker_request, name)

flag_handler flag_pass;	       /* to cordon's option */
flag_handler flag_pass_if_set; /* the same, where an empty value stands for none */
flag_handler flag_refuse;      /* but for the usual value */
flag_handler flag_set_switch;  /* a bool */
flag_handler flag_set_text;    /* a const char * */
flag_handler flag_add_text;    /* a list of strings */

/* Adds one of cordon's options. */
void request_add(struct docker_request *request, const char *option, const char *value);
/* In any of Go's spellings. */
int flag_read_truth(const char *text, bool *truth, struct error *err);
bool flag_is_among(const char *word, const char *words);

/* Reads the words behind the name of the request's command. */
int flags_parse(struct docker_request *request, const char *const *words, struct error *err);
void flags_print(const struct docker_flag *flags);
