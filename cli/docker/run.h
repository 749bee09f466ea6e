/* The flags of `docker run`. */
#pragma once

#include "cli/docker/flags.h"

extern const struct docker_flag docker_run_flags[];

/* Adds what follows from all flags together, and takes the image off the operands. */
int docker_run_finish(struct docker_request *request, struct error *err);
