#include "worktree/host/replay.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/json.h"
#include "common/remove.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"

#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER "cordon-drivers"
#define ASKED_MOST MIB(512)
#define SWEEP_WAIT SECONDS(2)
#define PAUSE 20

const char *const action_names[ACTIONS] = { "smudge", "clean", "merge" };

static struct driver read_driver(strings settings, const char *section)
{
	struct driver driver = { .section = section };

	if (text_after(section, "merge.")) {
		driver.commands[ACTION_MERGE] = driver_command(settings, section, "driver");
		return driver;
	}
	/* Even an empty one makes git pass over the other two. */
	driver.is_process = settings_value(settings, pool_format("%s.process", section)) != NULL;
	for (enum action action = 0; action < ACTION_MERGE; action++)
		driver.commands[action] = driver_command(
			settings, section, driver.is_process ? "process" : action_names[action]);
	return driver;
}

static void find_drivers(struct replay *replay)
{
	strings sections = { 0 };

	FOR_EACH (setting, replay->settings) {
		const char *key = setting_key(*setting);
		const char *last = strrchr(key, '.');

		if ((text_after(key, "filter.") || text_after(key, "merge.")) && last &&
		    last != strchr(key, '.'))
			APPEND(sections, pool_slice(key, (size_t)(last - key)));
	}
	strings_sort_unique(&sections);
	FOR_EACH (section, sections) {
		struct driver driver = read_driver(replay->settings, *section);

		if (driver.commands[ACTION_SMUDGE] || driver.commands[ACTION_CLEAN] ||
		    driver.commands[ACTION_MERGE])
			APPEND(replay->drivers, driver);
	}
}

int replay_copy(int from, int folder, const char *name)
{
	autoclose int to = open_without_links(folder, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct stat about;

	return from < 0 || to < 0 || fstat(from, &about) < 0 ? -1
							     : copy_data(from, to, about.st_size);
}

/* Its last holder may be removing it just now. */
static int lock_folder(const char *path)
{
	for (int64_t deadline = clock_now() + SWEEP_WAIT; clock_now() < deadline;
	     poll(NULL, 0, PAUSE)) {
		if (mkdir(path, 0700) < 0 && errno != EEXIST)
			return -1;

		autoclose int folder =
			open_without_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY, 0);

		if (folder < 0 && errno != ENOENT)
			return -1;
		if (folder < 0 || (flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK))
			continue;

		autoclose int named = open_without_links(AT_FDCWD, path, O_PATH, 0);

		if (are_one_file(folder, named))
			return take_fd(&folder);
	}
	errno = EWOULDBLOCK;
	return -1;
}

/* It has one name, so that what a power cut left there goes the next time. */
static int take_folder(struct replay *replay, struct error *err)
{
	ACT_ON_FILES_AS(replay->repository.owner);
	strings names = { 0 };

	replay->folder = lock_folder(replay->path);
	if (replay->folder < 0 && errno == EWOULDBLOCK)
		return fail(err, "another cordon is merging in %s; wait for it",
			    replay->repository.top);
	if (replay->folder < 0 || list_folder(replay->folder, ".", &names) < 0)
		return fail_errno(err, "cannot make %s", replay->path);
	FOR_EACH (name, names)
		if (remove_tree(replay->folder, *name) < 0)
			return fail_errno(err, "cannot clear %s", replay->path);
	return 0;
}

/* The children of a killed cordon write on for a moment. */
static void remove_folder(const struct replay *replay)
{
	ACT_ON_FILES_AS(replay->repository.owner);
	int64_t deadline = clock_now() + SWEEP_WAIT;

	while (remove_tree(AT_FDCWD, replay->path) < 0 && clock_now() < deadline)
		poll(NULL, 0, PAUSE);
}

/* The folder may hold decrypted files, which must not outlast a cordon that is killed. */
static int start_sweeper(struct replay *replay, struct error *err)
{
	autoclose int cordon = process_open(getpid());

	replay->sweeper = cordon < 0 ? -1 : fork();
	if (replay->sweeper < 0)
		return fail_errno(err, "cannot start a process");
	if (replay->sweeper > 0)
		return 0;
	if (process_detach((const int[]){ cordon, replay->folder }, 2) == 0 &&
	    poll(&(struct pollfd){ .fd = cordon, .events = POLLIN }, 1, -1) > 0)
		remove_folder(replay);
	_exit(0);
}

/*
 * The merge may replace a cordon that is in the checkout. And root's git runs as the repository's
 * owner, who may have no way to root's cordon.
 */
static int find_program(struct replay *replay, struct error *err)
{
	const char *path = path_resolve("/proc/self/exe");
	bool stays = path && !path_within(path, replay->repository.top);
	autoclose int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	ACT_ON_FILES_AS(replay->repository.owner);

	replay->program = path;
	if (stays && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0)
		return 0;
	replay->program = path_join(replay->path, "cordon");
	if (replay_copy(self, replay->folder, "cordon") < 0 ||
	    fchmodat(replay->folder, "cordon", 0700, 0) < 0)
		return fail_errno(err, "cannot copy cordon to %s", replay->program);
	return 0;
}

int replay_begin(const struct repository *repository, struct replay *replay, struct error *err)
{
	replay->repository = *repository;
	replay->path = path_join(repository->git_dir, FOLDER);
	TRY(repository_all_settings(repository, &replay->settings, err));
	find_drivers(replay);
	TRY(signals_watch(err));
	TRY(take_folder(replay, err));
	TRY(start_sweeper(replay, err));
	return find_program(replay, err);
}

void replay_end(struct replay *replay)
{
	if (replay->folder >= 0)
		remove_folder(replay);
	process_end(&replay->sweeper);
	close_fd(&replay->folder);
}

/* What follows REPLAY_OPTION. git fills in and quotes the placeholders that it knows. */
static const char *words_for(const struct driver *driver, size_t number)
{
	if (driver->commands[ACTION_MERGE])
		return pool_format("%zu merge %%O %%A %%B %%P %%L %%S %%X %%Y", number);
	return pool_format("%zu filter%s%s", number,
			   driver->commands[ACTION_SMUDGE] ? " smudge" : "",
			   driver->commands[ACTION_CLEAN] ? " clean" : "");
}

struct program replay_git_in(const struct replay *replay, const struct repository *repository,
			     strings settings, const char *const *arguments)
{
	strings variables =
		CONCAT(ARGUMENTS(pool_format(REPLAY_FOLDER_VARIABLE "=%s", replay->path),
				 pool_format("CORDON_REPLAY_PROGRAM=%s", replay->program),
				 "CORDON_REPLAY_TRUE=true"));
	strings words = { 0 };

	FOR_EACH (driver, replay->drivers) {
		size_t number = (size_t)(driver - replay->drivers.items);
		bool merges = driver->commands[ACTION_MERGE] != NULL;

		APPEND(variables,
		       pool_format("CORDON_REPLAY_%zu=\"$CORDON_REPLAY_PROGRAM\" " REPLAY_OPTION
				   " %s",
				   number, words_for(driver, number)));
		/* As a process, since no option can take a process filter's setting away. */
		APPEND(words, pool_format("--config-env=%s.%s=CORDON_REPLAY_%zu", driver->section,
					  merges ? "driver" : "process", number));
		if (!merges)
			APPEND(words, pool_format("--config-env=%s.required=CORDON_REPLAY_TRUE",
						  driver->section));
	}
	strings_extend(&words, arguments);

	struct program git = git_knowing_drivers(repository, settings, words.items);

	git_change_variables(&git, "CORDON_REPLAY_", variables.items);
	git.interruptible = true;
	return git;
}

struct program replay_git(const struct replay *replay, const char *const *arguments)
{
	return replay_git_in(replay, &replay->repository, replay->settings, arguments);
}

static bool read_question(const struct replay *replay, const char *line, struct question *question)
{
	json_auto_t *record = json_loads(line, 0, NULL);
	json_int_t action = json_get_number(record, "action", -1);
	json_int_t driver = json_get_number(record, "driver", -1);

	if (action < 0 || action >= ACTIONS || driver < 0 ||
	    (size_t)driver >= replay->drivers.count)
		return false;
	*question = (struct question){ .key = json_get_text(record, "key"),
				       .action = (enum action)action,
				       .driver = &replay->drivers.items[driver],
				       .path = json_get_bytes(record, "path"),
				       .labels = json_get_byte_list(record, "labels") };
	return question->key && text_made_of(question->key, TEXT_HEX) && question->path &&
	       question->driver->commands[action];
}

int replay_take_questions(const struct replay *replay, questions *asked, struct error *err)
{
	ACT_ON_FILES_AS(replay->repository.owner);
	struct question question;
	size_t size;

	*asked = (questions){ 0 };

	const char *text = read_file(replay->folder, REPLAY_ASKED, ASKED_MOST, &size);

	if (!text && errno == ENOENT)
		return 0;
	if (!text || unlinkat(replay->folder, REPLAY_ASKED, 0) < 0)
		return fail_errno(err, "cannot read %s/" REPLAY_ASKED, replay->path);
	FOR_EACH (line, strings_sorted(text_split(text, size, '\n'))) {
		if (!read_question(replay, *line, &question))
			return fail(err, "%s/" REPLAY_ASKED " is damaged; try again", replay->path);
		APPEND(*asked, question);
	}
	return 0;
}
