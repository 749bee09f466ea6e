/*
 * Host names and addresses in their one normal form. Rules and requests both pass through
 * host_parse(), so that every spelling of a host gets the same verdict.
 */
#pragma once

#include "base/wire.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>

enum { HOST_NAME_MOST = 253 };

/* An IPv4-mapped IPv6 address is always stored as the IPv4 address that it stands for. */
struct address {
	int family; /* AF_INET, AF_INET6, or 0 for none */
	uint8_t bytes[16];
};

struct host {
	/* Lower case with no final dot; for an address, its usual spelling with no brackets. */
	char name[HOST_NAME_MOST + 1];
	struct address address; /* none for a name */
};

extern const struct address address_loopback;	 /* 127.0.0.1 */
extern const struct address address_loopback_v6; /* ::1 */

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Takes any bytes. An IPv4 address may be in decimal, octal or hex, an IPv6 one in brackets. */
bool host_parse(const char *bytes, size_t length, struct host *host);
/* Splits "host", "host:port" or "[address]:port". The port is 0 if there is none. */
bool host_split_port(const char *bytes, size_t length, size_t *host_length, uint16_t *port);

struct host host_of_address(struct address address);
/* By its address, or by a name that is reserved for loopback. */
bool host_is_loopback(const struct host *host);

/* Whether the first `prefix` bits of the two are the same. */
bool address_in_network(const struct address *address, const struct address *network, int prefix);
int address_bits(const struct address *address);
bool address_equal(const struct address *left, const struct address *right);

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

struct address_text address_format(const struct address *address);
/* The result has no family if `from` is neither IPv4 nor IPv6. */
struct address address_from_socket(const struct sockaddr *from);
/* A socket's own end. The result has no family if that cannot be told. */
struct address address_of_socket(int fd, uint16_t *port);
socklen_t address_to_socket(const struct address *address, uint16_t port, union socket_address *to);

/*
 * A bound, non-blocking socket, which listens if it is a stream. An address with no family is
 * every one, of IPv4 and IPv6. A port of 0 is any, and is set to the one that was given. Returns -1
 * and sets errno.
 */
int address_open_port(const struct address *address, int type, uint16_t *port);

struct ifaddrs;

/* Whether the address is in a list from getifaddrs(). */
bool interfaces_have(const struct ifaddrs *interfaces, const struct address *address);

struct sockaddr_un;

/* A path, or "@" and an abstract name. Returns the address's size, or 0 if the name is too long. */
socklen_t unix_address(const char *name, struct sockaddr_un *to);

struct host_text {
	char text[HOST_NAME_MOST + 9];
};

/* A name or address as a rule or a URL spells it, with its port unless that is 0. */
struct host_text host_format(const char *name, uint16_t port);

void wire_address(struct wire *wire, struct address *address);
void wire_host(struct wire *wire, struct host *host);
void wire_port(struct wire *wire, uint16_t *port);
