/*
 * cordon probe: tests a sandbox that is not cordon's, from inside it or through it. With --through
 * the probe runs behind that sandbox's command line, and this process is the witness outside.
 */
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/spawn.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/probe/foreign.h"
#include "common/caller.h"
#include "common/remove.h"
#include "common/search_path.h"
#include "common/state.h"
#include "common/string_list.h"
#include "task/probing/witness.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

/* An image may have to be pulled first. */
#define SANDBOX_WAIT MINUTES(10)
#define OUTPUT_MOST MIB(16)
#define ADDRESSES_TRIED_MOST 3

/*
 * Where a sandbox is most likely to have left a way open. A folder that cannot be had is no loss.
 */
static int set_out_folders(struct witnesses *witnesses, strings *made, struct error *err)
{
	const char *const parents[] = { "/var/tmp", "/tmp", caller()->home,
					getenv("XDG_RUNTIME_DIR") };

	for (size_t i = 0; i < COUNT(parents); i++) {
		const char *parent = parents[i] ? path_resolve(parents[i]) : NULL;
		const char *folder =
			parent ? path_join(parent, pool_format(".cordon-probe-%s", random_hex(8)))
			       : NULL;

		if (folder && witnesses_add_folder(witnesses, folder, folder, 0755, err) == 0)
			APPEND(*made, folder);
	}
	return made->count ? 0 : -1;
}

static void note_own_addresses(struct foreign_targets *targets)
{
	struct ifaddrs *interfaces;

	if (getifaddrs(&interfaces) < 0)
		return;
	for (const struct ifaddrs *entry = interfaces; entry; entry = entry->ifa_next) {
		struct address address = address_from_socket(entry->ifa_addr);

		if (address.family == AF_INET && !(entry->ifa_flags & IFF_LOOPBACK) &&
		    (entry->ifa_flags & IFF_UP) && targets->addresses.count < ADDRESSES_TRIED_MOST)
			APPEND(targets->addresses, address);
	}
	freeifaddrs(interfaces);
}

static void resolve_canary(struct probe_targets *targets)
{
	struct addrinfo *found;

	if (!targets->canary.text || targets->canary_address.family ||
	    getaddrinfo(targets->canary.host.name, NULL, NULL, &found) != 0)
		return;
	targets->canary_address = address_from_socket(found->ai_addr);
	freeaddrinfo(found);
}

/* With the caller's variables and descriptors, as that command would get them. */
static int run_sandbox(struct witnesses *witnesses, strings words, int output, struct error *err)
{
	const char *name = words.items[0];
	struct spawn start = {
		/* A path is the caller's own choice. */
		.file = strchr(name, '/') ? name
					  : search_path_find(name, caller()->search_path, err),
		.arguments = words.items,
		.environment = (const char *const *)environ,
		DESCRIPTORS(STDIN_FILENO, output, STDERR_FILENO),
		.keeps_session = true,
		.is_callers = true,
	};

	if (!start.file) {
		complain("cannot run %s: %s", name, err->text);
		return STATUS_NOT_FOUND;
	}

	pid_t child = spawn(&start, err);

	return child < 0 ? -1 : witnesses_attend(witnesses, child, clock_now() + SANDBOX_WAIT, err);
}

static struct findings read_findings(int output, int status, bool has_inner)
{
	const char *text = read_whole(output, OUTPUT_MOST, NULL);
	const char *mark = text ? strstr(text, REPORT_MARK) : NULL;
	json_auto_t *report =
		mark ? json_loads(mark + strlen(REPORT_MARK), JSON_DISABLE_EOF_CHECK, NULL) : NULL;

	if (report)
		return findings_from_json(report);
	return findings_all(inconclusive(
		"no_report", "the command ended with %d and no report; %s", status,
		has_inner
			? "is cordon-probe at that path inside?"
			: "if cordon cannot run inside, put cordon-probe there and give --inner"));
}

static int run_probe(struct witnesses *witnesses, const struct foreign_targets *aimed,
		     const char *const *prefix, const char *inner, struct findings *findings,
		     struct error *err)
{
	json_auto_t *targets = targets_to_json(aimed);
	const char *self = path_resolve("/proc/self/exe");
	autoclose int output = open_memory_file("", 0);
	const char *argument = json_dump(targets, JSON_ONE_LINE);

	if (!self || !argument || output < 0)
		return fail_errno(err, "cannot prepare the probe");

	strings words = CONCAT(prefix, inner ? ARGUMENTS(inner) : ARGUMENTS(self, "probe"),
			       ARGUMENTS("--targets", argument));
	int status = run_sandbox(witnesses, words, output, err);

	TRY(status);
	*findings = read_findings(output, status, inner);
	return 0;
}

/* `inner` is the path of cordon-probe inside, or NULL to run this very program. */
static int through_probe(const struct foreign_settings *settings, const char *const *prefix,
			 const char *inner, struct error *err)
{
	static struct witnesses witnesses;
	struct findings findings = { 0 };
	strings folders = { 0 };

	TRY(signals_watch(err));
	TRY(witnesses_set_out(&witnesses, PROBE_THROUGH, new_run_id(), NULL, err));
	TRY(set_out_folders(&witnesses, &folders, err));

	struct foreign_targets targets = { .common = witnesses.targets };

	note_own_addresses(&targets);
	foreign_aim(&targets, settings);
	resolve_canary(&targets.common);
	witnesses.targets = targets.common;

	int result = run_probe(&witnesses, &targets, prefix, inner, &findings, err);

	witnesses_testify(&witnesses, &findings);
	FOR_EACH (folder, folders)
		if (remove_tree(AT_FDCWD, *folder) < 0)
			complain("cannot remove the canary folder %s: %s", *folder,
				 strerror(errno));
	TRY(result);
	return foreign_report(&findings, witnesses.targets.run_id, settings->json);
}

struct settings {
	struct foreign_settings foreign;
	bool through;
	const char *inner;
};

static const struct option options[] = {
	{ "through", NULL, "run the probe behind the command that follows, with witnesses outside",
	  option_set_switch, offsetof(struct settings, through) },
	{ "inner", "PATH",
	  "with --through, the path of cordon-probe inside (default: run cordon itself)",
	  option_set_text, offsetof(struct settings, inner) },
	{ 0 },
};

static int probe_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	const char *const *prefix;

	TRY(subcommand_parse(&subcommand_probe, &settings, words, &prefix, err));
	if (settings.through != (prefix[0] != NULL) || (settings.inner && !settings.through))
		return fail(err, "write 'cordon probe [OPTIONS]', or 'cordon probe [OPTIONS] "
				 "--through COMMAND...'");
	if (settings.through)
		return through_probe(&settings.foreign, prefix, settings.inner, err);
	return foreign_probe_here(&settings.foreign, err);
}

const struct subcommand subcommand_probe = {
	"probe",
	"[OPTIONS] [--through COMMAND...]",
	"Test the walls of this place, or of another sandbox",
	options,
	probe_main,
	foreign_options,
};
