/* Grants: the host paths that a task is given, in each of the spellings that name one. */
#pragma once

#include "common/options.h"

#include <sys/types.h>

struct policy_parser;

enum grant_kind { GRANT_FILES, GRANT_SOCKET, GRANT_DEVICE };

struct grant {
	const char *source;  /* with every link resolved */
	const char *spelled; /* absolute, but otherwise as the user wrote it */
	const char *target;  /* where it appears inside */
	bool moved;	     /* the user named the target */
	bool writable;
	bool paired; /* by --bind or --ro-bind */
	enum grant_kind kind;
	dev_t device;
};

/* Their settings are a struct policy_parser. */
option_handler grant_take_path, grant_take_socket, grant_take_pair;
option_printer grant_print_paths;
void grants_describe(const void *settings, strings *lines);

/* Fills in the grant's paths and adds it. `target` may be NULL. */
int grant_add(struct policy_parser *parser, struct grant grant, const char *source,
	      const char *target, struct error *err);
/* The option that gave it, without the dashes. */
const char *grant_option(const struct grant *grant);
/* Whether it is one of the top-level folders that every task sees. */
bool is_system_folder(const char *path);
bool is_in_a_system_folder(const char *path);
