/*
 * The caller's terminal, which a task never gets. While cordon is in the foreground it is raw, and
 * the supervisor relays keys and output to and from the task's own (pty.h), where Ctrl-C and Ctrl-Z
 * then take effect. What a terminal would have done to cordon's own job follows from here.
 */
#pragma once

#include "common/options.h"
#include "launcher/pty.h"
#include "task/sandbox.h"
#include "task/terminal/streams.h"

struct terminal {
	int channel;	   /* -1 if the task has no terminal */
	int inner_channel; /* its other end, for the caller to take and hand in */
	int master;
	int signals;
	bool carries_output; /* standard output is this terminal too */
	bool raw;
	enum { RESTORE_NOTHING, RESTORE_OUTPUT, RESTORE_ALL } to_restore;
	struct termios saved;
	bool task_is_stopped;
	cc_t interrupt_key;
	cc_t suspend_key;
	int64_t asked_to_suspend; /* when, or 0 */
	bool interrupted;	  /* the last keys sent the task SIGINT */
};

#define TERMINAL_NONE ((struct terminal){ -1, -1, -1, -1 })

/* Decides by the caller's streams, and by `wanted`. The channel is -1 if there is to be none. */
int terminal_plan(struct terminal *terminal, enum tristate wanted, struct pty_plan *plan,
		  struct error *err);
/* The same for a detached task, which gets one only if it asks, and has none to go by. */
int terminal_plan_unattended(struct terminal *terminal, enum tristate wanted, struct pty_plan *plan,
			     struct error *err);
/* Once the walls stand: takes the master from init, and has the streams relay it. */
int terminal_attach(struct terminal *terminal, struct streams *streams, struct error *err);
/* Before each wait. Returns when it wants to be asked again, even if nothing has happened. */
int64_t terminal_watch(struct terminal *terminal, struct streams *streams,
		       struct pollfd watched[2]);
/* After it, and before the streams move. It does not return while cordon is suspended. */
void terminal_serve(struct terminal *terminal, struct streams *streams,
		    const struct sandbox *sandbox, int64_t deadline,
		    const struct pollfd watched[2]);
/* For a task that goes on without them, and keeps its own. */
void terminal_leave_caller(struct terminal *terminal);
/* Gives the caller's terminals back as they were, whether or not the task had one of its own. */
void terminal_release(struct terminal *terminal);
/* Last of all, and it may not return: a final Ctrl-C goes on to the script that started cordon. */
void terminal_pass_on_interrupt(const struct terminal *terminal, int status);
