#include "tests/unit/unit.h"

#include "base/clock.h"
#include "common/process_id.h"
#include "reaper/timer.h"
#include "task/idleness.h"
#include "task/staleness.h"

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
	assert_int_equal(JUDGE(.recorded = true, .rebooted = true), TASK_REBOOTED);
	assert_int_equal(JUDGE(.age = SECONDS(1)), TASK_HEALTHY);
	assert_int_equal(JUDGE(.age = MINUTES(2)), TASK_HALF_MADE);
}

#define FINISHED .recorded = true, .finished = true

TEST(a_folder_is_looked_at_once_its_rest_is_over_and_its_work_at_home)
{
	assert_int_equal(JUDGE(FINISHED, .rest = HOURS(24), .age = HOURS(23)), TASK_HEALTHY);
	assert_int_equal(JUDGE(FINISHED, .rest = HOURS(24), .age = HOURS(24)), TASK_EXPIRED);
	assert_int_equal(JUDGE(FINISHED, .rest = 0, .age = -1), TASK_EXPIRED);
	assert_int_equal(JUDGE(FINISHED, .rest = NO_DEADLINE, .age = HOURS(99)), TASK_HEALTHY);
	assert_int_equal(JUDGE(FINISHED, .awaits_saving = true, .age = HOURS(99)), TASK_UNSAVED);
}

static bool is_idle_after(struct idle_sample now, bool wants_to_run)
{
	struct idle_sample sample = { .since = 0, .bytes = 7, .cpu = 5000 };

	return idle_sample_holds(&sample, now, wants_to_run, SECONDS(100));
}

TEST(a_byte_a_hundredth_of_a_core_or_waiting_for_one_ends_idleness)
{
	assert_true(is_idle_after((struct idle_sample){ SECONDS(100), 7, 6000 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(99), 7, 5000 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(100), 8, 5000 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(100), 7, 6001 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(100), 7, 3000 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(100), 7, -1 }, false));
	assert_false(is_idle_after((struct idle_sample){ SECONDS(100), 7, 5000 }, true));
}

TEST(a_tasks_processes_are_its_descendants_and_no_others)
{
	struct process_facts processes[] = {
		{ { 10, 100 }, .parent = 1, 'S', 1, .cpu = 1 },
		{ { 20, 100 }, .parent = 1, 'R', 1, .cpu = 1000 },
		{ { 11, 101 }, .parent = 10, 'S', 1, .cpu = 2 },
		{ { 30, 50 }, .parent = 10, 'R', 1, .cpu = 1000 },
		{ { 5, 102 }, .parent = 11, 'S', 1, .cpu = 4 },
	};
	const process_list all = { processes, COUNT(processes) };
	struct activity activity =
		process_list_activity(process_list_family(all, (struct process_id){ 10, 100 }));

	assert_int_equal(activity.cpu, 7);
	assert_false(activity.wants_to_run);
	assert_int_equal(process_list_family(all, (struct process_id){ 10, 99 }).count, 0);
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
