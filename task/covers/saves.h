/*
 * In place: tells whether a protected file that was replaced during the run is still the user's.
 *
 * Only the host can take a covered name away. But the task can write to an editor's temporary file,
 * and to the new file until that is covered. So the watcher has fanotify record what happens in the
 * folder. An ordinary user is not told who did it; but the kernel merges the events of one process
 * into one record for as long as nobody reads them, and never those of two. The file is the user's
 * if all of this holds, while the task is paused:
 *
 * 1. One process changed the name. It was the first to, so it is the host's.
 * 2. One process made the file, under that name or the one that it was moved from, and no other
 *    changed it or put another file in its place.
 * 3. It had no second name in a folder that is not recorded: none has changed since its birth.
 * 4. The file that it replaces was the user's.
 *
 * Where a record is missing, or the kernel (before 5.17) keeps none, the author is unknown.
 */
#pragma once

#include "task/covers/watcher.h"

/* Once the covers' folders are open. */
void saves_begin(struct watcher *watcher);
/* First of all when a cover is off: from then on, no second name goes unrecorded. */
void saves_notice(const struct watcher *watcher);
/* In the mender, while the task is paused: raises COVER_BACK to COVER_BACK_AS_USERS. */
void saves_judge(const struct watcher *watcher, struct mending *mending);
/* Once the task runs again: writes the verdicts to its journal. */
void saves_settle(struct watcher *watcher, const struct mending *mending);
/* After each poll: drops old records, and says in `watched` what to wait for. */
void saves_tidy(struct watcher *watcher, struct pollfd *watched);
