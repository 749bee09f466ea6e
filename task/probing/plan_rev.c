#include "task/probing/plan_rev.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "common/sha256.h"
#include "common/string_list.h"
#include "store/volumes.h"

#include <sys/stat.h>

#define PLANS_FOLDER "plans"
#define PLAN_TEXT_MOST MIB(1)

/* Past the first number, those that were used longest ago go, down to the second. */
enum { PLANS_MOST = 256, PLANS_KEPT = 192, REVISION_DIGITS = 16 };

static const char *host_path(const char *path, const char *task_folder)
{
	const char *rest = path_below(path, task_folder);

	if (volume_below_random(path))
		return pool_format("VOLUME%s", volume_below_random(path));
	return rest ? pool_format("TASK%s", rest) : path;
}

static const char *describe_step(const struct mount_step *step, const char *task_folder)
{
	static const char *const kinds[] = {
		[MOUNT_SHARE] = "share", [MOUNT_SCRATCH] = "scratch", [MOUNT_FOLDER] = "folder",
		[MOUNT_HIDE] = "hide",	 [MOUNT_PIN] = "pin",	      [MOUNT_DEVICE] = "device",
		[MOUNT_PROC] = "proc",	 [MOUNT_SYS] = "sys",	      [MOUNT_TERMINALS] = "devpts",
		[MOUNT_TEXT] = "file",	 [MOUNT_LINK] = "link",	      [MOUNT_IMAGE] = "image",
	};
	const char *origin = step->kind == MOUNT_LINK ? step->text : step->source;

	if (origin && text_equal(origin, step->target))
		origin = NULL;
	return pool_format(
		"%s %s%s%s%s%s%s%s%s%s%s", kinds[step->kind], step->target, origin ? " = " : "",
		origin ? host_path(origin, task_folder) : "", step->writable ? " rw" : "",
		step->no_exec ? " noexec" : "", step->is_layered ? " layered" : "",
		step->idmapped ? " idmapped" : "", step->may_overlay ? " overlay" : "",
		step->mode ? pool_format(" mode=%o", step->mode) : "",
		step->bytes ? pool_format(" size=%llu", (unsigned long long)step->bytes) : "");
}

static void describe_files(strings *lines, const struct mount_plan *mounts, const char *task_folder,
			   mount_table host_mounts)
{
	FOR_EACH (step, mounts->steps) {
		APPEND(*lines, describe_step(step, task_folder));
		FOR_EACH (name, step->only)
			APPEND(*lines, pool_format("entry %s", path_join(step->target, *name)));
	}
	/* A share brings along whatever is mounted in it. */
	FOR_EACH (entry, host_mounts)
		if (mount_plan_locate(mounts, entry->point).count)
			APPEND(*lines, pool_format("host mount %s %s%s", entry->point, entry->type,
						   entry->read_only ? "" : " rw"));
}

static void describe_process(strings *lines, const struct plan *plan)
{
	const struct identity *identity = &plan->identity;

	APPEND(*lines, pool_format("user %s %u:%u%s", identity->name, identity->inner.uid,
				   identity->inner.gid, identity->is_unmapped ? " unmapped" : ""));
	APPEND(*lines, pool_format("hostname %s", plan->hostname));
	APPEND(*lines, pool_format("directory %s", plan->directory));
	APPEND(*lines,
	       pool_format("filter%s%s", plan->user_namespaces ? " with user namespaces" : "",
			   plan->profile.program ? " and a profile" : ""));
	FOR_EACH (variable, plan->environment)
		APPEND(*lines,
		       pool_format("variable %.*s", (int)strcspn(*variable, "="), *variable));
	FOR_EACH (path, plan->landlock.writable)
		APPEND(*lines, pool_format("landlock write %s", *path));
	FOR_EACH (path, plan->landlock.sockets)
		APPEND(*lines, pool_format("landlock connect %s", *path));
}

/* Not the cgroups' paths, which name the task. What is written to those is in the policy. */
static void describe_limits(strings *lines, const struct plan *plan)
{
	const struct limits_plan *limits = &plan->limits;

	if (limits->cgroups.count || limits->awaits_scope)
		APPEND(*lines,
		       limits->awaits_scope ? "limits by a systemd scope" : "limits by cgroups");
	if (!limits->has_process_cap)
		APPEND(*lines, "limit processes by default");
	if (plan->mounts.scratch_bytes)
		APPEND(*lines, pool_format("limit scratch %llu",
					   (unsigned long long)plan->mounts.scratch_bytes));
	FOR_EACH (limit, limits->of_command)
		APPEND(*lines, pool_format("ulimit %s", limit->text));
}

static void describe_network(strings *lines, const struct network_plan *network)
{
	APPEND(*lines, pool_format("network %s%s%s", network->proxied ? "proxied" : "none",
				   network->loopback_udp ? " loopback-udp" : "",
				   network->low_ports ? " low-ports" : ""));
	FOR_EACH (port, network->host_ports)
		APPEND(*lines, pool_format("host port %u", *port));
}

static void prune(int folder)
{
	strings names = { 0 };
	strings by_use = { 0 };
	struct stat about;

	if (list_folder(folder, ".", &names) < 0 || names.count < PLANS_MOST)
		return;
	FOR_EACH (name, names)
		if (fstatat(folder, *name, &about, AT_SYMLINK_NOFOLLOW) == 0)
			APPEND(by_use, pool_format("%020lld/%s", (long long)about.st_mtime, *name));
	strings_sort_unique(&by_use);
	for (size_t i = 0; i + PLANS_KEPT < by_use.count; i++)
		unlinkat(folder, path_name(by_use.items[i]), 0);
}

static void store(const struct state *state, const char *revision, const char *text)
{
	const char *path = path_join(PLANS_FOLDER, revision);
	struct stat about;

	/* By its size too, as a power cut can leave it empty. */
	if (fstatat(state->folder, path, &about, 0) == 0 && (size_t)about.st_size == strlen(text)) {
		utimensat(state->folder, path, NULL, 0);
		return;
	}
	mkdirat(state->folder, PLANS_FOLDER, 0700);

	autoclose int folder = open_directory(state->folder, PLANS_FOLDER);

	if (folder < 0)
		return;
	prune(folder);
	replace_file(folder, revision, text);
}

const char *plan_rev_record(const struct state *state, const struct plan *plan,
			    const char *task_folder, mount_table host_mounts)
{
	char *revision = pool_zeroed(REVISION_DIGITS + 1);
	strings lines = { 0 };
	POOL_SCOPE;

	describe_files(&lines, &plan->mounts, task_folder, host_mounts);
	describe_process(&lines, plan);
	describe_limits(&lines, plan);
	describe_network(&lines, &plan->network);
	/* A path can have any byte in it, a line end too. */
	lines = strings_sorted(strings_map(lines, text_encode));

	const char *text = pool_format("%s\n", text_join(lines, "\n"));

	memcpy(revision, sha256_of(text), REVISION_DIGITS);
	if (strlen(text) <= PLAN_TEXT_MOST)
		store(state, revision, text);
	return revision;
}

strings plan_rev_lines(const struct state *state, const char *revision)
{
	const char *text = text_made_of(revision, TEXT_HEX)
				   ? read_file(state->folder, path_join(PLANS_FOLDER, revision),
					       PLAN_TEXT_MOST, NULL)
				   : NULL;

	/* So the chain, which has the hash, vouches for the lines too. */
	if (!text || !text_equal(pool_slice(sha256_of(text), REVISION_DIGITS), revision))
		return (strings){ 0 };
	return text_lines(text);
}
