#include "launcher/command.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "launcher/delivery.h"
#include "seccomp/become.h"
#include "seccomp/landlock.h"
#include "task/limits/ulimits.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int silence(void)
{
	autoclose int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = 0; fd < 3; fd++)
		TRY(dup2(null, fd));
	return 0;
}

/*
 * A command that is a link to /proc/self/exe would run cordon's own file where the task can get
 * hold of it, on the host's writable mount. Landlock forbids that; without it, that file must be a
 * copy.
 */
static int go_through_a_copy(const struct command *command)
{
	const struct stand_in *stand_in = &command->stand_in;
	autoclose int self = stand_in->bytes ? -1 : open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	autoclose int copy =
		open_memory_file(stand_in->bytes ? stand_in->bytes : "", stand_in->size);
	strings arguments = { 0 };
	ssize_t sent = 0;

	APPEND(arguments, COMMAND_COPY);
	APPEND(arguments, command->profile);
	strings_extend(&arguments, command->words);
	while (!stand_in->bytes && (sent = sendfile(copy, self, NULL, MIB(64))) > 0)
		;
	if (sent == 0)
		fexecve(copy, (char *const *)arguments.items, environ);
	complain("without Landlock, cordon has to run a copy of itself from memory: %s",
		 strerror(errno));
	return STATUS_FAILED;
}

int command_find_stand_in(struct stand_in *stand_in, struct error *err)
{
	if (landlock_version())
		return 0;

	const char *path = program_beside("cordon-probe", err);

	if (!path)
		return -1;
	stand_in->bytes = read_file(AT_FDCWD, path, MIB(64), &stand_in->size);
	if (stand_in->bytes)
		return 0;
	error_set(err, STATUS_FAILED, errno, "without Landlock, an image needs %s", path);
	return fail_advising(err, "install it beside cordon");
}

int command_main(const void *context, int gate)
{
	const struct command *command = context;
	struct error err;

	if (probes_run(command->targets, gate) < 0 || delivery_await(gate) < 0)
		return STATUS_FAILED;
	if (ulimits_apply(command->process, &err) < 0) {
		complain_of(&err);
		return STATUS_FAILED;
	}
	if (command->unheard && silence() < 0)
		return STATUS_FAILED;
	return landlock_is_in_force() ? command_become(command->profile, command->words)
				      : go_through_a_copy(command);
}
