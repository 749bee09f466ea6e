#include "tests/unit/unit.h"

#include "base/clock.h"
#include "common/units.h"
#include "task/record.h"

TEST(escaping_leaves_nothing_that_a_terminal_would_act_on)
{
	assert_string_equal(text_printable("a\033[2Jb\n\x7f"), "a\\x1b[2Jb\\x0a\\x7f");
	/* C1's one-byte CSI, an overlong slash, a surrogate, and a cut-off character. */
	assert_string_equal(text_printable("\xc2\x9b"), "\\xc2\\x9b");
	assert_string_equal(text_printable("\xc0\xaf"), "\\xc0\\xaf");
	assert_string_equal(text_printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
	assert_string_equal(text_printable("\xe2\x82"), "\\xe2\\x82");
	assert_string_equal(text_printable((char[]){ '\xe2', '\x80', '\xae', 0 }),
			    "\\xe2\\x80\\xae");
	assert_string_equal(text_printable("größe 日本 🙂"), "größe 日本 🙂");
}

TEST(escaping_stays_within_its_buffer)
{
	char buffer[10];

	text_escape(buffer, sizeof buffer, "\1\2\3\4", 4);
	assert_string_equal(buffer, "\\x01\\x02");
}

TEST(encoding_gives_back_every_byte)
{
	char bytes[300] = "\\x41";

	for (int i = 1; i < 256; i++)
		bytes[3 + i] = (char)i;
	assert_string_equal(text_decode(text_encode(bytes)), bytes);
}

TEST(durations_are_read_as_people_write_them)
{
	static const struct {
		const char *text;
		int64_t milliseconds;
	} good[] = { { "90", 90000 },	  { "0", 0 },		{ "500ms", 500 },
		     { "1.5h", 5400000 }, { "1h30m", 5400000 }, { "2D", 172800000 },
		     { "0.0001s", 1 } };
	static const char *const bad[] = { "",	   "s",	   "-1",  "1x",	 "1.2.3",
					   "1h30", "400d", "1e3", "5 s", "." };
	int64_t found;

	for (size_t i = 0; i < COUNT(good); i++) {
		assert_true(text_to_duration(good[i].text, &found));
		assert_int_equal(found, good[i].milliseconds);
	}
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_false(text_to_duration(bad[i], &found));
	assert_string_equal(text_from_duration(5400500), "1h30m500ms");
}

TEST(time_stamps_are_utc_and_read_back)
{
	int64_t found;

	assert_string_equal(clock_stamp(1700000000123).text, "2023-11-14T22:13:20.123Z");
	assert_true(clock_from_stamp("2023-11-14T22:13:20.123Z", &found));
	assert_int_equal(found, 1700000000123);
	assert_false(clock_from_stamp("2023-11-14T22:13:20+01:00", &found));
}

TEST(a_folder_holds_only_what_is_below_its_own_name)
{
	assert_true(path_within("/a/b", "/a"));
	assert_true(path_within("/a", "/a"));
	assert_true(path_within("/a", "/"));
	assert_false(path_within("/ab", "/a"));
	assert_false(path_beneath("/a", "/a"));
	assert_string_equal(path_moved("/a/b/c", "/a", "/x"), "/x/b/c");
	assert_string_equal(path_tidy("../../../x/./y//", "/a/b"), "/x/y");
}

TEST(shell_words_are_quoted_only_when_they_must_be)
{
	assert_string_equal(text_shell_word("a/b.c"), "a/b.c");
	assert_string_equal(text_shell_word(""), "''");
	assert_string_equal(text_shell_word("it's $x"), "'it'\\''s $x'");
}

TEST(task_names_are_safe_as_folders_branches_and_arguments)
{
	static const char *const bad[] = { "",	  "../x", ".git", "-f",	    "a b",
					   "a/b", "a..b", "a.",	  "x.lock", "é" };

	assert_int_equal(task_check_name("Fix_bug-1.2", IGNORED), 0);
	assert_int_equal(task_check_name(pool_format("%064d", 0), IGNORED), 0);
	assert_int_equal(task_check_name(pool_format("%065d", 0), IGNORED), -1);
	for (size_t i = 0; i < COUNT(bad); i++)
		assert_int_equal(task_check_name(bad[i], IGNORED), -1);
}
