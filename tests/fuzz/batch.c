/* The same lines as a file of tasks and as its ledger. */
#include "tests/fuzz/fuzz.h"

#include "cli/batch/file.h"
#include "cli/batch/ledger.h"
#include "common/child.h"

/* The lines are tried below, and not in a child. */
WRAP(struct child, child_fork, void)
{
	return (struct child){ .pid = -1 };
}

WRAP(int, child_wait, struct child child, const char *name, struct error *err)
{
	(void)child, (void)name, (void)err;
	return 0;
}

static int read_file_of_tasks(const char *path, struct batch_file *file, struct error *err)
{
	struct policy_parser defaults = parser_defaults();

	defaults.paths_from = scratch.path;
	TRY(batch_file_read(path, &defaults, file, err));
	FOR_EACH (line, file->lines) {
		struct policy_parser parser = parser_defaults();

		parser.paths_from = scratch.path;
		assert(line->key && line->command.count);
		TRY(batch_line_apply(file, line, &parser, err));
	}
	return 0;
}

static void fuzz(struct slice input)
{
	autocloseledger struct batch_ledger ledger = LEDGER_CLOSED;
	struct batch_file file = { 0 };
	struct error err;

	check_result(read_file_of_tasks(scratch_file(BATCHES "/a.jsonl", input), &file, &err),
		     &err);
	FOR_EACH (line, file.lines)
		json_decref(line->object);
	check_result(batch_ledger_open(&scratch, "a", false, &ledger, &err), &err);
}
