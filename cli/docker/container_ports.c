/* A container's ports: asked for, open, and exposed. */
#include "cli/docker/container.h"

#include "base/text.h"
#include "policy/network_policy.h"

static int inner_first(const void *left, const void *right)
{
	const struct container_port *one = left;
	const struct container_port *other = right;

	if (one->inner != other->inner)
		return one->inner - other->inner;
	return strcmp(one->address ?: "", other->address ?: "") ?: one->outer - other->outer;
}

static void add_publication(const char *text, container_ports *ports)
{
	struct publication publication;

	if (publication_parse(text, &publication, IGNORED) < 0)
		return;

	const struct address *address =
		publication.address.family ? &publication.address : &address_loopback;

	APPEND(*ports, (struct container_port){ .inner = publication.inner_port,
						.address = pool_copy(address_format(address).text),
						.outer = publication.port });
}

container_ports container_ports_asked(const struct task_row *task)
{
	container_ports ports = { 0 };

	FOR_EACH (value, container_settings(task, "publish"))
		add_publication(*value, &ports);
	SORT(ports, inner_first);
	return ports;
}

static container_ports published(const struct task_row *task)
{
	container_ports ports = { 0 };

	FOR_EACH (port, listing_ports(task)) {
		const char *arrow = strstr(*port, "->");

		if (arrow)
			add_publication(
				pool_format("%.*s:%s", (int)(arrow - *port), *port, arrow + 2),
				&ports);
	}
	return ports;
}

strings container_ports_exposed(const struct task_row *task)
{
	const struct task_record *record = &task->record;
	strings exposed =
		json_get_texts(json_object_get(record->container, "Config"), "ExposedPorts");

	strings_extend(&exposed, container_image(record->image_digest).exposed_ports.items);
	FOR_EACH (port, container_ports_asked(task))
		APPEND(exposed, pool_format("%u/tcp", port->inner));
	FOR_EACH (port, published(task))
		APPEND(exposed, pool_format("%u/tcp", port->inner));
	strings_sort_unique(&exposed);
	return exposed;
}

static bool has_port(container_ports ports, uint16_t inner)
{
	FOR_EACH (port, ports)
		if (port->inner == inner)
			return true;
	return false;
}

container_ports container_ports_open(const struct task_row *task)
{
	container_ports ports = published(task);
	uint64_t inner;

	if (!container_is_up(task))
		return (container_ports){ 0 };
	FOR_EACH (port, container_ports_exposed(task))
		if (text_ends_with(*port, "/tcp") &&
		    text_to_number(pool_slice(*port, strcspn(*port, "/")), UINT16_MAX, &inner) &&
		    !has_port(ports, (uint16_t)inner))
			APPEND(ports, (struct container_port){ .inner = (uint16_t)inner });
	SORT(ports, inner_first);
	return ports;
}

const char *container_port_address(const struct container_port *port)
{
	return pool_copy(host_format(port->address, port->outer).text);
}
