#include "task/limits/reserve.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define RESERVE "reserve"
#define PLENTY (INT64_MAX / 4)

enum {
	BYTES_MOST = 64 << 20,
	PIECES_MOST = 128,
	PIECE_LEAST = 16 << 10,
	SHARE = 8, /* the reserve is at most this part of the disk, and a loan this part of it */
	LOANS_MOST = 3,
	/* Long enough for a supervisor to see that its task has taken a loan (disk.h). */
	LOAN_WAIT_MICROSECONDS = 300000,
};

struct shape {
	int pieces;
	int64_t piece_bytes;
};

struct piece_name {
	char text[32];
};

static struct piece_name name_of(int number)
{
	struct piece_name name;

	snprintf(name.text, sizeof name.text, RESERVE "/%d", number);
	return name;
}

struct room room_on_disk(int folder)
{
	struct statvfs disk;

	if (fstatvfs(folder, &disk) < 0)
		disk = (struct statvfs){ 0 };
	return (struct room){
		.bytes = disk.f_blocks ? (int64_t)(disk.f_bavail * disk.f_frsize) : PLENTY,
		.files = disk.f_files ? MIN((int64_t)(disk.f_favail & INT64_MAX), PLENTY) : PLENTY,
		.all_bytes = (int64_t)(disk.f_blocks * disk.f_frsize),
		.all_files = (int64_t)(disk.f_files & INT64_MAX),
	};
}

static struct shape shape_for(struct room room)
{
	int64_t bytes = MIN(room.all_bytes / SHARE, BYTES_MOST);
	int64_t pieces = MIN(bytes / PIECE_LEAST, PIECES_MOST);

	if (room.all_files)
		pieces = MIN(pieces, room.all_files / SHARE);
	return (struct shape){ .pieces = (int)pieces,
			       .piece_bytes =
				       pieces ? bytes / pieces / PIECE_LEAST * PIECE_LEAST : 0 };
}

struct room reserve_loan(struct room room)
{
	struct shape shape = shape_for(room);

	return (struct room){ .bytes = shape.pieces * shape.piece_bytes / SHARE,
			      .files = shape.pieces / SHARE };
}

static bool has_piece(const struct state *state, int number)
{
	return file_exists(state->folder, name_of(number).text);
}

int reserve_held(const struct state *state)
{
	int low = 0;

	for (int high = PIECES_MOST; low < high;) {
		int middle = (low + high) / 2;

		if (has_piece(state, middle))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int make_piece(const struct state *state, int number, int64_t bytes)
{
	autoclose int piece =
		open_without_links(state->folder, name_of(number).text, O_WRONLY | O_CREAT, 0600);

	TRY(piece);
	/* Not by writing zeros: where this call is missing, they mostly take no room either. */
	if (fallocate(piece, 0, 0, bytes) == 0)
		return 0;
	unlinkat(state->folder, name_of(number).text, 0);
	return -1;
}

void reserve_fill(const struct state *state)
{
	struct room room = room_on_disk(state->folder);
	struct shape shape = shape_for(room);

	if (!shape.pieces || has_piece(state, shape.pieces - 1))
		return;
	mkdirat(state->folder, RESERVE, 0700);
	/* No more than stays free, or the next save would only take it back. */
	for (int number = reserve_held(state); number < shape.pieces; number++) {
		room = room_on_disk(state->folder);
		if (room.bytes < (number + 2) * shape.piece_bytes || room.files < number + 2 ||
		    make_piece(state, number, shape.piece_bytes) < 0)
			return;
	}
}

static bool has_less(struct room room, int64_t bytes, int64_t files)
{
	return room.bytes < bytes || room.files < files;
}

/*
 * Gives up pieces until `wanted` is free, but keeps `kept`. It counts what it frees, since some
 * file systems are slow to. Returns whether it gave any up.
 */
static bool free_up(const struct state *state, struct room wanted, int kept)
{
	struct room room = room_on_disk(state->folder);
	int64_t piece_bytes = shape_for(room).piece_bytes;
	int held = reserve_held(state);
	int freed = 0;

	for (; held > kept &&
	       has_less(room, wanted.bytes - freed * piece_bytes, wanted.files - freed);
	     freed++)
		if (unlinkat(state->folder, name_of(--held).text, 0) < 0)
			break;
	return freed > 0;
}

static bool is_full(struct room room)
{
	struct room loan = reserve_loan(room);

	return has_less(room, loan.bytes / 4, loan.files / 4);
}

void reserve_lend(const struct state *state)
{
	struct room room = room_on_disk(state->folder);

	if (is_full(room))
		free_up(state, reserve_loan(room), shape_for(room).pieces / 2);
}

void reserve_draw(const struct state *state)
{
	struct room room = room_on_disk(state->folder);
	struct shape shape = shape_for(room);

	if (!has_less(room, shape.pieces * shape.piece_bytes, shape.pieces))
		return;
	/* A task that goes on writing would take all that is freed. Let it show itself first. */
	for (int loans = 0; loans < LOANS_MOST && is_full(room) &&
			    free_up(state, reserve_loan(room), reserve_held(state) / 2);
	     loans++) {
		usleep(LOAN_WAIT_MICROSECONDS);
		room = room_on_disk(state->folder);
	}

	/* Until as much is free as is held: a second call frees no more, and a later save some. */
	int held = reserve_held(state);

	free_up(state,
		(struct room){ .bytes = (room.bytes + held * shape.piece_bytes) / 2,
			       .files = (room.files + held) / 2 },
		held / 2);
}
