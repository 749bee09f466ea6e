/*
 * The tasks of a state folder, without reading the journals of those that are done with.
 *
 * index.json remembers them, each with the inode, size and time of its journal, and an entry counts
 * only while those are unchanged. So it is a mere cache: no launch writes it, and one that is lost,
 * damaged, or behind what another release has done costs time and nothing else.
 */
#pragma once

#include "task/record.h"

#define TASK_INDEX_FILE "index.json"

struct task_entry {
	const char *name;
	const char *run_id; /* "" if its journal does not say */
	bool is_settled;    /* it has finished, and there is nothing to save */
	bool is_partial;    /* see WORK_PARTIAL */
	int64_t due;	    /* if it is settled: when its task_rest() is over, by the calendar */
	const char *place;  /* if it is settled: its listing_place() */
	bool has_left_something; /* likewise: work, output, or a session to go on with */
};

typedef LIST(struct task_entry) task_entries;

/* Every task, by name. With `may_store`, an index that has fallen behind is written anew. */
int task_index_list(const struct state *state, bool may_store, task_entries *entries,
		    struct error *err);
