#include "launcher/protocol.h"

#include "base/channel.h"
#include "base/cleanup.h"

#include <fcntl.h>
#include <stdint.h>

/* A message has a fixed number of them, so it says which are meant and which only fill a gap. */
int descriptors_send(int channel, const struct descriptors *fds)
{
	uint8_t is_meant[FD_COUNT];
	int sent[FD_COUNT];

	for (int i = 0; i < FD_COUNT; i++) {
		is_meant[i] = fds->of[i] >= 0;
		sent[i] = fds->of[is_meant[i] ? i : FD_ORDER];
	}
	return channel_send_with(channel, is_meant, sizeof is_meant, sent, FD_COUNT);
}

int descriptors_receive(int channel, struct descriptors *fds)
{
	__attribute__((cleanup(descriptors_close))) struct descriptors came = DESCRIPTORS_NONE;
	uint8_t is_meant[FD_COUNT];

	*fds = DESCRIPTORS_NONE;
	TRY(channel_receive_with(channel, is_meant, sizeof is_meant, came.of, FD_COUNT));
	for (int i = 0; i < FD_COUNT; i++)
		if (is_meant[i])
			TRY(fds->of[i] = fcntl(came.of[i], F_DUPFD_CLOEXEC, FD_COUNT));
	return 0;
}

void descriptors_close(struct descriptors *fds)
{
	for (int i = 0; i < FD_COUNT; i++)
		close_fd(&fds->of[i]);
}

int descriptors_become_streams(const int *fds, struct error *err)
{
	for (int fd = 0; fd < 3; fd++)
		if (dup2(fds[fd], fd) < 0)
			return fail_errno(err, "cannot set up the standard streams");
	return 0;
}
