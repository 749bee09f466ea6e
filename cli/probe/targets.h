/* What the probes aim at in a sandbox that is not cordon's, and how that gets in there. */
#pragma once

#include "common/json.h"
#include "probes/targets.h"

struct foreign_targets {
	struct probe_targets common;
	bool alone;			/* there is no witness outside */
	strings writable;		/* where writable mounts are intended */
	LIST(struct address) addresses; /* where the witnesses listen, besides loopback */
};

/* Aims at what is around the caller: the checkout, the home's credential stores, the state. */
void targets_look_around(struct foreign_targets *targets);

json_t *targets_to_json(const struct foreign_targets *foreign);
int targets_from_json(const char *text, struct foreign_targets *foreign, struct error *err);
