#include "task/work/copied_in.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "common/program.h"
#include "worktree/lists.h"

/* In the task's folder: each path, ended by a NUL. */
#define RECORD "copied-in"

int copied_in_note(const struct task *task, const char *path, const char *source, struct error *err)
{
	autoclose int record =
		open_without_links(task->folder, RECORD, O_WRONLY | O_CREAT | O_APPEND, 0600);
	struct program joined = { 0 };
	strings paths = source ? (strings){ 0 } : list_of(path);

	/* Not the folder itself, which may be all of the home. */
	if (source)
		FOR_EACH (name, names_in(AT_FDCWD, source))
			APPEND(paths, path_tidy(path_join(path, *name), "/") + 1);
	program_feed(&joined, paths);
	if (record < 0 || write_all(record, joined.input, joined.input_size) < 0)
		return fail_errno(err, "cannot write %s/" RECORD, task->path);
	return 0;
}

strings copied_in_list(const struct task *task)
{
	return strings_sorted(list_from_file(path_join(task->path, RECORD), MIB(256), '\0'));
}
