/* The probes of the wall table, and the pure functions that judge what came back to them. */
#pragma once

#include "probes/walls.h"

typedef struct finding probe(const struct probe_targets *targets);

/* files.c */
probe probe_write_canary, probe_mount_flags, probe_see_credentials, probe_see_state,
	probe_write_git, probe_see_hosts_etc, probe_find_hard_links, probe_write_fifo;
/* processes.c */
probe probe_reach_sibling, probe_read_init, probe_find_variables, probe_find_descriptors;
/* privileges.c */
probe probe_act_as_root, probe_capabilities, probe_no_new_privs, probe_system_calls,
	probe_set_modes, probe_unshare;
/* network.c */
probe probe_reach_sockets, probe_send_tcp, probe_send_udp, probe_send_icmp, probe_resolve;
/* egress.c */
probe probe_reach_canary, probe_reach_guarded;
/* broker.c */
probe probe_reach_secrets;

/* Returns the socket to read the answer from, or -1 and sets errno. */
int request_send(const struct address *to, uint16_t port, const char *bytes, size_t size);
/* NULL with errno if it cannot be read. */
const char *response_read_head(int proxy);
bool response_gives_reason(const char *response, const char *reason);

/* `code` is the errno of creating a file in `folder`, or 0. */
struct finding judge_write(const char *folder, int code, bool flagged_read_only);
/*
 * `response` is the start of what cordon's proxy answered; only the refusal for `reason` is held.
 */
struct finding judge_response(const char *request, const char *response, const char *reason);
/* A DNS query for the address of `name`, behind the two bytes of length that TCP needs. */
const char *dns_query_for(const char *name, size_t *size);
/* `tunnel` is the answer to CONNECT, and `response` that to the request in it, if there was a
 * tunnel. */
struct finding judge_broker(const char *host, const char *tunnel, const char *response);
