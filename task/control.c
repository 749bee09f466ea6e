#include "task/control.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/host.h"
#include "base/text.h"
#include "base/version.h"
#include "common/wait.h"

#include <sys/stat.h>
#include <sys/un.h>

/* The task's output waits while the supervisor waits for a request. */
#define REQUEST_WAIT SECONDS(2)
/* Longer than the probes of an exec may take. */
#define ANSWER_WAIT SECONDS(90)
#define OTHER_VERSION                                                                            \
	"the task was started by another version of cordon; use that one, or end the task with " \
	"'cordon stop' and start it again"

struct answer {
	int32_t status;
	int32_t code;
	char zeros[28];
	uint32_t version;
	char text[2048];
};

/* Each is the sum of its fields: there is no padding. */
_Static_assert(sizeof(struct request) == 4128 && sizeof(struct answer) == 2088,
	       "every version of cordon relies on these sizes");

/* The FNV-1a hash of the build's name. */
static uint32_t own_version(void)
{
	uint32_t hash = 2166136261U;

	for (const char *letter = RUNNER; *letter; letter++)
		hash = (hash ^ (uint8_t)*letter) * 16777619U;
	return hash;
}

static int check_version(uint32_t kind, uint32_t version, struct error *err)
{
	if (version == own_version() || kind == REQUEST_SIGNAL || kind == REQUEST_STOP)
		return 0;
	return fail(err, OTHER_VERSION);
}

/* Through the folder's descriptor, as its path can be too long for a socket. */
static int open_socket(const struct task *task, struct sockaddr_un *address, socklen_t *size)
{
	*size = unix_address(pool_format("/proc/self/fd/%d/" CONTROL_SOCKET, task->folder),
			     address);
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int control_open(const struct task *task, struct error *err)
{
	struct sockaddr_un address;
	socklen_t size;
	autoclose int fd = open_socket(task, &address, &size);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0)
		return fail_errno(err, "cannot listen on %s/" CONTROL_SOCKET, task->path);
	return take_fd(&fd);
}

void control_close(const struct task *task, int *listener)
{
	if (*listener >= 0)
		unlinkat(task->folder, CONTROL_SOCKET, 0);
	close_fd(listener);
}

/* An ordinary user's task has that user's uid, but never that user's namespace. */
static int check_peer(int peer, struct error *err)
{
	struct ucred who;
	struct stat theirs;

	if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof who }) < 0 ||
	    who.uid != geteuid() || stat(pool_format("/proc/%d/ns/user", who.pid), &theirs) < 0 ||
	    theirs.st_ino != namespace_of_self("user"))
		return fail(err,
			    "only whoever started a task can change it, and not from a sandbox");
	return 0;
}

int control_await(int peer)
{
	return wait_readable(peer, REQUEST_WAIT) ? 0 : -1;
}

static int receive_request(int peer, struct request *request, struct error *refusal)
{
	TRY(check_peer(peer, refusal));
	TRY(control_await(peer));
	if (channel_receive(peer, request, sizeof *request) < 0)
		return errno == EPROTO ? fail(refusal, OTHER_VERSION) : -1;
	request->hosts[sizeof request->hosts - 1] = '\0';
	return check_version(request->kind, request->version, refusal);
}

int control_take(int listener, struct request *request)
{
	POOL_SCOPE;
	autoclose int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct error refusal = { 0 };

	TRY(peer);
	if (receive_request(peer, request, &refusal) == 0)
		return take_fd(&peer);
	if (refusal.status)
		control_answer(peer, &refusal);
	return -1;
}

void control_answer(int peer, const struct error *outcome)
{
	struct answer answer = { .status = outcome->status,
				 .code = outcome->code,
				 .version = own_version() };

	text_copy(answer.text, sizeof answer.text, outcome->text);
	channel_send(peer, &answer, sizeof answer);
}

static int fail_not_running(const struct task *task, struct error *err)
{
	error_set(err, STATUS_FAILED, 0, "the task '%s' is not running; see 'cordon ps'",
		  task->name);
	err->code = ECONNREFUSED;
	return -1;
}

int control_connect(const struct task *task, struct error *err)
{
	struct sockaddr_un address;
	socklen_t size;
	autoclose int fd = open_socket(task, &address, &size);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) < 0)
		return errno == ENOENT || errno == ECONNREFUSED
			       ? fail_not_running(task, err)
			       : fail_errno(err, "cannot reach the task '%s'", task->name);
	return take_fd(&fd);
}

void control_tell(int connection, const struct request *request)
{
	struct request message = *request;

	message.version = own_version();
	/* If that fails, it has answered already. */
	channel_send(connection, &message, sizeof message);
}

int control_send(const struct task *task, const struct request *request, struct error *err)
{
	int connection = control_connect(task, err);

	if (connection >= 0)
		control_tell(connection, request);
	return connection;
}

int control_hear(const struct task *task, int connection, enum request_kind kind, struct error *err)
{
	struct answer answer;

	if (!wait_readable(connection, ANSWER_WAIT))
		return fail_errno(err, "the supervisor of '%s' did not answer", task->name);
	if (channel_receive(connection, &answer, sizeof answer) < 0)
		return fail_not_running(task, err);
	*err = (struct error){ .status = answer.status, .code = answer.code };
	memcpy(err->text, answer.text, sizeof answer.text - 1);
	return err->status ? -1 : check_version(kind, answer.version, err);
}

int control_ask(const struct task *task, const struct request *request, struct error *err)
{
	autoclose int connection = control_send(task, request, err);

	return connection < 0 ? -1 : control_hear(task, connection, request->kind, err);
}
