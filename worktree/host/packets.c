#include "worktree/host/packets.h"

#include "base/files.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { HEAD_SIZE = 4, DATA_MOST = 65516, LINES_MOST = 64 };

static char data[DATA_MOST];

static int send_packet(int to, const char *bytes, size_t size)
{
	char head[HEAD_SIZE + 1];

	if (size > DATA_MOST)
		return -1;
	snprintf(head, sizeof head, "%04zx", size ? size + HEAD_SIZE : 0);
	return write_all(to, head, HEAD_SIZE) < 0 ? -1 : write_all(to, bytes, size);
}

static int read_exactly(int from, char *buffer, size_t size)
{
	for (ssize_t got; size; buffer += got, size -= (size_t)got)
		if ((got = read(from, buffer, size)) <= 0)
			return -1;
	return 0;
}

/* Into `data`. Returns 0 for a flush packet, else 1. */
static int take_packet(int from, size_t *size)
{
	char head[HEAD_SIZE + 1] = "";

	TRY(read_exactly(from, head, HEAD_SIZE));
	if (strspn(head, TEXT_HEX "ABCDEF") != HEAD_SIZE)
		return -1;
	*size = strtoul(head, NULL, 16);
	if (*size == 0)
		return 0;
	if (*size < HEAD_SIZE || *size > HEAD_SIZE + DATA_MOST)
		return -1;
	*size -= HEAD_SIZE;
	return read_exactly(from, data, *size) < 0 ? -1 : 1;
}

int packets_send_lines(int to, const char *const *lines)
{
	for (; *lines; lines++)
		TRY(send_packet(to, pool_format("%s\n", *lines), strlen(*lines) + 1));
	return send_packet(to, "", 0);
}

int packets_take_lines(int from, strings *lines)
{
	size_t size;
	int more;

	while ((more = take_packet(from, &size)) > 0 && lines->count < LINES_MOST)
		APPEND(*lines, pool_slice(data, size - (size && data[size - 1] == '\n')));
	return more ? -1 : 0;
}

int packets_send_file(int to, int file)
{
	ssize_t got;

	for (off_t at = 0; (got = pread(file, data, sizeof data, at)) > 0; at += got)
		TRY(send_packet(to, data, (size_t)got));
	return got < 0 ? -1 : send_packet(to, "", 0);
}

int packets_take_file(int from, int file)
{
	size_t size;
	int more;

	while ((more = take_packet(from, &size)) > 0)
		TRY(write_all(file, data, size));
	return more;
}

const char *packets_value(strings lines, const char *key)
{
	const char *value = NULL;

	FOR_EACH (line, lines) {
		const char *rest = text_after(*line, key);

		if (rest && *rest == '=')
			value = rest + 1;
	}
	return value;
}
