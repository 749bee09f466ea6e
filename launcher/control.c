#include "launcher/control.h"

#include "core/channel.h"
#include "core/cleanup.h"
#include "core/clock.h"
#include "core/text.h"
#include "launcher/widen.h"

#include <sys/stat.h>
#include <sys/un.h>

/* The task's output waits while the supervisor waits for a request. */
#define REQUEST_WAIT SECONDS(2)
#define ANSWER_WAIT SECONDS(30)

/* Through the folder's descriptor, as its path can be too long for a socket. */
static int open_socket(const struct task *task, struct sockaddr_un *address, socklen_t *size)
{
	*size = unix_address(pool_format("/proc/self/fd/%d/" CONTROL_SOCKET, task->folder),
			     address);
	return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int receive_within(int fd, int64_t wait, void *message, size_t size)
{
	errno = ETIMEDOUT;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)wait) == 1
		       ? channel_receive(fd, message, size)
		       : -1;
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

void control_serve(int listener, struct egress *egress)
{
	autoclose int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct allow_request request;
	struct error answer = { 0 };

	if (peer < 0)
		return;
	if (check_peer(peer, &answer) == 0) {
		if (receive_within(peer, REQUEST_WAIT, &request, sizeof request) < 0)
			return;
		request.hosts[sizeof request.hosts - 1] = '\0';
		widen(egress, text_words(request.hosts), request.may_be_private, &answer);
	}
	channel_send(peer, &answer, sizeof answer);
}

int control_ask(const struct task *task, const struct allow_request *request, struct error *err)
{
	struct sockaddr_un address;
	socklen_t size;
	autoclose int fd = open_socket(task, &address, &size);

	if (fd < 0 || connect(fd, (struct sockaddr *)&address, size) < 0)
		return errno == ENOENT || errno == ECONNREFUSED
			       ? fail(err, "the task '%s' is not running; see 'cordon ps'",
				      task->name)
			       : fail_errno(err, "cannot reach the task '%s'", task->name);
	/* If that fails, it has answered already. */
	channel_send(fd, request, sizeof *request);
	if (receive_within(fd, ANSWER_WAIT, err, sizeof *err) < 0)
		return fail_errno(err, "the supervisor of '%s' did not answer", task->name);
	err->text[sizeof err->text - 1] = '\0';
	return err->status ? -1 : 0;
}
