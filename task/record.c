#include "task/record.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "common/json_fields.h"
#include "common/lines.h"
#include "common/remove.h"
#include "common/trash.h"
#include "task/index.h"
#include "task/spare.h"

#include <sys/stat.h>

#define JOURNAL_MOST MIB(64)

/* Tags beside enum task_fields. */
enum {
	AT_BEGINNING = 1 << 20,
	SPARED = 1 << 21, /* it takes this to save the work, should the journal lose it */
};

static const char *const works[] = {
	"", [WORK_UNSAVED] = "unsaved", [WORK_PARTIAL] = "partial", [WORK_SAVED] = "saved", NULL
};

static const char *const causes[] = {
	[CAUSE_NONE] = "",
	[CAUSE_EXITED] = "exited",
	[CAUSE_STOPPED] = "stopped",
	[CAUSE_TIMED_OUT] = "timed_out",
	[CAUSE_IDLE] = "idle",
	[CAUSE_OUT_OF_MEMORY] = "out_of_memory",
	[CAUSE_DISK_LIMIT] = "disk_limit",
	[CAUSE_DISK_FULL] = "disk_full",
	[CAUSE_FAILED] = "failed",
	[CAUSE_PAST_DEADLINE] = "past_deadline",
	[CAUSE_REBOOTED] = "rebooted",
	[CAUSE_ORPHANED] = "orphaned",
	NULL,
};

static const struct json_field process_fields[] = {
	{ "pid", AS_INT, offsetof(struct process_id, pid) },
	{ "started", AS_NUMBER, offsetof(struct process_id, started), .otherwise = -1 },
	{ 0 },
};

static const struct json_field mount_fields[] = {
	{ "workspace", AS_NUMBER, offsetof(struct mount_numbers, workspace) },
	{ "home", AS_NUMBER, offsetof(struct mount_numbers, home) },
	{ "namespace", AS_NUMBER, offsetof(struct mount_numbers, namespace) },
	{ 0 },
};

static const struct json_field user_fields[] = {
	{ "name", AS_BYTES, offsetof(struct task_user, name) },
	{ "uid", AS_NUMBER, offsetof(struct task_user, uid) },
	{ "gid", AS_NUMBER, offsetof(struct task_user, gid) },
	{ 0 },
};

static const struct json_field origin_fields[] = {
	{ "branch", AS_TEXT, offsetof(struct task_origin, branch) },
	{ "base", AS_TEXT, offsetof(struct task_origin, base) },
	{ "previous", AS_TEXT, offsetof(struct task_origin, previous) },
	{ "underlay", AS_OBJECT, offsetof(struct task_origin, underlay) },
	{ 0 },
};

static const struct json_field in_place_fields[] = {
	{ "protection", AS_OBJECT, offsetof(struct in_place_facts, protection) },
	{ "git", AS_OBJECT, offsetof(struct in_place_facts, git), HAS_PRIVATE_GIT },
	{ 0 },
};

static const struct json_field point_fields[] = {
	{ "path", AS_BYTES, offsetof(struct home_point, path) },
	{ "link", AS_BYTES, offsetof(struct home_point, link) },
	{ 0 },
};

static const struct json_field idleness_fields[] = {
	{ "timeout", AS_NUMBER, offsetof(struct idle_watch, timeout) },
	{ "deadline", AS_NUMBER, offsetof(struct idle_watch, deadline) },
	{ 0 },
};

static const struct json_field stop_fields[] = {
	{ "reason", AS_WORD, offsetof(struct stop_order, cause), .words = causes },
	{ "deadline", AS_NUMBER, offsetof(struct stop_order, deadline) },
	{ "grace_end", AS_NUMBER, offsetof(struct stop_order, grace_end) },
	{ 0 },
};

static const struct json_field branch_fields[] = {
	{ "path", AS_BYTES, offsetof(struct saved_branch, path) },
	{ "ref", AS_TEXT, offsetof(struct saved_branch, ref) },
	{ "commit", AS_TEXT, offsetof(struct saved_branch, commit), HAS_SUBMODULES },
	{ 0 },
};

const struct json_field task_unsaved_fields[] = {
	{ "path", AS_TEXT, offsetof(struct unsaved_path, path) },
	{ "why", AS_TEXT, offsetof(struct unsaved_path, why) },
	{ 0 },
};

#define AT(field) offsetof(struct task_record, field)
#define EACH(type, table) .fields = (table), .size = sizeof(struct type)

/* "remove" is not spared: a power cut may have damaged the files too, so the folder stays. */
static const struct json_field fields[] = {
	{ "run_id", AS_TEXT, AT(run_id), SPARED },
	{ "created", AS_TEXT, AT(created), SPARED },
	{ "realm", AS_TEXT, AT(realm), SPARED },
	{ "supervisor", AS_STRUCT, AT(supervisor), SPARED, .fields = process_fields },
	{ "deadline", AS_NUMBER, AT(deadline), .otherwise = NO_DEADLINE },
	{ "command", AS_TEXTS, AT(command), AT_BEGINNING },
	{ "workspace", AS_TEXT, AT(workspace), SPARED },
	{ "workspace", AS_NULL, AT(no_workspace) },
	{ "remove", AS_FLAG, AT(remove), AT_BEGINNING },
	{ "worktree", AS_OBJECT, AT(worktree), SPARED },
	{ "worktree", AS_STRUCT, AT(origin), .fields = origin_fields },
	{ "in_place", AS_STRUCT, AT(in_place), HAS_IN_PLACE, .fields = in_place_fields },
	{ "guarded", AS_OBJECT, AT(guarded) },
	{ "labels", AS_OBJECT, AT(labels) },
	{ "repeat", AS_OBJECT, AT(repeat) },
	{ "container", AS_OBJECT, AT(container), SPARED },
	{ "unstarted", AS_FLAG, AT(unstarted) },
	{ "new_workspace", AS_FLAG, AT(has_new_workspace) },
	{ "logged", AS_FLAG, AT(logged) },
	{ "paused", AS_FLAG, AT(paused), HAS_PAUSE },
	{ "restarts", AS_NUMBER, AT(restarts) },
	{ "restart_wait_ms", AS_NUMBER, AT(restart_wait) },
	{ "restart_due", AS_NUMBER, AT(restart_due) },
	{ "keep_ms", AS_NUMBER, AT(keep) },
	{ "image", AS_TEXT, AT(image) },
	{ "image_digest", AS_TEXT, AT(image_digest) },
	{ "writable_root", AS_FLAG, AT(writable_root), SPARED },
	{ "is_setup", AS_FLAG, AT(is_setup), SPARED },
	{ "stop_signal", AS_TEXT, AT(stop_signal) },
	{ "stop_grace_ms", AS_NUMBER, AT(stop_grace), HAS_STOP_GRACE, .otherwise = SECONDS(10) },
	{ "anew", AS_FLAG, AT(anew) },
	{ "restored", AS_FLAG, AT(restored) },
	{ "home", AS_BYTES, AT(home), SPARED },
	{ "home_points", AS_STRUCTS, AT(points), EACH(home_point, point_fields) },
	{ "cgroups", AS_BYTE_LIST, AT(cgroups) },
	{ "scope", AS_TEXT, AT(scope) },
	{ "scope_keeper", AS_STRUCT, AT(scope_holder), .fields = process_fields },
	{ "divided_cgroup", AS_BYTES, AT(divided_cgroup) },
	{ "pinned", AS_FLAG, AT(pinned) },
	{ "started", AS_TEXT, AT(started), HAS_START },
	{ "init", AS_STRUCT, AT(init), .fields = process_fields },
	{ "mounts", AS_STRUCT, AT(mounts), .fields = mount_fields },
	{ "user", AS_STRUCT, AT(user), .fields = user_fields },
	{ "directory", AS_BYTES, AT(directory) },
	{ "root_home", AS_BYTES, AT(root_home) },
	{ "policy_rev", AS_TEXT, AT(policy_rev) },
	{ "policy", AS_TEXTS, AT(policy), HAS_START },
	{ "limits", AS_OBJECT, AT(limits) },
	{ "detached", AS_FLAG, AT(detached), HAS_START },
	{ "tty", AS_FLAG, AT(tty), HAS_START },
	{ "ports", AS_TEXTS, AT(ports) },
	{ "idleness", AS_STRUCT, AT(idleness), .fields = idleness_fields },
	{ "sentence", AS_STRUCT, AT(stop), .fields = stop_fields },
	{ "saved_by_user", AS_BYTE_LIST, AT(saved_by_user), HAS_USERS_SAVES },
	{ "processes_gone", AS_NUMBER, AT(processes_gone) },
	{ "status", AS_INT, AT(status), HAS_STATUS, .otherwise = STATUS_FAILED },
	{ "cause", AS_WORD, AT(cause), .words = causes },
	{ "usage", AS_OBJECT, AT(usage) },
	{ "ended", AS_TEXT, AT(ended) },
	{ "ref", AS_TEXT, AT(ref), HAS_BRANCH },
	{ "commit", AS_TEXT, AT(commit), HAS_BRANCH },
	{ "submodules", AS_STRUCTS, AT(submodules), HAS_SUBMODULES,
	  EACH(saved_branch, branch_fields) },
	{ "first_ref", AS_TEXT, AT(first_ref) },
	{ "first_commit", AS_TEXT, AT(first_commit) },
	{ "sought", AS_TEXTS, AT(sought), SPARED },
	{ "leaks", AS_TEXTS, AT(leaks), SPARED },
	{ "work", AS_WORD, AT(work), .words = works },
	{ "error", AS_TEXT, AT(error), HAS_FAILURE },
	{ "output", AS_TEXTS, AT(output), HAS_OUTPUT },
	{ "unsaved", AS_STRUCTS, AT(unsaved), HAS_UNSAVED,
	  EACH(unsaved_path, task_unsaved_fields) },
	{ "failed", AS_FLAG, AT(failed), HAS_FAILURE },
	{ "aside", AS_TEXTS, AT(aside), HAS_ASIDE },
	{ "to_retry", AS_BYTE_LIST, AT(to_retry), HAS_TO_RETRY },
	{ "failures", AS_NUMBER, AT(failures) },
	{ "finished", AS_TEXT, AT(finished) },
	{ "slim", AS_FLAG, AT(slim), HAS_SLIMMING },
	{ "trimmed", AS_FLAG, AT(trimmed), HAS_SLIMMING },
	{ "discarded", AS_FLAG, AT(discarded) },
	{ 0 },
};

const char *task_work_name(enum task_work work)
{
	return work ? works[work] : NULL;
}

const char *task_cause_name(enum task_cause cause)
{
	return cause ? causes[cause] : NULL;
}

static void fill_record(struct task *task)
{
	task->record.has = json_to_struct(task->stored, fields, &task->record) & (AT_BEGINNING - 1);
}

static int open_folder(const struct state *state, const char *name, struct task *task,
		       struct error *err)
{
	*task = TASK_CLOSED;
	task->state = state;
	task->name = name;
	task->path = pool_format("%s/tasks/%s", state->path, name);
	task->folder = open_without_links(state->tasks, name, O_RDONLY | O_DIRECTORY, 0);
	if (task->folder < 0 && (errno == ELOOP || errno == ENOTDIR))
		return fail(err, "%s is not a folder that cordon made; remove it by hand",
			    task->path);
	return task->folder < 0 ? fail_errno(err, "cannot open %s", task->path) : 0;
}

static int lock_journal(const struct task *task, int command)
{
	return fcntl(task->journal, command, &(struct flock){ .l_type = F_WRLCK });
}

int task_create(const struct state *state, const char *name, struct task *task, struct error *err)
{
	if (mkdirat(state->tasks, name, 0700) < 0) {
		if (errno == EEXIST)
			return fail(err,
				    "the name '%s' is taken by another task (see cordon ps --all); "
				    "choose another --name",
				    name);
		return fail_errno(err, "cannot make %s/tasks/%s", state->path, name);
	}
	if (open_folder(state, name, task, err) == 0) {
		task->journal = open_without_links(task->folder, TASK_JOURNAL,
						   O_RDWR | O_APPEND | O_CREAT | O_EXCL, 0600);
		if (task->journal >= 0 && lock_journal(task, F_SETLKW) == 0)
			return 0;
		error_set(err, STATUS_FAILED, errno, "cannot make %s/" TASK_JOURNAL, task->path);
	}
	remove_tree(state->tasks, name);
	task_close(task);
	return -1;
}

static void learn(struct task *task, json_t *line)
{
	if (!task->stored)
		task->stored = json_object();
	if (json_get_flag(line, "anew"))
		json_object_clear(task->stored);
	json_object_update(task->stored, line);
}

/* Returns whether a line has that run id. */
static bool learn_lines(struct task *task, const char *text, size_t size, const json_t *run_id)
{
	bool found = false;

	/* A line that is no object was cut short by a full disk, and never counted. */
	for (struct lines lines = { .rest = text, .left = size }; lines_next(&lines);) {
		json_auto_t *line = json_loadb(lines.text, lines.length, 0, NULL);

		learn(task, line);
		found = found || json_equal(json_object_get(line, "run_id"), run_id);
	}
	return found;
}

/* Not into the pool, as one command may read thousands. Returns what learn_lines() does. */
static int load_journal(struct task *task, const json_t *run_id)
{
	struct stat about;

	if (task->journal < 0)
		return 0;
	TRY(fstat(task->journal, &about));
	errno = EFBIG;
	if ((size_t)about.st_size > JOURNAL_MOST)
		return -1;

	char *text = malloc((size_t)about.st_size + 1);
	ssize_t got = text ? pread(task->journal, text, (size_t)about.st_size, 0) : -1;
	bool found = got > 0 && learn_lines(task, text, (size_t)got, run_id);

	free(text);
	task->size_read = got;
	return got < 0 ? -1 : found;
}

static json_t *spared_part(const json_t *line)
{
	json_t *part = json_object();

	for (const struct json_field *field = fields; field->key; field++)
		if (field->tags & SPARED)
			json_object_set(part, field->key, json_object_get(line, field->key));
	return part;
}

static int read_journal(struct task *task, struct error *err)
{
	/* The spare is written second and read first, so a launch never looks like a loss. */
	json_auto_t *spare = task_spare_read(task->folder);
	const json_t *run_id = json_object_get(spare, "run_id");
	int has_run = load_journal(task, run_id);

	if (has_run < 0)
		return fail_errno(err, "cannot read %s/" TASK_JOURNAL, task->path);
	/* What else the journal says may be of an earlier run, whose "saved" no longer holds. */
	task->is_restored = run_id && !has_run;
	if (task->is_restored)
		learn(task, spare);
	/* The journal may have kept the run's first note and lost a later one. */
	if (json_equal(json_object_get(task->stored, "run_id"), run_id))
		json_object_update_missing_new(task->stored, spared_part(spare));
	fill_record(task);
	if (json_get_number(task->stored, "format", 0) > STORED_FORMAT)
		return fail(err, "%s was made by a later cordon; use that one", task->path);
	return 0;
}

int task_refresh(struct task *task, struct error *err)
{
	struct stat about;

	/* A supervisor asks again and again, and each reading takes from the pool. */
	if (task->journal < 0 ||
	    (fstat(task->journal, &about) == 0 && about.st_size == task->size_read))
		return 0;
	return read_journal(task, err);
}

int task_open(const struct state *state, const char *name, struct task *task, struct error *err)
{
	TRY(open_folder(state, name, task, err));
	task->journal =
		open_without_links(task->folder, TASK_JOURNAL, O_RDWR | O_APPEND | O_NONBLOCK, 0);
	if (task->journal < 0 && (errno == EROFS || errno == EACCES || errno == EPERM))
		task->journal =
			open_without_links(task->folder, TASK_JOURNAL, O_RDONLY | O_NONBLOCK, 0);
	if (task->journal < 0 && errno != ENOENT)
		return fail_errno(err, "cannot open %s/" TASK_JOURNAL, task->path);
	return read_journal(task, err);
}

int task_find(const struct state *state, const char *name, struct task *task, struct error *err)
{
	task_entries entries = { 0 };

	name = task_name_meant(name);
	if (task_check_any_name(name, err) < 0)
		return task_fail_missing(name, err);
	if (file_exists(state->tasks, name))
		return task_open(state, name, task, err);
	if (text_after(name, RUN_ID_PREFIX))
		TRY(task_index_list(state, true, &entries, err));
	FOR_EACH (entry, entries)
		if (text_equal(entry->run_id, name))
			return task_open(state, entry->name, task, err);
	return task_fail_missing(name, err);
}

void task_close(struct task *task)
{
	close_fd(&task->journal);
	close_fd(&task->folder);
	json_decref(task->stored);
	json_decref(task->earlier);
	task->stored = task->earlier = NULL;
}

int task_names(const struct state *state, strings *names, struct error *err)
{
	if (list_folder(state->tasks, ".", names) < 0)
		return fail_errno(err, "cannot list %s/tasks", state->path);
	strings_sort_unique(names);
	return 0;
}

static int append(struct task *task, json_t *line, struct error *err)
{
	json_object_set_new(line, "format", json_integer(STORED_FORMAT));
	learn(task, line);
	fill_record(task);
	if (json_append_line(task->journal, line) < 0)
		return fail_errno(err, "cannot write %s/" TASK_JOURNAL, task->path);
	return 0;
}

static int replace_all(struct task *task, json_t *all, struct error *err)
{
	json_auto_t *line = json_copy(all);

	json_object_set_new(line, "anew", json_true());
	return append(task, line, err);
}

int task_note(struct task *task, const struct task_record *note, struct error *err)
{
	json_auto_t *line = json_from_struct(note, fields, note->has);
	json_auto_t *spared = spared_part(line);

	TRY(append(task, line, err));
	if (task_has_worktree(task) && json_object_size(spared))
		task_spare_add(task->folder, spared);
	return 0;
}

int task_begin(struct task *task, const struct task_record *note, struct error *err)
{
	json_auto_t *line = json_from_struct(note, fields, note->has | AT_BEGINNING);
	json_auto_t *spare =
		json_pack("{sb sb si}", "anew", true, "restored", true, "format", STORED_FORMAT);

	task->earlier = json_copy(task->stored);
	TRY((task->earlier ? replace_all : append)(task, line, err));
	json_object_update_new(spare, spared_part(line));
	if (task_has_worktree(task))
		task_spare_write(task->folder, spare);
	return 0;
}

int task_undo_beginning(struct task *task, struct error *err)
{
	return task->earlier ? replace_all(task, task->earlier, err) : 0;
}

int task_sync(const struct task *task, struct error *err)
{
	if (fdatasync(task->journal) < 0)
		return fail_errno(err, "cannot write %s/" TASK_JOURNAL, task->path);
	return 0;
}

json_t *task_note_for_log(const struct task *task, const struct task_record *note)
{
	json_t *logged = json_pack("{so}", "task", json_text(task->name));

	json_object_update_new(logged, json_from_struct(note, fields, note->has));
	return logged;
}

bool task_is_finished(const struct task *task)
{
	return task->record.finished;
}

bool task_has_worktree(const struct task *task)
{
	return task->record.worktree;
}

enum task_work task_work(const struct task *task)
{
	if (!task_has_worktree(task) && !(task->record.has & HAS_IN_PLACE) && !task->record.guarded)
		return WORK_NONE;
	return task->record.work ? task->record.work : WORK_UNSAVED;
}

bool task_awaits_saving(const struct task *task)
{
	/* In place, the checkout has followed what was saved, and has moved on since. */
	return task_work(task) == WORK_UNSAVED || task->record.to_retry.count ||
	       (task->record.failed && task_has_worktree(task));
}

int64_t task_rest(const struct task *task)
{
	const struct task_record *record = &task->record;

	if (record->discarded)
		return 0;
	if (record->unstarted)
		return NO_DEADLINE;
	if (task_work(task) == WORK_PARTIAL)
		return record->trimmed ? NO_DEADLINE : TASK_WHOLE_FOR;
	if (record->remove)
		return record->restart_due > 0 ? TASK_RESTART_ALLOWANCE : 0;

	/* With no output, it stays only until its branch is merged. */
	bool stays = record->output.count || record->container;
	int64_t rest = record->trimmed && stays ? NO_DEADLINE : TASK_WHOLE_FOR;

	return record->keep > 0 && record->keep < rest ? record->keep : rest;
}

bool task_is_locked(const struct task *task)
{
	struct flock holder = { .l_type = F_WRLCK };

	if (task->journal < 0)
		return false;
	/* If that cannot be told, it is safer to leave the task alone. */
	return fcntl(task->journal, F_GETLK, &holder) < 0 || holder.l_type != F_UNLCK;
}

int task_claim(struct task *task, struct error *err)
{
	struct stat about;

	if (task->journal < 0 && !task->is_restored)
		return 1;
	if (task->journal < 0)
		task->journal = open_without_links(task->folder, TASK_JOURNAL,
						   O_RDWR | O_APPEND | O_CREAT, 0600);
	if (task->journal < 0)
		return errno == ENOENT
			       ? 0
			       : fail_errno(err, "cannot make %s/" TASK_JOURNAL, task->path);
	if ((fcntl(task->journal, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fail(err, "%s/" TASK_JOURNAL " is read-only; make the state folder writable",
			    task->path);
	if (lock_journal(task, F_SETLK) < 0)
		return errno == EAGAIN || errno == EACCES
			       ? 0
			       : fail_errno(err, "cannot lock %s/" TASK_JOURNAL, task->path);
	/* The last holder may have deleted it, and its name may be a new task's by now. */
	if (fstat(task->journal, &about) < 0 || about.st_nlink == 0)
		return 0;
	TRY(read_journal(task, err));
	if (task->is_restored)
		TRY(replace_all(task, task->stored, err));
	task->is_restored = false;
	return 1;
}

int task_delete(struct task *task, struct error *err)
{
	strings names = { 0 };

	/* First, or what is left of the files could be taken for work. */
	task_spare_remove(task->folder);
	if (list_folder(task->folder, ".", &names) < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot list %s", task->path);
	FOR_EACH (name, names)
		if (!text_equal(*name, TASK_JOURNAL) &&
		    trash_remove(task->state, task->folder, *name) < 0)
			return fail_errno(err, "cannot delete %s/%s", task->path, *name);
	if (remove_tree(task->folder, TASK_JOURNAL) < 0 ||
	    (unlinkat(task->state->tasks, task->name, AT_REMOVEDIR) < 0 && errno != ENOENT))
		return fail_errno(err, "cannot delete %s", task->path);
	return 0;
}
