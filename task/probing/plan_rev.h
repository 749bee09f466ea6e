/*
 * plan_rev: a hash of the plan in a normal form. The policy says what was asked for; the plan also
 * has what PATH, the repository and the host made of that, so drift in those leaves a trace.
 *
 * The normal form is sorted lines. They leave out what differs from run to run (ids, ports, the
 * task's folder, the command, the probes' targets) and whatever could be secret: the values of
 * variables, and the text of the files that cordon writes for the task.
 *
 * The log has only the hash. The lines are in the state folder, as plans/PLAN_REV.
 */
#pragma once

#include "common/state.h"
#include "mounts/table.h"
#include "policy/plan/plan.h"

/* Returns the plan's revision. If its lines cannot be stored, the launch goes on without. */
const char *plan_rev_record(const struct state *state, const struct plan *plan,
			    const char *task_folder, mount_table host_mounts);
/* The lines of a revision; none if they are gone or damaged. */
strings plan_rev_lines(const struct state *state, const char *revision);
