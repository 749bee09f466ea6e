/* A container's life, from `create` to `rm`. task/containers/container.h says what is kept of one.
 */
#pragma once

#include "cli/docker/docker.h"

/* life.c */
/* Runs or creates it, as its order says. `described` is NULL for a new one. */
int container_launch(struct docker_request *request, json_t *described, struct error *err);

/* life_flags.c */
/* Refuses flags that contradict each other, and gives a new container's order its line. */
docker_step life_complete_order;
/* Whether the line has that flag, and has not turned it off. */
bool life_has_flag(const struct docker_request *request, const char *name);

/* start.c */
docker_step containers_start, containers_restart;
/* For one that does not run: see task/containers/visit.h. The caller must not have its task open.
 */
int container_visit(const char *name, const struct visit *visit, struct error *err);
/*
 * Once a run has returned: if its policy is to start the container again, leaves a process that
 * does. `variables` are the caller's, as they were before the run wiped its secrets from them.
 */
void container_await_restart(strings variables);

/* removal.c */
docker_step containers_remove, containers_prune;
