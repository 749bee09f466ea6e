/* The plan's one format. What the planner notes in a mount step for itself does not travel. */
#include "launcher/plan.h"

#include "base/wire.h"

static void wire_owner(struct wire *wire, struct owner *owner)
{
	WIRE_NUMBER(wire, owner->uid);
	WIRE_NUMBER(wire, owner->gid);
}

static void wire_step(struct wire *wire, struct mount_step *step)
{
	bool *const flags[] = { &step->writable,     &step->optional,	 &step->is_host_entry,
				&step->is_socket,    &step->is_file,	 &step->may_overlay,
				&step->no_exec,	     &step->idmapped,	 &step->must_last,
				&step->holds_covers, &step->holds_hides, &step->is_layered };

	WIRE_NUMBER(wire, step->kind);
	WIRE(wire, step->target);
	WIRE(wire, step->source);
	WIRE(wire, step->text);
	WIRE(wire, step->kept);
	WIRE(wire, step->listed_from);
	WIRE(wire, step->only);
	WIRE_NUMBER(wire, step->mode);
	WIRE_NUMBER(wire, step->bytes);
	WIRE_NUMBER(wire, step->point);
	WIRE_NUMBER(wire, step->device);
	wire_owner(wire, &step->owner);
	for (size_t i = 0; i < COUNT(flags); i++)
		wire_flag(wire, flags[i]);
	wire_require(wire, step->kind <= MOUNT_IMAGE && step->target && step->target[0] == '/');
}

static void wire_resource_limit(struct wire *wire, struct resource_limit *limit)
{
	WIRE_NUMBER(wire, limit->resource);
	WIRE_NUMBER(wire, limit->values.rlim_cur);
	WIRE_NUMBER(wire, limit->values.rlim_max);
	WIRE(wire, limit->text);
}

static void wire_command(struct wire *wire, struct command *command)
{
	struct pty_plan *pty = &command->pty;

	WIRE(wire, command->words);
	WIRE(wire, command->variables);
	WIRE(wire, command->directory);
	WIRE(wire, command->is_silent);
	for (size_t i = 0; i < COUNT(pty->is_stream); i++)
		WIRE(wire, pty->is_stream[i]);
	WIRE(wire, pty->has_modes);
	wire_bytes(wire, &pty->modes, sizeof pty->modes);
	wire_bytes(wire, &pty->size, sizeof pty->size);
}

static void wire_plan(struct wire *wire, struct plan *plan)
{
	wire_owner(wire, &plan->identity.inner);
	wire_owner(wire, &plan->identity.host);
	WIRE(wire, plan->identity.is_unmapped);
	WIRE(wire, plan->hostname);
	WIRE_LIST(wire, plan->mounts.steps, wire_step);
	WIRE_NUMBER(wire, plan->mounts.scratch_bytes);
	WIRE(wire, plan->mounts.changes);
	WIRE_LIST(wire, plan->mounts.layers, wire_step);
	WIRE(wire, plan->mounts.is_volatile);
	WIRE(wire, plan->mounts.keeps_changes);
	WIRE(wire, plan->network.proxied);
	WIRE(wire, plan->network.loopback_udp);
	WIRE(wire, plan->network.low_ports);
	WIRE_LIST(wire, plan->network.host_ports, wire_port);
	WIRE(wire, plan->landlock.writable);
	WIRE(wire, plan->landlock.sockets);
	WIRE(wire, plan->user_namespaces);
	wire_blob(wire, &plan->profile.program, &plan->profile.size);
	WIRE(wire, plan->limits.cgroups);
	WIRE(wire, plan->limits.awaits_scope);
	WIRE(wire, plan->limits.has_process_cap);
	WIRE_LIST(wire, plan->limits.of_command, wire_resource_limit);
	WIRE(wire, plan->environment);
	WIRE(wire, plan->directory);
	wire_command(wire, &plan->command);
	wire_probe_targets(wire, &plan->targets);
	wire_require(wire, plan->hostname && plan->directory &&
				   plan->network.host_ports.count <= HOST_PORTS_MOST);
}

int plan_write(struct plan *plan, struct error *err)
{
	struct wire wire = wire_writer("plan");

	wire_plan(&wire, plan);
	return wire_seal(&wire, err);
}

int plan_read(int file, struct plan *plan, struct error *err)
{
	struct wire wire = wire_reader("plan", file);

	*plan = (struct plan){ .mounts.changes_tree = -1 };
	wire_plan(&wire, plan);
	TRY(wire_finish(&wire, err));
	FOR_EACH (step, plan->mounts.steps)
		step->tree = -1;
	FOR_EACH (layer, plan->mounts.layers)
		layer->tree = -1;
	mount_plan_index(&plan->mounts);
	plan->targets.mounts = &plan->mounts;
	return 0;
}

int command_write(struct command *command, struct error *err)
{
	struct wire wire = wire_writer("command");

	wire_command(&wire, command);
	return wire_seal(&wire, err);
}

int command_read(int file, struct command *command, struct error *err)
{
	struct wire wire = wire_reader("command", file);

	*command = (struct command){ 0 };
	wire_command(&wire, command);
	wire_require(&wire, command->words.count);
	return wire_finish(&wire, err);
}
