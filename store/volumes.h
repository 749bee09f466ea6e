/*
 * The volumes of containers, in the state folder:
 *
 *   volumes/NAME/data/          what is mounted; all that is in it, and its mode, is hostile
 *   volumes/NAME/volume.json    when it was made, its labels, and whether anybody named it
 *   tasks/TASK/volume-HASH      that task's claim on it, which goes with the task's folder
 *   tasks/TASK/own-volume-NAME  beside that, if the task did not ask for it by name
 *
 * A volume is made, filled and removed under the lock on its folder. A task makes its claim before
 * it takes that lock, so a removal either sees the claim or is over by then. Claims are files, and
 * not fields of the journal, so that a damaged journal cannot cost a volume.
 */
#pragma once

#include "common/state.h"

struct volume {
	const char *name;
	const char *created; /* a clock_stamp(), or "" */
	strings labels;	     /* each KEY=VALUE */
	bool is_anonymous;
};

typedef LIST(struct volume) volume_list;

/* These four ask no file system. */
int volume_check_name(const char *name, struct error *err);
const char *volume_random_name(void);
const char *volume_data(const struct state *state, const char *name);
/* What follows the data folder of a volume with a random name in `path`, or NULL. */
const char *volume_below_random(const char *path);

bool volume_read(const struct state *state, const char *name, struct volume *volume);
int volumes_list(const struct state *state, volume_list *volumes, struct error *err);
/*
 * Makes it unless it exists. If it is empty, it gets a copy of the host folder `first_files`, which
 * nobody may be changing; that can be NULL. Returns 1 if it is new, else 0.
 */
int volume_provide(const struct state *state, const struct volume *volume, const char *first_files,
		   struct error *err);
/* `err->code` is ENOENT if there is none, and EBUSY if a task has a claim on it. */
int volume_remove(const struct state *state, const char *name, struct error *err);

int volume_claim(int task_folder, const char *name, bool is_own, struct error *err);
void volume_unclaim(int task_folder, const char *name);
/* Returns 1 with the name of a task that has a claim on it, or 0. */
int volume_find_user(const struct state *state, const char *name, const char **task,
		     struct error *err);
strings volumes_owned(int task_folder);
/* Once that task is gone: removes those on which no other has a claim, and complains of trouble. */
void volumes_release(const struct state *state, strings names);
