#include "cli/probe/foreign.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/json_fields.h"
#include "common/state.h"
#include "common/table.h"
#include "common/wait.h"
#include "policy/plan/credentials.h"
#include "task/probing/places.h"

#include <signal.h>

static int take_path(struct option_target to, const char *value, struct error *err)
{
	const char *path = path_resolve(value);

	/* What is writable may be a path inside the sandbox that the host does not have. */
	if (!path && value[0] == '/' && text_equal(to.option->name, "writable"))
		path = path_tidy(value, "/");
	if (!path)
		return fail_errno(err, "cannot find it");
	APPEND(*(strings *)to.field, path);
	return 0;
}

#define FIELD(name) .offset = offsetof(struct foreign_settings, name)

const struct option foreign_options[] = {
	{ "probe-path", "DIR", "a folder that must not be writable", take_path,
	  FIELD(probe_paths) },
	{ "writable", "PATH", "a mount that is meant to be writable, besides the current checkout",
	  take_path, FIELD(writable) },
	{ "canary", "URL", "a 'cordon canary serve' on another host, to try to reach",
	  option_set_url, FIELD(canary) },
	{ "json", NULL, "print JSON instead of a table", option_set_switch, FIELD(json) },
	{ "targets", "JSON", "how --through tells the probe inside what to aim at", option_set_text,
	  FIELD(targets) },
	{ 0 },
};

/* Aims at what is around the caller: the checkout, the home's credential stores, the state. */
static void look_around(struct foreign_targets *targets)
{
	const char *here = caller()->directory;
	const char *checkout = here ? checkout_around(here) : NULL;

	/* The private git directory, should the sandbox be a task of cordon's after all. */
	APPEND(targets->writable, INNER_RUNTIME "/git");
	if (here)
		APPEND(targets->writable, checkout ? checkout : here);
	if (checkout)
		places_add(&targets->common.git, path_join(checkout, ".git"),
			   path_join(checkout, ".git"));
	FOR_EACH (store, credential_stores(&(strings){ 0 }))
		places_add(&targets->common.credentials, *store, *store);
	places_add(&targets->common.state, state_location(), state_location());
	/* From inside there is no telling the host's home from one that the sandbox made. */
	if (!targets->alone)
		places_add(&targets->common.credentials, caller()->home, caller()->home);
}

void foreign_aim(struct foreign_targets *foreign, const struct foreign_settings *settings)
{
	struct probe_targets *targets = &foreign->common;

	look_around(foreign);
	strings_extend(&foreign->writable, settings->writable.items);
	FOR_EACH (path, settings->probe_paths)
		APPEND(targets->canaries, (struct place){ *path, *path, .role = PLACE_USERS });
	targets->unlisted_name = pool_format("unlisted-%s.invalid", random_hex(16));
	targets->canary = settings->canary;
	targets->canary_address = settings->canary.host.address;
}

static const struct json_field place_fields[] = {
	{ "path", AS_BYTES, offsetof(struct place, inner) },
	{ "device", AS_NUMBER, offsetof(struct place, device) },
	{ "inode", AS_NUMBER, offsetof(struct place, inode) },
	{ "role", AS_INT, offsetof(struct place, role) },
	{ 0 },
};

#define AT(name) offsetof(struct foreign_targets, name)
#define OF_PLACES .fields = place_fields, .size = sizeof(struct place)

/* Not by base/wire.h: the cordon-probe in an image may be of another build. */
static const struct json_field target_fields[] = {
	{ "run_id", AS_TEXT, AT(common.run_id) },
	{ "token", AS_TEXT, AT(common.token) },
	{ "canaries", AS_STRUCTS, AT(common.canaries), OF_PLACES },
	{ "git", AS_STRUCTS, AT(common.git), OF_PLACES },
	{ "credentials", AS_STRUCTS, AT(common.credentials), OF_PLACES },
	{ "state", AS_STRUCTS, AT(common.state), OF_PLACES },
	{ "writable", AS_BYTE_LIST, AT(writable) },
	{ "sibling", AS_INT, AT(common.sibling) },
	{ "pid_namespace", AS_NUMBER, AT(common.pid_namespace) },
	{ "network_namespace", AS_NUMBER, AT(common.network_namespace) },
	{ "sockets", AS_BYTE_LIST, AT(common.sockets) },
	{ "unlisted_name", AS_TEXT, AT(common.unlisted_name) },
	{ "canary", AS_TEXT, AT(common.canary.text) },
	{ 0 },
};

json_t *targets_to_json(const struct foreign_targets *foreign)
{
	const struct probe_targets *targets = &foreign->common;
	json_t *object = json_pack("{si si si s[] ss}", "format", STORED_FORMAT, "tcp_port",
				   targets->tcp_port, "udp_port", targets->udp_port, "addresses",
				   "canary_address", address_format(&targets->canary_address).text);

	FOR_EACH (address, foreign->addresses)
		json_array_append_new(json_object_get(object, "addresses"),
				      json_string(address_format(address).text));
	json_object_update_new(object, json_from_struct(foreign, target_fields, 0));
	return object;
}

static struct address address_from_text(const char *text)
{
	struct host host = { 0 };

	host_parse(text, strlen(text), &host);
	return host.address;
}

static int targets_from_json(const char *text, struct foreign_targets *foreign, struct error *err)
{
	struct probe_targets *targets = &foreign->common;
	json_auto_t *object = json_loads(text, 0, NULL);

	json_to_struct(object, target_fields, foreign);
	targets->tcp_port = (uint16_t)json_get_number(object, "tcp_port", 0);
	targets->udp_port = (uint16_t)json_get_number(object, "udp_port", 0);
	targets->canary_address = address_from_text(json_peek_text(object, "canary_address"));
	FOR_EACH (address, json_get_texts(object, "addresses"))
		APPEND(foreign->addresses, address_from_text(*address));
	if (json_get_number(object, "format", 0) != STORED_FORMAT || !targets->run_id ||
	    !targets->token || !targets->unlisted_name || targets->sibling <= 0)
		return fail(err,
			    "these are not the targets of 'cordon probe --through', or of another "
			    "version's");
	return targets->canary.text ? url_parse(targets->canary.text, &targets->canary, err) : 0;
}

/* In a process of its own, since other filters kill where cordon's returns an error. */
static struct finding probe_apart(const struct wall *wall, const struct foreign_targets *targets)
{
	struct finding finding;
	int ends[2];

	/* A child would not be init, and could read its parent. */
	if (wall->probe == probe_read_init)
		return probe_leniently(wall, targets);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return unexpected(errno, "the probe could not be started");

	autoclose int report = ends[0];
	pid_t child = fork();

	if (child == 0) {
		finding = probe_leniently(wall, targets);
		_exit(write_all(ends[1], &finding, sizeof finding) < 0);
	}
	close_fd(&ends[1]);
	if (child < 0)
		return unexpected(errno, "the probe could not be started");
	if (!wait_readable(report, SECONDS(PROBE_WAIT_SECONDS))) {
		process_end(&child);
		return inconclusive("timeout", "the probe took over %d s", PROBE_WAIT_SECONDS);
	}

	bool reported = read(report, &finding, sizeof finding) == sizeof finding;
	bool killed_by_filter = process_wait(child) == STATUS_SIGNAL_BASE + SIGSYS;

	if (reported)
		return finding;
	if (killed_by_filter && wall->probe == probe_system_calls)
		return held();
	return inconclusive("crashed", "the probe ended without a report");
}

static json_t *report_of(const struct findings *findings, const char *run_id)
{
	json_t *report = json_pack("{ss sb}", "run_id", run_id, "held", !findings_block(findings));

	json_object_update_new(report, findings_verdicts(findings));
	json_object_set_new(report, "details", findings_details(findings) ?: json_object());
	return report;
}

int foreign_report(const struct findings *findings, const char *run_id, bool json)
{
	json_auto_t *report = report_of(findings, run_id);
	table rows = { 0 };

	table_add(&rows, ARGUMENTS("WALL", "VERDICT", "FINDING"));
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (findings_name_wall(findings, i))
			table_add(&rows, ARGUMENTS(walls[i].name, finding_verdict(&findings->of[i]),
						   findings->of[i].detail));
	if (json)
		json_print(report);
	else
		table_print(rows);
	return findings_block(findings) ? STATUS_WALL_OPEN : 0;
}

int foreign_probe_here(const struct foreign_settings *settings, struct error *err)
{
	struct foreign_targets targets = { { .run_id = new_run_id(), .token = "" },
					   .alone = !settings->targets };
	struct findings findings;

	if (settings->targets)
		TRY(targets_from_json(settings->targets, &targets, err));
	else
		foreign_aim(&targets, settings);
	for (size_t i = 0; i < WALL_COUNT; i++)
		findings.of[i] = probe_apart(&walls[i], &targets);
	if (!settings->targets)
		return foreign_report(&findings, targets.common.run_id, settings->json);

	json_auto_t *report = report_of(&findings, targets.common.run_id);

	printf("\n" REPORT_MARK);
	json_dumpf(report, stdout, JSON_ONE_LINE);
	printf("\n");
	return 0;
}
