/* Lists of tasks, as Docker shows containers. */
#pragma once

#include "cli/docker/request.h"
#include "common/json.h"

/* The one with that name or run id, or NULL. */
const json_t *containers_find(const json_t *tasks, const char *id);
/* Whether `docker ps` is asked for more than the running ones. */
bool containers_need_all(const struct docker_request *request);
/* Prints what `docker ps` would. */
int containers_list(const struct docker_request *request, const json_t *tasks, struct error *err);
/* Prints what `docker inspect` would, from the objects of `cordon inspect`. */
int containers_inspect(const struct docker_request *request, const json_t *tasks,
		       struct error *err);
