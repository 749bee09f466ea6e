/*
 * One command line of Docker's, on its way to cordon's words. Its flags have the syntax of Go's
 * pflag. Each row of a table says what becomes of its flag, and a flag without a row is refused, so
 * none is lost in silence.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

struct docker_request;

/* What is left to do once the words are known. */
enum docker_kind {
	DOCKER_PLAIN, /* run cordon's command */
	DOCKER_RUN,
	DOCKER_EXEC,
	DOCKER_ATTACH,
	DOCKER_PS,
	DOCKER_INSPECT,
	DOCKER_RM,
};

struct docker_command {
	const char *names; /* with commas between them */
	const char *operands;
	const char *native; /* cordon's command */
	enum docker_kind kind;
	const struct docker_flag *flags;
	size_t least; /* operands */
	size_t most;
	/* For a command line that ends in a command, whose flags are not Docker's to read. */
	int (*finish)(struct docker_request *request, struct error *err);
};

struct docker_bind {
	const char *source; /* absolute */
	const char *target;
	bool writable;
	bool creates; /* a missing source becomes a folder */
};

struct docker_request {
	const struct docker_command *command;
	const struct docker_flag *flag; /* the one that is being read */
	strings words;			/* cordon's options */
	strings operands;
	bool help;
	bool quiet;

	/* run and exec */
	bool interactive;
	bool tty;
	bool detach;
	strings variables; /* of --env, which count over those of any file */

	/* run */
	const char *image;
	bool read_only;
	bool dry_run;
	const char *memory;
	const char *memory_and_swap;
	LIST(struct docker_bind) binds;
	bool in_place;
	bool has_mirror;
	const char *needs_workspace; /* one of cordon's options that does, or NULL */

	/* ps, inspect and rm */
	bool all;
	bool latest;
	bool untruncated;
	bool force;
	const char *format;
	strings filters;
};

/* A switch has the value "true" or "false". */
typedef int flag_handler(struct docker_request *request, const char *value, struct error *err);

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

/* Reads the words behind the name of the request's command. */
int flags_parse(struct docker_request *request, const char *const *words, struct error *err);
void flags_print(const struct docker_flag *flags);
