#include "tests/unit/unit.h"

#include "task/record.h"

static void open_with_journal(const char *journal, struct task *task)
{
	static struct state state;

	state.path = unit_folder();
	state.tasks = open(state.path, O_PATH | O_CLOEXEC);
	assert_int_equal(make_folders(pool_format("%s/t", state.path), 0700), 0);
	assert_int_equal(create_file(state.tasks, "t/" TASK_JOURNAL, journal), 0);
	assert_int_equal(task_open(&state, "t", task, IGNORED), 0);
}

TEST(a_run_that_is_taken_back_keeps_the_keys_of_a_later_release)
{
	autoclosetask struct task task = TASK_CLOSED;

	open_with_journal("{\"run_id\":\"a\",\"cause\":\"novel\",\"later\":[1]}\n", &task);
	assert_int_equal(task_begin(&task, NOTE(.run_id = "b"), IGNORED), 0);
	assert_int_equal(task_undo_beginning(&task, IGNORED), 0);
	assert_string_equal(task.record.run_id, "a");
	assert_contains(strstr(read_file(task.folder, TASK_JOURNAL, KIB(4), NULL), "\"b\""),
			"\"cause\":\"novel\",\"later\":[1]");
}

TEST(fields_of_the_wrong_type_never_let_work_pass_for_saved_or_gone)
{
	autoclosetask struct task task = TASK_CLOSED;

	open_with_journal("{\"in_place\":1,\"started\":1,\"status\":\"0\",\"work\":true,"
			  "\"discarded\":1,\"remove\":\"yes\",\"deadline\":\"0\",\"finished\":1,"
			  "\"unsaved\":[7],\"init\":[1]}\n",
			  &task);
	assert_int_equal(task_work(&task), WORK_UNSAVED);
	assert_true(task.record.has & HAS_START);
	assert_int_equal(task.record.status, STATUS_FAILED);
	assert_int_equal(task.record.deadline, NO_DEADLINE);
	assert_int_equal(task.record.init.pid, 0);
	assert_int_equal(task_rest(&task), TASK_WHOLE_FOR);
	assert_false(task_is_finished(&task));
	assert_int_equal(task.record.unsaved.count, 0);
}
