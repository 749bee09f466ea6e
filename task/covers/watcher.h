/*
 * The watcher of watch.h. It watches folders with F_NOTIFY: inotify would allow a user only
 * 128 tasks, and takes longer to close than a whole launch does. No wall depends on the records of
 * saves.h, which have the same limit.
 *
 * On its channel come a bool, whether a wall is open; go back any news and COVERS_ARMED; and then
 * further news, until either side closes it.
 *
 * In place it then stays until the task is gone, to note when that was (authors.h).
 */
#pragma once

#include "launcher/protocol.h"
#include "policy/plan/mounts.h"
#include "task/covers/folder_records.h"
#include "task/record.h"
#include "worktree/in_place/protection.h"

#include <poll.h>

/* From good to bad. In a folder that is shut, the task finds nothing either. */
enum cover_state { COVER_SHUT_AWAY, COVER_ON, COVER_NAME_GONE, COVER_OFF };

struct cover {
	const struct mount_step *step;
	const char *name;
	int folder; /* that the name is in, as the task sees it; -1 if it is gone */
	enum cover_state state;
	/* For saves.h. */
	bool is_users; /* the task has had no hand in the file below it, nor in any before that */
	const char *saved; /* the identity of the last that was saved there */
};

struct watcher {
	LIST(struct cover) covers;  /* shallowest first */
	int view[VIEW_DESCRIPTORS]; /* init opens these for it */
	int channel;
	pid_t init;
	struct task *task;
	int64_t next_look;
	struct mending *mending; /* in memory that is shared with the mender */
	/* In place; else NULL, and the rest is not used. */
	const struct protection *protection;
	int init_handle; /* readable once the task is gone; -1 after that has been noted */
	bool can_shed_covers;
	struct recorder recorder;
	int64_t forgets_at;
};

struct cover_news {
	enum { COVERS_ARMED, COVER_SAVED_AT_LAUNCH, COVER_RESTORED, COVER_LOST } kind;
	const struct mount_step *step; /* the watcher is a fork, so this holds for both */
	char reason[256];	       /* for a loss */
};

_Noreturn void watcher_main(struct watcher *watcher);
enum cover_state cover_look(const struct cover *cover);
void cover_find_folder(const struct watcher *watcher, struct cover *cover);

enum cover_outcome { COVER_UNTOUCHED, COVER_BACK, COVER_BACK_AS_USERS };

struct mending {
	const struct cover *failed; /* if set, the task has been killed */
	struct error error;
	enum cover_outcome outcomes[]; /* for each cover */
};

/* Stops the task, puts back what is off, and lets it go on. */
void covers_mend(struct watcher *watcher, struct mending *mending);
