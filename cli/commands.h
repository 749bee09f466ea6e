/* The subcommands. Each has a row in main.c. */
#pragma once

#include "task/subcommand.h"

extern const struct subcommand subcommand_run, subcommand_ps, subcommand_status, subcommand_resume,
	subcommand_reap, subcommand_walls, subcommand_drill, subcommand_probe,
	subcommand_canary_serve, subcommand_audit, subcommand_audit_verify, subcommand_audit_bisect,
	subcommand_audit_rotate, subcommand_allow, subcommand_suggest, subcommand_init,
	subcommand_shell, subcommand_trust, subcommand_policy, subcommand_diff, subcommand_merge,
	subcommand_checkout, subcommand_cp, subcommand_rm, subcommand_why, subcommand_doctor,
	subcommand_cache, subcommand_cache_clear, subcommand_logs, subcommand_attach,
	subcommand_exec, subcommand_wait, subcommand_stop, subcommand_kill, subcommand_inspect,
	subcommand_batch, subcommand_slurm_element, subcommand_docker, subcommand_image_pull,
	subcommand_image_ls, subcommand_image_rm, subcommand_image_prune, subcommand_restore;

/* In the order of --help; NULL past the last. */
const struct subcommand *subcommand_at(size_t index);
