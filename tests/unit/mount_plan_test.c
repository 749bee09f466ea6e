#include "tests/unit/unit.h"

#include "mounts/table.h"
#include "policy/plan/mounts.h"

static struct mount_plan host_with(const char *source, const char *target, bool writable)
{
	struct mount_plan plan = { 0 };

	mount_plan_add(&plan,
		       (struct mount_step){ MOUNT_SHARE, "/srv", "/srv", .is_host_entry = true });
	mount_plan_add(&plan,
		       (struct mount_step){ MOUNT_SHARE, target, source, .writable = writable });
	return plan;
}

static const char *finished(struct mount_plan *plan)
{
	static const char *const names[MOUNT_LINK + 1] = { [MOUNT_SHARE] = "share",
							   [MOUNT_FOLDER] = "folder",
							   [MOUNT_HIDE] = "hide",
							   [MOUNT_PIN] = "pin",
							   [MOUNT_LINK] = "link" };
	strings steps = { 0 };

	mount_plan_finish(plan);
	FOR_EACH (step, plan->steps)
		APPEND(steps, pool_format("%s %s%s", names[step->kind], step->target,
					  step->writable ? " rw" : ""));
	return text_join(steps, ", ");
}

TEST(what_is_hidden_is_hidden_under_every_name)
{
	struct mount_plan plan = host_with("/srv/a", "/data", false);

	mount_plan_hide(&plan, "/srv/a/secret", false);
	assert_string_equal(finished(&plan),
			    "share /srv, share /data, hide /data/secret, hide /srv/a/secret");
}

TEST(a_grant_shows_through_a_hide_above_it_or_on_it)
{
	struct mount_plan plan = host_with("/srv/a/b", "/srv/a/b", false);

	mount_plan_hide(&plan, "/srv/a", false);
	mount_plan_hide(&plan, "/srv/a/b", false);
	mount_plan_hide(&plan, "/srv/a/c", false);
	assert_string_equal(finished(&plan), "share /srv, hide /srv/a, share /srv/a/b");
	assert_int_equal(plan.steps.items[1].point, POINT_MUST_EXIST);
	assert_int_equal(plan.steps.items[2].point, POINT_MAY_BE_MADE);
	assert_int_equal(mount_plan_locate(&plan, "/srv/a/c").count, 0);
}

TEST(a_hidden_entry_of_the_root_is_never_mounted)
{
	struct mount_plan plan = host_with("/opt/x", "/x", false);

	mount_plan_hide(&plan, "/srv", false);
	assert_string_equal(finished(&plan), "share /x, folder /srv");
}

TEST(a_guarded_path_is_read_only_and_cannot_be_moved_away)
{
	struct mount_plan plan = host_with("/srv", "/w", true);

	mount_plan_guard(&plan, "/srv/a/b/.git");
	assert_string_equal(finished(&plan),
			    "share /srv, share /w rw, pin /w/a rw, pin /w/a/b rw, pin /w/a/b/.git");
	assert_true(mount_plan_may_write(&plan, "/w/a/b/file"));
	assert_false(mount_plan_may_write(&plan, "/w/a/b/.git/config"));
	assert_false(mount_plan_may_write(&plan, "/srv/a"));
	assert_false(mount_plan_may_write(&plan, "/elsewhere"));
}

TEST(an_alias_is_made_only_in_a_folder_of_ours)
{
	struct mount_plan plan = host_with("/opt/x", "/home/u/x", false);
	static const char *const aliases[] = { "/srv/link", "/home/u", "/home/link" };

	for (size_t i = 0; i < COUNT(aliases); i++)
		mount_plan_add(&plan, (struct mount_step){ MOUNT_LINK, aliases[i], .text = "/opt",
							   .optional = true });
	assert_string_equal(finished(&plan), "share /srv, link /home/link, share /home/u/x");
}

TEST(the_mount_table_is_read_with_its_escapes)
{
	char text[] = "7 1 0:1 / /a\\040b\\134 ro,nodev shared:1 - ext4 /dev/x rw\n"
		      "8 7 0:2 / /c rw,errors=remount-ro - tmpfs t ro\n";
	mount_table table = { 0 };

	assert_int_equal(mount_table_parse(text, &table, IGNORED), 0);
	assert_string_equal(table.items[0].point, "/a b\\");
	assert_string_equal(table.items[0].type, "ext4");
	assert_true(table.items[0].read_only);
	assert_false(table.items[1].read_only);
	assert_int_equal(mount_table_parse(pool_copy("nonsense\n"), &table, IGNORED), -1);
	assert_int_equal(mount_table_parse(pool_copy(""), &(mount_table){ 0 }, IGNORED), -1);
}
