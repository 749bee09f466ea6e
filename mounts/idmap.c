#include "mounts/idmap.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include "mounts/table.h"
#include "mounts/tree.h"

#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* A user namespace that stands for one owner's mapping. Most plans need just one. */
struct mapping {
	struct owner owner;
	int user_namespace;
};

typedef LIST(struct mapping) mappings;

/*
 * The owner becomes the task. The ids around it keep their numbers, or files with another group
 * would have no valid owner and could not be written at all.
 */
static int write_map(pid_t holder, const char *file, unsigned owner, unsigned task)
{
	const char *path = pool_format("/proc/%d/%s", holder, file);
	const char *map = pool_format("%u %u 1\n", owner, task);
	const char *wide = map;

	if (owner > 0 && owner < task)
		wide = pool_format("%s0 0 %u\n", wide, owner);
	if (owner + 1 < task)
		wide = pool_format("%s%u %u %u\n", wide, owner + 1, owner + 1, task - owner - 1);
	return write_setting(path, wide) == 0 ? 0 : write_setting(path, map);
}

/* A namespace needs a process in it until it has been opened. */
static int make_mapping(struct owner owner, struct owner task)
{
	pid_t parent = getpid();
	pid_t holder = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);

	if (holder == 0) {
		if (process_die_with(parent, SIGKILL) == 0)
			pause();
		_exit(0);
	}

	int user_namespace = -1;

	if (holder > 0 && write_map(holder, "uid_map", owner.uid, task.uid) == 0 &&
	    write_map(holder, "gid_map", owner.gid, task.gid) == 0)
		user_namespace =
			open(pool_format("/proc/%d/ns/user", holder), O_RDONLY | O_CLOEXEC);

	int code = errno;

	process_end(&holder);
	errno = code;
	return user_namespace;
}

/* The file system that holds `path`, and those mounted below it. */
static const char *file_systems_of(const char *path)
{
	mount_table table = { 0 };
	strings types = { 0 };

	mount_table_read(&table, IGNORED);
	FOR_EACH (entry, table)
		if (path_beneath(entry->point, path))
			APPEND(types, entry->type);

	const struct mount_entry *holder = mount_table_holder(table, path);

	APPEND(types, holder ? holder->type : "unknown");
	strings_sort_unique(&types);
	return text_join(types, ", ");
}

static int find_mapping(mappings *known, struct owner owner, struct owner task)
{
	FOR_EACH (mapping, *known)
		if (mapping->owner.uid == owner.uid && mapping->owner.gid == owner.gid)
			return mapping->user_namespace;
	APPEND(*known, (struct mapping){ owner, make_mapping(owner, task) });
	return known->items[known->count - 1].user_namespace;
}

/* Sockets mostly lie on a tmpfs, which has no idmapped mounts before Linux 6.3. */
static int share_socket_unmapped(const struct mount_step *step, struct error *err)
{
	struct stat about;

	if (fstat(step->tree, &about) == 0 && (about.st_mode & S_IWOTH))
		return 0;
	return fail_advising(
		err,
		"root's task is a stranger to this socket, on %s: give it the mode 666 "
		"in a folder that is closed to others, or have it made on ext4, xfs or "
		"btrfs",
		file_systems_of(step->source));
}

/* /dev has no idmapped mounts, and the unmapped uid is in no group, so it gets its own node. */
static int prepare_device(struct mount_step *step, struct owner task, struct error *err)
{
	step->tree = tree_create("tmpfs", (const char *[]){ "mode", "755", NULL },
				 MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
	if (step->tree < 0 || mknodat(step->tree, IDMAP_NODE, S_IFCHR, step->device) < 0 ||
	    fchmodat(step->tree, IDMAP_NODE, 0600, 0) < 0 ||
	    fchownat(step->tree, IDMAP_NODE, task.uid, task.gid, 0) < 0 ||
	    tree_seal(step->tree) < 0)
		return fail_errno(err, "cannot make the task a node for the device %s",
				  step->source);
	return 0;
}

/*
 * Only a task with a worktree is resumed, and that needs idmapped mounts anyway. So this home is
 * new, and can simply be the unmapped uid's. The task's folder keeps later tasks out of it.
 */
static int give_home_away(const struct mount_step *step, struct owner task, struct error *err)
{
	if (chown(step->kept, task.uid, task.gid) == 0 || chmod(step->kept, 0777) == 0)
		return 0;
	error_set(err, STATUS_FAILED, errno, "cannot give the task its home, %s", step->kept);
	return fail_advising(err, "move the state folder, or keep the home in memory: --tmpfs %s",
			     step->target);
}

static int prepare_share(struct mount_step *step, mappings *known, struct owner task,
			 struct error *err)
{
	const char *source = step->kept ? step->kept : step->source;

	step->tree = tree_clone_path(
		source,
		TREE_TAME | (step->no_exec ? MOUNT_ATTR_NOEXEC : 0) |
			(step->writable && step->kind != MOUNT_IMAGE ? 0 : MOUNT_ATTR_RDONLY));
	/* init then finds it gone too, and leaves it out. */
	if (step->tree < 0 && step->optional && (errno == ENOENT || errno == ENOTDIR))
		return 0;
	if (step->tree < 0)
		return fail_errno(err, "cannot share %s with the task", source);
	if (!step->idmapped)
		return 0;

	int user_namespace = find_mapping(known, step->owner, task);

	if (user_namespace < 0)
		return fail_errno(err, "cannot create a user namespace");
	/* A toolchain can do without: the task then reads in it what anybody can. */
	if (tree_idmap(step->tree, user_namespace) == 0 || step->optional)
		return 0;
	if (step->kept)
		return give_home_away(step, task, err);
	error_set(err, STATUS_FAILED, errno, "cannot make an idmapped mount of %s", step->source);
	if (step->is_socket)
		return share_socket_unmapped(step, err);
	return fail_advising(err,
			     "root needs a file system that has them (ext4, xfs, btrfs), and this "
			     "is %s: move it, or run cordon as an ordinary user",
			     file_systems_of(step->source));
}

int idmap_prepare(struct mount_plan *plan, struct owner task_on_host, struct error *err)
{
	mappings known = { 0 };
	int result = 0;

	FOR_EACH (step, plan->steps)
		if (result == 0 &&
		    (step->kind == MOUNT_SHARE || step->kind == MOUNT_IMAGE || step->kept) &&
		    !step->is_host_entry && !step->is_layered)
			result = prepare_share(step, &known, task_on_host, err);
		else if (result == 0 && step->device)
			result = prepare_device(step, task_on_host, err);
	FOR_EACH (layer, plan->layers)
		if (result == 0)
			result = prepare_share(layer, &known, task_on_host, err);
	FOR_EACH (mapping, known)
		close_fd(&mapping->user_namespace);
	if (result == 0 && plan->changes &&
	    (plan->changes_tree = tree_clone_path(plan->changes, TREE_TAME)) < 0)
		return fail_errno(err, "cannot share %s with the task", plan->changes);
	return result;
}

void idmap_release(struct mount_plan *plan)
{
	FOR_EACH (step, plan->steps)
		close_fd(&step->tree);
	if (plan->changes)
		close_fd(&plan->changes_tree);
}
