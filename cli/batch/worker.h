/*
 * The process that sees one task of a batch through: it starts it detached, or finds it started by
 * an earlier run of the file, waits for it, and notes its result. It outlives a batch that is
 * killed.
 */
#pragma once

#include "cli/batch/file.h"
#include "cli/batch/ledger.h"
#include "task/outcome.h"

struct batch_job {
	const struct batch_file *file;
	const struct batch_line *line;
	const struct policy_parser *parser; /* the batch's own */
	const struct batch_ledger *ledger;
	const char *name;
	bool may_exist;
};

/* For a task whose worker is gone: saves its work, and returns its result; NULL if it never ran. */
struct task_outcome *batch_recover(const struct batch_job *job, const struct state *state,
				   bool remove);
/* Writes the outcome to `report`, as the ledger has it. */
_Noreturn void batch_work(const struct batch_job *job, int report);
