#include "worktree/underlay.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/file_clock.h"
#include "common/json_fields.h"
#include "common/remove.h"
#include "common/string_list.h"
#include "mounts/overlay.h"

#include <poll.h>
#include <sys/file.h>

#define HOLDERS_WAIT SECONDS(10)

strings underlay_folders(const struct underlay *underlay, const char *folder, const char *part)
{
	strings folders = { 0 };

	FOR_EACH (id, underlay->layers) {
		const char *path = pool_format("%s/" LAYERS_FOLDER "/%s/%s",
					       path_parent(path_parent(folder)), *id, part);

		/* Every layer has a worktree, so that one which is lost cannot pass for deletions.
		 */
		if (text_equal(part, TASK_WORKTREE) || file_exists(AT_FDCWD, path))
			APPEND(folders, path);
	}
	return folders;
}

int underlay_open(const struct underlay *underlay, const char *folder, const char *part,
		  struct stack *stack)
{
	return stack_open(CONCAT(ARGUMENTS(path_join(folder, part)),
				 underlay_folders(underlay, folder, part).items),
			  stack);
}

/* No task can open that folder. origin/ will not do: a resume mounts while it has that locked. */
static int open_lock(const char *folder)
{
	return open_without_links(AT_FDCWD, path_join(folder, OVERLAY_WORK), O_RDONLY | O_DIRECTORY,
				  0);
}

int underlay_hold(const char *folder)
{
	autoclose int lock = open_lock(folder);

	return lock < 0 || flock(lock, LOCK_SH) < 0 ? -1 : take_fd(&lock);
}

/* A holder lets go as soon as it sees the task end. One that is suspended must not stop a save. */
static void await_holders(const char *folder)
{
	autoclose int lock = open_lock(folder);
	int64_t deadline = clock_now() + HOLDERS_WAIT;

	while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK &&
	       clock_now() < deadline)
		poll(NULL, 0, 10);
}

int underlay_prepare(const struct underlay *underlay, const char *folder, struct error *err)
{
	const char *work = path_join(folder, OVERLAY_WORK);

	FOR_EACH (layer, underlay_folders(underlay, folder, TASK_WORKTREE))
		if (!file_exists(AT_FDCWD, *layer))
			return fail(err, "%s, on which the task's files lie, is gone; put it back",
				    path_parent(*layer));
	if (underlay->layers.count)
		await_holders(folder);
	if (underlay->layers.count && (remove_tree(AT_FDCWD, work) < 0 ||
				       make_folders(path_join(work, TASK_WORKTREE), 0700) < 0 ||
				       mkdir(path_join(work, TASK_HOME), 0700) < 0))
		return fail_errno(err, "cannot make %s", work);
	return 0;
}

void underlay_tidy(int folder)
{
	remove_tree(folder, OVERLAY_WORK "/" TASK_WORKTREE);
	remove_tree(folder, OVERLAY_WORK "/" TASK_HOME);
}

bool underlay_has_copied(const struct underlay *underlay, const struct stat *about)
{
	int64_t changed = nanoseconds_of(about->st_ctim);

	return underlay->copied_until && changed >= underlay->copied_from &&
	       changed <= underlay->copied_until;
}

#define AT(field) offsetof(struct underlay, field)

static const struct json_field fields[] = {
	{ "snapshot", AS_TEXT, AT(snapshot) },
	{ "layers", AS_TEXTS, AT(layers) },
	{ "image", AS_BYTES, AT(image) },
	{ "work_layers", AS_NUMBER, AT(work_layers) },
	{ "has_work", AS_FLAG, AT(has_work) },
	{ "copied_from", AS_NUMBER, AT(copied_from) },
	{ "copied_until", AS_NUMBER, AT(copied_until) },
	{ 0 },
};

json_t *underlay_fact(const struct underlay *underlay)
{
	return underlay->snapshot || underlay->layers.count ? json_from_struct(underlay, fields, 0)
							    : NULL;
}

struct underlay underlay_from_fact(const json_t *fact)
{
	struct underlay underlay = { 0 };

	json_to_struct(fact, fields, &underlay);
	return underlay;
}
