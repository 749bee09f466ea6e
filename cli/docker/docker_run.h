/* What `cordon docker run` does on the host before `cordon run` takes over. */
#pragma once

#include "cli/docker/request.h"

/* Adds the binds to the request, makes their missing folders, and moves to their checkout. */
int docker_run_prepare(struct docker_request *request, struct error *err);
