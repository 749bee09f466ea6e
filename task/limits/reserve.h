/*
 * Room that is set aside on the state folder's disk, so that work can be saved and logged when
 * something has filled it. It is the folder "reserve": files of one size, named 0, 1, 2 and so on,
 * which hold inodes as well as blocks and are given up from the last down. It needs no lock: of two
 * processes that go for the same file, one gets it and the other stops.
 *
 * A reserve that cannot be made stops nothing, and none of these uses the pool.
 */
#pragma once

#include "common/state.h"

#include <stdint.h>

/* Of a file system. One that does not count its blocks or its inodes has plenty of them free. */
struct room {
	int64_t bytes, files;	      /* that an ordinary user can still take */
	int64_t all_bytes, all_files; /* 0 if it does not count them */
};

struct room room_on_disk(int folder);
/* What reserve_lend() makes free. */
struct room reserve_loan(struct room room);
/* How many of its files are left. */
int reserve_held(const struct state *state);

/* Before a command starts: makes what is missing of it, if there is room to spare. */
void reserve_fill(const struct state *state);
/* While tasks run on a full disk: frees a little, for the log. Half always stays for saves. */
void reserve_lend(const struct state *state);
/* Before a task's end is logged and its work saved: frees up to half, if the disk is that full. */
void reserve_draw(const struct state *state);
