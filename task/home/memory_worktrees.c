#include "task/home/memory_worktrees.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/fate.h"
#include "common/units.h"
#include "worktree/host/copy.h"

#include <limits.h>
#include <sys/stat.h>

enum { WORKTREES_MOST = 1000, NAME_MOST = 200, BLOCK_BYTES = 512, ENTRY_BYTES = 4096 };

/* One of git's folders worktrees/ID, and the worktree that it tells of. */
struct found {
	int notes;
	const char *notes_path; /* inside, as is `place` */
	const char *place;
	int folder;
};

static const char *read_note(int notes)
{
	autoclose int file =
		open_without_links(notes, "gitdir", O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	char *text = file < 0 ? NULL : read_rest(file, PATH_MAX, NULL);

	if (text && text_ends_with(text, "\n"))
		text[strlen(text) - 1] = '\0';
	return text && text_ends_with(text, "/.git") ? text : NULL;
}

/* -1 if it is somewhere that lasts, or is no worktree any more. */
static int open_in_memory(const struct memory_worktrees *request, const char *place)
{
	const struct mount_step *step = mount_plan_top(request->plan, place);

	while (step && step->kind == MOUNT_FOLDER)
		step = mount_plan_top(request->plan, path_parent(step->target));

	int top = scratch_view_of(request->view, step);

	/* cordon's own folders, which say why they are there, hold secrets. */
	if (!step || top < 0 || step->kept || step->why)
		return -1;

	autoclose int folder = scratch_open(
		top, pool_format(".%s", path_below(place, step->target)), O_PATH | O_DIRECTORY);

	if (folder < 0 || !S_ISREG(file_mode(folder, ".git", AT_SYMLINK_NOFOLLOW)))
		return -1;
	return take_fd(&folder);
}

/* Takes what a copy would need from `left`. What is too deep or closed, the copy reports. */
static bool fits(int parent, const char *name, int depth, int64_t *left)
{
	struct stat about = { 0 };

	fstatat(parent, name, &about, AT_SYMLINK_NOFOLLOW);
	*left -= about.st_blocks ? about.st_blocks * BLOCK_BYTES : ENTRY_BYTES;

	bool enter = S_ISDIR(about.st_mode) && depth < COPY_DEPTH_MOST;
	autoclosedir DIR *listing = enter ? open_listing(parent, name) : NULL;
	const struct dirent *entry;

	while (*left >= 0 && listing && (entry = next_entry(listing)))
		fits(dirfd(listing), entry->d_name, depth + 1, left);
	return *left >= 0;
}

/* What is mounted in it is not the worktree's. */
static strings mounts_within(const struct mount_plan *plan, const char *place)
{
	strings targets = { 0 };

	FOR_EACH (step, plan->steps)
		if (path_beneath(step->target, place) && step->kind != MOUNT_FOLDER)
			APPEND(targets, step->target);
	return targets;
}

/* The task may have taken every permission off it, or have had its home elsewhere. */
static int open_kept_home(const struct task *task)
{
	if (mkdirat(task->folder, TASK_HOME, 0700) < 0)
		TRY(fchmodat(task->folder, TASK_HOME, 0700, 0));
	return open_directory(task->folder, TASK_HOME);
}

static int keep(const struct memory_worktrees *request, const struct found *found, int64_t *left,
		struct error *err)
{
	const struct mount_step *home = mount_plan_kept_home(request->plan);
	autoclose int kept = open_kept_home(request->task);
	const char *name = pool_format("worktree-%.*s-%s", NAME_MOST, path_name(found->notes_path),
				       random_hex(8));
	const struct copy item = { .path = found->place,
				   .folder = kept,
				   .name = name,
				   .manner = COPY_WHOLE,
				   .withheld = mounts_within(request->plan, found->place),
				   /* Or a stale build in it could look fresh. */
				   .newest = &(struct timespec){ 0 } };

	if (!fits(found->folder, ".", 0, left))
		return fail(err, "a copy would take over %s; a larger --disk-limit allows more",
			    text_from_size(request->bytes_most));
	/* Half a copy stays as plain files: as a worktree, it would have the rest deleted. */
	TRY(copy_item(found->folder, ".", &item, err));

	const char *moved = home ? path_join(home->target, name)
				 : pool_format("%s/" TASK_HOME "/%s", request->task->path, name);

	/* Its own note of the way back too, which may be relative. */
	if (home && (replace_file(kept, pool_format("%s/.git", name),
				  pool_format("gitdir: %s\n", found->notes_path)) < 0 ||
		     replace_file(found->notes, "gitdir", pool_format("%s/.git\n", moved)) < 0))
		return fail_errno(err, "cannot tell git that it is now %s", moved);
	say("the worktree %s would have ended with the task, and is now %s", found->place, moved);
	return 0;
}

static int keep_if_in_memory(const struct memory_worktrees *request, const struct worktree *part,
			     int all, const char *id, int64_t *left, struct error *err)
{
	autoclose int notes = open_directory(all, id);
	const char *note = notes < 0 ? NULL : read_note(notes);
	/* A note can be relative, and in place the git directory has a second name. */
	const char *const names[] = {
		pool_format(INNER_GIT "%s/worktrees/%s", part->module, id),
		pool_format("%s/worktrees/%s", part->source.git_dir, id),
	};

	for (size_t i = 0; note && i < COUNT(names); i++) {
		const char *place = path_parent(path_tidy(note, names[i]));
		autoclose int folder = open_in_memory(request, place);
		const struct found found = {
			.notes = notes, .notes_path = names[0], .place = place, .folder = folder
		};

		if (folder < 0)
			continue;
		if (keep(request, &found, left, err) < 0)
			return fail_within(err, "the worktree %s ended with the task", place);
		break;
	}
	return 0;
}

int memory_worktrees_keep(const struct memory_worktrees *request, struct error *err)
{
	int64_t left = request->bytes_most;
	int result = 0;
	int seen = 0;

	FOR_EACH_PART (part, request->git) {
		autoclose int all =
			open_directory(AT_FDCWD, path_join(worktree_git_dir(part), "worktrees"));
		autoclosedir DIR *listing = all < 0 ? NULL : open_listing(all, ".");

		FOR_EACH_ENTRY (entry, listing) {
			if (++seen > WORKTREES_MOST)
				return fail(
					err,
					"the task made over %d worktrees, and of the rest those "
					"in memory have ended with it",
					WORKTREES_MOST);
			if (keep_if_in_memory(request, part, all, entry->d_name, &left, err) < 0)
				result = -1;
		}
	}
	return result;
}
