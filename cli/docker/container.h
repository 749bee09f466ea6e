/*
 * A task, as Docker shows a container. Its name serves as its id. The facts come from its record
 * and its image, and not from Docker's line, so they hold for a task of `cordon run` too.
 */
#pragma once

#include "cli/docker/status.h"
#include "cli/docker/stored.h"
#include "store/images/image.h"

struct container_port {
	uint16_t inner;
	const char *address; /* of the host; NULL if the port is only exposed */
	uint16_t outer;	     /* 0 if a free one is yet to be picked */
};

typedef LIST(struct container_port) container_ports;

/* container.c */
/* Adds its row. One that is missing fails with ENOENT, as "No such container". */
int container_find(const struct state *state, const char *id, task_rows *rows, struct error *err);
bool container_is(const struct task_row *task, const char *status);
/* The values that its policy has for one of cordon's options, and the last of them or NULL. */
strings container_settings(const struct task_row *task, const char *option);
const char *container_setting(const struct task_row *task, const char *option);
/* "none" or "bridge" */
const char *container_network(const struct task_row *task);
/* Empty for NULL, a folder, or an image that has been removed. */
struct image container_image(const char *digest);
/* Its own, over those of that image. */
json_t *container_labels(const json_t *own, const char *digest);
/* What it has written to its root, and that together with its image. */
int64_t container_size(const struct task_row *task, int64_t *with_image);

/* container_mounts.c */
/* As `inspect` has them. */
json_t *container_mounts(const struct task_row *task);

/* container_ports.c; each list is in the order of the inner ports */
/* What it was asked to publish. */
container_ports container_ports_asked(const struct task_row *task);
/* What it publishes now and what it only exposes; none unless it runs. */
container_ports container_ports_open(const struct task_row *task);
/* As "80/tcp", with the published ones. */
strings container_ports_exposed(const struct task_row *task);
/* As "127.0.0.1:8080". */
const char *container_port_address(const struct container_port *port);

/* container_filters.c */
strings filters_values(strings filters, const char *key);
/* `label` is KEY or KEY=VALUE. */
bool labels_have(const json_t *labels, const char *label);
/* Whether `image` names that reference or digest; either may be NULL. */
bool image_is_meant(const char *image, const char *reference, const char *digest);
/* These two are for the filters of `docker ps`. */
int filters_check(strings filters, struct error *err);
bool filters_match(strings filters, const struct task_row *task);

/* containers.c */
/* Whether `docker ps` needs to know of more than the running ones. */
bool containers_need_all(const struct docker_request *request);
/* Prints what `docker ps` would. */
int containers_list(const struct docker_request *request, task_rows tasks, struct error *err);

/* container_details.c */
/* One object of `docker inspect`. */
json_t *container_details(const struct task_row *task, bool with_size);

/* top.c */
docker_step docker_top;
