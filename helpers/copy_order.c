#include "helpers/copy_order.h"

#include "base/path.h"
#include "base/text.h"
#include "base/wire.h"

static void wire_order(struct wire *wire, struct copy_order *order)
{
	WIRE_NUMBER(wire, order->place);
	WIRE(wire, order->packs);
	WIRE(wire, order->path);
	WIRE(wire, order->home);
	WIRE(wire, order->name);
	WIRE(wire, order->follows);
	WIRE(wire, order->is_for_host);
	WIRE(wire, order->landing);
	WIRE(wire, order->rules.added);
	WIRE(wire, order->rules.lifted);
	WIRE(wire, order->withheld);
	WIRE(wire, order->read_only);
	WIRE(wire, order->is_users_stream);
	wire_require(wire, order->place <= PLACE_BARE_ROOT && order->path &&
				   order->path[0] == '/' && (order->name || !order->packs));
}

int copy_order_write(struct copy_order *order, struct error *err)
{
	struct wire wire = wire_writer("copy");

	wire_order(&wire, order);
	return wire_seal(&wire, err);
}

int copy_order_read(int fd, struct copy_order *order, struct error *err)
{
	struct wire wire = wire_reader("copy", fd);

	wire_order(&wire, order);
	return wire_finish(&wire, err);
}

static bool ends_in_dot(const char *path)
{
	size_t length = strlen(path);

	while (length && path[length - 1] == '/')
		length--;
	return length && path[length - 1] == '.' && (length == 1 || path[length - 2] == '/');
}

bool copy_path_wants_folder(const char *path)
{
	return text_ends_with(path, "/") || ends_in_dot(path);
}

const char *copy_path_tidy(const char *path, const char *base)
{
	const char *tidy = path_tidy(path, base);

	return copy_path_wants_folder(path) ? path_join(tidy, ends_in_dot(path) ? "." : "") : tidy;
}

const char *copy_path_name(const char *path)
{
	const char *name = path_name(path_tidy(path, "/"));

	return ends_in_dot(path) || !name[0] ? "." : name;
}
