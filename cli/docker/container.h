/* A task, as an object of `cordon ps --json`, in Docker's terms. Its name serves as its id. */
#pragma once

#include "common/json.h"

/* Its run id will do as well. */
bool container_has_id(const json_t *task, const char *id);
/* "created", "running", "exited" or "dead". */
const char *container_state(const json_t *task);
