/*
 * Only a task's supervisor knows the values of its secrets. It tells them to a `cordon diff` or
 * `checkout`, to search the work for. Those are only the ones that the task was given, which the
 * same caller can read with `cordon exec`.
 */
#pragma once

#include "task/record.h"
#include "worktree/host/leaks.h"

/* The supervisor's side, after its answer to REQUEST_SOUGHT. */
void sought_send(int peer, sought_list sought);
int sought_fetch(const struct task *task, sought_list *sought, struct error *err);
