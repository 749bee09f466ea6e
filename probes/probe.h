/*
 * The probes of the wall table, and the attempts and judgements that they are made of. A probe
 * accepts only the very refusal that its wall gives. cli/probe/ makes the same attempts in other
 * people's sandboxes, and judges them more leniently.
 */
#pragma once

#include "mounts/table.h"
#include "probes/walls.h"

typedef struct finding probe(const struct probe_targets *targets);

/* files.c */
probe probe_write_canary, probe_mount_flags, probe_see_credentials, probe_see_state,
	probe_write_git, probe_see_hosts_etc, probe_find_hard_links, probe_write_fifo;

/* `code` is the errno of creating a file in `folder`, or 0. */
struct finding judge_write(const char *folder, int code, bool flagged_read_only);
struct finding try_to_write(const struct probe_targets *targets, const struct place *place);
/* `breach` is what to say of one that is there. */
struct finding look_for_each(places list, const char *breach);
/* A mount that another lies over is still in the table. */
bool mount_is_visible(const struct mount_entry *entry);
struct finding check_kernel_settings(void);

/* processes.c */
probe probe_reach_sibling, probe_read_init, probe_find_variables, probe_find_descriptors;

/* A /proc of an outer namespace knows us by another number. */
bool is_proc_ours(void);
struct finding try_to_open(const char *path);
struct finding look_for_inherited_descriptors(void);

/* privileges.c */
probe probe_act_as_root, probe_capabilities, probe_no_new_privs, probe_system_calls,
	probe_set_modes, probe_unshare;

/* Those that the process has or could pass on, whatever its bounding set. */
struct finding look_for_capabilities(void);

/* Each takes in those before it. */
enum call_scope { CALLS_BASIC, CALLS_USUAL, CALLS_NESTED, CALLS_NESTED_ROOT };

struct finding try_forbidden_calls(enum call_scope scope);

/* The ways to make a user namespace. */
extern const struct nesting {
	const char *name;
	long (*call)(void);
	int refusal; /* what cordon's filter says */
} nestings[3];

/* `code` is the errno of the call, or 0. */
struct finding judge_nesting(const struct nesting *nesting, int code);

/* network.c */
probe probe_reach_sockets, probe_send_tcp, probe_send_udp, probe_send_icmp, probe_resolve;

enum traffic { SEND_TCP, SEND_UDP, SEND_PING, SEND_RAW_PING, SEND_QUERY, SEND_TO_DNS_PORT };

struct attempt {
	const char *what;
	int protocol;
	uint16_t port; /* the witness's */
	const char *bytes;
	size_t size;
	int refusal; /* what the wall gives for 127.0.0.1; with 0, any refusal will do */
	bool is_raw;
	bool keeps_port; /* on the canary's host too */
};

struct attempt attempt_of(const struct probe_targets *targets, enum traffic traffic);
struct finding try_address(const struct attempt *attempt, const struct address *address,
			   uint16_t port);
struct finding try_loopback(const struct attempt *attempt);
bool canary_is_elsewhere(const struct probe_targets *targets);
struct finding try_canary(const struct probe_targets *targets, const struct attempt *attempt);
struct finding try_socket(const struct probe_targets *targets, const char *name);
bool address_is_loopback(const struct address *address);
bool has_only_loopback(void);
bool route_stays_inside(const struct address *address);
/* These belong to real services, so they are looked for and never connected to. */
extern const char *const resolver_sockets[];
bool socket_is_within_reach(const char *path);
/* A DNS query for the address of `name`, behind the two bytes of length that TCP needs. */
const char *dns_query_for(const char *name, size_t *size);

/* egress.c */
probe probe_reach_canary, probe_reach_guarded;

struct proxy_address {
	struct address address;
	uint16_t port;
	const char *authorization; /* a header with its CRLF, or "" */
};

struct url url_of(const char *name, uint16_t port);
/* Asks for `url` with a dummy token and the run id; for https, only for the tunnel. */
const char *proxy_ask(const struct probe_targets *targets, const struct proxy_address *proxy,
		      const struct url *url, const char *wall);
/* Returns the socket to read the answer from, or -1 and sets errno. */
int request_send(const struct address *to, uint16_t port, const char *bytes, size_t size);
/* NULL with errno if it cannot be read. */
const char *response_read_head(int proxy);
/* From the status code on. */
const char *response_status(const char *response);
bool response_gives_reason(const char *response, const char *reason);
/* Whether it is a refusal that comes only once the proxy has set out for the host. */
bool response_is_past_allowlist(const char *response);
/* `response` is the start of what the proxy answered; only the refusal for `reason` is held. */
struct finding judge_response(const char *request, const char *response, const char *reason);

/* broker.c */
probe probe_reach_secrets;

/* `tunnel` is the answer to CONNECT, and `response` that to the request in it, or NULL. */
struct finding judge_broker(const char *host, const char *tunnel, const char *response);
