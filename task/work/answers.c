#include "task/work/answers.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/remove.h"
#include "common/units.h"
#include "policy/plan/driver_view.h"
#include "task/work/git_job.h"
#include "worktree/host/copy.h"
#include "worktree/host/drivers.h"

#include <stdio.h>
#include <sys/stat.h>

#define FILES "files"

enum { ANSWER_MOST_GIB = 64, SAMPLES_MOST = 4, CANDIDATES_MOST = 32 };

static int open_in(const struct replay *replay, const char *name)
{
	return open_without_links(replay->folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
}

static int copy_input(const struct replay *replay, const char *name, const char *copy)
{
	autoclose int from = open_in(replay, name);

	return replay_copy(from, replay->folder, copy);
}

static int set_out_inputs(const struct replay *replay, questions batch, struct error *err)
{
	ACT_ON_FILES_AS(replay->repository.owner);

	if (remove_tree(replay->folder, FILES) < 0 || mkdirat(replay->folder, FILES, 0700) < 0)
		return fail_errno(err, "cannot make %s/" FILES, replay->path);
	for (size_t number = 0; number < batch.count; number++)
		for (int i = 0; i < (batch.items[number].action == ACTION_MERGE ? INPUTS : 1); i++)
			if (copy_input(replay, pool_format("%s.%d", batch.items[number].key, i),
				       pool_format(FILES "/%zu.%d", number, i)) < 0)
				return fail_errno(err, "cannot write to %s/" FILES, replay->path);
	return 0;
}

/* When it returns, no process of the job is left to change what it wrote. */
static int run_job(const struct rehearsal *rehearsal, questions batch, int outcomes,
		   struct error *err)
{
	autoendjob struct git_job job = GIT_JOB_NONE;
	const struct question *first = batch.items;
	const struct git_order order = { .kind = GIT_JOB_DRIVER,
					 .command = first->driver->commands[first->action],
					 .is_process = first->driver->is_process,
					 .asked = batch };
	struct plan plan;

	TRY(set_out_inputs(rehearsal->replay, batch, err));
	TRY(driver_view_plan(rehearsal, first, path_join(rehearsal->replay->path, FILES), &plan,
			     err));
	TRY(git_job_start(&order, &plan, outcomes, &job, err));
	return git_job_await(&job, err);
}

/* A driver that could not start, or lacks a module, fails too, but leaves our side as it was. */
static bool is_conflict(const struct replay *replay, const struct question *question, int status,
			int result)
{
	if (question->action != ACTION_MERGE || status >= STATUS_NOT_EXECUTABLE)
		return false;

	autoclose int ours = open_in(replay, pool_format("%s.%d", question->key, INPUT_OURS));

	return ours >= 0 && !have_same_bytes(ours, result);
}

/* Returns why not, or NULL. */
static const char *take_answer(const struct replay *replay, const struct question *question,
			       size_t number, int outcomes)
{
	ACT_ON_FILES_AS(replay->repository.owner);
	const char *name = pool_format(FILES "/%zu.%d", number, INPUT_OURS);
	autoclose int result = open_in(replay, name);
	autoclose int errors = open_in(replay, pool_format(FILES "/%zu.err", number));
	struct stat about;
	struct driver_outcome outcome;

	if (pread(outcomes, &outcome, sizeof outcome, (off_t)(number * sizeof outcome)) !=
	    sizeof outcome)
		return pool_format("did not finish, or took over %s",
				   text_from_duration(GIT_JOB_WAIT));
	if (outcome.sought_history &&
	    !driver_view_is_known(question->driver->commands[question->action]))
		return "reads the repository's history, which its sandbox lacks";
	if (result < 0 || fstat(result, &about) < 0 || !S_ISREG(about.st_mode) ||
	    about.st_size > (off_t)ANSWER_MOST_GIB << 30)
		return pool_format("left no regular file of up to %d GiB", ANSWER_MOST_GIB);
	if (outcome.status != 0 && !is_conflict(replay, question, outcome.status, result)) {
		const char *complaint = errors < 0 ? "" : program_complaint(errors);

		return pool_format("ended with status %d in its sandbox%s%.300s", outcome.status,
				   complaint[0] ? ": " : "", complaint);
	}
	if ((outcome.status != 0 &&
	     create_file(replay->folder, pool_format("%s.conflict", question->key), "") < 0) ||
	    renameat(replay->folder, name, replay->folder,
		     pool_format("%s.answer", question->key)) < 0)
		return pool_format("gave a result that cannot be kept: %s", strerror(errno));
	return NULL;
}

/* They have one driver and one action. */
static int answer_batch(const struct rehearsal *rehearsal, questions batch, struct error *err)
{
	autoclose int outcomes = open_memory_file("", 0);

	if (outcomes < 0)
		return fail_errno(err, "cannot make a file in memory");
	if (batch.count)
		TRY(run_job(rehearsal, batch, outcomes, err));
	FOR_EACH (question, batch)
		question->failure = take_answer(rehearsal->replay, question,
						(size_t)(question - batch.items), outcomes);
	return 0;
}

static int open_users_file(const struct repository *source, const char *path)
{
	ACT_ON_FILES_AS(source->owner);

	return open_without_links(AT_FDCWD, path_join(source->top, path),
				  O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
}

static bool equals_users_file(const struct rehearsal *rehearsal, const struct question *sample,
			      const char *ending)
{
	autoclose int own = open_users_file(rehearsal->source, sample->path);
	autoclose int other = open_in(rehearsal->replay, pool_format("%s.%s", sample->key, ending));

	return own >= 0 && other >= 0 && have_same_bytes(own, other);
}

/* Makes what git has stored for it the input. Returns whether the user's file was changed from
 * that. */
static bool take_sample(const struct rehearsal *rehearsal, strings settings,
			const struct question *sample)
{
	struct program git = git_knowing_drivers(
		rehearsal->source, settings,
		ARGUMENTS("cat-file", "--filters", pool_format(":0:%s", sample->path)));
	autoclose int own = open_users_file(rehearsal->source, sample->path);
	autoclose int input = -1;

	{
		ACT_ON_FILES_AS(rehearsal->source->owner);

		input = open_without_links(rehearsal->replay->folder,
					   pool_format("%s.0", sample->key),
					   O_WRONLY | O_CREAT | O_EXCL, 0600);
	}
	git.output_fd = input;
	return own >= 0 && input >= 0 && program_run(git, NULL, IGNORED) == 0 &&
	       !equals_users_file(rehearsal, sample, "0");
}

static int find_samples(const struct rehearsal *rehearsal, const struct driver *filter,
			questions *samples, struct error *err)
{
	strings settings = { 0 };
	strings names = { 0 };
	strings paths = { 0 };

	TRY(repository_settings(rehearsal->source, &settings, &(strings){ 0 }, err));

	struct program git =
		git_knowing_drivers(rehearsal->source, settings, ARGUMENTS("ls-files", "-z"));

	APPEND(names, text_after(filter->section, "filter."));
	TRY(repository_list(git, '\0', &paths, err));
	TRY(drivers_select_on_host(rehearsal->source, settings, names, &paths, err));
	for (size_t i = 0; i < paths.count && i < CANDIDATES_MOST && samples->count < SAMPLES_MOST;
	     i++) {
		const struct question sample = { .key = random_hex(32),
						 .action = ACTION_SMUDGE,
						 .driver = filter,
						 .path = paths.items[i] };

		if (take_sample(rehearsal, settings, &sample))
			APPEND(*samples, sample);
	}
	return 0;
}

/*
 * Without its key a filter may still report success, and pass a file through or fill in nothing.
 * So it has to give one of the user's files as it is in the checkout. Returns whether it does.
 */
static int works_confined(const struct rehearsal *rehearsal, const struct driver *filter,
			  struct error *err)
{
	questions samples = { 0 };

	if (repository_is_bare(rehearsal->source) ||
	    driver_view_is_known(filter->commands[ACTION_SMUDGE]))
		return 1;
	TRY(find_samples(rehearsal, filter, &samples, err));
	TRY(answer_batch(rehearsal, samples, err));
	FOR_EACH (sample, samples)
		if (!sample->failure && equals_users_file(rehearsal, sample, "answer"))
			return 1;
	return !samples.count;
}

static int answer_alike(const struct rehearsal *rehearsal, questions asked,
			const struct driver *driver, enum action action, struct error *err)
{
	questions batch = { 0 };
	size_t taken = 0;

	FOR_EACH (question, asked)
		if (question->driver == driver && question->action == action)
			APPEND(batch, *question);
	if (!batch.count)
		return 0;

	int works = action == ACTION_SMUDGE ? works_confined(rehearsal, driver, err) : 1;

	TRY(works);
	TRY(works ? answer_batch(rehearsal, batch, err) : 0);
	FOR_EACH (question, asked)
		if (question->driver == driver && question->action == action)
			question->failure = works ? batch.items[taken++].failure
						  : "does not give your own files in its sandbox, "
						    "where it has no key";
	return 0;
}

int answers_find(const struct rehearsal *rehearsal, questions asked, struct error *err)
{
	SHOW_PROGRESS("running filters and merge drivers");

	FOR_EACH (driver, rehearsal->replay->drivers)
		for (enum action action = 0; action < ACTIONS; action++)
			TRY(answer_alike(rehearsal, asked, driver, action, err));
	return 0;
}

size_t answers_name_failures(questions asked)
{
	strings lines = { 0 };

	FOR_EACH (question, asked)
		if (question->failure)
			APPEND(lines,
			       pool_format("%s: the %s '%s' %s", text_shell_word(question->path),
					   question->action == ACTION_MERGE ? "merge driver"
									    : "filter",
					   strchr(question->driver->section, '.') + 1,
					   question->failure));
	strings_sort_unique(&lines);
	FOR_EACH (line, lines)
		complain("%s", *line);
	return lines.count;
}
