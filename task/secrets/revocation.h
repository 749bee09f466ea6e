/*
 * A pending revocation of what is minted. It is the file duties/RUN_ID.NAME of the state folder,
 * synced before minting begins, and outlives the task's own folder. Its first line has the command
 * and no value; each further line is a failure. Its supervisor locks it, as it does the task's
 * journal, so one that can be locked is anybody's to discharge. An empty one has been discharged.
 *
 * The value, and the variables that mint had, are in the store under the same name.
 */
#pragma once

#include "common/state.h"
#include "task/secrets/hook.h"

struct revocation {
	const struct state *state;
	const char *name;
	int fd;		/* -1 for none */
	bool is_minted; /* this process has seen mint end well */
};

/* Returns the file for mint to print to, so that no crash can come between the two. */
int revocation_begin(const struct state *state, const struct hook *revoke,
		     struct revocation *revocation, struct error *err);
/* Runs the command and logs it. If that fails, it is left for the reaper. */
int revocation_discharge(struct revocation *revocation, struct error *err);

strings revocation_names(const struct state *state);
/*
 * Returns 1 with its facts, or 0 if it is another process's or there is nothing to revoke. With
 * `only_looking` it changes nothing, and leaves nothing to discharge.
 */
int revocation_claim(const struct state *state, const char *name, bool only_looking,
		     struct revocation *revocation, json_t **facts, struct error *err);
