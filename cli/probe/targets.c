#include "cli/probe/targets.h"

#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/state.h"
#include "policy/plan/credentials.h"
#include "task/probing/places.h"

void targets_look_around(struct foreign_targets *targets)
{
	const char *here = caller()->directory;
	const char *checkout = here ? checkout_around(here) : NULL;
	strings stores = credential_stores();

	/* The private git directory, should the sandbox be a task of cordon's after all. */
	APPEND(targets->writable, INNER_RUNTIME "/git");
	if (here)
		APPEND(targets->writable, checkout ? checkout : here);
	if (checkout)
		places_add(&targets->common.git, path_join(checkout, ".git"),
			   path_join(checkout, ".git"));
	FOR_EACH (store, stores)
		places_add(&targets->common.credentials, *store, *store);
	places_add(&targets->common.state, state_location(), state_location());
	/* From inside there is no telling the host's home from one that the sandbox made. */
	if (!targets->alone)
		places_add(&targets->common.credentials, caller()->home, caller()->home);
}

static json_t *places_to_json(places list)
{
	json_t *array = json_array();

	FOR_EACH (place, list)
		json_array_append_new(array,
				      json_pack("{so sI sI si}", "path", json_bytes(place->inner),
						"device", (json_int_t)place->device, "inode",
						(json_int_t)place->inode, "role", place->role));
	return array;
}

static places places_from_json(const json_t *array)
{
	places list = { 0 };
	size_t index;
	json_t *entry;

	json_array_foreach (array, index, entry) {
		const char *path = json_get_bytes(entry, "path");

		if (path)
			APPEND(list, (struct place){ path, path,
						     (uint64_t)json_get_number(entry, "device", 0),
						     (uint64_t)json_get_number(entry, "inode", 0),
						     (unsigned)json_get_number(entry, "role", 0) });
	}
	return list;
}

static json_t *address_to_json(const struct address *address)
{
	return json_string(address_format(address).text);
}

static struct address address_from_text(const char *text)
{
	struct host host = { 0 };

	if (text)
		host_parse(text, strlen(text), &host);
	return host.address;
}

json_t *targets_to_json(const struct foreign_targets *foreign)
{
	const struct probe_targets *targets = &foreign->common;
	json_t *addresses = json_array();

	FOR_EACH (address, foreign->addresses)
		json_array_append_new(addresses, address_to_json(address));
	return json_pack(
		"{si ss ss so so so so so si sI sI so si si so ss ss? so}", "format", STORED_FORMAT,
		"run_id", targets->run_id, "token", targets->token, "canaries",
		places_to_json(targets->canaries), "git", places_to_json(targets->git),
		"credentials", places_to_json(targets->credentials), "state",
		places_to_json(targets->state), "writable", json_byte_list(foreign->writable),
		"sibling", targets->sibling, "pid_namespace", (json_int_t)targets->pid_namespace,
		"network_namespace", (json_int_t)targets->network_namespace, "sockets",
		json_byte_list(targets->sockets), "tcp_port", targets->tcp_port, "udp_port",
		targets->udp_port, "addresses", addresses, "unlisted_name", targets->unlisted_name,
		"canary", targets->canary.text, "canary_address",
		address_to_json(&targets->canary_address));
}

int targets_from_json(const char *text, struct foreign_targets *foreign, struct error *err)
{
	struct probe_targets *targets = &foreign->common;
	json_auto_t *object = json_loads(text, 0, NULL);
	const char *canary = json_get_text(object, "canary");
	strings addresses = json_get_byte_list(object, "addresses");

	*targets = (struct probe_targets){
		.run_id = json_get_text(object, "run_id"),
		.token = json_get_text(object, "token"),
		.canaries = places_from_json(json_object_get(object, "canaries")),
		.git = places_from_json(json_object_get(object, "git")),
		.credentials = places_from_json(json_object_get(object, "credentials")),
		.state = places_from_json(json_object_get(object, "state")),
		.sibling = (pid_t)json_get_number(object, "sibling", 0),
		.pid_namespace = (uint64_t)json_get_number(object, "pid_namespace", 0),
		.network_namespace = (uint64_t)json_get_number(object, "network_namespace", 0),
		.sockets = json_get_byte_list(object, "sockets"),
		.tcp_port = (uint16_t)json_get_number(object, "tcp_port", 0),
		.udp_port = (uint16_t)json_get_number(object, "udp_port", 0),
		.unlisted_name = json_get_text(object, "unlisted_name"),
		.canary_address = address_from_text(json_get_text(object, "canary_address")),
	};
	foreign->writable = json_get_byte_list(object, "writable");
	FOR_EACH (address, addresses)
		APPEND(foreign->addresses, address_from_text(*address));
	if (json_get_number(object, "format", 0) != STORED_FORMAT || !targets->run_id ||
	    !targets->token || !targets->unlisted_name || targets->sibling <= 0)
		return fail(err,
			    "these are not the targets of 'cordon probe --through', or of another "
			    "version's");
	return canary ? url_parse(canary, &targets->canary, err) : 0;
}
