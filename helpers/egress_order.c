#include "helpers/egress_order.h"

static void wire_order(struct wire *wire, struct egress_order *order)
{
	WIRE_NUMBER(wire, order->id.uid);
	WIRE_NUMBER(wire, order->id.gid);
	wire_egress_rules(wire, &order->rules);
	wire_upstream(wire, &order->upstream);
	WIRE(wire, order->names);
	WIRE(wire, order->variables);
	WIRE(wire, order->hidden);
}

int egress_order_write(struct egress_order *order, struct error *err)
{
	struct wire wire = wire_writer("egress");

	wire_order(&wire, order);
	return wire_seal(&wire, err);
}

int egress_order_read(int fd, struct egress_order *order, struct error *err)
{
	struct wire wire = wire_reader("egress", fd);

	wire_order(&wire, order);
	return wire_finish(&wire, err);
}
