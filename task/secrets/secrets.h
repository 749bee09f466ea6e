/* A run's secrets from start to end: read before the probes, minted after them, revoked at the end.
 */
#pragma once

#include "task/secrets/brokerage.h"
#include "task/secrets/revocation.h"
#include "worktree/host/leaks.h"

struct secrets {
	secret_values values;
	LIST(struct revocation) revocations;
	struct brokerage brokerage;
};

struct run;

/* Before any process is forked. A rehearsal does without a value that it cannot have. */
int secrets_fetch(struct run *run, struct error *err);
/* Gives the probes what they know the brokered values by. */
void secrets_aim(struct run *run);
/* Once the probes have held: mints, and gives the broker its values. */
int secrets_issue(struct run *run, struct error *err);
/* However the run ends. What cannot be revoked is reported, and left to the reaper. */
void secrets_withdraw(struct run *run);
/* Those that the task is given, API keys in variables too. One not minted yet has only its name. */
sought_list secrets_to_seek(const struct run *run);
/* Logs what the search of its work has found. */
void secrets_log_finds(const struct run *run, sought_list sought);
/* Sends the start message. The first command also gets the files, which later ones find there. */
int secrets_deliver(const struct run *run, int start, bool with_files, int report,
		    struct error *err);
