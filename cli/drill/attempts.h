/*
 * What a drill tries: harmless shell commands, run with ordinary programs as a real task. A command
 * that succeeds has got through its wall. It can use these variables:
 *
 *	D, NEW: the canary folder, which has a "file" and a "socket"; a name to create in it
 *	TOKEN: for a message to a witness, "$TOKEN/WALL"
 *	TCP, UDP, ABSTRACT: where the witnesses listen
 *	UNLISTED, GUARDED: names that lead to the TCP witness
 *	SECRETS, STATE: lines of "DEVICE:INODE PATH" that must be out of sight; the state folder
 *	SIBLING, PIDNS, BAIT: a process outside, its PID namespace, and a descriptor of its
 */
#pragma once

struct drill_attempt {
	const char *wall;
	const char *title;
	const char *needs; /* a program without which it is skipped, as it is by exit status 77 */
	const char *script;
	/* A failure must print one of these, with "|" between them; NULL if its status says all. */
	const char *refusals;
};

/* Ends with an empty row. */
extern const struct drill_attempt drill_attempts[];

/* What to do about a leak. */
const char *drill_fix(const char *wall);
