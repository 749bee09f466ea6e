/*
 * Shows that something slow is under way: on a terminal as a line that is redrawn and then taken
 * away, elsewhere as a line now and then. What is quick shows nothing.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Until the end of the scope. `doing` is cordon's own words. */
#define SHOW_PROGRESS(doing) \
	__attribute__((cleanup(progress_end), unused)) bool showing = progress_begin(doing)
bool progress_begin(const char *doing);
void progress_end(const bool *showing);
/* -1 if that is not known. */
void progress_percent(int percent);
/* For whatever waits or loops. Returns when to call it again, or `deadline` if that is sooner. */
int64_t progress_tick(int64_t deadline);
/*
 * Waits for input on `fd`, which can be -1, and returns 1; or -1 with errno. It returns 0 at the
 * deadline, while a signal is waiting (see base/signals.h), and at each tick.
 */
int progress_wait(int fd, int64_t deadline);
