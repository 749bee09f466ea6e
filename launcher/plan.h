/*
 * The plan: all that cordon-walls knows, as plain data. It says what a sandbox shows and allows. It
 * has no way to say that the namespaces, the packet filter, the capability drop, no_new_privs,
 * Landlock or the system call filter be left out. It can grant too much, which the probes catch.
 */
#pragma once

#include "launcher/identity.h"
#include "launcher/pty.h"
#include "mounts/plan.h"
#include "netns/netns.h"
#include "probes/targets.h"
#include "seccomp/filter.h"
#include "seccomp/landlock.h"

#include <sys/resource.h>

struct resource_limit {
	unsigned resource;
	struct rlimit values;
	const char *text; /* as --ulimit spells it */
};

struct limits_plan {
	strings cgroups;      /* files in which init enters itself */
	bool awaits_scope;    /* or else the supervisor has systemd move it */
	bool has_process_cap; /* of the user's; otherwise init sets one */
	LIST(struct resource_limit) of_command;
	struct rlimit callers_files; /* does not travel: the setup process notes its own */
};

/* The first command of a task, or one that `cordon exec` adds. */
struct command {
	strings words;
	strings variables;     /* on top of the plan's environment */
	const char *directory; /* of an exec; NULL for the plan's */
	bool is_silent;	       /* its streams become /dev/null, once the probes have seen them */
	struct pty_plan pty;
};

struct plan {
	struct identity identity;
	const char *hostname;
	struct mount_plan mounts;
	struct network_plan network;
	struct landlock_grants landlock;
	bool user_namespaces; /* the filter lets the task make them */
	struct profile profile;
	struct limits_plan limits;
	strings environment;
	const char *directory;
	struct command command;
	struct probe_targets targets;
};

/* These return a sealed file, or -1. */
int plan_write(struct plan *plan, struct error *err);
int command_write(struct command *command, struct error *err);

int plan_read(int file, struct plan *plan, struct error *err);
int command_read(int file, struct command *command, struct error *err);
