/* A file of tasks: one JSON object a line, with a command and any options of `cordon run`. */
#pragma once

#include "common/json.h"
#include "policy/parser.h"

struct batch_line {
	size_t number;
	json_t *object;
	const char *key;  /* what it is known by from one run of the file to the next */
	const char *name; /* NULL if it has none */
	strings command;
};

struct batch_file {
	const char *path;
	const char *real; /* with every link resolved; NULL for a pipe */
	const char *key;  /* the same for the file, in this checkout */
	LIST(struct batch_line) lines;
};

/* Reads it all, and tries each line's options on `parser`. An error names the line. */
int batch_file_read(const char *path, const struct policy_parser *parser, struct batch_file *file,
		    struct error *err);
/* Adds the line's options to the policy. */
int batch_line_apply(const struct batch_file *file, const struct batch_line *line,
		     struct policy_parser *parser, struct error *err);
/* Whether any of its tasks has a worktree. */
bool batch_file_needs_workspace(const struct batch_file *file, const struct policy_parser *parser);
