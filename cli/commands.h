/* The subcommands. */
#pragma once

#include "common/state.h"
#include "task/subcommand.h"

/* In the order of --help, with `op` in front of each. */
#define SUBCOMMANDS(op)                                                                            \
	op subcommand_run, op subcommand_shell, op subcommand_fork, op subcommand_batch,           \
		op subcommand_docker, op subcommand_init, op subcommand_trust,                     \
		op subcommand_policy, op subcommand_why, op subcommand_cache,                      \
		op subcommand_cache_clear, op subcommand_image_pull, op subcommand_image_ls,       \
		op subcommand_image_rm, op subcommand_image_prune, op subcommand_snapshot_create,  \
		op subcommand_snapshot_ls, op subcommand_snapshot_rm, op subcommand_ps,            \
		op subcommand_logs, op subcommand_attach, op subcommand_exec, op subcommand_wait,  \
		op subcommand_stop, op subcommand_kill, op subcommand_inspect, op subcommand_diff, \
		op subcommand_merge, op subcommand_checkout, op subcommand_cp, op subcommand_rm,   \
		op subcommand_restore, op subcommand_allow, op subcommand_suggest,                 \
		op subcommand_status, op subcommand_doctor, op subcommand_resume,                  \
		op subcommand_reap, op subcommand_walls, op subcommand_drill, op subcommand_probe, \
		op subcommand_canary_serve, op subcommand_audit, op subcommand_audit_verify,       \
		op subcommand_audit_bisect, op subcommand_audit_rotate,                            \
		op subcommand_slurm_element

extern const struct subcommand SUBCOMMANDS();
/* Ends with NULL. */
extern const struct subcommand *const subcommands[];

/* NULL if there is none. */
const struct subcommand *subcommand_named(const char *name);
/* As `cordon kill` does, but prints only its complaints. */
void kill_tasks(const struct state *state, strings names);
