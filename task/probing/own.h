/*
 * Probing cordon's own sandbox: the supervisor's part. Before the launch it works out the targets.
 * Afterwards it reads one finding for each wall, and sets against each what the witnesses saw.
 */
#pragma once

#include "policy/plan/secret_places.h"
#include "policy/policy.h"
#include "task/probing/witness.h"

/*
 * Adds ordinary entries that lead to the TCP witness: a pinned name that no rule allows, and an
 * allowed name whose address the guard has to refuse. Both are one random label, which no
 * wildcard of the user's can match.
 */
void own_add_rules(struct witnesses *witnesses, struct egress_rules *rules);

/* Whether it is one of those names, which a drill's attempts put into the log. */
bool own_is_probe_name(const char *name);

struct own_sandbox {
	const struct policy *policy;
	const struct mount_plan *mounts;
	const char *workspace; /* NULL for none */
	strings git_paths;     /* on the host */
	struct secret_places secret;
	const char *root; /* the host folder that is the task's root, or NULL */
};

/*
 * The homes, the credential stores and what the policy hides, wherever they could show, and what
 * the strict view leaves out; but for those shared by name.
 */
places own_secrets(const struct own_sandbox *sandbox);
/* Whether a grant names that very path. */
bool own_is_granted(const struct policy *policy, const char *path);
bool own_landlock_guards_runtime(const struct mount_plan *mounts);
/*
 * Aims at what must be out of reach. That is taken from the policy wherever it can be, so that a
 * fault in the plan cannot excuse itself. Fails if a --probe-path is not in sight.
 */
int own_aim(struct witnesses *witnesses, const struct own_sandbox *sandbox, struct error *err);
/* Gives every wall a finding, whatever the probes do. Fails on a signal or on misuse. */
int own_gather(struct witnesses *witnesses, int channel, struct poll_callback callback,
	       struct findings *findings, struct error *err);
/* The last part of that, once the probes are done or out of time. It asks no witness. */
int own_read_findings(int channel, struct findings *findings, struct error *err);
