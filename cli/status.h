#pragma once

#include "common/state.h"

struct reaper_status {
	const char *last_pass; /* NULL if there was none */
	int64_t troubles;      /* how many tasks it could not reap */
	bool overdue;
	bool by_launch; /* and not by a timer */
};

struct reaper_status status_of_reaper(const struct state *state);
