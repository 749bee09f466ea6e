/*
 * The checks of `cordon doctor`. Where it can, a check does what a launch does, with the launch's
 * own code, in namespaces or a scratch folder that go when it ends. None leaves anything changed.
 */
#pragma once

#include "base/error.h"

enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_FAILED, HEALTH_SKIPPED };

struct diagnosis {
	enum health health;
	const char *detail;
	const char *fix; /* NULL if all is well */
};

typedef struct diagnosis checker(void);

struct diagnosis healthy(const char *detail);
struct diagnosis warning(const char *detail, const char *fix);
struct diagnosis failure(const char *detail, const char *fix);
/* With the error's own advice as the fix, or else with `fix`. */
struct diagnosis failure_from(const struct error *err, const char *fix);

/* kernel.c */
checker check_kernel, check_user_namespaces, check_apparmor, check_nftables, check_tproxy,
	check_mounts, check_landlock;
/* cgroups.c */
checker check_cgroups;
/* state.c */
checker check_state, check_queue, check_policy, check_reaper;
/* launch.c */
checker check_git, check_workspace, check_idmap, check_snapshots, check_walls;

/* Makes a folder on the state folder's file system, for the caller to remove; NULL on failure. */
const char *doctor_scratch(struct error *err);
