/*
 * The functions that the rows of the option table (policy.c) name, and what they share. A handler
 * checks one value and stores it. What depends on a later option waits for policy_check().
 */
#pragma once

#include "policy/parser.h"
#include "policy/settings_file.h"

enum { PATHS_MOST = 500 };

int policy_check_room(size_t count, size_t most, const char *what, struct error *err);
/* A host path that exists and is not the root, with every link resolved. */
int policy_resolve(const struct policy_parser *parser, const char *path, const char **resolved,
		   struct error *err);
/* For policy_check(), since a later layer may hide it. */
void policy_note_exposure(struct policy_parser *parser, const char *path, bool mind_links);
/* For a path whose contents a task is going to see. It notes the exposure too. */
int policy_check_links(struct policy_parser *parser, const char *path, struct error *err);
/* Fills in the grant's paths and adds it. `target` may be NULL. */
int grant_add(struct policy_parser *parser, struct grant grant, const char *source,
	      const char *target, struct error *err);
/* Reads the places that have been taken so far anew, for a root that is not the host's. */
int inner_paths_leave_host(struct policy_parser *parser, struct error *err);
/* A [secret NAME] section is opened, takes its keys, and is checked when it is closed. */
extern const struct option secret_keys[];
int secret_open(struct policy_parser *parser, const char *name, struct secret **opened,
		struct error *err);
int secret_close(struct policy_parser *parser, struct secret *secret, struct error *err);
/* Gives the network's rules the hosts of the secrets that are chosen by now. */
void secret_policy_settle(struct policy *policy);
/* Refuses a choice that names no section, or that the rest of the policy defeats. */
int secret_policy_check(const struct policy_parser *parser, struct error *err);
/* The file or folder that a policy's image is read from; NULL for one of a registry. */
const char *image_host_path(const char *settled);
strings process_ulimit_names(void);
strings tool_profile_names(void);
/* The profile `name` has added the policy's variables from number `first` on. */
void profile_keys_note(struct policy_parser *parser, const char *name, size_t first);
/* Makes a passive secret of each key among those. */
int profile_keys_settle(struct policy_parser *parser, struct error *err);
/* The normal form of any settings, by their table. */
strings options_describe(const struct option *table, const void *settings, const void *defaults);

option_handler device_take, grant_take_path, grant_take_socket, grant_take_pair, hide_take,
	image_take_reference, inner_take_scratch, inner_take_directory, inner_take_mirror,
	limit_take_size, limit_take_cpus, limit_take_processes, network_take_rule,
	network_take_group, network_take_pin, network_take_publication, network_take_host_port,
	network_take_exemption, process_take_user, process_take_hostname, process_take_ulimit,
	secret_take_choice, syscall_take_profile, tool_take_cache, tool_take_profile, variable_take,
	variable_take_pair, variable_take_file, workspace_take_copy, workspace_take_pattern,
	workspace_take_setup, workspace_take_key;
option_printer grant_print_paths, limit_print_size, limit_print_cpus, limit_print_count,
	network_print_rule, network_print_pin, network_print_port, network_print_publication,
	network_print_upstream, process_print_user, syscall_print_profile, tool_print_cache;
option_describer grants_describe, image_describe_platform, inner_describe_scratch,
	network_describe_allowed, process_describe_ulimits, secrets_describe,
	workspace_describe_copies;
