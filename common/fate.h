/*
 * What becomes of a path that a task wrote. The git job that saves the work compares the task's
 * folder with what it packed, and gives its findings as the manifest's "left":
 *
 *	[{"path": BYTES, "fate": NAME, "why": TEXT, "retry": true}, ...]
 *
 * A path is relative to the task's folder, such as "worktree/dist", "git/notes.txt" or "home/fix".
 * A finding holds for all below its path, unless a deeper one says otherwise. "why" and "retry"
 * are for what is unsaved: a few words on the cause, and whether saving it was tried and failed.
 * Output has a "why" if the branch has another version of it, which a checkout would put there.
 */
#pragma once

/* The task's home, in its folder. */
#define TASK_HOME "home"

enum fate {
	FATE_UNSAVED, /* first, so that what nobody has sorted is never deleted */
	FATE_SAVED,   /* a ref of the source has the same, or cordon or a fetch put it there */
	FATE_REBUILDABLE,
	FATE_TOOL_STATE,
	FATE_OUTPUT,
	FATES,
};

static inline const char *fate_name(enum fate fate)
{
	static const char *const names[] = { [FATE_UNSAVED] = "unsaved",
					     [FATE_SAVED] = "saved",
					     [FATE_REBUILDABLE] = "rebuildable",
					     [FATE_TOOL_STATE] = "tool_state",
					     [FATE_OUTPUT] = "output" };

	return names[fate];
}
