#include "base/channel.h"

#include "base/cleanup.h"
#include "base/error.h"

#include <stdalign.h>
#include <stdbool.h>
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
	struct iovec data;
	alignas(struct cmsghdr) char control[CMSG_SPACE(CHANNEL_DESCRIPTORS_MOST * sizeof(int))];
	struct msghdr message;
};

static int parcel_prepare(struct parcel *parcel, struct iovec data, size_t count)
{
	memset(parcel, 0, sizeof *parcel);
	parcel->data = data;
	parcel->message.msg_iov = &parcel->data;
	parcel->message.msg_iovlen = 1;
	parcel->message.msg_control = parcel->control;
	parcel->message.msg_controllen = CMSG_LEN(count * sizeof(int));
	errno = E2BIG;
	return count <= CHANNEL_DESCRIPTORS_MOST ? 0 : -1;
}

int channel_send_with(int channel, const void *message, size_t size, const int *fds, size_t count)
{
	struct parcel parcel;
	struct cmsghdr *header = (struct cmsghdr *)parcel.control;

	if (parcel_prepare(&parcel, (struct iovec){ (void *)message, size }, count) < 0)
		return -1;
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = parcel.message.msg_controllen;
	memcpy(CMSG_DATA(header), fds, count * sizeof *fds);
	return sendmsg(channel, &parcel.message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int channel_send_fds(int channel, const int *fds, size_t count)
{
	return channel_send_with(channel, "", 1, fds, count);
}

/* Returns how many descriptors came. Those of a message that is refused are closed. */
static int receive_parcel(int channel, struct iovec data, int *fds, size_t least, size_t most)
{
	struct parcel parcel;

	TRY(parcel_prepare(&parcel, data, most));

	ssize_t got = recvmsg(channel, &parcel.message, MSG_CMSG_CLOEXEC);

	TRY(got);

	const struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
	size_t count = header && header->cmsg_type == SCM_RIGHTS
			       ? (header->cmsg_len - CMSG_LEN(0)) / sizeof *fds
			       : 0;
	bool is_cut = parcel.message.msg_flags & MSG_CTRUNC;

	if (count)
		memcpy(fds, CMSG_DATA(header), count * sizeof *fds);
	if ((size_t)got == data.iov_len && !is_cut && count >= least)
		return (int)count;
	while (count)
		close_fd(&fds[--count]);
	errno = got == 0 ? EPIPE : (size_t)got == data.iov_len && is_cut ? EMFILE : EPROTO;
	return -1;
}

int channel_receive_fds(int channel, int *fds, size_t most)
{
	return receive_parcel(channel, (struct iovec){ &(char){ 0 }, 1 }, fds, 0, most);
}

int channel_receive_with(int channel, void *message, size_t size, int *fds, size_t count)
{
	return receive_parcel(channel, (struct iovec){ message, size }, fds, count, count) < 0 ? -1
											       : 0;
}
