/*
 * The start message. A secret's value is in no plan: it comes with this message, once the probes
 * have passed, and only to the process that becomes the command.
 */
#pragma once

#include "base/pool.h"

#include <stdbool.h>

/* A tmpfs of the task's own. */
#define INNER_SECRETS "/run/cordon/secrets"

struct delivered {
	const char *name;
	bool is_file; /* in INNER_SECRETS; otherwise it is a variable */
	const char *bytes;
	size_t size;
};

typedef LIST(struct delivered) deliveries;

/* `report` is -1, or a channel that gets the status of a command that cannot be run. */
int delivery_send(int start, deliveries secrets, int report, struct error *err);
/* Inside: waits for it, and sets the variables and writes the files that come with it. */
int delivery_await(int start, int *report);
