#include "probes/drain.h"

#include "core/files.h"
#include "core/text.h"
#include "probes/walls.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAIN_FILE "drained.json"

json_t *drain_record(const struct state *state)
{
	struct stat about;

	if (fstatat(state->folder, DRAIN_FILE, &about, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
		return NULL;

	const char *text = read_file(state->folder, DRAIN_FILE, MIB(16), NULL);
	json_t *record = text ? json_loads(text, 0, NULL) : NULL;

	return record ? record : json_object();
}

int drain_check(const struct state *state, struct error *err)
{
	json_auto_t *record = drain_record(state);

	if (!record)
		return 0;

	const char *since = json_get_text(record, "ts");
	const char *what = "a probe failed";

	for (size_t i = WALL_COUNT; i-- > 0;) {
		const char *verdict = json_get_text(record, walls[i].name);

		if (verdict && !text_equal(verdict, "held") && !text_ends_with(verdict, ":not_run"))
			what = pool_format("%s was %s", walls[i].name, verdict);
	}
	return fail_status(
		err, STATUS_WALL_OPEN,
		"nothing starts: the queue is drained because %s%s%s; mend the wall, then "
		"run 'cordon resume'",
		what, since ? " at " : "", since ? since : "");
}

int drain_begin(const struct state *state, const json_t *record, struct error *err)
{
	char *line = json_line(record);
	int result = create_file(state->folder, DRAIN_FILE, line ? line : "");

	free(line);
	if (result < 0 && errno != EEXIST)
		return fail_errno(err, "cannot write %s/" DRAIN_FILE, state->path);
	return 0;
}

int drain_end(const struct state *state, struct error *err)
{
	if (unlinkat(state->folder, DRAIN_FILE, 0) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot remove %s/" DRAIN_FILE, state->path);
	return 0;
}
