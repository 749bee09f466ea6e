#include "task/work/git_job.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/signals.h"
#include "base/text.h"
#include "common/progress.h"
#include "common/search_path.h"
#include "policy/plan/environment.h"
#include "policy/plan/plan.h"
#include "worktree/host/fifos.h"

#include <sys/stat.h>

/* What a signal leaves of GIT_JOB_WAIT while work is being packed. */
#define HURRIED_WAIT SECONDS(10)
/* The search is as long as the worktree is large, so only a slow packing pays for it. */
#define FIFO_SUSPICION SECONDS(2)

enum { COMPLAINTS_MOST = 3 };

int git_job_start(const struct git_order *order, struct plan *plan, int result, struct git_job *job,
		  struct error *err)
{
	job->order = order;
	job->output = open_memory_file("", 0);
	job->complaints = open_memory_file("", 0);
	if (job->output < 0 || job->complaints < 0)
		return fail_errno(err, "cannot make a file in memory");

	struct descriptors fds = DESCRIPTORS_NONE;
	struct stat about;
	bool is_closed_to_it = plan->identity.is_unmapped &&
			       fstat(program_hold(GIT_JOB_PROGRAM, err), &about) == 0 &&
			       !(about.st_mode & S_IXOTH);
	autoclose int program = sandbox_open_program(GIT_JOB_PROGRAM, is_closed_to_it, err);
	autoclose int sealed = program < 0 ? -1 : git_order_write(order, err);

	TRY(sealed);
	fds.of[STDIN_FILENO] = fds.of[STDERR_FILENO] = job->complaints;
	fds.of[STDOUT_FILENO] = job->output;
	fds.of[FD_PROGRAM] = program;
	fds.of[FD_JOB_ORDER] = sealed;
	fds.of[FD_JOB_RESULT] = result;
	fds.of[FD_OVERLAY] = order->overlay ?: -1;
	TRY(sandbox_start(&job->sandbox, plan, fds, NULL, err));
	return sandbox_await_walls(&job->sandbox, err);
}

/* git writes "Updating files:  45% (900/2000)". */
static int last_percent(int output)
{
	char text[128] = "";
	off_t end = lseek(output, 0, SEEK_CUR);
	off_t start = end < (off_t)sizeof text ? 0 : end - (off_t)sizeof text + 1;

	TRY(pread(output, text, sizeof text - 1, start));

	const char *sign = strrchr(text, '%');

	return sign && sign - text >= 3 ? (int)strtol(sign - 3, NULL, 10) : -1;
}

int git_job_await(const struct git_job *job, struct error *err)
{
	const struct git_order *order = job->order;
	int64_t deadline = clock_now() + GIT_JOB_WAIT;
	bool is_saving =
		order->kind == GIT_JOB_PACK || (order->kind == GIT_JOB_BASE && !order->task_runs);
	int64_t search = is_saving ? clock_now() + FIFO_SUSPICION : NO_DEADLINE;

	while (clock_now() < deadline) {
		if (clock_now() >= search) {
			fifos_clear(order->worktree->folder);
			search = NO_DEADLINE;
		}

		int ended =
			progress_wait(job->sandbox.control, search < deadline ? search : deadline);

		if (ended)
			return ended < 0 ? fail_errno(err, "cannot wait for git") : 1;
		if (!is_saving) {
			progress_percent(last_percent(job->output));
			TRY(signals_check(err));
		} else if (signals_take() && deadline > clock_now() + HURRIED_WAIT) {
			deadline = clock_now() + HURRIED_WAIT;
		}
	}
	return 0;
}

int git_job_begin(const struct git_order *order, const struct state *state, int pack,
		  struct git_job *job, struct error *err)
{
	struct plan plan;

	TRY(sandbox_prepare(&job->sandbox, err));
	if (order->kind != GIT_JOB_LOOK)
		TRY(underlay_prepare(&order->worktree->underlay, order->worktree->folder, err));
	TRY(plan_git_job(order, state, &plan, err));
	/* Chosen here, as what tasks could write cannot be seen from inside. */
	repository_distrust(&order->worktree->source);
	environment_set(&plan.environment,
			pool_format("PATH=%s", search_path_folders(caller()->search_path,
								   ARGUMENTS("git", "git-lfs"))));
	return git_job_start(order, &plan, pack, job, err);
}

void git_job_end(struct git_job *job)
{
	sandbox_kill(&job->sandbox);
	close_fd(&job->output);
	close_fd(&job->complaints);
}

static int finish(struct git_job *job, struct error *err)
{
	int has_ended = git_job_await(job, err);

	if (has_ended <= 0)
		return has_ended < 0 ? -1 : fail(err, "git did not finish in time");

	int status = sandbox_wait(&job->sandbox);
	const char *complaint = program_complaint(job->complaints);

	if (status != 0)
		return complaint[0] ? fail(err, "%s", complaint)
				    : fail(err, "it ended with status %d", status);
	return 0;
}

strings git_job_output(const struct git_job *job, char separator)
{
	size_t size;
	const char *text = read_whole(job->output, MIB(16), &size);

	return text ? text_split(text, size, separator) : (strings){ 0 };
}

int git_job_await_checkout(struct git_job *job, struct error *err)
{
	strings complaints = { 0 };

	if (finish(job, err) == 0)
		return 0;
	sandbox_kill(&job->sandbox);

	/* They are among its progress, which it writes over and over. */
	FOR_EACH (line, git_job_output(job, '\n')) {
		const char *last = strrchr(*line, '\r') ? strrchr(*line, '\r') + 1 : *line;

		if (!strstr(last, "% (") && complaints.count < COMPLAINTS_MOST)
			APPEND(complaints, last);
	}
	return complaints.count ? fail_advising(err, "%s", text_join(complaints, "; ")) : -1;
}

int git_job_pack(const struct git_order *order, const struct state *state, int pack,
		 json_t **manifest, struct error *err)
{
	autoendjob struct git_job job = GIT_JOB_NONE;

	TRY(git_job_begin(order, state, pack, &job, err));
	TRY(finish(&job, err));

	strings whole = git_job_output(&job, '\0');

	*manifest = whole.count ? json_loads(whole.items[0], 0, NULL) : NULL;
	return 0;
}
