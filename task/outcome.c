#include "task/outcome.h"

#include "common/json_fields.h"
#include "task/listing.h"

#include <string.h>

enum { ALWAYS = 1, FROM_SLURM = 2 };

#define AT(field) offsetof(struct task_outcome, field)

static const struct json_field fields[] = {
	{ "name", AS_TEXT, AT(name), ALWAYS },
	{ "started", AS_FLAG, AT(started), ALWAYS },
	{ "status", AS_INT, AT(status), ALWAYS, .otherwise = STATUS_FAILED },
	{ "run_id", AS_TEXT, AT(run_id), ALWAYS },
	{ "cause", AS_TEXT, AT(cause), ALWAYS },
	{ "branch", AS_TEXT, AT(branch), ALWAYS },
	{ "commit", AS_TEXT, AT(commit), ALWAYS },
	{ "work", AS_TEXT, AT(work), ALWAYS },
	{ "output", AS_TEXTS, AT(output), ALWAYS },
	{ "unsaved", AS_STRUCTS, AT(unsaved), ALWAYS, .fields = task_unsaved_fields,
	  .size = sizeof(struct unsaved_path) },
	{ "error", AS_TEXT, AT(error), ALWAYS },
	{ "usage", AS_OBJECT, AT(usage), ALWAYS },
	{ "node", AS_TEXT, AT(node), FROM_SLURM },
	{ 0 },
};

/* Its usage lasts as long as the pool. */
static struct task_outcome *keep(struct task_outcome outcome)
{
	outcome.usage = outcome.usage ? json_incref(outcome.usage) : json_null();
	return memcpy(pool_zeroed(sizeof outcome), &outcome, sizeof outcome);
}

struct task_outcome *outcome_of(const struct task *task, int status, const char *error)
{
	const struct task_record *record = &task->record;

	return keep((struct task_outcome){
		.name = task->name,
		.started = true,
		.status = status,
		.run_id = record->run_id,
		.cause = task_cause_name(record->cause),
		.branch = listing_branch(record),
		.commit = record->commit,
		.work = task_work_name(record->work),
		.error = error ? pool_copy(error) : record->error,
		.output = record->output,
		.unsaved = record->unsaved,
		.has_output = record->has & HAS_OUTPUT,
		.has_unsaved = record->has & HAS_UNSAVED,
		.usage = record->usage,
	});
}

struct task_outcome *outcome_unstarted(const char *name, int status, const char *error)
{
	return keep((struct task_outcome){
		.name = name, .status = status, .error = error ? pool_copy(error) : NULL });
}

struct task_outcome *outcome_from_json(const json_t *object)
{
	struct task_outcome outcome = {
		.has_output = json_is_array(json_object_get(object, "output")),
		.has_unsaved = json_is_array(json_object_get(object, "unsaved")),
	};

	outcome.is_from_slurm = json_to_struct(object, fields, &outcome) & FROM_SLURM;
	return json_is_object(object) ? keep(outcome) : NULL;
}

json_t *outcome_json(const struct task_outcome *outcome)
{
	json_t *object = json_from_struct(outcome, fields,
					  ALWAYS | (outcome->is_from_slurm ? FROM_SLURM : 0));

	if (!outcome->has_output)
		json_object_set_new(object, "output", json_null());
	if (!outcome->has_unsaved)
		json_object_set_new(object, "unsaved", json_null());
	return object;
}
