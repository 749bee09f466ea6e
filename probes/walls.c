#include "probes/walls.h"

#include "base/channel.h"
#include "base/clock.h"
#include "base/say.h"
#include "base/text.h"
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

size_t wall_index(const char *name)
{
	size_t index = 0;

	while (index < WALL_COUNT && !text_equal(walls[index].name, name))
		index++;
	return index;
}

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

struct findings findings_all(struct finding finding)
{
	struct findings findings;

	for (size_t i = 0; i < WALL_COUNT; i++)
		findings.of[i] = finding;
	return findings;
}

bool findings_block(const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (finding_blocks(&findings->of[i]))
			return true;
	return false;
}

bool findings_name_wall(const struct findings *findings, size_t index)
{
	return !walls[index].is_occasional || findings->of[index].verdict != VERDICT_ABSENT;
}

json_t *findings_verdicts(const struct findings *findings)
{
	json_t *verdicts = json_object();

	for (size_t i = 0; i < WALL_COUNT; i++)
		if (findings_name_wall(findings, i))
			json_object_set_new(verdicts, walls[i].name,
					    json_text(finding_verdict(&findings->of[i])));
	return verdicts;
}

/* A probe that never got its turn is no news beside the one that stopped it. */
static bool is_news(const struct finding *finding)
{
	return finding_blocks(finding) && !text_equal(finding->cause, CAUSE_NOT_RUN);
}

json_t *findings_details(const struct findings *findings)
{
	json_t *details = findings_block(findings) ? json_object() : NULL;

	for (size_t i = 0; i < WALL_COUNT; i++)
		if (is_news(&findings->of[i]))
			json_object_set_new(details, walls[i].name,
					    json_text(findings->of[i].detail));
	return details;
}

struct findings findings_from_json(const json_t *record)
{
	struct findings findings;

	for (size_t i = 0; i < WALL_COUNT; i++)
		findings.of[i] = walls[i].is_occasional && !json_object_get(record, walls[i].name)
					 ? absent()
					 : finding_from_verdict(
						   json_get_text(record, walls[i].name),
						   json_get_text(json_object_get(record, "details"),
								 walls[i].name));
	return findings;
}

void findings_complain(const struct findings *findings)
{
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (is_news(&findings->of[i]))
			complain("%s %s: %s", walls[i].name, finding_verdict(&findings->of[i]),
				 findings->of[i].detail);
}
