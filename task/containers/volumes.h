/*
 * The stages that give a container its volumes (store/volumes.h). They are those in its `Mounts`,
 * to which the image's own are added. Each becomes a grant.
 */
#pragma once

#include "common/json.h"

struct run;

/* An entry of `Mounts`. An anonymous one may have "" for a name, and then gets one at the launch.
 */
struct volume_mount {
	const char *name;
	const char *target;
	bool writable;
	bool is_anonymous;
	bool stays_empty; /* by nocopy */
};

json_t *volume_mount_describe(const struct volume_mount *mount);
/* Returns false for a mount of another type. */
bool volume_mount_read(const json_t *entry, struct volume_mount *mount);

/* Names them and adds their grants. It makes nothing, and comes before the journal is begun. */
int volumes_attach(struct run *run, struct error *err);
/* Claims, makes and fills them. */
int volumes_provide(struct run *run, struct error *err);
/* Removes the anonymous ones that the launch has made. */
void volumes_take_back(struct run *run);
/* Once there is a plan: what is mounted within a volume needs a place there. */
int volumes_make_points(struct run *run, struct error *err);
/* The host folders of those that the task can write to. */
strings volumes_writable(const struct run *run);
