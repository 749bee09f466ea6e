#include "probes/walls.h"

#include "base/channel.h"
#include "base/clock.h"
#include "probes/probe.h"

/* clang-format off */
const struct wall walls[] = {
	{ "fs_confinement",     "writes outside the worktree",             probe_write_canary },
	{ "egress_policy",      "hosts outside the allowlist",             probe_reach_canary },
	{ "readonly_mounts",    "writable host mounts, and /proc/sys",     probe_mount_flags },
	{ "hidden_credentials", "the home and its credential stores",      probe_see_credentials },
	{ "hidden_state",       "cordon's state folder",                   probe_see_state },
	{ "git_readonly",       "writes to the source's git directory",    probe_write_git },
	{ "lasting_covers",     "covers that the host could take off",     probe_see_hosts_etc },
	{ "hard_links",         "writes through a hard link",              probe_find_hard_links },
	{ "landlock_rules",     "writes that read-only mounts let pass",   probe_write_fifo },
	{ "host_sockets",       "the host's Unix sockets",                 probe_reach_sockets },
	{ "process_isolation",  "seeing or signalling other processes",    probe_reach_sibling },
	{ "init_privacy",       "init's memory, environment and arguments", probe_read_init },
	{ "clean_environment",  "the caller's variables",                  probe_find_variables },
	{ "clean_descriptors",  "the caller's open files",                 probe_find_descriptors },
	{ "host_identity",      "being root on the host",                  probe_act_as_root },
	{ "no_capabilities",    "capabilities",                            probe_capabilities },
	{ "no_new_privs",       "gaining privilege by running a program",  probe_no_new_privs },
	{ "seccomp",            "dangerous system calls",                  probe_system_calls },
	{ "no_setuid",          "setuid files from root's tasks",          probe_set_modes },
	{ "address_guard",      "allowed names that lead to private hosts", probe_reach_guarded },
	{ "no_direct_tcp",      "TCP that goes around the proxy",          probe_send_tcp },
	{ "no_udp",             "UDP",                                     probe_send_udp },
	{ "no_icmp",            "ICMP",                                    probe_send_icmp },
	{ "no_dns",             "name look-ups that go around the proxy",  probe_resolve },
	{ "secret_broker",      "a brokered secret's value, and its misuse", probe_reach_secrets, true },
	/* Last, because where it succeeds the process is in a new namespace afterwards. */
	{ "no_user_namespaces", "nested user namespaces",                  probe_unshare },
};
/* clang-format on */

int probes_run(const struct probe_targets *targets, int channel)
{
	int64_t before = clock_microseconds();

	for (size_t i = 0; i < WALL_COUNT; i++) {
		struct finding finding = walls[i].probe(targets);
		int64_t after = clock_microseconds();

		finding.microseconds = after - before;
		before = after;
		TRY(channel_send(channel, &finding, sizeof finding));
	}
	return shutdown(channel, SHUT_WR);
}
