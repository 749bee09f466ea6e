#include "task/spare.h"

#include "base/files.h"
#include "base/text.h"

#include <unistd.h>

/* No such directory exists, so a program that follows the link finds nothing. */
#define NOWHERE "-/"

/* XFS takes 1,023 bytes in a symlink. */
enum { PIECE_MOST = 1000, PIECES_MOST = 1000 };

static const char *name_of(size_t number)
{
	return pool_format("spare.%zu", number);
}

void task_spare_remove(int folder)
{
	for (size_t number = 0; unlinkat(folder, name_of(number), 0) == 0;)
		number++;
}

static void write_from(int folder, size_t number, const json_t *facts)
{
	const char *text = json_dump(facts, JSON_ONE_LINE);
	size_t size = text ? strlen(text) : 0;

	for (size_t done = 0; done < size && number < PIECES_MOST; done += PIECE_MOST)
		if (symlinkat(pool_format(NOWHERE "%.*s", PIECE_MOST, text + done), folder,
			      name_of(number++)) < 0)
			break;
}

void task_spare_write(int folder, const json_t *facts)
{
	task_spare_remove(folder);
	write_from(folder, 0, facts);
}

void task_spare_add(int folder, const json_t *facts)
{
	size_t number = 0;

	while (file_exists(folder, name_of(number)))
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
	const char *link = read_link(reading->folder, name_of(reading->number++));
	const char *piece = link ? text_after(link, NOWHERE) : NULL;
	size_t size = piece ? strlen(piece) : 0;

	if (!size || size > room || reading->number > PIECES_MOST)
		return 0;
	memcpy(buffer, piece, size);
	return size;
}

json_t *task_spare_read(int folder)
{
	POOL_SCOPE;
	struct reading reading = { .folder = folder };
	json_t *all = json_load_callback(read_piece, &reading, JSON_DISABLE_EOF_CHECK, NULL);
	json_t *more;

	while (all &&
	       (more = json_load_callback(read_piece, &reading, JSON_DISABLE_EOF_CHECK, NULL)))
		json_object_update_new(all, more);
	return all;
}
