#include "common/writable.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "common/caller.h"
#include "common/links.h"
#include "common/sha256.h"

#include <sys/stat.h>
#include <unistd.h>

#define RECORDS "writable"
#define ELSEWHERE "install it elsewhere"

/* CLOCK_TICK is how long, in milliseconds, two changes to a folder can get the same time. */
enum { CLOCK_TICK = 20 };

static strings assumed;

static const char *real_home(void)
{
	return path_resolve(caller()->home) ?: caller()->home;
}

int writable_record(const struct state *state, const char *path, struct error *err)
{
	const char *records = path_join(state_whole(state), RECORDS);
	const char *name = sha256_of(path);

	if (path_within(path, state_whole(state)) ||
	    file_exists(AT_FDCWD, path_join(records, name)))
		return 0;

	autoclose int folder =
		mkdir(records, 0700) < 0 && errno != EEXIST
			? -1
			: open_without_links(AT_FDCWD, records, O_RDONLY | O_DIRECTORY, 0);

	/* Synced, or a power cut could keep the task's files and lose the record. */
	if (folder < 0 || (symlinkat(path, folder, name) < 0 && errno != EEXIST) ||
	    (fsync(folder) < 0 && errno != EINVAL))
		return fail_errno(err, "cannot note in %s that a task writes to %s", records, path);
	return 0;
}

int writable_record_checkout(const char *top, struct error *err)
{
	struct state state;

	/* One reviewed change to the dotfiles must not cost all the programs of the home. */
	if (path_within(real_home(), top))
		return 0;
	TRY(state_open(&state, err));
	return writable_record(&state, top, err);
}

void writable_assume(const char *path)
{
	if (!text_equal(path, "/") && !path_within_any(path, assumed))
		APPEND(assumed, path);
}

/*
 * The usual one too, so that a command with a state folder of its own knows of everyday tasks. None
 * is forgotten, as doctor changes to a scratch one half-way.
 */
static strings state_folders(void)
{
	const char *const locations[] = { state_location(), state_default_location() };
	static strings folders;

	for (size_t i = 0; i < COUNT(locations); i++) {
		const struct state state = { .path = path_resolve(locations[i]) };
		struct stat about;

		/* Another user's folder is refused as a state folder. */
		if (state.path && !strings_contain(folders, state_whole(&state)) &&
		    stat(state.path, &about) == 0 && about.st_uid == caller()->id.uid) {
			APPEND(folders, state_whole(&state));
			strings_sort_unique(&folders);
		}
	}
	return folders;
}

const char *writable_revision(void)
{
	strings states = state_folders();
	const char *revision = pool_format("%zu %zu", assumed.count, states.count);
	struct stat about;

	FOR_EACH (state, states) {
		if (stat(path_join(*state, RECORDS), &about) < 0)
			continue;

		int64_t changed = SECONDS(about.st_ctim.tv_sec) + about.st_ctim.tv_nsec / 1000000;

		if (llabs(clock_calendar() - changed) < CLOCK_TICK)
			return random_hex(16);
		revision = pool_format("%s %lld", revision, (long long)changed);
	}
	return revision;
}

/*
 * Dotfiles, etckeeper, and installers that keep themselves in git, as pyenv, Homebrew and Spack do.
 * A task can forge a marker only where the record already speaks against the folder.
 */
static bool is_installation(const char *top, const char *home)
{
	static const char *const system[] = { "/etc", "/usr", "/usr/local" };
	static const char *const markers[] = { ".git/../Cellar", ".git/../bin/brew",
					       ".git/../bin/spack" };
	const char *name = path_name(top);

	if (path_within(home, top) || TEXT_AMONG(top, system) ||
	    (text_equal(path_parent(top), home) && (name[0] == '.' || text_equal(name, "bin"))))
		return true;
	/* By way of .git, which in a task's worktree is no folder. */
	for (size_t i = 0; i < COUNT(markers); i++)
		if (file_exists(AT_FDCWD, path_join(top, markers[i])))
			return true;
	return false;
}

struct judge {
	strings states;
	const char *home;
	json_t *clean; /* the folders that have passed, as the links of one folder share most */
};

static void judge_end(struct judge *judge)
{
	json_decref(judge->clean);
}

#define JUDGE(name)                                                                          \
	__attribute__((cleanup(judge_end))) struct judge name = { .states = state_folders(), \
								  .home = real_home(),       \
								  .clean = json_object() }

/* For one name, whose parents have passed. */
static const char *judge_step(const struct judge *judge, const char *step, bool is_link)
{
	/* /proc/self/cwd is another folder for each process. */
	if (text_equal(step, "/proc"))
		return "it is named by way of /proc; name its real folder";
	FOR_EACH (state, judge->states) {
		const char *record = pool_format("%s/" RECORDS "/%s", *state, sha256_of(step));

		if (text_equal(step, *state))
			return pool_format("tasks write to the state folder %s; " ELSEWHERE, step);
		if (file_mode(AT_FDCWD, record, AT_SYMLINK_NOFOLLOW) ||
		    (errno != ENOENT && errno != ENOTDIR && errno != EACCES))
			return pool_format("a task could write to %s; " ELSEWHERE
					   ", or check that folder and remove %s",
					   step, record);
	}
	if (path_within_any(step, assumed))
		return pool_format("tasks work in %s; " ELSEWHERE, step);
	if (!is_link && file_exists(AT_FDCWD, path_join(step, ".git")) &&
	    !is_installation(step, judge->home))
		return pool_format("a task could have written to the checkout %s; " ELSEWHERE,
				   step);
	return NULL;
}

/* Name by name as the kernel goes, from a `folder` that has passed. */
static const char *judge_path(const struct judge *judge, const char *folder, const char *path)
{
	struct walk walk = { .folder = folder, .rest = path };

	while (walk_next(&walk)) {
		if (json_object_get(judge->clean, walk.step))
			continue;

		const char *reason = judge_step(judge, walk.step, walk_read_link(&walk));

		if (reason)
			return reason;
		if (!walk.target)
			json_object_set_new_nocheck(judge->clean, walk.step, json_true());
	}
	return walk.has_looped ? "its links go round in a circle; mend them" : NULL;
}

const char *writable_reason(const char *path)
{
	JUDGE(judge);

	return judge_path(&judge, "/", path);
}

strings writable_sift(const char *folder, bool *is_whole)
{
	const char *real = path_resolve(folder);
	autoclosedir DIR *listing = real ? open_listing(AT_FDCWD, real) : NULL;
	strings names = { 0 };
	JUDGE(judge);

	*is_whole = listing != NULL;
	/* Not only links: a single file can be shared for writing. */
	FOR_EACH_ENTRY (entry, listing) {
		if (entry->d_type != DT_DIR && judge_path(&judge, real, entry->d_name))
			*is_whole = false;
		else
			APPEND(names, pool_copy(entry->d_name));
	}
	return names;
}
