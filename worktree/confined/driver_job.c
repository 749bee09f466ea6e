#include "base/spawn.h"
#include "worktree/confined/jobs.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "worktree/host/packets.h"

#include <poll.h>
#include <signal.h>
#include <sys/inotify.h>

#define PACKED_REFS ".git/packed-refs"

enum { FAILED = 1 };

/* A long-running filter. */
struct server {
	const char *command;
	pid_t pid; /* 0 while there is none */
	int to;
	int from;
	strings capabilities;
	int errors;
};

static const char *file_of(size_t number, enum input input)
{
	return pool_format(INNER_DRIVER_FILES "/%zu.%d", number, input);
}

/* What git puts for %LETTER, or NULL. */
static const char *placeholder(const struct question *question, size_t number, char letter)
{
	static const char files[] = "OAB";
	static const char labels[] = "LSXY";
	const char *file = letter ? strchr(files, letter) : NULL;
	const char *label = letter ? strchr(labels, letter) : NULL;

	if (letter == '%')
		return "%";
	if (letter == (question->action == ACTION_MERGE ? 'P' : 'f'))
		return text_shell_word(question->path);
	if (question->action != ACTION_MERGE)
		return NULL;
	if (file)
		return file_of(number, (enum input)(file - files));
	if (label && (size_t)(label - labels) < question->labels.count)
		return text_shell_word(question->labels.items[label - labels]);
	return NULL;
}

static const char *expand(const char *command, const struct question *question, size_t number)
{
	const char *rest = command;
	strings pieces = { 0 };

	for (const char *sign; (sign = strchr(rest, '%'));) {
		const char *value = placeholder(question, number, sign[1]);

		APPEND(pieces,
		       pool_format("%.*s%s", (int)(sign - rest), rest, value ? value : "%"));
		rest = sign + (value ? 2 : 1);
	}
	APPEND(pieces, rest);
	return text_join(pieces, "");
}

static pid_t start(const char *command, int input, int output, int errors)
{
	/* spawn() would put /dev/null there, and the result would pass for an empty file. */
	if (input < 0 || output < 0)
		return -1;
	return spawn(&(struct spawn){ .file = "/bin/sh",
				      .arguments = ARGUMENTS("sh", "-c", command),
				      .environment = (const char *const *)environ,
				      DESCRIPTORS(input, output, errors),
				      .keeps_session = true,
				      .is_quoted = true },
		     IGNORED);
}

static int run(const char *command, int input, int output, int errors)
{
	pid_t child = start(command, input, output, errors);

	return child < 0 ? -1 : process_wait(child);
}

static int start_server(struct server *server)
{
	int requests[2];
	int replies[2];

	if (pipe2(requests, O_CLOEXEC) < 0)
		return -1;

	autoclose int input = requests[0];

	server->to = requests[1];
	if (pipe2(replies, O_CLOEXEC) < 0)
		return -1;
	server->from = replies[0];
	server->pid = start(server->command, input, replies[1], server->errors);
	close(replies[1]);
	close_fd(&input);
	server->capabilities = (strings){ 0 };
	TRY(packets_send_lines(server->to, ARGUMENTS("git-filter-client", "version=2")));
	TRY(packets_take_lines(server->from, &(strings){ 0 }));
	TRY(packets_send_lines(server->to, ARGUMENTS("capability=clean", "capability=smudge")));
	TRY(packets_take_lines(server->from, &server->capabilities));
	strings_sort_unique(&server->capabilities);
	return 0;
}

static int ask_server(struct server *server, const struct question *question, int input, int output)
{
	const char *action = action_names[question->action];
	strings lines = { 0 };

	if (!server->pid)
		TRY(start_server(server));
	if (!strings_contain(server->capabilities, pool_format("capability=%s", action)))
		return run("cat", input, output, server->errors);
	TRY(packets_send_lines(server->to, ARGUMENTS(pool_format("command=%s", action),
						     pool_format("pathname=%s", question->path))));
	TRY(packets_send_file(server->to, input));
	/* The status comes before the content, and may be taken back behind it. */
	for (int turn = 0; turn < 2; turn++) {
		TRY(turn ? packets_take_file(server->from, output) : 0);
		TRY(packets_take_lines(server->from, &lines));

		const char *status = packets_value(lines, "status");

		if (!status || !text_equal(status, "success"))
			return -1;
	}
	return 0;
}

/* One that has failed may be anywhere in its protocol, so the next file gets a new one. */
static void end_server(struct server *server, int errors)
{
	close_fd(&server->to);
	close_fd(&server->from);
	process_end(&server->pid);
	server->pid = 0;

	const char *complaint = program_complaint(server->errors);

	if (write_all(errors, complaint, strlen(complaint)) < 0 || ftruncate(server->errors, 0) < 0)
		_exit(FAILED);
	lseek(server->errors, 0, SEEK_SET);
}

static int answer(struct server *server, const struct git_order *order, size_t number)
{
	const struct question *question = &order->asked.items[number];
	bool merges = question->action == ACTION_MERGE;
	autoclose int errors = open(pool_format(INNER_DRIVER_FILES "/%zu.err", number),
				    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	autoclose int input =
		open(merges ? "/dev/null" : file_of(number, INPUT_BASE), O_RDONLY | O_CLOEXEC);
	autoclose int output = open(merges ? "/dev/null" : file_of(number, INPUT_OURS),
				    O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (errors < 0 || input < 0 || output < 0)
		return -1;
	if (!order->is_process)
		return run(expand(order->command, question, number), input, output, errors);
	if (ask_server(server, question, input, output) == 0)
		return 0;
	end_server(server, errors);
	return FAILED;
}

/* No ref has a file of its own here, so git turns to packed-refs whenever it looks one up. */
static int watch_refs(void)
{
	autoclose int watch = inotify_init1(IN_CLOEXEC);

	if (watch < 0 || create_file(AT_FDCWD, PACKED_REFS, "") < 0 ||
	    inotify_add_watch(watch, PACKED_REFS, IN_OPEN) < 0)
		return -1;
	return take_fd(&watch);
}

int confined_run_driver(const struct git_order *order, int outcomes, struct error *err)
{
	autoclose int watch = watch_refs();
	autoclose int errors = open_memory_file("", 0);
	struct server server = {
		.command = order->command, .to = -1, .from = -1, .errors = errors
	};

	if (errors < 0)
		return fail_errno(err, "cannot make a file in memory");
	signal(SIGPIPE, SIG_IGN);
	for (size_t number = 0; number < order->asked.count; number++) {
		struct driver_outcome outcome = {
			.status = (uint8_t)answer(&server, order, number),
		};

		outcome.sought_history =
			watch < 0 ||
			poll(&(struct pollfd){ .fd = watch, .events = POLLIN }, 1, 0) != 0;
		if (write_all(outcomes, &outcome, sizeof outcome) < 0)
			return fail_errno(err, "cannot tell what the driver did");
	}
	return 0;
}
