/* Version 1: a hierarchy for each controller, and in each a cgroup beneath the caller's. */
#pragma once

#include "task/limits/limits.h"

int version1_prepare(struct limits *limits, struct task *task, struct error *err);
