/* docker cp and docker export: their operands, and the host's end of a copy. */
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/cp_host.h"
#include "cli/docker/copiers.h"
#include "cli/docker/stored.h"
#include "common/caller.h"
#include "common/links.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define STREAM "-"

struct operand {
	const char *container; /* NULL for a path of the host's */
	const char *path;
};

static struct operand split(const char *word)
{
	const char *colon = strchr(word, ':');

	if (!colon || colon == word || word[0] == '/' || word[0] == '.')
		return (struct operand){ .path = word };
	return (struct operand){ .container = pool_slice(word, (size_t)(colon - word)),
				 .path = colon + 1 };
}

static int make_absolute(const char *given, const char **path, struct error *err)
{
	if (given[0] != '/' && !caller()->directory)
		return fail(err, "the current folder is gone; go to another");
	*path = copy_path_tidy(given, caller()->directory ?: "/");
	return 0;
}

/* Its end is to be the folder itself, or else an entry of the folder around it. */
static int open_outer(struct copy_job *job, const char *real, bool is_folder, struct error *err)
{
	const char *folder = is_folder ? real : path_parent(real);

	job->outer.path = is_folder ? "/" : path_join("/", path_name(real));
	job->folder = open_directory(AT_FDCWD, folder);
	return job->folder < 0 ? fail_errno(err, "cannot open %s", folder) : 0;
}

/* `top` is the host's path for the top of the stream. */
static void withhold_beneath(const char *top, strings paths, struct copy_order *order)
{
	FOR_EACH (path, paths)
		if (path_beneath(*path, top))
			APPEND(order->withheld,
			       pool_format("%s%s", order->name, path_below(*path, top)));
	strings_sort_unique(&order->withheld);
}

static int withhold(const struct task *task, const char *real, struct copy_order *order,
		    struct error *err)
{
	strings hidden;

	TRY(cp_find_hidden(task, &hidden, err));
	hidden = cp_hidden_at(real, task->record.workspace, hidden);
	if (path_within_any(real, hidden))
		return fail(err,
			    "%s is hidden from tasks; 'cordon why' tells by which rule. Start the "
			    "container with --secret, or mount it by name",
			    real);
	withhold_beneath(real, hidden, order);
	return 0;
}

static int find_source(const struct task *task, const char *given, bool follows,
		       struct copy_job *job, struct error *err)
{
	const char *path;
	const char *real;
	struct stat about;

	TRY(make_absolute(given, &path, err));
	if (fstatat(AT_FDCWD, path, &about, follows ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? fail(err, "lstat %s: no such file or directory", path)
				       : fail_errno(err, "lstat %s", path);
	TRY(cp_resolve(S_ISLNK(about.st_mode) ? path_parent(path) : path, &real, err));
	if (S_ISLNK(about.st_mode))
		real = path_join(real, path_name(path));
	job->outer = (struct copy_order){ PLACE_HOST, .packs = true, .name = copy_path_name(path) };
	TRY(withhold(task, real, &job->outer, err));
	return open_outer(job, real, S_ISDIR(about.st_mode), err);
}

/* An earlier copy may have left a link there, in a folder that no task has had. */
static int resolve_output(const char *path, const char **real, struct error *err)
{
	const char *link = path_stray_link(path, caller()->home);

	if (link)
		return fail(err,
			    "%s is a link that a task could have made; if you mean %s, name that",
			    link, path_resolve_start(path));
	if (!S_ISDIR(file_mode(AT_FDCWD, path_parent(path), 0)))
		return fail(err, "invalid output path: directory \"%s\" does not exist",
			    path_parent(path));
	if (file_exists(AT_FDCWD, path) && !file_mode(AT_FDCWD, path, 0))
		return fail(err, "invalid output path: the link %s leads nowhere; remove it", path);
	TRY(cp_resolve(path, real, err));

	mode_t mode = file_mode(AT_FDCWD, *real, AT_SYMLINK_NOFOLLOW);

	if (mode && !S_ISDIR(mode) && !S_ISREG(mode))
		return fail(err,
			    "invalid output path: \"%s\" must be a directory or a regular file",
			    path);
	return 0;
}

/* The user has named the landing itself, and the container all that is below it. */
static int guard(const struct task *task, const char *landing, struct copy_order *order,
		 struct error *err)
{
	struct cp_guards guards;

	TRY(cp_find_guards(task, landing, &guards, err));
	withhold_beneath(landing, guards.paths, order);
	order->is_for_host = true;
	order->landing = guards.top ? path_below(landing, guards.top) : NULL;
	order->rules = guards.rules;
	return 0;
}

static int find_destination(const struct task *task, const char *given, struct copy_job *job,
			    struct error *err)
{
	const char *path;
	const char *real;

	TRY(make_absolute(given, &path, err));
	TRY(resolve_output(path_tidy(path, "/"), &real, err));

	bool is_folder = S_ISDIR(file_mode(AT_FDCWD, real, 0));

	if (is_folder && strcasecmp(job->inner.name, ".git") == 0)
		return fail(err, "a .git is never copied out, as git would run what a task put "
				 "there; '-' as the destination gives it as a tar stream");
	TRY(guard(task, is_folder ? path_tidy(job->inner.name, real) : real, &job->inner, err));
	TRY(open_outer(job, real, is_folder, err));
	if (!is_folder && copy_path_wants_folder(path))
		job->outer.path = path_join(job->outer.path, "");
	return 0;
}

/* As a descriptor of its own, since the launch of a visit replaces standard input. */
static int take_stream(int fd, const char *advice, struct copy_job *job, struct error *err)
{
	if (isatty(fd))
		return fail(err, "cowardly refusing to %s a terminal; %s",
			    fd == STDIN_FILENO ? "read a tar stream from" : "save to", advice);
	job->stream = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return job->stream < 0 ? fail_errno(err, "cannot use the tar stream") : 0;
}

static int prepare_out(const struct docker_request *request, const struct task *task,
		       struct operand source, const char *target, struct copy_job *job,
		       struct error *err)
{
	const char *path = copy_path_tidy(source.path, "/");

	job->inner = (struct copy_order){ PLACE_CONTAINER, .packs = true, .path = path,
					  .name = copy_path_name(path),
					  .follows = request->follows_link };
	return text_equal(target, STREAM) ? take_stream(STDOUT_FILENO, "redirect it", job, err)
					  : find_destination(task, target, job, err);
}

static int prepare_in(const struct docker_request *request, const struct task *task,
		      const char *source, struct operand target, struct copy_job *job,
		      struct error *err)
{
	job->inner = (struct copy_order){ PLACE_CONTAINER, .path = copy_path_tidy(target.path, "/"),
					  .is_users_stream = text_equal(source, STREAM) };
	if (!job->inner.is_users_stream)
		return find_source(task, source, request->follows_link, job, err);
	return take_stream(STDIN_FILENO, "pipe one in", job, err);
}

static int check_operands(struct operand source, struct operand target, struct error *err)
{
	if (!source.container && !source.path[0])
		return fail(err, "source can not be empty");
	if (!target.container && !target.path[0])
		return fail(err, "destination can not be empty");
	if (source.container && target.container)
		return fail(err,
			    "copying between containers is not supported; pipe one 'docker cp' "
			    "into another with '-', or write ./ before a path with a colon");
	if (!source.container && !target.container)
		return fail(err, "must specify at least one container source, as CONTAINER:PATH");
	if (!source.path[0] || !target.path[0])
		return fail(err, "path cannot be empty; write CONTAINER:PATH");
	return 0;
}

static int copy(struct docker_request *request, struct error *err)
{
	autoendcopy struct copy_job job = COPY_JOB_NONE;
	const struct operand source = split(request->operands.items[0]);
	const struct operand target = split(request->operands.items[1]);
	bool tells =
		request->quietly ? text_equal(request->quietly, "false") : isatty(STDOUT_FILENO);
	autoclosetask struct task task = TASK_CLOSED;
	struct state state;

	TRY(check_operands(source, target, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, source.container ?: target.container, &task, err));
	TRY(source.container ? prepare_out(request, &task, source, target.path, &job, err)
			     : prepare_in(request, &task, source.path, target, &job, err));
	TRY(copy_job_run(&job, &task, err));
	if (tells && !text_equal(request->operands.items[1], STREAM))
		fprintf(stderr, "Successfully copied %s to %s\n", docker_size(job.bytes),
			text_printable(request->operands.items[1]));
	return 0;
}

/* The file takes its name only once it is whole. */
static int export_to_file(struct task *task, const char *given, struct copy_job *job,
			  struct error *err)
{
	const char *draft = pool_format(".cordon-%s", random_hex(16));
	const char *path;
	const char *real;

	TRY(make_absolute(given, &path, err));
	TRY(resolve_output(path_tidy(path, "/"), &real, err));
	if (copy_path_wants_folder(path) || S_ISDIR(file_mode(AT_FDCWD, real, 0)))
		return fail(err, "invalid output path: %s is a directory; name a file", path);

	autoclose int folder = open_directory(AT_FDCWD, path_parent(real));

	job->stream =
		folder < 0 ? -1
			   : openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (job->stream < 0)
		return fail_errno(err, "cannot write %s", path);

	int result = copy_job_run(job, task, err);

	if (result == 0 && (close(take_fd(&job->stream)) < 0 ||
			    renameat(folder, draft, folder, path_name(real)) < 0))
		result = fail_errno(err, "cannot write %s", path);
	if (result < 0)
		unlinkat(folder, draft, 0);
	return result;
}

static int export(struct docker_request *request, struct error *err)
{
	autoendcopy struct copy_job job = COPY_JOB_NONE;
	autoclosetask struct task task = TASK_CLOSED;
	struct state state;

	job.inner = (struct copy_order){ PLACE_BARE_ROOT, .packs = true, .path = "/", .name = "" };
	TRY(state_open(&state, err));
	TRY(task_find(&state, request->operands.items[0], &task, err));
	/* What is hidden in that folder is covered by mounts, which an export sheds. */
	if (text_after(task.record.image_digest ?: "", "folder:"))
		return fail(err,
			    "the image of %s is a folder of the host's; use 'docker cp %s:/ -'",
			    task.name, task.name);
	if (request->output && request->output[0])
		return export_to_file(&task, request->output, &job, err);
	TRY(take_stream(STDOUT_FILENO, "use the -o flag or redirect", &job, err));
	return copy_job_run(&job, &task, err);
}

/* clang-format off */
static const struct docker_flag cp_flags[] = {
	/* With one uid, what goes in is the task's anyway. */
	{ "archive", 'a', NULL },
	{ "follow-link", 'L', NULL, flag_set_switch, REQUEST_FIELD(follows_link) },
	{ "quiet", 'q', NULL, flag_set_text, REQUEST_FIELD(quietly) },
	{ 0 },
};

static const struct docker_flag export_flags[] = {
	{ "output", 'o', "FILE", flag_set_text, REQUEST_FIELD(output) },
	{ 0 },
};

const struct docker_command docker_cp_commands[] = {
	{ "cp,container cp", "CONTAINER:SRC DEST|-, or SRC|- CONTAINER:DEST", NULL, cp_flags, 2, 2,
	  .carry_out = copy, .takes_paths = true },
	{ "export,container export", "CONTAINER", NULL, export_flags, 1, 1, .carry_out = export },
	{ 0 },
};
/* clang-format on */
