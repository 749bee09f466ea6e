#include "task/work/git_job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/search_path.h"
#include "policy/plan/environment.h"
#include "worktree/host/fifos.h"

#include <poll.h>
#include <stdio.h>

#define HELPER_WAIT MINUTES(30)
/* What a signal leaves of that wait while work is being packed. */
#define HURRIED_WAIT SECONDS(10)
/* The search is as long as the worktree is large, so only a slow packing pays for it. */
#define FIFO_SUSPICION SECONDS(2)

enum { COMPLAINTS_MOST = 3 };

static int errand_main(const void *context, int pack)
{
	const struct errand *errand = context;
	struct error err;

	if ((errand->subfolder ? confined_check_out(errand, &err)
			       : confined_pack(errand, pack, &err)) == 0)
		return 0;
	dprintf(STDERR_FILENO, "%s\n", err.text);
	return 1;
}

/* git writes "Updating files:  45% (900/2000)". */
static int last_percent(int output)
{
	char text[128] = "";
	off_t end = lseek(output, 0, SEEK_CUR);
	off_t start = end < (off_t)sizeof text ? 0 : end - (off_t)sizeof text + 1;

	if (pread(output, text, sizeof text - 1, start) < 0)
		return -1;

	const char *sign = strrchr(text, '%');

	return sign && sign - text >= 3 ? (int)strtol(sign - 3, NULL, 10) : -1;
}

static int await_errand(const struct errand *errand, const struct sandbox *sandbox, int output,
			struct error *err)
{
	int64_t deadline = clock_now() + HELPER_WAIT;
	int64_t search = errand->subfolder ? NO_DEADLINE : clock_now() + FIFO_SUSPICION;

	while (clock_now() < deadline) {
		struct pollfd watched[] = { { .fd = sandbox->control, .events = POLLIN },
					    { .fd = signals_fd(), .events = POLLIN } };

		if (clock_now() >= search) {
			fifos_clear(errand->worktree->folder);
			search = NO_DEADLINE;
		}
		if (poll(watched, COUNT(watched),
			 clock_until(progress_tick(search < deadline ? search : deadline))) < 0)
			return fail_errno(err, "cannot wait for git");
		if (watched[0].revents)
			return 0;
		if (errand->subfolder) {
			progress_percent(last_percent(output));
			TRY(signals_check(err));
		} else if (watched[1].revents && signals_take() &&
			   deadline > clock_now() + HURRIED_WAIT) {
			deadline = clock_now() + HURRIED_WAIT;
		}
	}
	return fail(err, "git did not finish in time");
}

int errand_begin(const struct errand *errand, const struct state *state, int pack,
		 struct helper *helper, struct error *err)
{
	struct plan plan;

	helper->errand = errand;
	helper->output = open_memory_file("", 0);
	helper->complaints = open_memory_file("", 0);
	if (helper->output < 0 || helper->complaints < 0)
		return fail_errno(err, "cannot make a file in memory");

	const struct job job = { errand_main,
				 errand,
				 { helper->complaints, helper->output, helper->complaints },
				 pack,
				 -1 };

	TRY(plan_helper(errand, state, &plan, err));
	/* Chosen here, as what tasks could write cannot be seen from inside. */
	repository_distrust(&errand->worktree->source);
	environment_set(&plan.environment,
			pool_format("PATH=%s", search_path_folders(caller()->search_path,
								   ARGUMENTS("git", "git-lfs"))));
	TRY(sandbox_start(&plan, &job, &helper->sandbox, err));
	return sandbox_await_walls(&helper->sandbox, err);
}

void errand_dismiss(struct helper *helper)
{
	sandbox_kill(&helper->sandbox);
	close_fd(&helper->output);
	close_fd(&helper->complaints);
}

static int finish(struct helper *helper, struct error *err)
{
	TRY(await_errand(helper->errand, &helper->sandbox, helper->output, err));

	int status = sandbox_wait(&helper->sandbox);
	const char *complaint = program_complaint(helper->complaints);

	if (status != 0)
		return complaint[0] ? fail(err, "%s", complaint)
				    : fail(err, "it ended with status %d", status);
	return 0;
}

static const char *read_output(int output)
{
	return lseek(output, 0, SEEK_SET) < 0 ? NULL : read_rest(output, MIB(16), NULL);
}

int errand_await_checkout(struct helper *helper, struct error *err)
{
	strings complaints = { 0 };

	if (finish(helper, err) == 0)
		return 0;
	sandbox_kill(&helper->sandbox);

	const char *text = read_output(helper->output);
	strings lines = text ? text_split(text, strlen(text), '\n') : (strings){ 0 };

	/* They are among its progress, which it writes over and over. */
	FOR_EACH (line, lines) {
		const char *last = strrchr(*line, '\r') ? strrchr(*line, '\r') + 1 : *line;

		if (!strstr(last, "% (") && complaints.count < COMPLAINTS_MOST)
			APPEND(complaints, last);
	}
	return complaints.count ? fail_advising(err, "%s", text_join(complaints, "; ")) : -1;
}

int errand_pack(const struct errand *errand, const struct state *state, int pack, json_t **manifest,
		struct error *err)
{
	autodismiss struct helper helper = HELPER_NONE;

	TRY(errand_begin(errand, state, pack, &helper, err));
	TRY(finish(&helper, err));

	const char *text = read_output(helper.output);

	*manifest = text ? json_loads(text, 0, NULL) : NULL;
	return 0;
}
