/* From a command line of Docker's to cordon's words. It reads the files that flags name. */
#pragma once

#include "cli/docker/flags.h"

/* Docker's status for a failure of anything but `run`, and but a fault in the flags. */
enum { DOCKER_FAILED = 1 };

/* With `request->help` nothing else is set but the command, which is NULL for Docker's own help. */
int docker_translate(const char *const *words, struct docker_request *request, struct error *err);
/* The options and operands for cordon's command. */
strings docker_words(const struct docker_request *request);
void docker_print_help(const struct docker_command *command);
