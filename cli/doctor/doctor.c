/* cordon doctor: whatever would keep a launch from working here, and the fix for it. */
#include "cli/doctor/doctor.h"

#include "base/spawn.h"
#include "cli/commands.h"
#include "common/json.h"
#include "common/patterns.h"
#include "common/table.h"

#include <string.h>

enum { STATUS_CHECK_FAILED = 1 };

struct check {
	const char *name;
	checker *run;
	const char *needs; /* earlier checks; if one fails, this one would only fail for that */
};

static const struct check checks[] = {
	{ "kernel", check_kernel, "" },
	{ "apparmor", check_apparmor, "" },
	{ "user_namespaces", check_user_namespaces, "apparmor" },
	{ "mounts", check_mounts, "user_namespaces" },
	{ "nftables", check_nftables, "user_namespaces" },
	{ "tproxy", check_tproxy, "nftables" },
	{ "landlock", check_landlock, "" },
	{ "cgroups", check_cgroups, "" },
	{ "git", check_git, "" },
	{ "workspace", check_workspace, "git" },
	{ "state", check_state, "" },
	{ "idmap", check_idmap, "user_namespaces state" },
	{ "snapshots", check_snapshots, "mounts nftables idmap" },
	{ "policy", check_policy, "state" },
	{ "queue", check_queue, "state" },
	{ "reaper", check_reaper, "state" },
	/* Last, because it moves this process to another folder and another state folder. */
	{ "walls", check_walls, "mounts nftables landlock git idmap" },
};

static const char *const health_names[] = {
	[HEALTH_OK] = "ok",
	[HEALTH_WARNING] = "warning",
	[HEALTH_FAILED] = "failed",
	[HEALTH_SKIPPED] = "skipped",
};

struct diagnosis healthy(const char *detail)
{
	return (struct diagnosis){ HEALTH_OK, detail };
}

struct diagnosis warning(const char *detail, const char *fix)
{
	return (struct diagnosis){ HEALTH_WARNING, detail, fix };
}

struct diagnosis failure(const char *detail, const char *fix)
{
	return (struct diagnosis){ HEALTH_FAILED, detail, fix };
}

struct diagnosis failure_from(const struct error *err, const char *fix)
{
	const char *advice = strstr(err->text, "; ");

	if (!advice)
		return failure(pool_copy(err->text), fix);
	return failure(pool_slice(err->text, (size_t)(advice - err->text)), pool_copy(advice + 2));
}

static struct diagnosis examine(const struct check *check, const struct diagnosis *earlier)
{
	for (size_t i = 0; checks + i < check; i++) {
		if (!name_matches(checks[i].name, check->needs))
			continue;
		if (earlier[i].health == HEALTH_SKIPPED)
			return earlier[i];
		if (earlier[i].health == HEALTH_FAILED)
			return (struct diagnosis){ HEALTH_SKIPPED,
						   pool_format("mend %s first", checks[i].name) };
	}
	return check->run();
}

static void print_json(const struct diagnosis *found, bool ready)
{
	json_auto_t *report = json_pack("{sb s{}}", "ready", ready, "checks");

	for (size_t i = 0; i < COUNT(checks); i++)
		json_object_set_new(json_object_get(report, "checks"), checks[i].name,
				    json_pack("{ss so so}", "status", health_names[found[i].health],
					      "detail", json_text(found[i].detail), "fix",
					      json_text(found[i].fix)));
	json_print(report);
}

static void print_table(const struct diagnosis *found, bool ready)
{
	table rows = { 0 };

	for (size_t i = 0; i < COUNT(checks); i++) {
		table_add(&rows, ARGUMENTS(checks[i].name, health_names[found[i].health],
					   found[i].detail));
		if (found[i].fix)
			table_add(&rows, ARGUMENTS("", "fix:", found[i].fix));
	}
	table_print(rows);
	printf("\n%s\n", ready ? "Tasks can start here." : "Mend what failed, and check again.");
}

static int doctor_main(const char *const *words, struct error *err)
{
	struct diagnosis found[COUNT(checks)];
	bool json = false;
	bool ready = true;

	TRY(subcommand_parse(&subcommand_doctor, &json, words, NULL, err));
	for (size_t i = 0; i < COUNT(checks); i++) {
		found[i] = examine(&checks[i], found);
		ready = ready && found[i].health != HEALTH_FAILED;
	}
	(json ? print_json : print_table)(found, ready);
	return ready ? 0 : STATUS_CHECK_FAILED;
}

const struct subcommand subcommand_doctor = {
	"doctor",
	"[--json]",
	"Check that tasks can start here, and say how to fix what is in the way",
	json_options,
	doctor_main,
};
