#include "tests/unit/parsing.h"

#include "common/pair.h"
#include "policy/devices.h"

#include <sys/sysmacros.h>

TEST(any_two_values_survive_being_a_pair)
{
	static const char *const values[] = { "",     "a",  "a b",   " ",  "\"",
					      "\"\"", "'",  "a\"b'", "#",  "a #b",
					      ";",    "\t", "a:b",   "\\", "a\n" };
	struct pair pair;

	for (size_t i = 0; i < COUNT(values) * COUNT(values); i++) {
		const char *first = values[i / COUNT(values)];
		const char *second = values[i % COUNT(values)];

		assert_int_equal(pair_parse(pair_format(first, second), &pair, &err), 0);
		assert_string_equal(pair.first, first);
		assert_string_equal(pair.second, second);
	}
}

TEST(a_pair_in_a_file_may_have_quotes_and_a_comment)
{
	static const char *const lines[] = { "setenv = A 'b c'", "SetEnv:\t\"A\"\t\"b c\" # 'd",
					     "setenv = \"A 'b c'\" ; d" };

	for (size_t i = 0; i < COUNT(lines); i++) {
		assert_int_equal(parse_text(lines[i]), 0);
		assert_string_equal(parser.policy.variables.items[0], "A=b c");
	}
}

TEST(no_error_about_a_pair_repeats_a_variables_value)
{
	static const char *const lines[] = { "setenv = A=hunter2",   "setenv = A hunter2 b",
					     "setenv = A 'hunter2",  "setenv = A 'hunter2'b",
					     "setenv = A=hunter2 b", "setenv =" };

	for (size_t i = 0; i < COUNT(lines); i++) {
		assert_int_equal(parse_text(lines[i]), -1);
		assert_contains(err.text, "/policy.ini:1: setenv: ");
		assert_null(strstr(err.text, "hunter2"));
	}
	assert_int_equal(parse("--setenv", "A=hunter2", "hunter2"), -1);
	assert_null(strstr(err.text, "hunter2"));
	assert_int_equal(parse("--setenv", "A"), -1);
	assert_string_equal(err.text, "--setenv needs two values, NAME VALUE");
}

TEST(bubblewraps_spellings_make_the_same_policy_as_cordons)
{
	const char *folder = unit_folder();

	assert_int_equal(parse("--ro", folder, "--rw", pool_format("%s:/a", folder), "-eA=1"), 0);

	const char *expected = description();

	assert_int_equal(parse("--ro-bind", "/", "/", "--ro-bind", "/etc/", "/etc", "--ro-bind",
			       folder, folder, "--bind", folder, "/a", "--setenv", "A", "--policy"),
			 0);
	assert_string_equal(description(), expected);
}

TEST(the_opt_ins_are_restored_from_their_lines)
{
	const char *folder = path_join(unit_folder(), "a: 'b\" #c");
	const char *socket = path_join(folder, "socket");

	assert_int_equal(mkdir(folder, 0700), 0);
	assert_int_equal(mknod(socket, S_IFSOCK | 0600, 0), 0);
	assert_int_equal(parse("--bind", folder, folder, "--ro-bind", folder, "/d:/e", "--socket",
			       pool_format("%s:/s", socket), "--device", "/dev/zero", "--tmpfs",
			       "/f g", "--chdir", "/h", "--strict-read", "--allow-user-namespaces"),
			 0);

	strings lines = policy_describe(&parser.policy);

	assert_int_equal(lines.count, 8);
	restore();
	assert_string_equal(description(), text_join(lines, "; "));
	assert_string_equal(parser.policy.grants.items[1].target, "/d:/e");
}

TEST(a_device_is_judged_by_its_numbers_and_its_class)
{
	assert_null(device_judge(makedev(226, 128), "drm", "renderD128"));
	assert_null(device_judge(makedev(195, 255), "", ""));
	assert_null(device_judge(makedev(238, 0), "kfd", "kfd"));
	assert_null(device_judge(makedev(10, 232), "misc", "kvm"));
	assert_contains(device_judge(makedev(136, 3), "", ""), "terminal");
	assert_contains(device_judge(makedev(240, 0), "tty", "ttyXR0"), "terminal");
	assert_contains(device_judge(makedev(13, 64), "", ""), "keyboard");
	assert_contains(device_judge(makedev(241, 0), "nvme-generic", "ng0n1"), "disks");
	assert_contains(device_judge(makedev(10, 200), "", ""), "network");
	assert_contains(device_judge(makedev(1, 1), "mem", "mem"), "kernel");
	assert_contains(device_judge(makedev(10, 257), "misc", "userfaultfd"), "kernel");
	assert_contains(device_objection("/dev/a", &(struct stat){ .st_mode = S_IFBLK }),
			"block device");
	assert_contains(device_objection("/srv/a", &(struct stat){ .st_mode = S_IFCHR }),
			"not in /dev");
}
