#include "task/terminal/streams.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* The caller's descriptors cannot be made non-blocking, as other processes share that flag. */
static size_t safe_step(int fd)
{
	mode_t mode = file_mode(fd, "", AT_EMPTY_PATH);

	return S_ISREG(mode) || S_ISCHR(mode) ? STREAM_BUFFER : PIPE_BUF;
}

static int direct_output(const struct streams *streams, struct stream *stream, int fd)
{
	stream->to = fd;
	stream->step = safe_step(fd);
	stream->is_piped = stream->step == PIPE_BUF;
	return streams->log ? 0 : screen_open(fd, &stream->screen);
}

static int open_stream(struct streams *streams, int fd, struct owner task)
{
	struct stream *stream = &streams->of[fd];
	bool input = fd == STDIN_FILENO;
	int ends[2];

	TRY(pipe2(ends, O_CLOEXEC));
	streams->inner[fd] = ends[!input];
	stream->from = input ? fd : ends[0];
	stream->to = ends[1];
	stream->step = STREAM_BUFFER;
	if (!input)
		TRY(direct_output(streams, stream, fd));
	/* A detached task's input has no other reader. */
	if (input && !streams->log)
		TRY(lookahead_open(&streams->ahead, fd));
	TRY(fcntl(ends[input], F_SETFL, O_NONBLOCK));
	/* The task's, or it could not open /dev/stdout. */
	return task.uid == geteuid() ? 0 : fchown(ends[0], task.uid, task.gid);
}

int streams_open(struct streams *streams, struct owner task, struct error *err)
{
	bool are_alike = streams->unshown[STDOUT_FILENO] == streams->unshown[STDERR_FILENO];
	int count =
		!streams->log && are_alike && are_one_file(STDOUT_FILENO, STDERR_FILENO) ? 2 : 3;

	for (int i = count; i < STREAM_COUNT; i++)
		streams->of[i].from = streams->of[i].to = -1;
	for (int fd = 0; fd < count; fd++)
		if (open_stream(streams, fd, task) < 0)
			return fail_errno(err, "cannot make a pipe for the task");
	if (count == 2)
		streams->inner[2] = streams->inner[1];
	return 0;
}

void streams_hand_over(struct streams *streams)
{
	/* The input's stays open, to tell in the end how much of it was not read. */
	if (streams->inner[2] != streams->inner[1])
		close_fd(&streams->inner[2]);
	close_fd(&streams->inner[1]);
}

int streams_attach_terminal(struct streams *streams, int master, int screen)
{
	struct stream *input = &streams->of[STDIN_FILENO];
	struct stream *output = &streams->of[STREAM_TERMINAL];

	TRY(screen);
	TRY(direct_output(streams, output, screen));
	output->from = fcntl(master, F_DUPFD_CLOEXEC, 0);
	/* A pty does not tell how much of its input has been read. */
	lookahead_close(&streams->ahead);
	close_fd(&input->to);
	input->to = fcntl(master, F_DUPFD_CLOEXEC, 0);
	return input->to < 0 || output->from < 0 ? -1 : 0;
}

const char *streams_new_input(struct streams *streams, size_t *size)
{
	*size = streams->taken - streams->shown;
	streams->shown = streams->taken;
	return streams->buffers[STDIN_FILENO];
}

static bool is_backed_up(const struct stream *stream)
{
	return stream->start < stream->end ||
	       (stream->screen && screen_is_backed_up(stream->screen));
}

static bool is_paused(const struct streams *streams, int index)
{
	return index == STDIN_FILENO && streams->input_paused && !is_backed_up(&streams->of[index]);
}

void streams_watch(const struct streams *streams, struct pollfd watched[STREAM_COUNT])
{
	for (int i = 0; i < STREAM_COUNT; i++) {
		const struct stream *stream = &streams->of[i];

		watched[i] = is_backed_up(stream) || (i == STDIN_FILENO && streams->ahead.offered)
				     ? (struct pollfd){ .fd = stream->to, .events = POLLOUT }
				     : (struct pollfd){ .fd = stream->from, .events = POLLIN };
		if (is_paused(streams, i))
			watched[i].fd = -1;
	}
}

/* Closes our pipe, so that the task meets the end of its input, or SIGPIPE on its output. */
static void end_stream(struct stream *stream)
{
	close_fd(stream->from > STDERR_FILENO ? &stream->from : &stream->to);
	stream->from = stream->to = -1;
	stream->start = stream->end = 0;
	stream->screen = NULL;
}

/* What comes from the task's terminal counts as its standard output. */
static int number_of(const struct streams *streams, const struct stream *output)
{
	return output == &streams->of[STDERR_FILENO] ? STDERR_FILENO : STDOUT_FILENO;
}

static void stop_showing(struct streams *streams, struct stream *output)
{
	streams->unshown[number_of(streams, output)] = true;
	output->start = output->end = 0;
	output->screen = NULL;
}

static void log_output(struct streams *streams, struct stream *stream)
{
	output_write(streams->log, number_of(streams, stream),
		     streams->buffers[stream - streams->of], stream->end);
	stream->end = 0;
	streams->output_error = streams->log->error;
}

static void pass_on(struct streams *streams, struct stream *stream)
{
	const char *bytes = streams->buffers[stream - streams->of] + stream->start;
	size_t waiting = stream->end - stream->start;
	size_t size = waiting < stream->step ? waiting : stream->step;
	ssize_t moved = stream->screen ? screen_write(stream->screen, bytes, size)
				       : write(stream->to, bytes, size);

	if (moved >= 0)
		stream->start += (size_t)moved;
	if (moved >= 0 || errno == EAGAIN)
		return;
	if (stream != &streams->of[STDIN_FILENO] && streams->outlives_caller &&
	    (errno == EPIPE || errno == EIO)) {
		stop_showing(streams, stream);
		return;
	}
	if (stream != &streams->of[STDIN_FILENO] && errno != EPIPE)
		streams->output_error = errno;
	if (stream == &streams->of[STREAM_TERMINAL]) {
		streams->terminal_is_gone = true;
		end_stream(&streams->of[STDIN_FILENO]);
	}
	end_stream(stream);
}

static void take_in(struct streams *streams, struct stream *stream)
{
	bool input = stream == &streams->of[STDIN_FILENO];
	char *buffer = streams->buffers[stream - streams->of];
	ssize_t moved = read(stream->from, buffer, STREAM_BUFFER);

	if (moved < 0 && errno == EAGAIN)
		return;
	if (moved <= 0) {
		end_stream(stream);
		if ((streams->log || streams->copy) && !input && !streams_have_output(streams))
			output_mark_end(streams->log ?: streams->copy);
		return;
	}
	stream->start = 0;
	stream->end = (size_t)moved;
	streams->moved += stream->end;
	if (!input)
		last_output_add(&streams->last[stream - streams->of], buffer, stream->end);
	/* The caller has all of it, so a gap in this one is no failure. */
	if (!input && streams->copy)
		output_write(streams->copy, number_of(streams, stream), buffer, stream->end);
	if (input) {
		streams->taken += stream->end;
		screens_note_input(buffer, stream->end);
	} else if (streams->log) {
		log_output(streams, stream);
	} else if (streams->unshown[number_of(streams, stream)]) {
		stream->end = 0;
	} else if (stream->is_piped) {
		screens_note_piped(buffer, stream->end);
	}
}

static void settle_input(struct streams *streams)
{
	struct stream *input = &streams->of[STDIN_FILENO];
	size_t size = lookahead_settle(&streams->ahead, streams->inner[0],
				       streams->buffers[STDIN_FILENO]);

	streams->moved += size;
	if (!streams->ahead.on)
		input->end = size;
}

static void offer_input(struct streams *streams)
{
	struct stream *input = &streams->of[STDIN_FILENO];

	settle_input(streams);
	if (!streams->ahead.on)
		return;

	ssize_t size = lookahead_offer(&streams->ahead, input->to, streams->buffers[STDIN_FILENO]);

	if (size == 0 || (size < 0 && errno != EAGAIN))
		end_stream(input);
}

static void move(struct streams *streams, struct stream *stream)
{
	if (stream == &streams->of[STDIN_FILENO] && streams->ahead.on)
		offer_input(streams);
	else
		(is_backed_up(stream) ? pass_on : take_in)(streams, stream);
}

void streams_move(struct streams *streams, const struct pollfd watched[STREAM_COUNT])
{
	for (int i = 0; i < STREAM_COUNT; i++)
		if (watched[i].revents && !is_paused(streams, i))
			move(streams, &streams->of[i]);
}

void streams_flush_terminal(struct streams *streams)
{
	enum { MOVES_MOST = 64 };
	struct stream *output = &streams->of[STREAM_TERMINAL];

	for (int moves = 0; moves < MOVES_MOST && output->from >= 0; moves++) {
		bool was_empty = !is_backed_up(output);

		move(streams, output);
		if (was_empty && !is_backed_up(output))
			return;
	}
}

void streams_end_input(struct streams *streams)
{
	struct stream *input = &streams->of[STDIN_FILENO];
	int in_pipe = 0;

	if (streams->ahead.offered)
		settle_input(streams);
	lookahead_close(&streams->ahead);
	ioctl(streams->inner[0], FIONREAD, &in_pipe);

	size_t unread = input->end - input->start + (size_t)in_pipe;

	/* A task can write into that pipe, and must not wind the file back past its start. */
	if (unread > 0 && unread <= streams->taken)
		lseek(STDIN_FILENO, -(off_t)unread, SEEK_CUR);
	end_stream(input);
	close_fd(&streams->inner[0]);
}

void streams_leave_caller(struct streams *streams)
{
	lookahead_close(&streams->ahead);
	end_stream(&streams->of[STDIN_FILENO]);
	for (int i = STDOUT_FILENO; i < STREAM_COUNT; i++)
		stop_showing(streams, &streams->of[i]);
}

bool streams_have_output(const struct streams *streams)
{
	for (int i = STDOUT_FILENO; i < STREAM_COUNT; i++)
		if (streams->of[i].from >= 0)
			return true;
	return false;
}

bool streams_are_backed_up(const struct streams *streams)
{
	for (int i = STDOUT_FILENO; i < STREAM_COUNT; i++)
		if (is_backed_up(&streams->of[i]))
			return true;
	return false;
}
