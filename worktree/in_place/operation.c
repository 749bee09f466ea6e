#include "worktree/in_place/operation.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FILES_MOST = 20000, DEPTH_MOST = 8 };

#define BYTES_MOST MIB(256)

/* A rebase or a sequence has those that follow it for its single steps, so the first one counts. */
static const struct operation_kind kinds[] = {
	{ .sign = "rebase-merge/", .name = "a rebase" },
	{ .sign = "rebase-apply/applying", .name = "a git am" },
	{ .sign = "rebase-apply/", .name = "a rebase" },
	{ .sign = "sequencer/", .name = "a cherry-pick or revert" },
	{ .sign = "MERGE_HEAD", .name = "a merge" },
	{ .sign = "CHERRY_PICK_HEAD", .name = "a cherry-pick" },
	{ .sign = "REVERT_HEAD", .name = "a revert" },
};

const char *const operation_folders[] = { "rebase-merge", "rebase-apply", "sequencer", NULL };

static const struct state_kind state_kinds[] = {
	{ .pattern = "MERGE_HEAD", .rule = STATE_WORDS },
	{ .pattern = "MERGE_MODE", .rule = STATE_WORDS },
	{ .pattern = "MERGE_MSG", .rule = STATE_TEXT },
	{ .pattern = "SQUASH_MSG", .rule = STATE_TEXT },
	{ .pattern = "AUTO_MERGE", .rule = STATE_OBJECT, .is_ref = true },
	{ .pattern = "CHERRY_PICK_HEAD", .rule = STATE_OBJECT, .is_ref = true },
	{ .pattern = "REBASE_HEAD", .rule = STATE_OBJECT, .is_ref = true },
	{ .pattern = "REVERT_HEAD", .rule = STATE_OBJECT, .is_ref = true },
	{ .pattern = "MERGE_AUTOSTASH", .rule = STATE_USERS, .is_ref = true },
	{ .pattern = "ORIG_HEAD", .rule = STATE_USERS, .is_ref = true },
	{ .pattern = LABELS "*", .rule = STATE_OBJECT, .is_ref = true },

	{ .pattern = "rebase-*/head-name", .rule = STATE_IDENTITY },
	{ .pattern = "rebase-*/onto", .rule = STATE_IDENTITY },
	{ .pattern = "rebase-*/orig-head", .rule = STATE_IDENTITY },
	{ .pattern = "rebase-*/author-script", .rule = STATE_AUTHOR },

	{ .pattern = "rebase-merge/git-rebase-todo", .rule = STATE_TODO },
	{ .pattern = "rebase-merge/done", .rule = STATE_TODO },
	{ .pattern = "rebase-merge/msgnum", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/end", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/current-fixups", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/rewritten-list", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/rewritten-pending", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/stopped-sha", .rule = STATE_WORDS },
	{ .pattern = "rebase-merge/amend", .rule = STATE_OBJECT },
	{ .pattern = "rebase-merge/squash-onto", .rule = STATE_OBJECT },
	{ .pattern = "rebase-merge/message", .rule = STATE_TEXT },
	{ .pattern = "rebase-merge/message-fixup", .rule = STATE_TEXT },
	{ .pattern = "rebase-merge/message-squash", .rule = STATE_TEXT },
	{ .pattern = "rebase-merge/patch", .rule = STATE_TEXT },
	{ .pattern = "rebase-merge/refs-to-delete", .rule = STATE_LABEL_LIST },
	{ .pattern = "rebase-merge/update-refs", .rule = STATE_REF_LIST },

	{ .pattern = "rebase-apply/[0-9]*", .rule = STATE_IDENTITY },
	{ .pattern = "rebase-apply/last", .rule = STATE_IDENTITY },
	{ .pattern = "rebase-apply/next", .rule = STATE_WORDS },
	{ .pattern = "rebase-apply/rewritten", .rule = STATE_WORDS },
	{ .pattern = "rebase-apply/abort-safety", .rule = STATE_WORDS },
	{ .pattern = "rebase-apply/dirtyindex", .rule = STATE_WORDS },
	{ .pattern = "rebase-apply/original-commit", .rule = STATE_OBJECT },
	{ .pattern = "rebase-apply/final-commit", .rule = STATE_TEXT },
	{ .pattern = "rebase-apply/info", .rule = STATE_TEXT },
	{ .pattern = "rebase-apply/msg", .rule = STATE_TEXT },
	{ .pattern = "rebase-apply/patch", .rule = STATE_PATCH },

	{ .pattern = "sequencer/head", .rule = STATE_IDENTITY },
	{ .pattern = "sequencer/todo", .rule = STATE_TODO },
	{ .pattern = "sequencer/abort-safety", .rule = STATE_WORDS },
};

const struct state_kind *state_kind_of(const char *name)
{
	static const struct state_kind unknown = { .rule = STATE_USERS };

	for (size_t i = 0; i < COUNT(state_kinds); i++)
		if (fnmatch(state_kinds[i].pattern, name, 0) == 0)
			return &state_kinds[i];
	return &unknown;
}

static int by_name(const void *one, const void *other)
{
	return strcmp(((const struct state_file *)one)->name,
		      ((const struct state_file *)other)->name);
}

void operation_complete(struct operation *operation)
{
	SORT(operation->files, by_name);
	for (size_t i = 0; i < COUNT(kinds); i++)
		FOR_EACH (file, operation->files)
			if (text_after(file->name, kinds[i].sign)) {
				operation->kind = &kinds[i];
				return;
			}
	*operation = (struct operation){ 0 };
}

const struct state_file *operation_file(const struct operation *operation, const char *name)
{
	const struct state_file wanted = { .name = name };

	return operation->files.count ? bsearch(&wanted, operation->files.items,
						operation->files.count, sizeof wanted, by_name)
				      : NULL;
}

const char *operation_value(const struct operation *operation, const char *name)
{
	const struct state_file *file = operation_file(operation, name);

	return file ? text_trim(pool_copy(file->text)) : NULL;
}

bool state_files_equal(const struct state_file *one, const struct state_file *other)
{
	return one && other ? one->size == other->size && !memcmp(one->text, other->text, one->size)
			    : one == other;
}

struct reading {
	int folder;
	size_t room;
	struct operation *operation;
};

static int read_entry(struct reading *reading, const char *name, int depth, struct error *err)
{
	autoclose int fd =
		open_without_links(reading->folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct state_file file = { .name = name };
	strings names = { 0 };
	struct stat about;

	/* With reftables, refs/ may hold anything or nothing. */
	if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (fd < 0 || fstat(fd, &about) < 0)
		return fail_errno(err, "cannot read %.200s", name);
	if (S_ISDIR(about.st_mode) && depth > 0 && list_folder(fd, ".", &names) == 0) {
		FOR_EACH (inner, names)
			TRY(read_entry(reading, path_join(name, *inner), depth - 1, err));
		return 0;
	}
	if (!S_ISREG(about.st_mode))
		return fail(err, "%.200s is no plain file", name);
	if (reading->operation->files.count >= FILES_MOST || (size_t)about.st_size > reading->room)
		return fail(err, "git's state has over %d files or %zu MiB", FILES_MOST,
			    BYTES_MOST / MIB(1));
	file.text = read_rest(fd, reading->room, &file.size);
	if (!file.text)
		return fail_errno(err, "cannot read %.200s", name);
	reading->room -= file.size;
	APPEND(reading->operation->files, file);
	return 0;
}

static int read_files(const char *folder, struct owner reader, struct operation *operation,
		      struct error *err)
{
	ACT_ON_FILES_AS(reader);
	autoclose int fd = open_directory(AT_FDCWD, folder);
	struct reading reading = { .folder = fd, .room = BYTES_MOST, .operation = operation };

	*operation = (struct operation){ 0 };
	if (fd < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", folder);
	for (size_t i = 0; i < COUNT(state_kinds); i++)
		if (!strchr(state_kinds[i].pattern, '/'))
			TRY(read_entry(&reading, state_kinds[i].pattern, 0, err));
	for (const char *const *name = operation_folders; *name; name++)
		TRY(read_entry(&reading, *name, 1, err));
	return read_entry(&reading, "refs/rewritten", DEPTH_MOST, err);
}

int operation_read(const char *folder, struct owner reader, struct operation *operation,
		   struct error *err)
{
	TRY(read_files(folder, reader, operation, err));
	operation_complete(operation);
	return 0;
}

static int read_reftables(const struct repository *source, struct operation *operation,
			  struct error *err)
{
	strings lines = { 0 };

	TRY(repository_lines(source,
			     ARGUMENTS("for-each-ref", "--include-root-refs",
				       "--format=%(objectname) %(refname)", "*_*", LABELS),
			     &lines, err));
	FOR_EACH (line, lines) {
		int digits = (int)strcspn(*line, " ");
		const char *name = text_after(*line + digits, " ");

		if (name && state_kind_of(name)->is_ref)
			APPEND(operation->files,
			       (struct state_file){ .name = name,
						    .text = pool_format("%.*s\n", digits, *line),
						    .size = (size_t)digits + 1 });
	}
	return 0;
}

int operation_of(const struct repository *source, struct operation *operation, struct error *err)
{
	if (read_files(source->git_dir, source->owner, operation, err) < 0)
		return fail_within(err, "in %s", source->git_dir);
	if (access(path_join(source->git_dir, "reftable"), F_OK) == 0)
		TRY(read_reftables(source, operation, err));
	operation_complete(operation);
	return 0;
}

/* The task has no key, so each of its commits would fail. */
static struct state_file without_signing(struct state_file file)
{
	if (text_ends_with(file.name, "/gpg_sign_opt"))
		return (struct state_file){ 0 };
	if (!text_equal(file.name, "sequencer/opts"))
		return file;

	strings kept = strings_not_starting(text_split(file.text, file.size, '\n'), "\tgpg-sign");

	file.text = pool_format("%s\n", text_join(kept, "\n"));
	file.size = strlen(file.text);
	return file;
}

int operation_copy(const struct operation *operation, const char *folder, bool for_task,
		   struct error *err)
{
	FOR_EACH (each, operation->files) {
		struct state_file file = for_task ? without_signing(*each) : *each;

		if (!file.name)
			continue;

		const char *path = path_join(folder, file.name);
		autoclose int fd = make_folders(path_parent(path), 0755) < 0
					   ? -1
					   : open_without_links(AT_FDCWD, path,
								O_WRONLY | O_CREAT | O_EXCL, 0644);

		if (fd < 0 || write_all(fd, file.text, file.size) < 0)
			return fail_errno(err, "cannot write %s", path);
	}
	return 0;
}
