#include "helpers/proxy/order.h"

static void wire_order(struct wire *wire, struct proxy_order *order)
{
	WIRE_NUMBER(wire, order->id.uid);
	WIRE_NUMBER(wire, order->id.gid);
	wire_egress_rules(wire, &order->rules);
	wire_upstream(wire, &order->upstream);
	WIRE(wire, order->names);
	WIRE_LIST(wire, order->inner_ports, wire_port);
}

int proxy_order_write(struct proxy_order *order, struct error *err)
{
	struct wire wire = wire_writer(PROXY_PROGRAM);

	wire_order(&wire, order);
	return wire_seal(&wire, err);
}

int proxy_order_read(int fd, struct proxy_order *order, struct error *err)
{
	struct wire wire = wire_reader(PROXY_PROGRAM, fd);

	wire_order(&wire, order);
	return wire_finish(&wire, err);
}
