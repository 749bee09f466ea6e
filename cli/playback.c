#include "cli/playback.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

enum { PIECES_A_TURN = 64 };

static struct output_piece piece;
static struct timestamp piece_stamp;

int playback_begin(struct playback *playback, const struct task *task, struct error *err)
{
	/* A container that has not started has an empty one. */
	if (task->record.detached || task->record.logged ||
	    (task->record.container && !(task->record.has & HAS_START)))
		return output_begin_reading(&playback->reader, task->folder, err);
	if (!(task->record.has & HAS_START))
		return fail(err, "the command of %s has not started", task->name);
	if (task->record.container && task->record.remove)
		return fail(err,
			    "the output of %s goes only to whoever started it; to keep it, "
			    "drop --rm or add -d",
			    task->name);
	return fail(
		err,
		"the output of %s went to whoever started it; only that of 'cordon run -d' is kept",
		task->name);
}

static bool is_wanted(const struct playback *playback)
{
	return piece.time >= playback->since && (!playback->until || piece.time < playback->until);
}

/* With its line feed, if it has one. */
static size_t line_length(const char *bytes, size_t size)
{
	const char *end = memchr(bytes, '\n', size);

	return end ? (size_t)(end - bytes) + 1 : size;
}

int playback_catch_up(struct playback *playback, size_t kept, struct error *err)
{
	struct output_reader counter = playback->reader;
	size_t left = 0;
	int got = 0;

	while (kept && output_read(&counter, &piece, IGNORED) > 0)
		left += piece.size;
	while ((!kept || left > kept) && (got = output_read(&playback->reader, &piece, err)) > 0) {
		left -= kept ? piece.size : 0;
		if (!piece.size)
			screens_restore(true);
		else if (playback->screens[piece.stream])
			screen_catch_up(playback->screens[piece.stream], piece.bytes, piece.size);
	}
	playback->reader.skipped = false;
	return got;
}

int playback_keep_last(struct playback *playback, uint64_t lines, struct error *err)
{
	struct output_reader counter = playback->reader;
	uint64_t count = 0;
	bool is_open = false;
	int got;

	while ((got = output_read(&counter, &piece, err)) > 0) {
		for (size_t i = 0; is_wanted(playback) && i < piece.size; i++) {
			is_open = piece.bytes[i] != '\n';
			count += !is_open;
		}
	}
	counter.skipped = false;
	if (lines == 0) {
		playback->reader = counter;
		return got;
	}
	playback->lines_to_skip = count + is_open > lines ? count + is_open - lines : 0;
	return got;
}

/* How many of the last bytes begin a character of UTF-8 that is longer. */
static size_t unfinished_size(const char *bytes, size_t size)
{
	uint32_t point;

	for (size_t back = 1; back <= 3 && back <= size; back++)
		if (text_character(bytes + size - back, back, &point) > back)
			return back;
	return 0;
}

/* Not in the pool, as there is no end to them. */
static int print_json(const char *line, size_t size)
{
	static char escaped[4 * (OUTPUT_PIECE_MOST + 3) + 1];
	json_t *text = json_stringn(line, size);

	if (!text) {
		size_t body = size - (line[size - 1] == '\n');

		text_escape(escaped, sizeof escaped, line, body);
		text = json_sprintf("%s%s", escaped, body < size ? "\n" : "");
	}

	json_auto_t *record =
		json_pack("{ss ss so}", "ts", piece_stamp.text, "stream",
			  piece.stream == STDOUT_FILENO ? "stdout" : "stderr", "text", text);

	return json_dumpf(record, stdout, JSON_ONE_LINE) < 0 ? -1 : putchar('\n');
}

static int print_whole_characters(char *unfinished, const char *line, size_t size)
{
	static char joined[OUTPUT_PIECE_MOST + 4];
	size_t start = strlen(unfinished);

	memcpy(mempcpy(joined, unfinished, start), line, size);

	size_t rest = unfinished_size(joined, start + size);
	size_t whole = start + size - rest;

	*(char *)mempcpy(unfinished, joined + whole, rest) = '\0';
	return whole ? print_json(joined, whole) : 0;
}

/* Not stderr itself, which has no buffer: each timestamp or character would be a write. */
static FILE *file_of(int stream)
{
	static FILE *errors;

	if (stream == STDERR_FILENO && !errors)
		errors = fdopen(STDERR_FILENO, "w") ?: stderr;
	return stream == STDERR_FILENO ? errors : stdout;
}

/* Of a task with a terminal, only cordon's own lines are on standard error. */
static int print_on_screen(const struct playback *playback, const char *line, size_t size)
{
	struct screen *screen = playback->screens[piece.stream];

	TRY(screen_write_all(screen, line, size));
	return playback->is_raw && piece.stream == STDERR_FILENO ? screen_write_all(screen, "\r", 1)
								 : 0;
}

static int print_line(struct playback *playback, const char *line, size_t size)
{
	bool *within_line = &playback->within_line[piece.stream];
	FILE *out = file_of(piece.stream);

	if (playback->json)
		return print_whole_characters(playback->unfinished[piece.stream], line, size);
	if (playback->timestamps && !*within_line)
		fprintf(out, "%s ", piece_stamp.text);
	*within_line = line[size - 1] != '\n';
	if (playback->screens[piece.stream])
		return print_on_screen(playback, line, size);
	if (playback->colours[piece.stream])
		colours_print(playback->colours[piece.stream], out, line, size);
	else
		fwrite(line, 1, size, out);
	return ferror(out) ? -1 : 0;
}

static int print_piece(struct playback *playback)
{
	bool by_lines = playback->json || playback->timestamps;

	if (by_lines)
		piece_stamp = clock_stamp(piece.time);
	for (size_t done = 0, size; done < piece.size; done += size) {
		size = by_lines || playback->lines_to_skip
			       ? line_length(piece.bytes + done, piece.size - done)
			       : piece.size - done;
		if (playback->lines_to_skip)
			playback->lines_to_skip -= piece.bytes[done + size - 1] == '\n';
		else
			TRY(print_line(playback, piece.bytes + done, size));
	}
	return fflush(playback->json ? stdout : file_of(piece.stream));
}

int playback_finish(struct playback *playback, struct error *err)
{
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
		if (!playback->colours[stream])
			continue;
		colours_finish(playback->colours[stream], file_of(stream));
		if (fflush(file_of(stream)) < 0)
			return fail_errno(err, "cannot write the task's output");
	}
	return 0;
}

/* Whether what is missing between the last piece and one of this time was asked for. */
static bool gap_matters(const struct playback *playback, int64_t next)
{
	return !playback->lines_to_skip && next >= playback->since &&
	       (!playback->until || playback->reached < playback->until);
}

/* Ends the open lines, as the two sides of a gap would join into one that the task never wrote. */
static int show_gap(struct playback *playback, struct error *err)
{
	TRY(playback_finish(playback, err));
	for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
		if (playback->within_line[stream] && !playback->screens[stream] &&
		    write_all(stream, "\n", 1) < 0)
			return fail_errno(err, "cannot write the task's output");
		playback->within_line[stream] = false;
		playback->unfinished[stream][0] = '\0';
	}
	complain("some output is missing here");
	playback->has_gap = true;
	return 0;
}

int playback_play(struct playback *playback, struct error *err)
{
	for (int i = 0; i < PIECES_A_TURN; i++) {
		int got = output_read(&playback->reader, &piece, err);

		if (playback->reader.skipped && got >= 0 &&
		    gap_matters(playback, got ? piece.time : INT64_MAX))
			TRY(show_gap(playback, err));
		playback->reader.skipped = false;
		if (got <= 0)
			return got;
		playback->reached = piece.time;
		/* cordon's closing lines follow, which nothing of the task's must affect. */
		if (!piece.size) {
			screens_restore(true);
			if (playback->is_raw && playback->within_line[STDOUT_FILENO])
				write_all(STDOUT_FILENO, "\r\n", 2);
			TRY(playback_finish(playback, err));
		}
		if (is_wanted(playback) && print_piece(playback) < 0)
			return fail_errno(err, "cannot write the task's output");
	}
	return 1;
}

int playback_play_all(struct playback *playback, struct error *err)
{
	int more;

	while ((more = playback_play(playback, err)) > 0)
		;
	return more;
}
