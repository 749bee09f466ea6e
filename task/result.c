#include "task/result.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/signals.h"
#include "base/text.h"
#include "helpers/proxy/refusal.h"
#include "policy/parser.h"
#include "task/outcome.h"

#include <sys/stat.h>

static struct {
	const char *path; /* with no link in it; NULL if there is nothing to write */
	bool climbs;	  /* it was spelled with a ".." */
	const struct run *run;
} pending;

/* Anew each time, as a detached supervisor closes every descriptor. */
static int open_folder(const char *path)
{
	return open_directory(AT_FDCWD, path_parent(path));
}

static int put(const char *path, const char *text, struct error *err)
{
	autoclose int folder = open_folder(path);

	if (folder < 0 || replace_file(folder, path_name(path), text) < 0)
		return fail_errno(err, "--result: cannot write %s", path);
	return 0;
}

static int clear(const char *path, struct error *err)
{
	autoclose int folder = open_folder(path);
	struct stat about;

	if (folder < 0 && errno == ELOOP) {
		const char *real = path_resolve(path_parent(path));

		return fail(err,
			    "a link, which a task could have made, leads %s to %s; name the real "
			    "folder if you mean it",
			    path_parent(path), real ? real : "nowhere");
	}
	if (folder < 0 || faccessat(folder, ".", W_OK, AT_EACCESS) < 0)
		return fail_errno(err, "cannot write in %s", path_parent(path));
	if (fstatat(folder, path_name(path), &about, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT && path_name(path)[0] ? 0 : fail(err, "name a file");
	/* Root could replace /dev/stdout, which is a link. */
	if (!S_ISREG(about.st_mode) &&
	    (!S_ISLNK(about.st_mode) || path_within(path_tidy(path, "/"), "/dev")))
		return fail(err, "%s is no regular file, and would be replaced; name another",
			    path);
	if (unlinkat(folder, path_name(path), 0) < 0)
		return fail_errno(err, "cannot remove the earlier %s", path);
	return 0;
}

static const char *absolute(const char *given)
{
	const struct policy_parser defaults = parser_defaults();
	const char *path = policy_absolute(&defaults, given);
	/* No task can have made a link on the way to the home. */
	const char *home = path_resolve(caller()->home);
	const char *in_home = home ? path_moved(path, caller()->home, home) : NULL;

	return in_home ? in_home : path;
}

int result_open(const struct command_line *line, struct error *err)
{
	return line->help ? 0 : result_open_file(options_last(line, "result"), err);
}

int result_open_file(const char *given, struct error *err)
{
	if (!given || !given[0])
		return 0;
	if (clear(absolute(given), err) < 0)
		return fail_within(err, "--result");
	pending.climbs = strstr(absolute(given), "/../");
	pending.path = path_tidy(absolute(given), "/");
	return 0;
}

int result_follow(struct run *run, struct error *err)
{
	if (!pending.path)
		return 0;
	pending.run = run;
	/* Like those, it is read-only inside, and the folders above it cannot be renamed. */
	UNSHARE(run->policy.layer_files);
	APPEND(run->policy.layer_files, pending.path);
	/* This early, or a signal during a pull would leave no result. */
	return signals_watch(err);
}

int result_hold_place(struct run *run, struct error *err)
{
	if (!pending.path)
		return 0;
	FOR_EACH (step, run->plan.mounts.steps) {
		if (step->kind != MOUNT_PIN || !text_equal(step->source, pending.path))
			continue;
		if (pending.climbs)
			return fail(err,
				    "--result: the task could change where '..' leads; write %s",
				    pending.path);
		return put(pending.path, "", err);
	}
	return 0;
}

static json_t *describe_refusal(const struct egress_event *event)
{
	return json_pack("{so si ss ss so}", "host", json_text(event->host), "port", event->port,
			 "decision", reason_decision(event->reason), "reason",
			 reason_name(event->reason), "advice",
			 json_text(refusal_grounds(event).text));
}

static json_t *refusals(const struct run *run)
{
	static const enum ledger kinds[] = { LEDGER_REFUSED, LEDGER_REPORTED };
	json_t *list = json_array();

	for (size_t i = 0; run && i < COUNT(kinds); i++) {
		const struct egress_ledger *ledger = &run->egress.log.ledgers[kinds[i]];

		FOR_EACH (tally, ledger->hosts)
			json_array_append_new(list, describe_refusal(&tally->first));
		if (ledger->others.first.host[0])
			json_array_append_new(list, describe_refusal(&ledger->others.first));
	}
	return list;
}

static const char *why_not_started(const struct run *run, int status)
{
	if (status == STATUS_WALL_OPEN)
		return "drained";
	if (status > STATUS_SIGNAL_BASE)
		return "stopped";
	return run ? "launch_failed" : "misuse";
}

/* With the other causes, the journal has a status of cordon's. */
static json_t *command_status(const struct task_record *record)
{
	bool is_own = record->cause == CAUSE_EXITED || record->cause == CAUSE_STOPPED ||
		      record->cause == CAUSE_OUT_OF_MEMORY;

	return is_own ? json_integer(record->status) : NULL;
}

static json_t *describe(const struct run *run, int status, const char *error)
{
	/* The journal of a task that is resumed may still tell of its last run. */
	bool has_ended =
		run && run->task.record.ended && text_same(run->task.record.run_id, run->id);
	const struct task *task = has_ended ? &run->task : NULL;
	const struct findings *findings = run && run->is_judged ? &run->findings : NULL;
	struct task_outcome *outcome =
		task ? outcome_of(task, status, error)
		     : outcome_unstarted(run ? run->task.name : NULL, status, error);
	json_t *result = json_pack("{si}", "format", STORED_FORMAT);

	if (!task) {
		outcome->run_id = run ? run->id : NULL;
		outcome->cause = why_not_started(run, status);
	}
	json_object_update_new(result, outcome_json(outcome));
	json_object_update_new(result,
			       json_pack("{so? so? so? so}", "command_status",
					 task ? command_status(&task->record) : NULL, "verdicts",
					 findings ? findings_verdicts(findings) : NULL, "details",
					 findings ? findings_details(findings) : NULL, "refused",
					 refusals(run)));
	return result;
}

void result_forget(void)
{
	pending.path = NULL;
}

int result_close(int status, struct error *err)
{
	const char *path = pending.path;

	/* What succeeds with no run is --dry-run, or -d in the caller's process. */
	if (!path || (!pending.run && status >= 0))
		return status;
	pending.path = NULL;

	int failure = err->status ? err->status : STATUS_FAILED;
	json_auto_t *result =
		describe(pending.run, status < 0 ? failure : status, status < 0 ? err->text : NULL);
	const char *line = json_line(result);
	struct error writing = { 0 };
	int written = line ? put(path, line, &writing) : fail(&writing, "--result: out of memory");

	if (written == 0)
		return status;
	if (status < 0)
		complain_of(err);
	*err = writing;
	return -1;
}
