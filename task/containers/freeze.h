/*
 * `docker pause`. A child of the supervisor stops the task as task/pause.h does, and holds it until
 * the supervisor lets it go or dies. The record says `paused` meanwhile.
 */
#pragma once

#include "task/record.h"

struct freeze {
	pid_t holder; /* 0 unless the task is paused */
	int channel;
};

int freeze_begin(struct freeze *freeze, struct task *task, pid_t init, struct error *err);
/* Does nothing unless it is paused. `is_news` is false once the task has ended. */
void freeze_end(struct freeze *freeze, struct task *task, bool is_news);
