/* Keeps brokered values off cordon's own command line, which the host's other users can read. */
#pragma once

#include "policy/policy.h"
#include "policy/secret_value.h"

/*
 * Wipes what -e and --setenv have under the name of a secret for the broker, and refuses a run in
 * which such a value stands anywhere else.
 */
int secret_arguments_clear(const struct policy *policy, const struct command_line *line,
			   secret_values values, const char *const *command, struct error *err);
