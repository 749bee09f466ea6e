#include "core/channel.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

int channel_open(int *one_end, int *other_end)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	*one_end = ends[0];
	*other_end = ends[1];
	return 0;
}

int channel_send(int channel, const void *message, size_t size)
{
	return send(channel, message, size, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int channel_receive(int channel, void *message, size_t size)
{
	ssize_t got = recv(channel, message, size, MSG_TRUNC);

	/* A peer that left our message unread is reported first, ahead of its own last words. */
	if (got < 0 && errno == ECONNRESET)
		got = recv(channel, message, size, MSG_TRUNC);
	if (got == (ssize_t)size)
		return 0;
	if (got >= 0)
		errno = got == 0 ? EPIPE : EPROTO;
	return -1;
}

struct parcel {
	char byte;
	struct iovec data;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message;
};

static void parcel_prepare(struct parcel *parcel)
{
	memset(parcel, 0, sizeof *parcel);
	parcel->data = (struct iovec){ &parcel->byte, 1 };
	parcel->message.msg_iov = &parcel->data;
	parcel->message.msg_iovlen = 1;
	parcel->message.msg_control = parcel->control;
	parcel->message.msg_controllen = sizeof parcel->control;
}

int channel_send_fd(int channel, int fd)
{
	struct parcel parcel;
	struct cmsghdr *header = (struct cmsghdr *)parcel.control;

	parcel_prepare(&parcel);
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(sizeof fd);
	memcpy(CMSG_DATA(header), &fd, sizeof fd);
	return sendmsg(channel, &parcel.message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int channel_receive_fd(int channel)
{
	struct parcel parcel;
	int fd;

	parcel_prepare(&parcel);
	if (recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC) < 0)
		return -1;

	struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);

	if (!header || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof fd)) {
		errno = EPIPE;
		return -1;
	}
	memcpy(&fd, CMSG_DATA(header), sizeof fd);
	return fd;
}
