#include "task/work/fates.h"

#include "base/files.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

void fates_add(json_t *findings, const char *path, enum fate fate, const char *why, bool retry)
{
	const json_t *earlier = json_object_get(findings, text_encode(path));

	if (earlier && fates_of(earlier) == FATE_UNSAVED &&
	    (fate != FATE_UNSAVED || json_get_flag(earlier, "retry")))
		return;
	json_object_set_new(findings, text_encode(path),
			    json_pack("{ss so* so*}", "fate", fate_name(fate), "why",
				      why ? json_text(why) : NULL, "retry",
				      retry ? json_true() : NULL));
}

void fates_add_all(json_t *findings, const json_t *left)
{
	FOR_EACH_ELEMENT (finding, left) {
		const char *path = json_get_bytes(finding, "path");

		if (path)
			fates_add(findings, path, fates_of(finding), json_get_text(finding, "why"),
				  json_get_flag(finding, "retry"));
	}
}

enum fate fates_of(const json_t *finding)
{
	for (enum fate fate = 0; fate < FATES; fate++)
		if (text_equal(json_peek_text(finding, "fate"), fate_name(fate)))
			return fate;
	return FATE_UNSAVED;
}

strings fates_paths(const json_t *findings, enum fate fate)
{
	strings paths = { 0 };

	FOR_EACH_MEMBER (key, finding, findings)
		if (fates_of(finding) == fate)
			APPEND(paths, text_decode(key));
	return paths;
}

void fates_store(const struct task *task, json_t *findings)
{
	json_auto_t *record = json_pack("{si ss? sO}", "format", STORED_FORMAT, "run_id",
					task->record.run_id, "findings", findings);
	const char *line = json_line(record);

	/* Not by a draft and a rename, at which ext4 waits for the disk. Half of it is no JSON. */
	unlinkat(task->folder, FATES_FILE, 0);
	if (line)
		create_file(task->folder, FATES_FILE, line);
}

json_t *fates_load(const struct task *task, struct timespec *when)
{
	const char *text = read_file(task->folder, FATES_FILE, MIB(64), NULL);
	json_auto_t *record = text ? json_loads(text, 0, NULL) : NULL;
	struct stat about;

	if (!text_same(json_peek_text(record, "run_id"), task->record.run_id) ||
	    fstatat(task->folder, FATES_FILE, &about, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	*when = about.st_mtim;
	return json_incref(json_object_get(record, "findings"));
}
