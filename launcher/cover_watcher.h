/*
 * The watcher of cover_watch.h. It watches folders with F_NOTIFY: inotify would allow a user only
 * 128 tasks, and takes longer to close than a whole launch does.
 *
 * On its channel come a bool, whether a wall is open; go back any news and COVERS_ARMED; and then
 * further news, until either side closes it.
 */
#pragma once

#include "mounts/plan.h"

/* init opens these for it. */
enum { VIEW_ROOT, VIEW_NAMESPACE, VIEW_TABLE, VIEW_DESCRIPTORS };

/* From good to bad. In a folder that is shut, the task finds nothing either. */
enum cover_state { COVER_SHUT_AWAY, COVER_ON, COVER_NAME_GONE, COVER_OFF };

struct cover {
	const struct mount_step *step;
	const char *name;
	int folder; /* that the name is in, as the task sees it; -1 if it is gone */
	enum cover_state state;
};

struct watcher {
	LIST(struct cover) covers; /* shallowest first */
	int view[VIEW_DESCRIPTORS];
	int channel;
	pid_t init;
	int64_t next_look;
};

struct cover_news {
	enum { COVERS_ARMED, COVER_SAVED_AT_LAUNCH, COVER_RESTORED, COVER_LOST } kind;
	const struct mount_step *step; /* the watcher is a fork, so this holds for both */
	char reason[256];	       /* for a loss */
};

_Noreturn void watcher_main(struct watcher *watcher);
enum cover_state cover_look(const struct cover *cover);
void cover_find_folder(const struct watcher *watcher, struct cover *cover);

struct mending {
	const struct cover *failed; /* if set, the task has been killed */
	struct error error;
	bool restored[]; /* for each cover */
};

/* Stops the task, puts back what is off, and lets it go on. The result lasts until the next call.
 */
const struct mending *covers_mend(struct watcher *watcher);
