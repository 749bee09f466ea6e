#include "task/control.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/host.h"

#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>

/* The task's output waits while the supervisor waits for a request. */
#define REQUEST_WAIT SECONDS(2)
/* Longer than the probes of a guest may take. */
#define ANSWER_WAIT SECONDS(90)

/* Through the folder's descriptor, as its path can be too long for a socket. */
static int open_socket(const struct task *task, struct sockaddr_un *address, socklen_t *size)
{
	*size = unix_address(pool_format("/proc/self/fd/%d/" CONTROL_SOCKET, task->folder),
			     address);
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int await_message(int fd, int64_t wait)
{
	errno = ETIMEDOUT;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)wait) == 1 ? 0 : -1;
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

static int receive_request(int peer, struct request *request)
{
	TRY(await_message(peer, REQUEST_WAIT));
	*request = (struct request){ REQUEST_ALLOW };
	if (recv(peer, NULL, 0, MSG_PEEK | MSG_TRUNC) == sizeof request->allow)
		TRY(channel_receive(peer, &request->allow, sizeof request->allow));
	else
		TRY(channel_receive(peer, request, sizeof *request));
	request->allow.hosts[sizeof request->allow.hosts - 1] = '\0';
	return 0;
}

int control_take(int listener, struct request *request)
{
	autoclose int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct error refusal = { 0 };

	TRY(peer);
	if (check_peer(peer, &refusal) < 0) {
		channel_send(peer, &refusal, sizeof refusal);
		return -1;
	}
	TRY(receive_request(peer, request));
	return take_fd(&peer);
}

int control_receive_fds(int peer, int *fds, size_t most)
{
	return await_message(peer, REQUEST_WAIT) < 0 ? -1 : channel_receive_fds(peer, fds, most);
}

static int fail_not_running(const struct task *task, struct error *err)
{
	bool is_of_old = json_object_get(task->facts, "started") &&
			 !json_object_get(task->facts, "detached");

	error_set(err, STATUS_FAILED, 0, "the task '%s' is not running%s; see 'cordon ps'",
		  task->name, is_of_old ? ", or an earlier cordon started it" : "");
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
	/* If that fails, it has answered already. */
	if (request->kind == REQUEST_ALLOW)
		channel_send(connection, &request->allow, sizeof request->allow);
	else
		channel_send(connection, request, sizeof *request);
}

int control_send(const struct task *task, const struct request *request, struct error *err)
{
	int connection = control_connect(task, err);

	if (connection >= 0)
		control_tell(connection, request);
	return connection;
}

int control_hear(const struct task *task, int connection, struct error *err)
{
	if (await_message(connection, ANSWER_WAIT) < 0)
		return fail_errno(err, "the supervisor of '%s' did not answer", task->name);
	if (channel_receive(connection, err, sizeof *err) < 0)
		return fail_not_running(task, err);
	error_end_texts(err);
	return err->status ? -1 : 0;
}

int control_ask(const struct task *task, const struct request *request, struct error *err)
{
	autoclose int connection = control_send(task, request, err);

	return connection < 0 ? -1 : control_hear(task, connection, err);
}
