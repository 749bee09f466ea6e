/* The state folder: the audit log, the drain and the tasks. Only its owner may enter it. */
#pragma once

#include "common/json.h"

#define STATE_IN_HOME ".local/state/cordon"
#define VOLUMES_FOLDER "volumes" /* see store/volumes.h */
#define RUN_ID_PREFIX "run-"

struct state {
	const char *path; /* with every link resolved */
	int folder;
	int tasks;
};

/* Where the state folder is, or would be. */
const char *state_location(void);
/* Where it is when no variable says otherwise. */
const char *state_default_location(void);
/* "run-" and enough random digits never to repeat. */
const char *new_run_id(void);
/* Opens the state folder, and makes it if need be. */
int state_open(struct state *state, struct error *err);
int state_open_at(const char *location, struct state *state, struct error *err);
void state_close(struct state *state);

#define autoclosestate __attribute__((cleanup(state_close)))

/* Each node of a cluster has a state folder of its own, within the submitter's. */
const char *state_of_node(const struct state *state, const char *node);
bool state_is_node_name(const char *name);
/* The nodes that have one, sorted. */
strings state_nodes(const struct state *state);
/* What no task may see: the state folder, or for a node's the one that it is within. */
const char *state_whole(const struct state *state);

/* The names in one of its directories, sorted; none if that is missing. */
int state_list(const struct state *state, const char *path, strings *names, struct error *err);
/* A small JSON file of the state folder; NULL if it is missing or damaged. */
json_t *state_load(const struct state *state, const char *name);
/* Replaces it in one step. It takes `object` over, and gives it the format version. */
int state_store(const struct state *state, const char *name, json_t *object, struct error *err);
