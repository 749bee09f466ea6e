/*
 * cordon run --result FILE. What is found under that name is this run's result, or is no JSON: an
 * earlier file goes before anything can fail, and where the task could write one, an empty file
 * that it cannot change holds the place. Without the flag, nothing here does anything.
 */
#pragma once

#include "task/run.h"

/* Before the options are read, so that a fault in them has a result. */
int result_open(const struct command_line *line, struct error *err);
/* The same for a command line of another kind, which has named a file or not. */
int result_open_file(const char *given, struct error *err);
/* In the supervisor, before it does anything. */
int result_follow(struct run *run, struct error *err);
/* Between planning the mounts and making them. */
int result_hold_place(struct run *run, struct error *err);
/* In a child that has a run of its own. */
void result_forget(void);
/* Writes the file, once. Takes and returns an exit status, or -1 with `err`. */
int result_close(int status, struct error *err);
