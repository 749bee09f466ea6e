#include "base/host.h"

#include "base/cleanup.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <sys/un.h>

enum { LABEL_MOST = 63 };

const struct address address_loopback = { AF_INET, { 127, 0, 0, 1 } };
const struct address address_loopback_v6 = { AF_INET6, { [15] = 1 } };

static struct address from_ipv4(const void *bytes)
{
	struct address address = { .family = AF_INET };

	memcpy(address.bytes, bytes, 4);
	return address;
}

static struct address from_ipv6(const struct in6_addr *raw)
{
	struct address address = { .family = AF_INET6 };

	if (IN6_IS_ADDR_V4MAPPED(raw))
		return from_ipv4(raw->s6_addr + 12);
	memcpy(address.bytes, raw, 16);
	return address;
}

struct host host_of_address(struct address address)
{
	struct host host = { .address = address };

	text_copy(host.name, sizeof host.name, address_format(&address).text);
	return host;
}

static bool set_address(struct host *host, struct address address)
{
	*host = host_of_address(address);
	return true;
}

static bool parse_ipv6(char *text, size_t length, struct host *host)
{
	struct in6_addr raw;

	if (text[0] == '[' && text[length - 1] == ']') {
		text[length - 1] = '\0';
		text++;
	}
	return inet_pton(AF_INET6, text, &raw) == 1 && set_address(host, from_ipv6(&raw));
}

static bool has_sound_labels(const char *name)
{
	for (;;) {
		size_t length = strcspn(name, ".");

		if (length == 0 || length > LABEL_MOST)
			return false;
		if (!name[length])
			return true;
		name += length + 1;
	}
}

/* Resolvers and URL parsers take whatever ends in a number for an IPv4 address, so we must too. */
static bool ends_in_number(const char *name)
{
	const char *dot = strrchr(name, '.');
	const char *label = dot ? dot + 1 : name;
	const char *hex = text_after(label, "0x");

	return hex ? !hex[strspn(hex, TEXT_HEX)] : text_made_of(label, TEXT_DIGITS);
}

bool host_parse(const char *bytes, size_t length, struct host *host)
{
	char text[HOST_NAME_MOST + 2] = "";
	struct in_addr raw;

	*host = (struct host){ 0 };
	if (length == 0 || length >= sizeof text || memchr(bytes, '\0', length))
		return false;
	for (size_t i = 0; i < length; i++)
		text[i] = (char)(bytes[i] >= 'A' && bytes[i] <= 'Z' ? bytes[i] | 0x20 : bytes[i]);
	if (strchr(text, ':'))
		return parse_ipv6(text, length, host);
	if (text[length - 1] == '.')
		text[--length] = '\0';
	if (length > HOST_NAME_MOST || !text_made_of(text, TEXT_LOWER TEXT_DIGITS "-_.") ||
	    !has_sound_labels(text))
		return false;
	if (ends_in_number(text))
		return inet_aton(text, &raw) && set_address(host, from_ipv4(&raw));
	text_copy(host->name, sizeof host->name, text);
	return true;
}

bool host_split_port(const char *bytes, size_t length, size_t *host_length, uint16_t *port)
{
	const char *colon = memrchr(bytes, ':', length);
	char digits[6] = "";
	uint64_t number;

	*host_length = length;
	*port = 0;
	if (!colon)
		return true;

	size_t before = (size_t)(colon - bytes);
	size_t after = length - before - 1;

	/* With an earlier colon this is an IPv6 address, which has a port only behind a bracket. */
	if (memchr(bytes, ':', before) && !memchr(bytes, ']', before))
		return true;
	if (bytes[0] == '[' && bytes[length - 1] == ']')
		return true;
	if (after >= sizeof digits || memchr(colon, '\0', after + 1))
		return false;
	memcpy(digits, colon + 1, after);
	if (!text_to_number(digits, UINT16_MAX, &number) || number == 0)
		return false;
	*host_length = before;
	*port = (uint16_t)number;
	return true;
}

bool host_is_loopback(const struct host *host)
{
	return address_in_network(&host->address, &address_loopback, 8) ||
	       address_equal(&host->address, &address_loopback_v6) ||
	       text_equal(host->name, "localhost") || text_ends_with(host->name, ".localhost");
}

int address_bits(const struct address *address)
{
	return address->family == AF_INET ? 32 : 128;
}

bool address_in_network(const struct address *address, const struct address *network, int prefix)
{
	int whole = prefix / 8;
	int spare = 8 - prefix % 8;

	if (!address->family || address->family != network->family ||
	    memcmp(address->bytes, network->bytes, (size_t)whole) != 0)
		return false;
	return spare == 8 || (address->bytes[whole] ^ network->bytes[whole]) >> spare == 0;
}

bool address_equal(const struct address *left, const struct address *right)
{
	return address_in_network(left, right, address_bits(left));
}

struct address_text address_format(const struct address *address)
{
	struct address_text formatted = { "" };

	inet_ntop(address->family, address->bytes, formatted.text, sizeof formatted.text);
	return formatted;
}

struct address address_from_socket(const struct sockaddr *from)
{
	if (from && from->sa_family == AF_INET)
		return from_ipv4(&((const struct sockaddr_in *)from)->sin_addr);
	if (from && from->sa_family == AF_INET6)
		return from_ipv6(&((const struct sockaddr_in6 *)from)->sin6_addr);
	return (struct address){ 0 };
}

struct address address_of_socket(int fd, uint16_t *port)
{
	union socket_address own = { .v6 = { 0 } };

	getsockname(fd, &own.any, &(socklen_t){ sizeof own });
	*port = ntohs(own.v4.sin_port);
	return address_from_socket(&own.any);
}

socklen_t address_to_socket(const struct address *address, uint16_t port, union socket_address *to)
{
	memset(to, 0, sizeof *to);
	if (address->family == AF_INET) {
		to->v4.sin_family = AF_INET;
		to->v4.sin_port = htons(port);
		memcpy(&to->v4.sin_addr, address->bytes, 4);
		return sizeof to->v4;
	}
	to->v6.sin6_family = AF_INET6;
	to->v6.sin6_port = htons(port);
	memcpy(&to->v6.sin6_addr, address->bytes, 16);
	return sizeof to->v6;
}

bool interfaces_have(const struct ifaddrs *interfaces, const struct address *address)
{
	for (; interfaces; interfaces = interfaces->ifa_next) {
		struct address own = address_from_socket(interfaces->ifa_addr);

		if (address_equal(&own, address))
			return true;
	}
	return false;
}

int address_open_port(const struct address *address, int type, uint16_t *port)
{
	autoclose int fd = socket(address->family ? address->family : AF_INET6,
				  type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	union socket_address bound;
	socklen_t size = address_to_socket(address, *port, &bound);

	if (fd < 0)
		return !address->family && errno == EAFNOSUPPORT
			       ? address_open_port(&(struct address){ AF_INET }, type, port)
			       : -1;
	if (address->family != AF_INET)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ address->family == AF_INET6 },
			   sizeof(int));
	/* A fixed port may still have the closed connections of its last listener. */
	if (type == SOCK_STREAM && *port)
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, &bound.any, size) < 0 || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0) ||
	    (!*port && !address_of_socket(fd, port).family))
		return -1;
	return take_fd(&fd);
}

socklen_t unix_address(const char *name, struct sockaddr_un *to)
{
	size_t length = strlen(name);

	*to = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (length >= sizeof to->sun_path)
		return 0;
	memcpy(to->sun_path, name, length);
	if (name[0] == '@')
		to->sun_path[0] = '\0';
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

struct host_text host_format(const char *name, uint16_t port)
{
	struct host_text formatted = { "" };
	bool bracket = strchr(name, ':');

	text_append(formatted.text, sizeof formatted.text, "%s%s%s", bracket ? "[" : "", name,
		    bracket ? "]" : "");
	if (port)
		text_append(formatted.text, sizeof formatted.text, ":%u", port);
	return formatted;
}

void wire_address(struct wire *wire, struct address *address)
{
	WIRE_NUMBER(wire, address->family);
	wire_bytes(wire, address->bytes, sizeof address->bytes);
}

void wire_host(struct wire *wire, struct host *host)
{
	wire_chars(wire, host->name, sizeof host->name);
	wire_address(wire, &host->address);
}

void wire_port(struct wire *wire, uint16_t *port)
{
	WIRE_NUMBER(wire, *port);
}
