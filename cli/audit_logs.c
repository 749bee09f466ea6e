#include "cli/audit_logs.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/say.h"
#include "common/string_list.h"

#include <unistd.h>

static const char *name_in(const char *choice)
{
	return pool_slice(choice, strcspn(choice, "="));
}

int option_add_node(struct option_target to, const char *value, struct error *err)
{
	if (!state_is_node_name(name_in(value)))
		return fail(err, "write NAME or NAME=FOLDER; a name has letters, digits and ._-");
	APPEND(*(strings *)to.field, value);
	return 0;
}

/* Not by state_open(): the folder may be a copy, or another user's, and a typo must make none. */
static int add_node(const struct state *own, const char *choice, audit_logs *logs,
		    struct error *err)
{
	const char *node = name_in(choice);
	const char *path = strchr(choice, '=') ? strchr(choice, '=') + 1 : state_of_node(own, node);

	FOR_EACH (log, *logs)
		if (text_equal(log->node, node))
			return fail(err, "two logs have the name %s; give each its own", node);
	APPEND(*logs, (struct audit_log){ node, { path, -1, -1 } });

	int *folder = &logs->items[logs->count - 1].state.folder;

	*folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*folder < 0)
		return fail_errno(err, "cannot open %s, the state folder of %s", path, node);
	if (strchr(choice, '=') && faccessat(*folder, AUDIT_HEAD, F_OK, 0) < 0)
		return fail_errno(err, "%s is no state folder: it needs " AUDIT_HEAD, path);
	return 0;
}

int audit_logs_find(const struct log_choice *choice, audit_logs *logs, struct error *err)
{
	struct state own;

	TRY(state_open(&own, err));
	if (!choice->all_nodes && !choice->nodes.count) {
		APPEND(*logs, (struct audit_log){ NULL, own });
		return 0;
	}

	const char *const *all = choice->all_nodes ? state_nodes(&own).items : NULL;

	process_allow_many_files();
	FOR_EACH (node, CONCAT(all, choice->nodes.items))
		TRY(add_node(&own, *node, logs, err));
	return logs->count ? 0
			   : fail(err, "no node has a log in %s; name one with --node NAME=FOLDER",
				  own.path);
}

int audit_log_advance(struct audit_log *log, const char *kind, struct error *err)
{
	int more = 1;

	json_decref(log->record);
	log->record = NULL;
	while (!log->record && (more = audit_reader_next(&log->reader, err)) > 0) {
		log->record = audit_reader_record(&log->reader, kind);
		if (!log->record && !kind)
			complain("%s%s%s:%zu is no record; see 'cordon audit verify'",
				 log->node ? log->node : "", log->node ? ": " : "",
				 log->reader.file, log->reader.line_number);
	}
	clock_from_stamp(json_peek_text(log->record, "ts"), &log->time);
	return more;
}

int audit_logs_begin(audit_logs logs, const char *kind, struct error *err)
{
	FOR_EACH (log, logs) {
		TRY(audit_reader_open(&log->state, &log->reader, err));
		TRY(audit_tail_begin(&log->reader, &log->tail, err));
		TRY(audit_log_advance(log, kind, err));
	}
	return 0;
}

int audit_logs_extend(audit_logs logs, const char *kind, struct error *err)
{
	int any = 0;

	FOR_EACH (log, logs) {
		int more = audit_tail_extend(&log->state, &log->tail, &log->reader, err);

		TRY(more);
		if (more)
			TRY(audit_log_advance(log, kind, err));
		any |= more;
	}
	return any;
}

struct audit_log *audit_logs_earliest(audit_logs logs)
{
	struct audit_log *earliest = NULL;

	FOR_EACH (log, logs)
		if (log->record && (!earliest || log->time < earliest->time))
			earliest = log;
	return earliest;
}
