/* Tasks, as Docker shows containers. A task's name serves as its id. */
#pragma once

#include "cli/docker/docker.h"
#include "task/listing.h"

/* Its run id will do as well. */
bool container_has_id(const struct task_row *task, const char *id);
int filters_check(strings filters, struct error *err);
/* For filters that have been checked. Each label must match, and one value of any other key. */
bool filters_match(strings filters, const struct task_row *task);
/* Whether `docker ps` is asked for more than the running ones. */
bool containers_need_all(const struct docker_request *request);
/* These print what `docker ps` and `docker inspect` would. */
int containers_list(const struct docker_request *request, task_rows tasks, struct error *err);
int containers_inspect(const struct docker_request *request, task_rows tasks, struct error *err);
