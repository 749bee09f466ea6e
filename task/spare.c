#include "task/spare.h"

#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* No such directory exists, so a program that follows the link finds nothing. */
#define NOWHERE "-/"

/* XFS takes 1,023 bytes in a symlink. */
enum { PIECE_MOST = 1000, PIECES_MOST = 1000 };

struct piece_name {
	char text[24];
};

static struct piece_name name_of(size_t number)
{
	struct piece_name name;

	snprintf(name.text, sizeof name.text, "spare.%u", (unsigned)number);
	return name;
}

void task_spare_remove(int folder)
{
	for (size_t number = 0; unlinkat(folder, name_of(number).text, 0) == 0;)
		number++;
}

static void write_from(int folder, size_t number, const json_t *facts)
{
	char *text = json_dumps(facts, JSON_COMPACT | JSON_ENSURE_ASCII);
	size_t size = text ? strlen(text) : 0;

	for (size_t done = 0; done < size && number < PIECES_MOST; done += PIECE_MOST)
		if (symlinkat(pool_format(NOWHERE "%.*s", PIECE_MOST, text + done), folder,
			      name_of(number++).text) < 0)
			break;
	free(text);
}

void task_spare_write(int folder, const json_t *facts)
{
	task_spare_remove(folder);
	write_from(folder, 0, facts);
}

void task_spare_add(int folder, const json_t *facts)
{
	size_t number = 0;

	while (faccessat(folder, name_of(number).text, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		number++;
	if (number)
		write_from(folder, number, facts);
}

struct reading {
	int folder;
	size_t number;
};

static size_t read_piece(void *buffer, size_t room, void *context)
{
	struct reading *reading = context;
	char piece[sizeof NOWHERE + PIECE_MOST];
	ssize_t size =
		readlinkat(reading->folder, name_of(reading->number++).text, piece, sizeof piece) -
		(ssize_t)strlen(NOWHERE);

	if (size <= 0 || (size_t)size > room || reading->number > PIECES_MOST)
		return 0;
	memcpy(buffer, piece + strlen(NOWHERE), (size_t)size);
	return (size_t)size;
}

json_t *task_spare_read(int folder)
{
	struct reading reading = { .folder = folder };
	json_t *all = json_load_callback(read_piece, &reading, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *more;

	while (all &&
	       (more = json_load_callback(read_piece, &reading, JSON_DISABLE_EOF_CHECK, NULL)))
		json_object_update_new(all, more);
	return all;
}
