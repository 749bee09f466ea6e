#include "tests/unit/unit.h"

#include "core/clock.h"
#include "reaper/staleness.h"
#include "reaper/timer.h"

#define JUDGE(...) judge_task(&(struct task_signs){ __VA_ARGS__ })

TEST(a_held_lock_protects_a_task_until_its_deadline)
{
	assert_int_equal(JUDGE(.locked = true, .recorded = true, .time_left = 1), TASK_HEALTHY);
	assert_int_equal(JUDGE(.locked = true, .recorded = true, .time_left = NO_DEADLINE),
			 TASK_HEALTHY);
	assert_int_equal(JUDGE(.locked = true, .recorded = true, .time_left = -1), TASK_OVERDUE);
	assert_int_equal(JUDGE(.locked = true, .recorded = true, .finished = true, .time_left = -1),
			 TASK_HEALTHY);
}

TEST(a_free_lock_on_an_unfinished_task_makes_it_stale)
{
	assert_int_equal(JUDGE(.recorded = true, .time_left = NO_DEADLINE), TASK_ORPHANED);
	assert_int_equal(JUDGE(.age = SECONDS(1)), TASK_HEALTHY);
	assert_int_equal(JUDGE(.age = MINUTES(2)), TASK_HALF_MADE);
}

#define FINISHED .recorded = true, .finished = true

TEST(a_folder_expires_after_a_day_and_only_with_its_work_at_home)
{
	assert_int_equal(JUDGE(FINISHED, .work = WORK_SAVED, .age = HOURS(23)), TASK_HEALTHY);
	assert_int_equal(JUDGE(FINISHED, .work = WORK_SAVED, .age = HOURS(24)), TASK_EXPIRED);
	assert_int_equal(JUDGE(FINISHED, .work = WORK_IN_PLACE, .age = HOURS(24)), TASK_EXPIRED);
	assert_int_equal(JUDGE(FINISHED, .work = WORK_SAVED, .remove = true), TASK_EXPIRED);
	assert_int_equal(JUDGE(FINISHED, .work = WORK_UNSAVED, .age = HOURS(99), .remove = true),
			 TASK_UNSAVED);
	assert_int_equal(JUDGE(FINISHED, .work = WORK_PARTIAL, .age = HOURS(99), .remove = true),
			 TASK_HEALTHY);
}

static const struct reap_job job = { "cordon-reap", "/opt/my tools/cordon", "/state/100%", "/bin" };

TEST(the_crontab_keeps_its_other_lines_and_has_ours_once)
{
	const char *theirs = "MAILTO=x\n\n0 0 * * * backup\n1 1 * * * other # cordon-reap-1234\n";
	const char *installed = timer_crontab_text(&job, theirs, true);

	assert_string_equal(
		text_after(installed, theirs),
		"*/5 * * * * CORDON_STATE_DIR='/state/100\\%' PATH=/bin '/opt/my tools/cordon' "
		"reap --quiet # cordon-reap\n");
	assert_string_equal(timer_crontab_text(&job, installed, true), installed);
	assert_string_equal(timer_crontab_text(&job, installed, false), theirs);
}

TEST(the_service_quotes_its_paths)
{
	assert_contains(timer_service_text(&job), "\"CORDON_STATE_DIR=/state/100%%\"");
	assert_contains(timer_service_text(&job), "ExecStart=\"/opt/my tools/cordon\" reap\n");
}
