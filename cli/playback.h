/* Plays a detached task's output back, on the streams that it was written to. */
#pragma once

#include "cli/colours.h"
#include "task/record.h"
#include "task/terminal/output.h"
#include "task/terminal/screen.h"

struct playback {
	bool timestamps;
	bool json;
	int64_t since; /* milliseconds since 1970 */
	int64_t until; /* 0 for no end */
	struct output_reader reader;
	uint64_t lines_to_skip;
	int64_t reached; /* the time of the last piece */
	bool has_gap;	 /* in the part that was asked for */
	/* For a stream that goes to a terminal, one of these two. The others get every byte. */
	struct colours *colours[3];
	struct screen *screens[3];
	bool is_raw; /* the terminal adds no carriage returns */
	bool within_line[3];
	char unfinished[3][4]; /* for JSON: a character that the next piece completes */
};

/* Fails if the task's output is not kept. */
int playback_begin(struct playback *playback, const struct task *task, struct error *err);
/*
 * Skips what there is now, but for the last `kept` bytes at most. The screens learn from it which
 * modes the task has set. Returns 1 if it has skipped some and stopped there.
 */
int playback_catch_up(struct playback *playback, size_t kept, struct error *err);
/* Leaves only so many of the lines that there are now. */
int playback_keep_last(struct playback *playback, uint64_t lines, struct error *err);
/* Plays a good part of what there is. Returns 1 if there may be more at once. */
int playback_play(struct playback *playback, struct error *err);
/* Plays the rest. */
int playback_play_all(struct playback *playback, struct error *err);
/* Prints what was held back, in case the next piece would complete it. */
int playback_finish(struct playback *playback, struct error *err);
