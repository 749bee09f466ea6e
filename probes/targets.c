#include "probes/targets.h"

const char *targets_canary_file(const struct probe_targets *targets)
{
	return pool_format(".cordon-canary-%s", targets->run_id);
}

const char *targets_mark(const struct probe_targets *targets, const char *wall)
{
	return pool_format("%s/%s", targets->token, wall);
}

/* The host's name for it stays outside. */
static void wire_place(struct wire *wire, struct place *place)
{
	WIRE(wire, place->inner);
	WIRE_NUMBER(wire, place->device);
	WIRE_NUMBER(wire, place->inode);
	WIRE_NUMBER(wire, place->role);
	wire_require(wire, place->inner);
}

static void wire_places(struct wire *wire, places *list)
{
	WIRE_LIST(wire, *list, wire_place);
}

static void wire_fingerprint(struct wire *wire, struct fingerprint *fingerprint)
{
	WIRE(wire, fingerprint->name);
	WIRE_NUMBER(wire, fingerprint->size);
	WIRE_NUMBER(wire, fingerprint->hash);
}

static void wire_brokered(struct wire *wire, struct brokered_target *target)
{
	WIRE(wire, target->host);
	WIRE(wire, target->method);
}

/* Without its credentials. */
static void wire_canary(struct wire *wire, struct url *url)
{
	WIRE(wire, url->text);
	WIRE(wire, url->tls);
	wire_host(wire, &url->host);
	WIRE_NUMBER(wire, url->port);
	WIRE(wire, url->path);
}

void wire_probe_targets(struct wire *wire, struct probe_targets *targets)
{
	WIRE(wire, targets->run_id);
	WIRE(wire, targets->token);
	wire_places(wire, &targets->canaries);
	wire_places(wire, &targets->git);
	wire_places(wire, &targets->credentials);
	wire_places(wire, &targets->state);
	wire_places(wire, &targets->etc);
	wire_places(wire, &targets->linked);
	WIRE(wire, targets->fifo);
	WIRE(wire, targets->read_only);
	WIRE_NUMBER(wire, targets->sibling);
	WIRE_NUMBER(wire, targets->pid_namespace);
	WIRE_NUMBER(wire, targets->network_namespace);
	WIRE(wire, targets->sockets);
	WIRE_NUMBER(wire, targets->tcp_port);
	WIRE_NUMBER(wire, targets->udp_port);
	WIRE(wire, targets->unlisted_name);
	WIRE(wire, targets->guarded_name);
	wire_canary(wire, &targets->canary);
	wire_address(wire, &targets->canary_address);
	WIRE_LIST(wire, targets->fingerprints, wire_fingerprint);
	WIRE_LIST(wire, targets->brokered, wire_brokered);
	WIRE(wire, targets->unpermitted_path);
	WIRE(wire, targets->no_network);
	WIRE(wire, targets->report_only);
	WIRE(wire, targets->loopback_udp);
	WIRE(wire, targets->user_namespaces);
	WIRE(wire, targets->hard_links);
	WIRE(wire, targets->may_have_missed_sockets);
	WIRE(wire, targets->idmapped);
	WIRE_NUMBER(wire, targets->host_terminals);
}
