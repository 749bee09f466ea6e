/* The flags of `docker run` and `docker exec`. */
#pragma once

#include "cli/docker/flags.h"

extern const struct docker_flag docker_run_flags[], docker_exec_flags[];

/* Adds what follows from all flags together, and takes the image off the operands. */
int docker_run_finish(struct docker_request *request, struct error *err);
int docker_exec_finish(struct docker_request *request, struct error *err);
