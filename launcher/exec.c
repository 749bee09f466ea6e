#include "launcher/exec.h"

#include "base/channel.h"
#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "launcher/command.h"
#include "policy/plan/environment.h"

#include <string.h>
#include <sys/stat.h>

/* The terminal's plan as it is, and then the rest as a line of JSON. */
int guest_order_write(const struct guest_order *order)
{
	json_auto_t *rest =
		json_pack("{so so so* sb sb}", "command", json_byte_list(order->command),
			  "variables", json_byte_list(order->variables), "directory",
			  order->directory ? json_bytes(order->directory) : NULL, "unheard",
			  order->unheard, "terminal", order->has_terminal);
	autoclose int file = open_memory_file((const char *)&order->pty, sizeof order->pty);

	if (file < 0 || lseek(file, 0, SEEK_END) < 0 || json_dumpfd(rest, file, JSON_COMPACT) < 0)
		return -1;
	return take_fd(&file);
}

int guest_order_read(int file, struct guest_order *order, struct error *err)
{
	struct stat about = { 0 };

	fstat(file, &about);

	/* By position, as the supervisor and the guest's process share the file's offset. */
	size_t size = (size_t)about.st_size;
	char *bytes = pool_zeroed(size + sizeof order->pty + 1);
	bool is_whole = pread(file, bytes, size, 0) == (ssize_t)size;
	json_auto_t *rest = is_whole ? json_loads(bytes + sizeof order->pty, 0, NULL) : NULL;

	memcpy(&order->pty, bytes, sizeof order->pty);
	order->command = json_get_byte_list(rest, "command");
	order->variables = json_get_byte_list(rest, "variables");
	order->directory = json_get_bytes(rest, "directory");
	order->unheard = json_get_flag(rest, "unheard");
	order->has_terminal = json_get_flag(rest, "terminal");
	return order->command.count
		       ? 0
		       : fail(err, "the task was started by another version of cordon");
}

/* init has no standard streams, so some of them have come with those numbers. */
static int arrange_descriptors(int *fds)
{
	for (int i = 0; i < GUEST_DESCRIPTORS; i++)
		TRY(fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, 3));
	for (int fd = 0; fd < 3; fd++)
		TRY(dup2(fds[fd], fd));
	return process_close_others(fds + 3, GUEST_DESCRIPTORS - 3);
}

static int prepare(const int *fds, struct guest_order *order, struct plan *plan, int *terminal,
		   struct error *err)
{
	TRY(guest_order_read(fds[GUEST_ORDER], order, err));
	order->pty.channel = fds[GUEST_TERMINAL];
	FOR_EACH (variable, order->variables)
		environment_set(&plan->environment, *variable);
	/* By name, as the folder that init is in may have been replaced. */
	const char *directory =
		path_tidy(order->directory ? order->directory : ".", plan->directory);

	if (chdir(directory) < 0)
		return fail_errno(err, "cannot start in %s", directory);
	if (setsid() < 0)
		return fail_errno(err, "cannot make a session");
	return pty_create(order->has_terminal ? &order->pty : NULL, terminal, err);
}

static _Noreturn void attend(struct plan plan, const struct command *first, int *fds)
{
	struct guest_order order;
	struct error err = { 0 };
	int terminal = -1;

	if (arrange_descriptors(fds) < 0)
		_exit(STATUS_FAILED);
	if (prepare(fds, &order, &plan, &terminal, &err) < 0) {
		channel_send(fds[GUEST_CONTROL], &err, sizeof err);
		_exit(STATUS_FAILED);
	}

	struct probe_targets targets = *first->targets;

	/* They were found before the first command, and the user may have linked them anew since.
	 */
	targets.linked = (places){ 0 };

	const struct command command = { &targets,	 order.command.items, first->profile,
					 first->process, first->stand_in,     order.unheard };
	const struct job job = { command_main, &command, .extra = fds[GUEST_GATE], .handover = -1,
				 .pty = order.has_terminal ? &order.pty : NULL };
	int status =
		job_attend(&plan, &job, (struct attendance){ fds[GUEST_CONTROL], terminal, -1 });

	_exit(channel_send(fds[GUEST_CONTROL], &status, sizeof status) < 0);
}

/* If it cannot be let in, its descriptors close, which tells both who wait for it. */
void guest_admit(const struct plan *plan, const struct job *job, int control)
{
	int fds[GUEST_DESCRIPTORS];
	int count = channel_receive_fds(control, fds, COUNT(fds));
	pid_t child = count == GUEST_DESCRIPTORS ? fork() : 1;
	struct error err = { 0 };

	if (child == 0)
		attend(*plan, job->context, fds);
	if (child < 0) {
		error_set(&err, STATUS_FAILED, errno, "the task has no room for another process");
		channel_send(fds[GUEST_CONTROL], &err, sizeof err);
	}
	for (int i = 0; i < count; i++)
		close_fd(&fds[i]);
}
