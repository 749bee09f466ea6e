/*
 * The processes of a task, found with no cgroup: whatever descends from its init. None can leave
 * that family, as the kernel hands a PID namespace's orphans to its init.
 */
#pragma once

#include "base/pool.h"
#include "base/process.h"
#include "common/process_id.h"

enum { PID_MOST = 1 << 22 }; /* as in the kernel */

typedef LIST(struct process_facts) process_list;
typedef LIST(pid_t) pid_list;

/* Every process that /proc shows, in the order of their parents. */
process_list process_list_all(void);
/* Of `all`: `init` and its descendants, parents first. It is empty if init is gone. */
process_list process_list_family(process_list all, struct process_id init);

struct activity {
	int64_t cpu; /* milliseconds, with those of the children waited for; -1 for no process */
	bool wants_to_run; /* some thread waits for a core or a disk */
};

struct activity process_list_activity(process_list family);
/* The same from a new list, for a supervisor that looks again and again. */
struct activity process_list_activity_now(struct process_id init);
/*
 * A number that changes when the task writes or uses its network. It is for the reaper, which
 * cannot count the streams and the proxy's bytes, and errs towards change.
 */
int64_t process_list_traffic(process_list family);
/* The number behind `label` in a file of /proc/PID; 0 if that is closed to us, or has none. */
int64_t process_figure(pid_t pid, const char *file, const char *label);

pid_list process_threads(pid_t pid);
/* Appends the children of one thread. Returns -1 and sets errno. */
int process_add_children(pid_t pid, pid_t thread, pid_list *list);

/* For the descriptor /proc/OWNER/fd/FD. */
typedef int descriptor_visitor(pid_t owner, const char *fd, void *context);
/* Visits what a thread has open until a visit is not 0, and returns that; -1 for no telling. */
int process_visit_descriptors(pid_t thread, descriptor_visitor *visit, void *context);
