/*
 * One element of a job array: a batch of one line, run on a node, in that node's state folder.
 *
 * It has a ledger of its own in the submitter's state folder, since appends from several machines
 * to one file get lost over NFS. The submitter writes the order there. The element adds its "node"
 * before anything starts, and then what any batch notes, or else why its task was "unstarted".
 */
#pragma once

#include "cli/batch/batch.h"

int element_order(const struct batch *batch, const struct batch_line *line, const char *element,
		  struct error *err);
/*
 * Once Slurm is done with it. If it was killed, or its node has failed, its work is saved from
 * here. Returns 1 and the result; or 0 while one of its processes is still at work.
 */
int element_collect(const struct batch *batch, const struct batch_line *line, const char *element,
		    struct task_outcome **result, struct error *err);
void element_forget(const struct batch *batch, const char *element);
