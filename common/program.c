#include "common/program.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/search_path.h"
#include "common/units.h"
#include "common/writable.h"

#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#define OUTPUT_MOST MIB(512)
#define TERM_GRACE SECONDS(2)
#define LOOK_PAUSE 10

static bool says_too_much(const struct program *program)
{
	struct stat about;

	return program->output_most && fstat(program->output_fd, &about) == 0 &&
	       (size_t)about.st_size > program->output_most;
}

static int await_end(const struct program *program, pid_t child, struct error *err)
{
	autoclose int handle = process_open(child);
	struct pollfd watched[] = {
		{ .fd = handle, .events = POLLIN },
		{ .fd = program->interruptible ? signals_fd() : -1, .events = POLLIN },
	};
	int64_t deadline = program->time_limit ? clock_now() + program->time_limit : NO_DEADLINE;
	int ready = handle < 0 ? -1 : 0;

	while (ready == 0 && clock_now() < deadline && !says_too_much(program))
		ready = poll(watched, COUNT(watched),
			     clock_until(progress_tick(
				     program->output_most ? clock_now() + LOOK_PAUSE : deadline)));

	if (ready > 0 && watched[0].revents)
		return 0;
	if (ready < 0)
		error_set(err, STATUS_FAILED, errno, "cannot wait for %s", program->arguments[0]);
	else if (ready == 0 && says_too_much(program))
		error_set(err, STATUS_FAILED, 0, "%s printed over %zu KiB", program->arguments[0],
			  program->output_most >> 10);
	else if (ready == 0 || signals_check(err) == 0)
		error_set(err, STATUS_FAILED, 0, "%s did not finish within %s",
			  program->arguments[0], text_from_duration(program->time_limit));
	kill(-child, SIGTERM);
	poll(watched, 1, TERM_GRACE);
	kill(-child, SIGKILL);
	process_end(&child);
	return -1;
}

const char *program_complaint(int fd)
{
	char text[600];
	ssize_t got = pread(fd, text, sizeof text, 0);

	return got > 0 ? text_join(text_split(text, (size_t)got, '\n'), "; ") : "";
}

void program_feed(struct program *program, strings items)
{
	program->input_size = 0;
	FOR_EACH (item, items)
		program->input_size += strlen(*item) + 1;

	char *end = pool_zeroed(program->input_size);

	program->input = end;
	FOR_EACH (item, items)
		end = stpcpy(end, *item) + 1;
}

/* Returns the file to run, or NULL, and gives `program` the environment to run it in. */
static const char *locate(struct program *program, struct error *err)
{
	const char *name = program->arguments[0];
	const char *search_path =
		program->search_path ? program->search_path : caller()->search_path;

	if (program->refusal) {
		error_set(err, STATUS_FAILED, 0, "%s", program->refusal);
		return NULL;
	}
	if (!program->environment)
		program->environment = (const char *const *)environ;
	if (!program->is_confined) {
		program->environment = search_path_environment(program->environment).items;
		return search_path_find(name, search_path, err);
	}

	const char *file = path_find_program(name, search_path);

	if (!file)
		error_set(err, STATUS_FAILED, 0, "cannot find %s on PATH; install it", name);
	return file;
}

int program_begin(struct program program, struct running *running, struct error *err)
{
	const char *file = locate(&program, err);
	autoclose int input = open_memory_file(program.input, program.input_size);
	autoclose int output = open_memory_file("", 0);
	autoclose int errors = open_memory_file("", 0);

	*running = (struct running){ .program = program, .pid = -1, .output = -1, .errors = -1 };
	if (!file)
		return -1;
	if (input < 0 || output < 0 || errors < 0)
		return fail_errno(err, "cannot start %s", program.arguments[0]);

	struct spawn start = {
		.file = file,
		.arguments = program.arguments,
		.environment = program.environment,
		.directory = program.directory,
		.user = program.user,
		DESCRIPTORS(program.input_fd ?: input, program.output_fd ?: output,
			    program.errors_fd ?: errors),
		.is_quoted = true,
		.death_signal = SIGTERM, /* git then removes its lock files */
	};

	TRY(running->pid = spawn(&start, err));
	running->output = take_fd(&output);
	running->errors = take_fd(&errors);
	return 0;
}

static int collect(struct running running, struct program_result *result, struct error *err)
{
	autoclose int output = running.output;
	autoclose int errors = running.errors;

	TRY(await_end(&running.program, running.pid, err));
	result->status = process_wait(running.pid);
	result->complaint = program_complaint(errors);
	result->output = read_whole(output, OUTPUT_MOST, &result->output_size);
	if (result->status < 0 || !result->output)
		return fail_errno(err, "cannot read the answer of %s",
				  running.program.arguments[0]);
	return 0;
}

int program_finish(struct running running, struct program_result *result, struct error *err)
{
	const char *name = running.program.arguments[0];
	struct program_result ignored;

	if (!result)
		result = &ignored;
	TRY(collect(running, result, err));
	if (result->status == 0)
		return 0;
	if (result->complaint[0])
		return fail(err, "%s says: %s", name, result->complaint);
	return fail(err, "%s ended with status %d", name, result->status);
}

int program_try(struct program program, struct program_result *result, struct error *err)
{
	struct running running;

	TRY(program_begin(program, &running, err));
	return collect(running, result, err);
}

int program_run(struct program program, struct program_result *result, struct error *err)
{
	struct running running;

	TRY(program_begin(program, &running, err));
	return program_finish(running, result, err);
}

int program_stream(struct program program, FILE **output, struct error *err)
{
	autoclose int file = open_memory_file("", 0);

	if (file < 0)
		return fail_errno(err, "cannot make a file in memory");
	program.output_fd = file;
	TRY(program_run(program, NULL, err));
	*output = lseek(file, 0, SEEK_SET) < 0 ? NULL : fdopen(file, "r");
	if (!*output)
		return fail_errno(err, "cannot read the answer of %s", program.arguments[0]);
	take_fd(&file);
	return 0;
}

const char *program_beside(const char *name, struct error *err)
{
	const char *self = path_resolve("/proc/self/exe");
	const char *file = path_join(self ? path_parent(self) : "/proc/self/exe", name);

	/* Whoever starts cordon itself from a checkout has chosen to trust the build there. */
	return !self || writable_reason(self) ? file : search_path_find(file, "", err);
}

int program_hold(const char *name, struct error *err)
{
	struct held {
		const char *name;
		int file;
		pid_t holder; /* a fork, such as a detached supervisor, has closed the file */
	};
	static LIST(struct held) programs;

	FOR_EACH (program, programs)
		if (text_equal(program->name, name) && program->holder == getpid())
			return program->file;

	const char *path = program_beside(name, err);
	int file = path && access(path, X_OK) == 0 ? open(path, O_PATH | O_CLOEXEC) : -1;

	if (file >= 0) {
		APPEND(programs, (struct held){ name, file, getpid() });
		return file;
	}
	if (path)
		error_set(err, STATUS_FAILED, errno, "cannot run %s", path);
	return fail_advising(err, "install all of cordon's programs in one directory");
}

pid_t program_start_own(const char *name, struct spawn wanted, struct error *err)
{
	TRY(wanted.program = program_hold(name, err));
	wanted.arguments = ARGUMENTS(name);
	return spawn(&wanted, err);
}
