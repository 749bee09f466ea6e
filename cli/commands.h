/* The subcommands. */
#pragma once

#include "common/json.h"
#include "common/state.h"
#include "task/subcommand.h"

/* In the order of --help. */
/* clang-format off */
#define SUBCOMMANDS(job, command) \
	job("Start a task") \
		command(run) command(shell) command(fork) command(batch) command(docker) \
		command(login) command(logout) \
	job("While it runs") \
		command(ps) command(logs) command(attach) command(exec) command(allow) \
		command(port) command(sync) command(inspect) command(wait) command(stop) command(kill) \
	job("Take its work") \
		command(diff) command(merge) command(checkout) command(cp) command(restore) \
	job("Clean up") \
		command(rm) command(prune) command(df) command(reap) command(cache) command(cache_clear) \
	job("Decide what tasks may do") \
		command(init) command(trust) command(policy) command(why) command(suggest) \
	job("Snapshots and images") \
		command(snapshot_create) command(snapshot_ls) command(snapshot_rm) \
		command(image_pull) command(image_ls) command(image_rm) command(image_prune) \
	job("Check the host and the walls") \
		command(status) command(doctor) command(walls) command(drill) command(resume) \
		command(probe) command(canary_serve) \
	job("The audit log") \
		command(audit) command(audit_verify) command(audit_bisect) command(audit_rotate) \
	job("Called by other programs") \
		command(slurm_element)
/* clang-format on */

#define NO_JOB(heading)
#define DECLARE_SUBCOMMAND(name) extern const struct subcommand subcommand_##name;
SUBCOMMANDS(NO_JOB, DECLARE_SUBCOMMAND)

/* Ends with NULL. */
extern const struct subcommand *const subcommands[];

void help_print(void);
/* For `words` that name no subcommand: the error says which they may mean. */
int help_fail_unknown(const char *const *words, struct error *err);
/* NULL if there is none. */
const struct subcommand *subcommand_named(const char *name);
/* `cordon run`, for a task that has `container` in its record. */
struct container_order;
int run_as_container(const char *const *words, json_t *container,
		     const struct container_order *order, struct error *err);
/* As `cordon kill` does, but prints only its complaints. */
void kill_tasks(const struct state *state, strings names);
/* As `cordon stop OPTIONS` does, for containers that are to start again. Returns their names. */
int stop_for_restart(const char *const *options, strings names, strings *stopped,
		     struct error *err);
/* By its name or its number; 0 if it is none. */
int signal_named(const char *text);
