#include "cli/docker/copiers.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "cli/docker/life.h"
#include "common/program.h"
#include "common/progress.h"
#include "store/images/protocol.h"
#include "task/running.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/param.h>

enum { CHECK_EVERY = 20 };

struct copier {
	pid_t pid; /* 0 once it has been waited for */
	int handle;
	int report_file;
	int errors;
	struct copy_report report;
};

#define COPIER_NONE ((struct copier){ .handle = -1, .report_file = -1, .errors = -1 })
#define autoendcopier __attribute__((cleanup(copier_end)))

/* Asked and not killed, so that it removes the file that is half written. */
static void copier_end(struct copier *copier)
{
	if (copier->pid > 0) {
		kill(copier->pid, SIGTERM);
		process_wait(copier->pid);
	}
	close_fd(&copier->handle);
	close_fd(&copier->report_file);
	close_fd(&copier->errors);
}

static int copier_start(struct copier *copier, struct copy_order *order, int place, int stream,
			struct error *err)
{
	int program = program_hold(UNPACKER_PROGRAM, err);
	autoclose int sealed = program < 0 ? -1 : copy_order_write(order, err);

	TRY(sealed);
	if ((copier->report_file = open_memory_file("", 0)) < 0 ||
	    (copier->errors = open_memory_file("", 0)) < 0)
		return fail_errno(err, "cannot start " UNPACKER_PROGRAM);

	const struct spawn start = {
		.program = program,
		.arguments = ARGUMENTS(UNPACKER_PROGRAM, COPIER_WORD),
		DESCRIPTORS([COPIER_STREAM_FD] = stream, [COPIER_REPORT_FD] = copier->report_file,
			    [STDERR_FILENO] = copier->errors, [COPIER_ORDER_FD] = sealed,
			    [COPIER_PLACE_FD] = place),
		.is_quoted = true,
		.death_signal = SIGTERM,
	};

	TRY(copier->pid = spawn(&start, err));
	copier->handle = process_open(copier->pid);
	return copier->handle < 0 ? fail_errno(err, "cannot watch " UNPACKER_PROGRAM) : 0;
}

/* It has read a task's files, so its words are hostile. */
static void take_report(struct copier *copier)
{
	struct copy_report *report = &copier->report;
	int status = process_wait(copier->pid);

	copier->pid = 0;
	if (status != 0 ||
	    pread(copier->report_file, report, sizeof *report, 0) != sizeof *report) {
		const char *complaint = program_complaint(copier->errors);

		*report = (struct copy_report){ 0 };
		error_set(&report->trouble, STATUS_FAILED, 0,
			  UNPACKER_PROGRAM " ended with status %d%s%s", status,
			  complaint[0] ? ": " : "", complaint);
	}
	error_end_texts(&report->trouble);
	if (report->trouble.status)
		report->trouble.status = STATUS_FAILED;
}

/* Once a task has ended its files are saved, or mounted anew, so nothing more may be written. */
static int check_may_go_on(const struct copy_job *job, const struct view *view, struct error *err)
{
	if (job->inner.packs || !view->is_running || task_still_runs(view->task))
		return 0;
	return fail(err, "%s has ended meanwhile, and may lack some of it; copy it again",
		    view->task->name);
}

static int copier_await(struct copier *copier, const struct copy_job *job, const struct view *view,
			struct error *err)
{
	while (copier->pid > 0) {
		int has_ended = progress_wait(copier->handle, clock_now() + CHECK_EVERY);

		if (has_ended < 0)
			return fail_errno(err, "cannot wait for " UNPACKER_PROGRAM);
		TRY(signals_check(err));
		TRY(check_may_go_on(job, view, err));
		if (has_ended)
			take_report(copier);
	}
	return 0;
}

static void tell_of_left_out(const struct copy_report *report)
{
	for (int64_t i = 0; i < MIN(report->left_out, LEFT_OUT_NAMED_MOST); i++)
		complain("left out: %.*s", (int)sizeof *report->left_out_names,
			 report->left_out_names[i]);
	if (report->left_out > LEFT_OUT_NAMED_MOST)
		complain("left out: %lld more", (long long)report->left_out - LEFT_OUT_NAMED_MOST);
}

/* In Docker's words, where scripts look for them. */
static int explain_inner(const struct copy_job *job, const struct view *view,
			 const struct error *trouble, struct error *err)
{
	const char *name = view->task->name;

	*err = *trouble;
	if (text_after(trouble->text, "Could not find the file "))
		return fail(err, "%s in container %s", trouble->text, name);
	if (job->inner.packs)
		return fail_within(err, "cannot copy from %s:%s", name, job->inner.path);
	if (trouble->code == EROFS)
		error_advise(err, "the root or the mount there is marked read-only, or protected%s",
			     view->is_running ? ""
					      : "; a tmpfs or a worktree takes a copy only while "
						"the container runs");
	return fail_within(err, "cannot copy to %s:%s", name, job->inner.path);
}

static int start_both(struct copy_job *job, const struct view *view, struct copier *inner,
		      struct copier *outer, struct error *err)
{
	int ends[2];

	if (job->folder < 0)
		return copier_start(inner, &job->inner, view->namespace, job->stream, err);
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot make a pipe");

	autoclose int inners_end = ends[job->inner.packs];
	autoclose int outers_end = ends[!job->inner.packs];

	TRY(copier_start(inner, &job->inner, view->namespace, inners_end, err));
	return copier_start(outer, &job->outer, job->folder, outers_end, err);
}

static int copy_in_view(const struct view *view, void *context, struct error *err)
{
	struct copy_job *job = context;
	autoendcopier struct copier inner = COPIER_NONE;
	autoendcopier struct copier outer = COPIER_NONE;
	const struct copier *packer = job->inner.packs ? &inner : &outer;
	const struct copier *extractor = job->inner.packs ? &outer : &inner;

	if (job->inner.place == PLACE_BARE_ROOT)
		job->inner.home = view->task->record.home;
	if (!job->inner.packs)
		job->inner.read_only = view->fleeting;
	/* The launch of a visit was quiet, but its end can have news. */
	say_quietly(false);
	TRY(signals_watch(err));
	TRY(start_both(job, view, &inner, &outer, err));
	TRY(copier_await(&inner, job, view, err));
	TRY(copier_await(&outer, job, view, err));
	tell_of_left_out(&packer->report);
	tell_of_left_out(&extractor->report);
	job->bytes = inner.report.bytes;

	/* When one fails the other does too, of a broken pipe or of a stream that is cut short. */
	const struct error *packers = &packer->report.trouble;
	bool is_packers =
		packers->status && (packers->code != EPIPE || !extractor->report.trouble.status);
	const struct copier *failed = is_packers ? packer : extractor;

	if (!failed->report.trouble.status)
		return 0;
	if (failed == &inner)
		return explain_inner(job, view, &inner.report.trouble, err);
	*err = outer.report.trouble;
	return fail_within(err, "cannot copy %s the host", is_packers ? "from" : "to");
}

int copy_job_run(struct copy_job *job, struct task *task, struct error *err)
{
	const struct visit visit = { .call = copy_in_view, .context = job };
	const char *name = task->name;
	/* Copies take turns at one that does not run. Its own lock makes nobody wait. */
	autoclose int turn = open_without_links(task->folder, CONTAINER_FILE, O_RDONLY, 0);

	if (!task->record.container)
		return fail(err, "%s was not made by 'cordon docker'; use 'cordon cp'", name);
	if (turn >= 0 && flock(turn, LOCK_EX) < 0)
		return fail_errno(err, "cannot lock %s/" CONTAINER_FILE, task->path);

	int is_running = task_await_running(task, err);

	TRY(is_running);
	if (is_running) {
		close_fd(&turn);
		return visit_running(task, &visit, err);
	}
	task_close(task);
	return container_visit(name, &visit, err);
}

void copy_job_end(struct copy_job *job)
{
	close_fd(&job->folder);
	close_fd(&job->stream);
}
