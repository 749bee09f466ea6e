/*
 * A repository's NAME-state cache has the settings and conversations of the tasks that shared it.
 * A task with the profile starts from a copy, and the cache stays as it is. Tasks wrote it, and may
 * be writing it now.
 */
#include "task/agents/parts.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/patterns.h"
#include "policy/plan/credentials.h"
#include "worktree/host/copy.h"

/* At its top: programs, backups, logs and locks. */
#define REBUILDABLE                                                                    \
	".claude.json.* .tmp app-server* backups bin cache debug downloads local log " \
	"logs_*.sqlite* packages shell?snapshots "                                     \
	"statsig telemetry *.lock " GIVEN_FILE

enum { DEPTH_MOST = 16 };

struct old_file {
	const char *path;
	struct stat about;
	bool is_at_top;
};

struct search {
	struct furnishing *work;
	LIST(struct old_file) files;
	int64_t entries_left;
};

static bool is_credential(const char *path)
{
	FOR_EACH (store, credential_stores_in_home())
		if (text_after(path, *store))
			return true;
	return false;
}

static void search_folder(struct search *search, int folder, const char *path, int depth)
{
	const struct agent *agent = search->work->agent;

	FOR_EACH (name, names_in(folder, ".")) {
		struct old_file file = { .path = path_join(path, *name), .is_at_top = !depth };

		if (!depth &&
		    (name_matches(*name, REBUILDABLE) || text_after(*name, agent->login.file)))
			continue;
		if (!depth && is_credential(file.path)) {
			APPEND(search->work->left_out,
			       pool_format("%s in a repository's cache ('--cache %s-state' has it)",
					   *name, agent->name));
			continue;
		}
		if (--search->entries_left < 0 ||
		    fstatat(folder, *name, &file.about, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		/* An empty one was the mount point of a share. */
		if (S_ISREG(file.about.st_mode) &&
		    (file.about.st_size || file.about.st_mode & S_IWUSR))
			APPEND(search->files, file);

		autoclose int inner = depth < DEPTH_MOST ? open_directory(folder, *name) : -1;

		if (inner >= 0)
			search_folder(search, inner, file.path, depth + 1);
	}
}

/* The settings, and then the newest. */
static int compare_worth(const void *left, const void *right)
{
	const struct old_file *one = left;
	const struct old_file *other = right;

	if (one->is_at_top != other->is_at_top)
		return other->is_at_top - one->is_at_top;
	return time_is_before(one->about.st_mtim, other->about.st_mtim) -
	       time_is_before(other->about.st_mtim, one->about.st_mtim);
}

static int copy_file(const struct furnishing *work, int cache, const struct old_file *old,
		     struct error *err)
{
	autoclose int fd = open_without_links(cache, path_below(old->path, work->agent->folder) + 1,
					      O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
	struct new_file file = { .mode = 0600 | (old->about.st_mode & 0100),
				 .time = &old->about.st_mtim };

	file.bytes =
		fd < 0 ? NULL : read_rest(fd, (size_t)old->about.st_size + KIB(64), &file.size);
	if (!file.bytes || agent_home_look(&work->home, old->path).st_mode)
		return 0;
	return agent_home_put(work, old->path, file, err);
}

int old_state_copy(struct furnishing *work, struct error *err)
{
	const struct run *run = work->run;
	const struct agent *agent = work->agent;
	autoclose int cache = open_directory(
		AT_FDCWD,
		login_locate(&run->state, agent, workspace_identity(run->workspace)).folder);
	struct search search = { .work = work, .entries_left = 10 * (int64_t)AGENT_FILES_MOST };
	int64_t bytes_left = AGENT_BYTES_MOST;
	size_t copied = 0;

	if (cache < 0)
		return 0;
	search_folder(&search, cache, agent->folder, 0);
	SORT(search.files, compare_worth);
	FOR_EACH (file, search.files) {
		if (file->about.st_size > bytes_left || copied == AGENT_FILES_MOST)
			continue;
		bytes_left -= file->about.st_size;
		copied++;
		TRY(copy_file(work, cache, file, err));
	}
	if (copied < search.files.count || search.entries_left < 0)
		APPEND(work->left_out,
		       pool_format("the oldest and largest files of a repository's cache ('--cache "
				   "%s-state' has all)",
				   agent->name));
	return 0;
}
