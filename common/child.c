#include "common/child.h"

#include "base/process.h"

#include <sys/mman.h>
#include <unistd.h>

void *child_share(size_t size)
{
	void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

struct child child_fork(void)
{
	struct error *outcome = child_share(sizeof *outcome);

	return (struct child){ .pid = outcome ? fork() : -1, .outcome = outcome };
}

void child_exit(struct child child, int result, const struct error *err)
{
	if (result < 0)
		*child.outcome = *err;
	_exit(result < 0);
}

int child_wait(struct child child, const char *name, struct error *err)
{
	int status =
		child.pid < 0 ? fail_errno(err, "cannot start %s", name) : process_wait(child.pid);

	if (child.pid > 0 && status != 0 && child.outcome->status)
		*err = *child.outcome;
	else if (child.pid > 0 && status != 0)
		error_set(err, STATUS_FAILED, 0, "%s was killed", name);
	if (child.outcome)
		munmap(child.outcome, sizeof *child.outcome);
	return status ? -1 : 0;
}
