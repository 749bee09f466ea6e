/*
 * A cover on a name in a writable folder of the host's cannot be made to last: when the user saves
 * that file, the editor renames a new one over it and the kernel drops the mount, or it renames the
 * old one away and the mount goes along. So the supervisor watches the task's mount table, and the
 * folders that those names are in. When a cover is off, it stops the task, puts the cover back, and
 * lets the task go on only if no process of it holds the file.
 *
 * The folders are watched with F_NOTIFY. inotify would allow a user only 128 tasks, and takes
 * longer to close than a whole launch does.
 */
#pragma once

#include "core/state.h"
#include "mounts/plan.h"

#include <poll.h>

/* init opens these for the supervisor, once it is in the task's root. */
enum { VIEW_ROOT, VIEW_NAMESPACE, VIEW_TABLE, VIEW_DESCRIPTORS };

/* From good to bad. In a folder that is shut, the task finds nothing either. */
enum cover_state { COVER_SHUT_AWAY, COVER_ON, COVER_NAME_GONE, COVER_OFF };

struct cover {
	const struct mount_step *step;
	const char *name;
	int folder; /* that the name is in, as the task sees it; -1 if it is gone */
	enum cover_state state;
};

struct cover_watch {
	bool is_on;
	LIST(struct cover) covers; /* shallowest first */
	int view[VIEW_DESCRIPTORS];
	int changes; /* reads the signal that a folder has changed */
	int64_t next_look;
	pid_t init;
	const struct state *state;
	const char *run_id;
	const char *task;
};

enum { COVER_WATCH_POLLS = 2 };

/* In init. */
int cover_watch_show_view(int channel, struct error *err);
/* Once the walls stand. The last four fields of `watch` are filled in, and the rest is zero. */
int cover_watch_begin(struct cover_watch *watch, const struct mount_plan *plan, int channel,
		      struct error *err);
/* A name whose cover is not on now, or NULL. */
const char *cover_watch_find_gap(const struct cover_watch *watch);
/* Fills in what to poll. Returns when to serve it at the latest. */
int64_t cover_watch_prepare(const struct cover_watch *watch, struct pollfd *watched);
/* `watched` may be NULL, to look in any case. Fails if the task must end, which it has logged. */
int cover_watch_serve(struct cover_watch *watch, const struct pollfd *watched, struct error *err);
void cover_watch_end(struct cover_watch *watch);

/* For cover_mend.c */
enum cover_state cover_look(const struct cover *cover);
void cover_find_folder(struct cover_watch *watch, struct cover *cover);

struct mending {
	const struct cover *failed; /* if set, the task has been killed */
	struct error error;
	bool restored[]; /* for each cover */
};

/* Stops the task, puts back what is off, and lets it go on. The result lasts until the next call.
 */
const struct mending *covers_mend(struct cover_watch *watch);
