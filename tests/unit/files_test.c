#include "tests/unit/unit.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "common/json.h"
#include "common/remove.h"

#include <sys/stat.h>

TEST(removing_a_tree_follows_no_link_and_minds_no_mode)
{
	const char *kept = unit_file("file", "x");
	const char *doomed = unit_folder();

	assert_int_equal(make_folders(path_join(doomed, "a/b"), 0700), 0);
	assert_int_equal(symlink(path_parent(kept), path_join(doomed, "a/b/link")), 0);
	assert_int_equal(chmod(path_join(doomed, "a/b"), 0), 0);
	assert_int_equal(chmod(path_join(doomed, "a"), 0500), 0);

	assert_int_equal(remove_tree(AT_FDCWD, doomed), 0);
	assert_int_equal(access(doomed, F_OK), -1);
	assert_int_equal(access(kept, F_OK), 0);
}

TEST(removing_a_tree_copes_with_more_depth_than_there_are_descriptors)
{
	const char *doomed = unit_folder();
	autoclose int at = open(doomed, O_PATH | O_CLOEXEC);

	for (int depth = 0; depth < 3000; depth++) {
		autoclose int parent = take_fd(&at);

		assert_int_equal(mkdirat(parent, "d", 0700), 0);
		at = openat(parent, "d", O_PATH | O_CLOEXEC);
	}
	assert_int_equal(remove_tree(AT_FDCWD, doomed), 0);
	assert_int_equal(access(doomed, F_OK), -1);
}

TEST(reading_refuses_a_fifo_and_a_file_past_its_limit)
{
	const char *fifo = path_join(unit_folder(), "fifo");
	const char *file = unit_file("file", "12345");

	assert_int_equal(mkfifo(fifo, 0600), 0);
	assert_null(read_file(AT_FDCWD, fifo, 100, NULL));
	assert_string_equal(read_file(AT_FDCWD, file, 5, NULL), "12345");
	assert_null(read_file(AT_FDCWD, file, 4, NULL));
	assert_int_equal(errno, EFBIG);
}

TEST(a_line_that_was_cut_short_does_not_spoil_the_next)
{
	const char *path = unit_file("log", "{\"cut");
	json_auto_t *record = json_pack("{so}", "text", json_text("\xff\n"));
	autoclose int log = open(path, O_RDWR | O_APPEND | O_CLOEXEC);

	assert_int_equal(json_append_line(log, record), 0);
	assert_string_equal(read_file(AT_FDCWD, path, 100, NULL),
			    "{\"cut\n{\"text\":\"\\\\xff\\\\x0a\"}\n");
}

TEST(a_message_that_is_refused_leaves_no_descriptor_open)
{
	int ends[2];
	int came[2];

	assert_int_equal(channel_open(&ends[0], &ends[1]), 0);

	size_t before = names_in(AT_FDCWD, "/proc/self/fd/").count;

	assert_int_equal(channel_send_fds(ends[0], ends, 2) | channel_send_fds(ends[0], ends, 1),
			 0);
	assert_int_equal(channel_receive_fds(ends[1], came, 1), -1);
	assert_int_equal(channel_receive_with(ends[1], &(char){ 0 }, 1, came, 2), -1);
	assert_int_equal(names_in(AT_FDCWD, "/proc/self/fd/").count, before);
}
