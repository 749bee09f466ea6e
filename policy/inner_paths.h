/*
 * Options that name a place inside, which the host need not have. Under the host's root, links
 * that no task made are followed as the host has them. An image has links of its own, so each
 * place is also kept as it was spelled, for an --image that comes later.
 */
#pragma once

#include "common/options.h"

#include <stdint.h>

struct policy_parser;

/* What may follow the DEST of --tmpfs. */
struct scratch_terms {
	int64_t bytes; /* 0 for the size of every scratch folder */
	bool no_exec;
};

struct spellings {
	strings scratch;
	const char *directory;
	strings system_binds; /* of --ro-bind, which the host's root has no need of */
};

/* Their settings are a struct policy_parser. */
option_handler inner_take_scratch, inner_take_directory, inner_take_mirror;
void inner_describe_scratch(const void *settings, strings *lines);

/* As the value of --tmpfs. */
const char *inner_scratch_text(const char *folder, struct scratch_terms terms);
/* Reads the places that have been taken so far anew, for a root that is not the host's. */
int inner_paths_leave_host(struct policy_parser *parser, struct error *err);
