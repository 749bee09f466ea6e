#include "task/background_reap.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/process.h"
#include "base/spawn.h"
#include "common/child.h"

#include <sys/file.h>
#include <sys/stat.h>

/* Its time is that of the last such pass, or else of the state folder's first launch. */
#define TURN_FILE "reaper.nudged"
/* A timer has then missed a pass. */
#define TURN_AFTER (2 * MINUTES(REAP_MINUTES))
/* Not the caller's, which may lead into the workspace of the very task that is running. */
#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"

static bool is_recent(const struct state *state, const char *name)
{
	struct stat about;

	/* Either way, as the clock may have been set back. */
	return fstatat(state->folder, name, &about, AT_SYMLINK_NOFOLLOW) == 0 &&
	       llabs(clock_calendar() - SECONDS(about.st_mtime)) < TURN_AFTER;
}

/* Of many launches at once, one gets the turn, and none waits. */
static bool take_turn(const struct state *state)
{
	autoclose int fd =
		open_without_links(state->folder, TURN_FILE, O_RDWR | O_CREAT | O_NONBLOCK, 0600);

	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && !is_recent(state, TURN_FILE) &&
	       !is_recent(state, LAST_PASS_FILE) && futimens(fd, NULL) == 0;
}

/* As little as a timer would give it: the caller's variables are for the task. */
static strings pass_environment(const struct state *state)
{
	static const char *const passed[] = { "HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR" };
	strings variables = { 0 };

	APPEND(variables, "PATH=" SYSTEM_PATH);
	APPEND(variables, pool_format("CORDON_STATE_DIR=%s", state->path));
	for (size_t i = 0; i < COUNT(passed); i++)
		if (getenv(passed[i]))
			APPEND(variables, pool_format("%s=%s", passed[i], getenv(passed[i])));
	return variables;
}

void background_reap(const struct state *state)
{
	if (is_recent(state, TURN_FILE) || is_recent(state, LAST_PASS_FILE) || !take_turn(state))
		return;

	struct spawn pass = {
		.file = "/proc/self/exe",
		.arguments = ARGUMENTS("cordon", "reap", "--by-launch"),
		.environment = pass_environment(state).items,
		.directory = "/",
	};
	struct error err = { 0 };

	/* So that the pass is no child of the supervisor's, and never holds its locks. */
	IN_CHILD("the reaper", process_detach(NULL, 0) < 0 ? -1 : spawn(&pass, &err), &err);
}
