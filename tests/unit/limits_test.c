#include "tests/unit/parsing.h"

#include "task/limits/cgroup.h"
#include "task/limits/scope.h"

/* The line that the policy has for it, "" for none, or the complaint. */
static const char *taken(const char *key, const char *value)
{
	const struct option *option = options_find(policy_options, key);

	parser = parser_defaults();
	if (option_apply(option, &parser, value, &err) < 0)
		return pool_copy(err.text);

	const struct policy before = parser.policy;

	restore();
	assert_memory_equal(&parser.policy.limits, &before.limits, sizeof before.limits);
	return description();
}

TEST(limits_are_spelled_as_for_docker)
{
	static const char *const cases[][3] = {
		{ "memory", "512M", "memory = 512m" },
		{ "memory", "1.5GiB", "memory = 1536m" },
		{ "memory", "6291457b", "memory = 6291457" },
		{ "memory", "1024t", "memory = 1024t" },
		{ "memory", "0", "" },
		{ "cpus", ".5", "cpus = 0.5" },
		{ "cpus", "0.01", "cpus = 0.01" },
		{ "cpus", "1.001", "cpus = 1.001" },
		{ "cpus", "8191.999", "cpus = 8191.999" },
		{ "cpus", "0.000", "" },
		{ "pids-limit", "1", "pids-limit = 1" },
		{ "pids-limit", "-1", "" },
		{ "pids-limit", "0", "" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_string_equal(taken(cases[i][0], cases[i][1]), cases[i][2]);
}

TEST(a_limit_that_makes_no_sense_is_refused)
{
	static const char *const cases[][2] = {
		{ "memory", "512" },	 { "memory", "0.5" },
		{ "memory", "-1" },	 { "memory", "" },
		{ "cpus", "0.009" },	 { "cpus", "8193" },
		{ "cpus", "nan" },	 { "cpus", "1.2.3" },
		{ "cpus", "." },	 { "cpus", "-1" },
		{ "cpus", "" },		 { "pids-limit", "-2" },
		{ "pids-limit", "1.5" }, { "pids-limit", "4194304" },
		{ "pids-limit", "" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_contains(taken(cases[i][0], cases[i][1]), "write a");
}

TEST(a_cgroup_is_found_through_the_mount_that_shows_it)
{
	const char *mounts =
		"1 0 0:1 /box /sys/fs/cgroup/cpu,cpuacct rw - cgroup x rw,cpu,cpuacct\n"
		"2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup x rw,cpuset\n"
		"3 0 0:3 / /sys/fs/cgroup/unified rw - cgroup2 x rw\n"
		"4 0 0:3 / /mnt/again rw - cgroup2 x rw\n";
	const char *own = "3:cpuset:/other\n2:cpu,cpuacct:/box/job\n1:pids:/\n0::/a:b\n";

	assert_string_equal(cgroup_locate(own, mounts, "cpu"), "/sys/fs/cgroup/cpu,cpuacct/job");
	assert_string_equal(cgroup_locate(own, mounts, NULL), "/sys/fs/cgroup/unified/a:b");
	assert_string_equal(cgroup_locate("0::/\n", mounts, NULL), "/sys/fs/cgroup/unified");
	assert_null(cgroup_locate(own, mounts, "pids"));
	assert_null(cgroup_locate(own, mounts, "memory"));
	assert_null(cgroup_locate("2:cpu,cpuacct:/boxes\n", mounts, "cpu"));
	assert_null(cgroup_locate("0::/../outside\n", mounts, NULL));
}

TEST(a_scope_goes_in_the_callers_slice_of_the_manager_that_is_asked)
{
	const char *terminal =
		CGROUP_MOUNT "/user.slice/user-7.slice/user@7.service/app.slice/a.scope/b";
	const char *login = CGROUP_MOUNT "/user.slice/user-7.slice/session-1.scope";

	assert_string_equal(systemd_placement(terminal, false).slice, "app.slice");
	assert_string_equal(systemd_placement(terminal, false).unit, "a.scope");
	assert_string_equal(systemd_placement(terminal, true).slice, "user-7.slice");
	assert_string_equal(systemd_placement(terminal, true).unit, "user@7.service");
	assert_null(systemd_placement(login, false).slice);
	assert_null(systemd_placement(login, false).unit);
	assert_null(systemd_placement(CGROUP_MOUNT, true).unit);
}
