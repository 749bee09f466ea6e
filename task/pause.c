#include "task/pause.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define STOP_WAIT SECONDS(5)
/* For a call that waits for a disk to return. A parent in vfork() looks the same, for good. */
#define DISK_WAIT 200

/*
 * In the task's folder, for two record locks. By the first, others learn who holds a long pause.
 * They share the second while they rely on that, and the holder takes it to begin and to end.
 */
#define LOCK_FILE "pause.lock"

enum { PF_FORKNOEXEC = 0x40 };
enum { BYTE_OF_HOLDER, BYTE_OF_CHANGE };

struct pause {
	pid_list *threads;
	pid_t holder;	     /* of a long pause, or 0 */
	unsigned char *seen; /* a bit for each thread id */
	bool is_unsettled;
	bool waits_for_disk;
};

/*
 * The processes that attend to `cordon exec` are forks of init that never ran a program, and so are
 * closed to us as init is. They touch no file of the task's. A link that is merely too long to be
 * read proves nothing: any process of the task can have one.
 */
static bool is_cordons_own(pid_t thread, const struct process_facts *facts)
{
	return (facts->flags & PF_FORKNOEXEC) &&
	       !read_link(AT_FDCWD, pool_format("/proc/%d/exe", thread)) &&
	       (errno == EACCES || errno == ENOENT);
}

static int stop_thread(struct pause *pause, pid_t process, pid_t thread, struct error *err)
{
	struct process_facts facts;
	bool is_new = !(pause->seen[thread / CHAR_BIT] & 1 << thread % CHAR_BIT);
	bool is_held = is_new && pause->holder &&
		       process_figure(thread, "status", "\nTracerPid:") == pause->holder;
	bool is_stopped = !is_new || is_held ||
			  (ptrace(PTRACE_SEIZE, thread, 0, 0) == 0 &&
			   ptrace(PTRACE_INTERRUPT, thread, 0, 0) == 0);
	int code = errno;

	if (is_new && is_stopped) {
		pause->seen[thread / CHAR_BIT] |= (unsigned char)(1 << thread % CHAR_BIT);
		pause->is_unsettled = true;
		APPEND(*pause->threads, thread);
		return 0;
	}
	if (process_look(process, thread, &facts) < 0 || strchr("ZX", facts.state))
		return 0;
	if (is_stopped) {
		pause->is_unsettled |= !strchr("tTD", facts.state);
		pause->waits_for_disk |= facts.state == 'D';
		return 0;
	}
	if (is_cordons_own(thread, &facts))
		return 0;
	errno = code;
	return fail_errno(err, "process %d, which may be in a debugger, cannot be stopped",
			  process);
}

static int add_children(pid_t process, pid_t thread, pid_list *queue, struct error *err)
{
	if (process_add_children(process, thread, queue) < 0 &&
	    access(pool_format("/proc/%d/task/%d", process, thread), F_OK) == 0)
		return fail_errno(err, "cannot list the children of process %d", process);
	return 0;
}

/* Parents first, so that they start no more. */
static int go_round(struct pause *pause, pid_t init, struct error *err)
{
	pid_list queue = { 0 };

	TRY(add_children(init, init, &queue, err));
	for (size_t i = 0; i < queue.count; i++) {
		pid_t process = queue.items[i];

		FOR_EACH (thread, process_threads(process)) {
			TRY(stop_thread(pause, process, *thread, err));
			TRY(add_children(process, *thread, &queue, err));
		}
	}
	return 0;
}

static int stop_all(pid_t init, pid_t holder, pid_list *threads, struct error *err)
{
	struct pause pause = { .threads = threads,
			       .holder = holder,
			       .seen = pool_zeroed(PID_MOST / CHAR_BIT + 1) };
	int64_t began = clock_now();

	/* A process that ends hands its children to init, behind our back. So two quiet rounds. */
	for (int quiet = 0; quiet < 2;) {
		pause.is_unsettled = pause.waits_for_disk = false;
		TRY(go_round(&pause, init, err));
		if (!pause.is_unsettled &&
		    (!pause.waits_for_disk || clock_now() > began + DISK_WAIT)) {
			quiet++;
			continue;
		}
		if (clock_now() > began + STOP_WAIT)
			return fail(err, "the task's processes did not stop");
		quiet = 0;
		usleep(200);
	}
	return 0;
}

static struct flock one_byte(short type, off_t byte)
{
	return (struct flock){ .l_type = type, .l_start = byte, .l_len = 1 };
}

static int set_lock(int file, short type, off_t byte)
{
	struct flock lock = one_byte(type, byte);

	return fcntl(file, F_SETLKW, &lock);
}

/* Whoever comes first makes it, or a long pause could begin in the middle of a short one. */
static int open_lock(const char *folder)
{
	return open_without_links(AT_FDCWD, path_join(folder, LOCK_FILE), O_RDWR | O_CREAT, 0600);
}

int pause_task(const char *folder, pid_t init, pid_list *threads, struct error *err)
{
	/* Open, and so locked, for as long as this process lives. */
	int file = open_lock(folder);
	struct flock holder = one_byte(F_WRLCK, BYTE_OF_HOLDER);
	bool is_held = file >= 0 && set_lock(file, F_RDLCK, BYTE_OF_CHANGE) == 0 &&
		       fcntl(file, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;

	return stop_all(init, is_held ? holder.l_pid : 0, threads, err);
}

int pause_for_long(const char *folder, pid_t init, struct error *err)
{
	autoclose int file = open_lock(folder);

	if (file < 0 || set_lock(file, F_WRLCK, BYTE_OF_CHANGE) < 0 ||
	    set_lock(file, F_WRLCK, BYTE_OF_HOLDER) < 0)
		return fail_errno(err, "cannot lock %s/" LOCK_FILE, folder);
	TRY(stop_all(init, 0, &(pid_list){ 0 }, err));
	set_lock(file, F_UNLCK, BYTE_OF_CHANGE);
	return take_fd(&file);
}

void pause_await_borrowers(int lock)
{
	set_lock(lock, F_WRLCK, BYTE_OF_CHANGE);
}

static bool names(const char *text, const char *path)
{
	return path_within(text, path) || text_equal(text, pool_format("%s (deleted)", path));
}

/* 1 if it does, 0 if not, and -1 if there is no telling. */
static int leads_to(const char *link, const char *path)
{
	char text[PATH_MAX + 16] = "";

	if (readlink(link, text, sizeof text - 1) < 0)
		return errno == ENOENT ? 0 : -1;
	return names(text, path);
}

/* A descriptor that waits in a socket could be of any file. */
static int descriptor_holds(pid_t owner, const char *fd, void *path)
{
	const char *facts =
		read_file(AT_FDCWD, pool_format("/proc/%d/fdinfo/%s", owner, fd), MIB(64), NULL);

	if (facts && strstr(facts, "scm_fds: ") && !strstr(facts, "scm_fds: 0\n"))
		return 1;
	return leads_to(pool_format("/proc/%d/fd/%s", owner, fd), path);
}

static int holds(pid_t thread, const char *path)
{
	const char *maps =
		read_file(AT_FDCWD, pool_format("/proc/%d/maps", thread), MIB(256), NULL);

	if (!maps)
		return errno == ENOENT || errno == ESRCH ? 0 : -1;

	int found = leads_to(pool_format("/proc/%d/cwd", thread), path);

	FOR_EACH (line, text_lines(maps))
		found |= strchr(*line, '/') && names(strchr(*line, '/'), path);
	return found | process_visit_descriptors(thread, descriptor_holds, (void *)path);
}

int pause_check_holders(pid_list threads, const char *path, struct error *err)
{
	FOR_EACH (thread, threads) {
		int found = holds(*thread, path);

		if (found)
			return fail(err, "the task's %s %s",
				    read_setting(pool_format("/proc/%d/comm", *thread)),
				    found > 0 ? "had opened it" : "does not show what it has open");
	}
	return 0;
}
