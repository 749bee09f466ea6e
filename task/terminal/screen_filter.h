/*
 * What of a running task's output reaches the user's terminal, and how its effects are undone.
 *
 * A blanket reset would clear the screen or move the cursor, and would still miss whatever one
 * terminal or another has added. So this is an allowlist: a sequence passes if it only draws, or if
 * it is known how to take it back. Everything else is dropped, as a terminal drops what it does not
 * know. Sequences pass only whole, so the terminal is never left waiting for the end of one.
 *
 * Nothing here touches the system: screen.h does that.
 */
#pragma once

#include "task/terminal/escapes.h"

#include <stdint.h>
#include <stdio.h>

struct screen_filter {
	FILE *out;
	/* Whether the terminal's input goes to the task. If not, a shell or a pager would get the
	 * answers to its queries and its mouse reports, so those are not asked for. */
	bool has_input;
	bool expects_input;    /* the terminal has been asked to send something */
	size_t status_queries; /* how many of the queries were STATUS_QUERY */
	bool passed_escapes;
	/* Earlier output is being shown again, so what is no part of the picture is dropped. */
	bool is_replay;

	uint64_t modes_wanted; /* those that the task has set against their default, a bit a row */
	uint64_t modes_applied;
	unsigned to_reset;
	bool saved_origin_mode;	     /* it may come back with a saved cursor */
	unsigned titles;	     /* pushed on the terminal's stack */
	unsigned keyboard_levels[2]; /* likewise, for the main and the alternate screen */
	unsigned keyboard_wanted[2]; /* the flags of the task's top level on each */
	unsigned key_modifiers_wanted;
	struct lexer lexer;
};

#define STATUS_QUERY "\033[5n"
#define STATUS_ANSWER "\033[0n"

void screen_filter_feed(struct screen_filter *filter, const char *bytes, size_t size);
/* Takes back all that the task has changed. Writes nothing if it has only printed text. */
void screen_filter_undo(struct screen_filter *filter);
/* Sets the modes that the task wants, and that were undone or held back. */
void screen_filter_redo(struct screen_filter *filter);
/* The task has ended: forgets its modes, and a sequence that it left unfinished. */
void screen_filter_finish(struct screen_filter *filter);
