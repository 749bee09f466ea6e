/*
 * The supervisor's side of the probes. It sets out what they aim at, gathers their findings, and
 * looks for itself: what a witness saw overrides the report from inside.
 */
#pragma once

#include "core/policy.h"
#include "core/state.h"
#include "probes/walls.h"

/* Where cordon's own canary folder is shared, as any read-only grant would be. */
#define INNER_CANARY INNER_RUNTIME "/canary"

struct witnesses {
	struct probe_targets targets;
	const char *canary_folder;
	struct pin pin; /* an ordinary --add-host entry that leads to the listener */
	int listener;
};

struct findings {
	struct finding of[WALL_COUNT];
};

int witnesses_set_out(struct witnesses *witnesses, const struct state *state, const char *run_id,
		      struct error *err);
/* Finds the canaries in the finished plan. Fails if a --probe-path is not in sight there. */
int witnesses_aim(struct witnesses *witnesses, const struct mount_plan *mounts, strings probe_paths,
		  struct error *err);
/* Gives every wall a finding, whatever the probes do. Fails on a signal or on misuse. */
int witnesses_gather(struct witnesses *witnesses, int channel, struct findings *findings,
		     struct error *err);
bool findings_block(const struct findings *findings);
