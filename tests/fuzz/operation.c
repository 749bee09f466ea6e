/* The state that a task left of the user's rebase: files as "NAME\nTEXT", with form feeds between.
 */
#include "tests/fuzz/fuzz.h"

#include "worktree/in_place/operation_check.h"

#define ONE "1111111111111111111111111111111111111111"
#define TWO "2222222222222222222222222222222222222222"
#define IDENTITY "rebase-merge/head-name\nrefs/heads/topic\n\frebase-merge/orig-head\n" ONE "\n\f"

static const char users[] =
	IDENTITY "rebase-merge/strategy\nort\n\f"
		 "rebase-merge/done\nlabel onto\npick " ONE " one\n\f"
		 "rebase-merge/git-rebase-todo\nexec make\npick " TWO " two\n\f"
		 "rebase-merge/update-refs\nrefs/heads/part\n" ONE "\n" TWO "\n";

static struct operation parse(const char *text)
{
	strings files = text_split(text, strlen(text), '\f');
	struct operation operation = { 0 };

	FOR_EACH (file, files) {
		const char *end = strchr(*file, '\n');

		if (end)
			APPEND(operation.files,
			       (struct state_file){
				       .name = pool_slice(*file, (size_t)(end - *file)),
				       .text = end + 1,
				       .size = strlen(end + 1) });
	}
	operation_complete(&operation);
	return operation;
}

static void check_steps(const struct state_file *file)
{
	strings steps = text_split(file->text, file->size, '\n');

	FOR_EACH (step, steps)
		assert(text_equal(*step, "exec make") || text_equal(*step, "label onto") ||
		       text_equal(*step, "break") ||
		       (strchr("presfd", **step) && !text_after(*step, "exec") &&
			!text_after(*step, "reset") && (strstr(*step, ONE) || strstr(*step, TWO))));
}

static void fuzz(struct slice input)
{
	const struct repository source = { .object_format = "sha1" };
	struct operation before = parse(users);
	struct operation tasks = parse(pool_format(IDENTITY "%s", text_of(input)));
	struct operation after;
	struct error err;

	operation_list_objects(&source, &tasks);
	if (!check_result(operation_check(&source, &before, &tasks, &after, &err), &err))
		return;
	assert(after.kind == before.kind);
	assert(text_equal(operation_value(&after, "rebase-merge/strategy"), "ort"));
	FOR_EACH (file, after.files) {
		assert(!strstr(file->name, "..") && !text_ends_with(file->name, "gpg_sign_opt"));
		assert(!text_after(file->name, "refs/") || text_equal(file->name, LABELS "onto"));
		if (state_kind_of(file->name)->rule == STATE_TODO)
			check_steps(file);
	}

	operation_refs refs = operation_list_refs(&source, &after);

	FOR_EACH (ref, refs)
		assert(text_equal(ref->from, ONE) && (text_equal(ref->name, "refs/heads/topic") ||
						      text_equal(ref->name, "refs/heads/part")));
}
