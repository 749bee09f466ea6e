/* Two files of a detached task's output, with a form feed between them. */
#include "tests/fuzz/fuzz.h"

#include "cli/playback.h"

static void play(struct playback playback, uint64_t last_lines)
{
	struct error err;

	assert(output_begin_reading(&playback.reader, scratch.folder, &err) == 0);
	assert((check_result(playback_keep_last(&playback, last_lines, &err), &err) &&
		check_result(playback_play_all(&playback, &err), &err)) ||
	       strstr(err.text, "is damaged"));
	for (size_t i = 0; i < playback.reader.count; i++)
		close_fd(&playback.reader.files[i].fd);
}

static void fuzz(struct slice input)
{
	struct slice first;

	read_part(&input, '\f', &first);
	scratch_file("output.0", first);
	scratch_file("output.1", input);
	play((struct playback){ .json = true }, UINT64_MAX);
	play((struct playback){ .timestamps = true }, first.size % 4);
}
