#include "helpers/resolver/order.h"

static void wire_order(struct wire *wire, struct resolver_order *order)
{
	WIRE_NUMBER(wire, order->id.uid);
	WIRE_NUMBER(wire, order->id.gid);
	wire_egress_rules(wire, &order->rules);
	wire_upstream(wire, &order->upstream);
	WIRE(wire, order->variables);
	WIRE(wire, order->hidden);
}

int resolver_order_write(struct resolver_order *order, struct error *err)
{
	struct wire wire = wire_writer(RESOLVER_PROGRAM);

	wire_order(&wire, order);
	return wire_seal(&wire, err);
}

int resolver_order_read(int fd, struct resolver_order *order, struct error *err)
{
	struct wire wire = wire_reader(RESOLVER_PROGRAM, fd);

	wire_order(&wire, order);
	return wire_finish(&wire, err);
}
