#include "worktree/replay.h"

#include "core/cleanup.h"
#include "core/files.h"
#include "core/json.h"
#include "core/path.h"
#include "core/signals.h"
#include "core/text.h"
#include "worktree/copy.h"
#include "worktree/drivers.h"

#include <sys/file.h>
#include <sys/stat.h>

#define FOLDER "cordon-drivers"
#define ASKED_MOST MIB(512)

const char *const action_names[ACTIONS] = { "smudge", "clean", "merge" };

static const char *command_of(strings settings, const char *section, const char *name)
{
	const char *command = settings_value(settings, pool_format("%s.%s", section, name));

	return command && command[0] ? command : NULL;
}

static struct driver read_driver(strings settings, const char *section)
{
	struct driver driver = { .section = section };

	if (text_after(section, "merge.")) {
		driver.commands[ACTION_MERGE] = command_of(settings, section, "driver");
		return driver;
	}
	/* Even an empty one makes git pass over the other two. */
	driver.is_process = settings_value(settings, pool_format("%s.process", section)) != NULL;
	for (enum action action = 0; action < ACTION_MERGE; action++)
		driver.commands[action] = command_of(
			settings, section, driver.is_process ? "process" : action_names[action]);
	return driver;
}

static void find_drivers(struct replay *replay)
{
	strings sections = { 0 };

	FOR_EACH (setting, replay->settings) {
		const char *key = pool_slice(*setting, strcspn(*setting, "\n"));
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

/* It has one name, so that what a killed cordon left there goes the next time. */
static int take_folder(struct replay *replay, struct error *err)
{
	ACT_ON_FILES_AS(replay->repository.owner);
	strings names = { 0 };
	autoclose int folder =
		mkdir(replay->path, 0700) < 0 && errno != EEXIST
			? -1
			: open_without_links(AT_FDCWD, replay->path, O_RDONLY | O_DIRECTORY, 0);

	if (folder < 0)
		return fail_errno(err, "cannot make %s", replay->path);
	if (flock(folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(err, "another cordon is merging in %s; wait for it",
			    replay->repository.top);
	if (list_folder(folder, ".", &names) < 0)
		return fail_errno(err, "cannot list %s", replay->path);
	FOR_EACH (name, names)
		if (remove_tree(folder, *name) < 0)
			return fail_errno(err, "cannot clear %s", replay->path);
	replay->folder = take_fd(&folder);
	return 0;
}

/* Root's git runs as the repository's owner, who may have no way to root's cordon. */
static int find_program(struct replay *replay, struct error *err)
{
	autoclose int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	ACT_ON_FILES_AS(replay->repository.owner);
	struct stat about;

	replay->program = path_resolve("/proc/self/exe");
	if (replay->program && faccessat(AT_FDCWD, replay->program, X_OK, AT_EACCESS) == 0)
		return 0;
	replay->program = path_join(replay->path, "cordon");

	autoclose int copy =
		open_without_links(replay->folder, "cordon", O_WRONLY | O_CREAT | O_EXCL, 0700);

	if (self < 0 || copy < 0 || fstat(self, &about) < 0 ||
	    copy_data(self, copy, about.st_size) < 0)
		return fail_errno(err, "cannot copy cordon to %s", replay->program);
	return 0;
}

int replay_begin(const struct repository *repository, struct replay *replay, struct error *err)
{
	strings global = { 0 };

	replay->repository = *repository;
	replay->path = path_join(repository->git_dir, FOLDER);
	TRY(repository_settings(repository, &replay->settings, &global, err));
	find_drivers(replay);
	if (!replay->drivers.count)
		return 0;
	TRY(signals_watch(err));
	TRY(take_folder(replay, err));
	return find_program(replay, err);
}

void replay_end(struct replay *replay)
{
	ACT_ON_FILES_AS(replay->repository.owner);

	if (replay->folder >= 0)
		remove_tree(AT_FDCWD, replay->path);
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
	strings variables = { 0 };
	strings words = { 0 };

	strings_extend(&variables,
		       ARGUMENTS(pool_format(REPLAY_FOLDER_VARIABLE "=%s", replay->path),
				 "CORDON_REPLAY_TRUE=true"));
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
	if (replay->program)
		APPEND(variables, pool_format("CORDON_REPLAY_PROGRAM=%s", replay->program));
	strings_extend(&words, arguments);

	struct program git = git_knowing_drivers(repository, settings, words.items);

	for (const char *const *variable = git.environment; *variable; variable++)
		if (!text_after(*variable, "CORDON_REPLAY_"))
			APPEND(variables, *variable);
	git.environment = variables.items;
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
	if (replay->folder < 0)
		return 0;

	const char *text = read_file(replay->folder, REPLAY_ASKED, ASKED_MOST, &size);

	if (!text && errno == ENOENT)
		return 0;
	if (!text || unlinkat(replay->folder, REPLAY_ASKED, 0) < 0)
		return fail_errno(err, "cannot read %s/" REPLAY_ASKED, replay->path);

	strings lines = text_split(text, size, '\n');

	strings_sort_unique(&lines);
	FOR_EACH (line, lines) {
		if (!read_question(replay, *line, &question))
			return fail(err, "%s/" REPLAY_ASKED " is damaged; try again", replay->path);
		APPEND(*asked, question);
	}
	return 0;
}
