/* The calls that a filter hands to init: see plain_modes.h and renames.h. */
#pragma once

#include "seccomp/move_up.h"

/* Answers one call that waits on the filter's listener. */
void listener_answer(int listener, const struct mover *mover);
