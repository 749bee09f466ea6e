#include "task/probing/drain.h"

#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/caller.h"
#include "task/audit/audit.h"
#include "task/notify.h"
#include "task/probing/findings.h"
#include "task/probing/history.h"

#include <unistd.h>

#define PLAN_LINES_TOLD 8

json_t *drain_record(const struct state *state)
{
	if (!file_mode(state->folder, DRAIN_FILE, AT_SYMLINK_NOFOLLOW) && errno == ENOENT)
		return NULL;

	json_t *record = state_load(state, DRAIN_FILE);

	return record ? record : json_object();
}

const char *drain_cause(const json_t *record)
{
	const char *since = json_get_text(record, "ts");
	strings failures = { 0 };

	for (size_t i = 0; i < WALL_COUNT; i++) {
		const char *verdict = json_peek_text(record, walls[i].name);

		if (verdict_is_failure(verdict))
			APPEND(failures, pool_format("%s was %s", walls[i].name, verdict));
	}
	return pool_format("%s%s%s", failures.count ? text_join(failures, ", ") : "a probe failed",
			   since ? " at " : "", since ? since : "");
}

int drain_check(const struct state *state, struct error *err)
{
	json_auto_t *record = drain_record(state);

	if (!record)
		return 0;
	return fail_status(
		err, STATUS_WALL_OPEN,
		"nothing starts: the queue is drained because %s; mend the wall, then run "
		"'cordon resume'",
		drain_cause(record));
}

static void write_drain_file(const struct state *state, const json_t *record,
			     const struct policy *policy)
{
	json_auto_t *stored =
		json_pack("{so so}", "policy", json_byte_list(policy_describe(policy)), "directory",
			  json_bytes(caller()->directory));

	json_object_update(stored, (json_t *)record);
	if (create_file(state->folder, DRAIN_FILE, json_line(stored) ?: "") < 0 && errno != EEXIST)
		complain("cannot write %s/" DRAIN_FILE ": %s", state->path, strerror(errno));
}

static void tell_what_changed(const struct state *state, const json_t *record)
{
	json_auto_t *last = NULL;
	json_auto_t *changes = json_object();
	struct error err;

	if (history_last_run(state, &last, &err) < 0 ||
	    (last && history_changes(state, last, record, changes, &err) < 0)) {
		complain_of(&err);
	} else if (!last) {
		complain("the log has no earlier run that held to compare with");
	} else {
		strings items = history_describe(changes, PLAN_LINES_TOLD);

		complain("since the last run that held (%s, %s): %s", json_get_text(last, "run_id"),
			 json_get_text(last, "ts"),
			 items.count ? text_join(items, "; ")
				     : "image, runner and policy are the same");
	}
}

void drain_begin(const struct state *state, const json_t *record, const struct policy *policy,
		 const char *on_drain)
{
	struct findings findings = findings_from_json(record);
	json_auto_t *details = findings_details(&findings);
	json_t *failed = json_array();
	const struct notice notice = {
		.option = "on-drain", .kind = "on_drain", .command = on_drain, .record = record
	};
	struct error err;

	write_drain_file(state, record, policy);
	findings_complain(&findings);
	if (audit_append(state, record, &err) < 0)
		complain_of(&err);
	FOR_EACH_MEMBER (wall, detail, details)
		json_array_append_new(failed, json_string(wall));
	/* First, as a command that drains the node may well end this process. */
	if (audit(state, "drain", json_get_text(record, "run_id"),
		  json_pack("{sO so}", "task", json_object_get(record, "task"), "walls", failed),
		  &err) < 0)
		complain_of(&err);
	if (on_drain && notify(state, &notice, &err) < 0)
		complain_of(&err);
	tell_what_changed(state, record);
}

int drain_end(const struct state *state, struct error *err)
{
	if (unlinkat(state->folder, DRAIN_FILE, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove %s/" DRAIN_FILE, state->path);
	return 0;
}
