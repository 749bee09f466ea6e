#include "policy/agents/new_file.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <stdio.h>
#include <string.h>

static int write_draft(int folder, const char *draft, struct new_file file)
{
	autoclose int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	TRY(fd);
	TRY(write_all(fd, file.bytes, file.size ?: strlen(file.bytes)));
	TRY(fchmod(fd, file.mode));
	if (file.time)
		TRY(futimens(fd, (struct timespec[]){ *file.time, *file.time }));
	return file.is_durable ? fsync(fd) : 0;
}

int new_file_put(int folder, const char *name, struct new_file file)
{
	const char *draft = pool_format(".cordon-%s", random_hex(16));

	if (write_draft(folder, draft, file) == 0 && renameat(folder, draft, folder, name) == 0)
		return file.is_durable ? fsync(folder) : 0;

	int code = errno;

	unlinkat(folder, draft, 0);
	errno = code;
	return -1;
}
