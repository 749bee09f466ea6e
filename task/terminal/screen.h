/*
 * The terminals that this process shows a task's output on. Each has one filter (screen_filter.h)
 * and one queue, however many descriptors lead to it, since it has only one state.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct screen;

bool are_one_terminal(int left, int right);
/* Sets `screen` to NULL if `fd` is no terminal. The descriptor must stay open. */
int screen_open(int fd, struct screen **screen);
/* One short write(). Returns how many of the bytes it took: none while it is backed up. */
ssize_t screen_write(struct screen *screen, const char *bytes, size_t size);
int screen_write_all(struct screen *screen, const char *bytes, size_t size);
bool screen_is_backed_up(const struct screen *screen);
/* Learns the task's modes from earlier output, for screens_take_input(), and shows none of it. */
void screen_catch_up(struct screen *screen, const char *bytes, size_t size);

/* Sets the modes that the task has set, as far as they need no input. */
void screens_resume(void);
/* While this is on, what is written has been shown before: see `is_replay` of the filter. */
void screens_replay(bool on);
/* Standard input is raw and goes to the task, or no longer. If it does, its modes are set again. */
void screens_take_input(bool taken);
/* For all that is read from standard input. */
void screens_note_input(const char *bytes, size_t size);
/* For output that goes into a pipe, from where a program like tee may pass it to the terminal. */
void screens_note_piped(const char *bytes, size_t size);
/* Undoes what the task has changed, and reads the answers that are still due, so call it while
 * standard input is raw. A task that `has_ended` does not get its modes back. */
void screens_restore(bool has_ended);
