#include "task/terminal/lookahead.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool is_stream_socket(int fd)
{
	int type;

	return getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof type }) == 0 &&
	       type == SOCK_STREAM;
}

int lookahead_open(struct lookahead *ahead, int source)
{
	struct stat about;

	*ahead = (struct lookahead){ .source = source, .is_socket = is_stream_socket(source) };
	if (!ahead->is_socket && (fstat(source, &about) < 0 || !S_ISFIFO(about.st_mode)))
		return 0;
	TRY(pipe2(ahead->scratch, O_CLOEXEC | O_NONBLOCK));

	int capacity = fcntl(ahead->scratch[0], F_GETPIPE_SZ);

	TRY(capacity);
	ahead->window = ahead->most = MIN((size_t)capacity, LOOKAHEAD_MOST);
	ahead->on = true;
	return 0;
}

void lookahead_close(struct lookahead *ahead)
{
	if (!ahead->on)
		return;
	close_fd(&ahead->scratch[0]);
	close_fd(&ahead->scratch[1]);
	ahead->on = false;
}

/* Never blocks, though O_NONBLOCK cannot be set on a descriptor that others share. */
static ssize_t read_pipe(const struct lookahead *ahead, int fd, char *bytes, size_t size, bool peek)
{
	ssize_t got = peek ? tee(fd, ahead->scratch[1], size, SPLICE_F_NONBLOCK)
			   : splice(fd, NULL, ahead->scratch[1], NULL, size, SPLICE_F_NONBLOCK);

	/* A pipe that was written with O_DIRECT gives one packet to each read. */
	for (ssize_t done = 0, part; done < got; done += part) {
		part = read(ahead->scratch[0], bytes + done, (size_t)(got - done));
		TRY(part);
	}
	return got;
}

static ssize_t read_source(const struct lookahead *ahead, char *bytes, size_t size, bool peek)
{
	if (ahead->is_socket)
		return recv(ahead->source, bytes, size, MSG_DONTWAIT | (peek ? MSG_PEEK : 0));
	return read_pipe(ahead, ahead->source, bytes, size, peek);
}

/* A pipe has a power of two of pages, and is full once each of them holds something. */
static size_t capacity_filled_by(size_t size)
{
	size_t page = (size_t)getpagesize();
	size_t capacity = page;

	while (2 * capacity - page < size)
		capacity *= 2;
	return capacity;
}

ssize_t lookahead_offer(struct lookahead *ahead, int write_end, char buffer[LOOKAHEAD_MOST])
{
	ssize_t got = read_source(ahead, buffer, ahead->window, true);

	if (got <= 0)
		return got;
	/* Each time, as the task can resize it too. If it may not grow, less of the copy fits. */
	fcntl(write_end, F_SETPIPE_SZ, (int)capacity_filled_by((size_t)got));
	got = write(write_end, buffer, (size_t)got);
	ahead->offered = got > 0 ? (size_t)got : 0;
	return got;
}

size_t lookahead_settle(struct lookahead *ahead, int read_end, char buffer[LOOKAHEAD_MOST])
{
	static char consumed[LOOKAHEAD_MOST];
	/* In one call, so that the task cannot read from the middle of what is left. */
	ssize_t left = read_pipe(ahead, read_end, consumed, ahead->most, false);
	/* A task can write into its pipe, so more may be left than was offered. */
	size_t used = ahead->offered - MIN(ahead->offered, left > 0 ? (size_t)left : 0);
	ssize_t got = used ? read_source(ahead, consumed, used, false) : 0;

	ahead->offered = 0;
	/* Or all of a large copy would be made anew for each small read. */
	ahead->window = MIN(ahead->most, MAX(2 * used, (size_t)getpagesize()));
	if (got <= 0)
		return 0;
	if (memcmp(buffer, consumed, (size_t)got) != 0) {
		memcpy(buffer, consumed, (size_t)got);
		lookahead_close(ahead);
	}
	return (size_t)got;
}
