#include "core/audit.h"

#include "core/cleanup.h"
#include "core/clock.h"
#include "core/files.h"

#define LOG_NAME "audit.jsonl"

json_t *audit_record(const char *kind, const char *run_id, json_t *fields)
{
	json_t *record = json_pack("{ss ss ss*}", "ts", clock_stamp(clock_calendar()).text, "kind",
				   kind, "run_id", run_id);

	if (json_object_update_new(record, fields) < 0 ||
	    json_object_set_new(record, "format", json_integer(STORED_FORMAT)) < 0) {
		json_decref(record);
		return NULL;
	}
	return record;
}

int audit_append(const struct state *state, const json_t *record, struct error *err)
{
	/* Opened for each record, so that a rotated log is let go of. */
	autoclose int log =
		open_without_links(state->folder, LOG_NAME, O_RDWR | O_APPEND | O_CREAT, 0600);

	if (log < 0 || json_append_line(log, record) < 0)
		return fail_errno(err, "cannot write the audit log %s/" LOG_NAME, state->path);
	return 0;
}

int audit(const struct state *state, const char *kind, const char *run_id, json_t *fields,
	  struct error *err)
{
	json_auto_t *record = audit_record(kind, run_id, fields);

	return audit_append(state, record, err);
}
