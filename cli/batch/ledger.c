#include "cli/batch/ledger.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#define LEDGER_MOST MIB(1024)

static int read_ledger(struct batch_ledger *ledger, const char *path, struct error *err)
{
	size_t size = 0;
	const char *text = read_rest(ledger->fd, LEDGER_MOST, &size);

	if (!text)
		return fail_errno(err, "cannot read %s", path);

	/* A line that is no object was cut short by a full disk, and never counted. */
	FOR_EACH (line, text_split(text, size, '\n')) {
		json_auto_t *fields = json_loads(*line, 0, NULL);
		const char *key = json_peek_text(fields, "key");

		if (json_get_number(fields, "format", 0) > STORED_FORMAT)
			return fail(err, "%s was made by a later cordon; use that one", path);
		if (fields && json_object_update(json_object_get(ledger->tasks, key), fields) < 0)
			json_object_set(ledger->tasks, key, fields);
	}
	return 0;
}

int batch_ledger_open(const struct state *state, const char *key, bool afresh,
		      struct batch_ledger *ledger, struct error *err)
{
	const char *name = pool_format(BATCHES "/%s.jsonl", key);
	const char *path = pool_format("%s/%s", state->path, name);

	mkdirat(state->folder, BATCHES, 0700);
	*ledger = (struct batch_ledger){ open_without_links(state->folder, name,
							    O_RDWR | O_APPEND | O_CREAT, 0600),
					 json_object() };
	if (ledger->fd < 0)
		return fail_errno(err, "cannot open %s", path);
	if (fcntl(ledger->fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) < 0) {
		if (errno != EAGAIN && errno != EACCES)
			return fail_errno(err, "cannot lock %s", path);
		error_set(err, STATUS_FAILED, 0,
			  "another 'cordon batch' is running this file; wait for it");
		err->code = EAGAIN;
		return -1;
	}
	if (afresh && ftruncate(ledger->fd, 0) < 0)
		return fail_errno(err, "cannot empty %s", path);
	return read_ledger(ledger, path, err);
}

void batch_ledger_close(struct batch_ledger *ledger)
{
	close_fd(&ledger->fd);
	json_decref(ledger->tasks);
}

int batch_ledger_note(const struct batch_ledger *ledger, const char *key, json_t *fields,
		      struct error *err)
{
	json_auto_t *line = fields;

	json_object_update_new(line, json_pack("{ss si}", "key", key, "format", STORED_FORMAT));
	if (json_append_line(ledger->fd, line) < 0)
		return fail_errno(err, "cannot note how far the batch has got");
	return 0;
}

json_t *batch_ledger_look_up(const struct batch_ledger *ledger, const char *key)
{
	const char *path = pool_format("/proc/self/fd/%d", ledger->fd);
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct batch_ledger fresh = { fd, json_object() };

	return json_object_get(
		read_ledger(&fresh, path, IGNORED) == 0 ? fresh.tasks : ledger->tasks, key);
}
