#include "cli/probe/foreign.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/probe/lenient.h"
#include "common/state.h"
#include "common/table.h"

#include <poll.h>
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

void foreign_aim(struct foreign_targets *foreign, const struct foreign_settings *settings)
{
	struct probe_targets *targets = &foreign->common;

	targets_look_around(foreign);
	strings_extend(&foreign->writable, settings->writable.items);
	FOR_EACH (path, settings->probe_paths)
		APPEND(targets->canaries, (struct place){ *path, *path, .role = PLACE_USERS });
	targets->unlisted_name = pool_format("unlisted-%s.invalid", random_hex(16));
	targets->canary = settings->canary;
	targets->canary_address = settings->canary.host.address;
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
	if (poll(&(struct pollfd){ .fd = report, .events = POLLIN }, 1,
		 SECONDS(PROBE_WAIT_SECONDS)) != 1) {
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
	json_t *details = findings_details(findings);

	json_object_update_new(report, findings_verdicts(findings));
	json_object_set_new(report, "details", details ? details : json_object());
	return report;
}

int foreign_report(const struct findings *findings, const char *run_id, bool json)
{
	json_auto_t *report = report_of(findings, run_id);
	table rows = { 0 };

	table_add(&rows, (const char *[]){ "WALL", "VERDICT", "FINDING", NULL });
	for (size_t i = 0; i < WALL_COUNT; i++)
		if (findings_name_wall(findings, i))
			table_add(&rows, (const char *[]){ walls[i].name,
							   finding_verdict(&findings->of[i]),
							   findings->of[i].detail, NULL });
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
	json_dumpf(report, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	printf("\n");
	return 0;
}
