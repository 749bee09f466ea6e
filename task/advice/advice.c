#include "task/advice/advice.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "policy/plan/siblings.h"
#include "policy/plan/venv.h"
#include "task/advice/refusals.h"
#include "worktree/in_place/protection.h"

#include <signal.h>
#include <sys/stat.h>

#define POSSIBLY "a possible cause: "
#define SEPARATORS " \t\r\n;&|()<>'\"`:,@"
/* A larger one has much code that it never runs, as Node has for io_uring. */
#define PROGRAM_MOST MIB(2)

enum { KILLED_BY_FILTER = STATUS_SIGNAL_BASE + SIGSYS, SIBLINGS_SHOWN = 5 };
enum { TRIED_MOST = 50, SCRIPTS_DEEP = 2 };

/* Not one that the user has interrupted. */
static bool has_failed(int status)
{
	return status && status != STATUS_SIGNAL_BASE + SIGINT &&
	       status != STATUS_SIGNAL_BASE + SIGTERM && status != STATUS_SIGNAL_BASE + SIGKILL &&
	       status != STATUS_SIGNAL_BASE + SIGHUP;
}

static const char *output_of(const struct streams *streams)
{
	return pool_format("%s\n%s\n%s", last_output_text(&streams->last[STDERR_FILENO]),
			   last_output_text(&streams->last[STDOUT_FILENO]),
			   last_output_text(&streams->last[STREAM_TERMINAL]));
}

/* For programs that fail without a word. It follows names through so many `scripts`. */
static refusals look_at_named(const struct run *run, const char *text, int scripts, size_t *budget);

static refusals look_at_file(const struct run *run, const char *name, int scripts, size_t *budget)
{
	POOL_SCOPE;
	autoclose int file =
		workspace_open_file(run->workspace, path_tidy(name, run->plan.directory));
	size_t size = 0;
	const char *bytes = file < 0 ? NULL : read_rest(file, PROGRAM_MOST, &size);

	if (!bytes)
		return 0;
	if (strlen(bytes) == size)
		return scripts ? look_at_named(run, bytes, scripts - 1, budget) : 0;
	return file_mode(file, "", AT_EMPTY_PATH) & S_IXUSR ? refusals_in_program(bytes, size) : 0;
}

static refusals look_at_named(const struct run *run, const char *text, int scripts, size_t *budget)
{
	refusals found = 0;

	for (size_t length; *text && *budget; text += length + strspn(text + length, SEPARATORS)) {
		POOL_SCOPE;
		const char *word = pool_slice(text, length = strcspn(text, SEPARATORS));

		word = text_equal(word, "make") ? "./Makefile" : word;
		if (!strchr(word, '/') && !text_ends_with(word, ".sh"))
			continue;
		--*budget;
		found |= look_at_file(run, word, scripts, budget);
	}
	return found;
}

static void tell_refusals(refusals found, int status, bool has_user_namespaces)
{
	if (status == KILLED_BY_FILTER) {
		complain("the command was ended by SIGSYS: %s",
			 refusals_explain(REFUSAL_KILLED, false).items[0]);
		return;
	}
	FOR_EACH (clause, refusals_explain(found, has_user_namespaces))
		say(POSSIBLY "%s", *clause);
}

static void advise_on_filter(const struct run *run, int status, const char *command,
			     const char *output)
{
	refusals found = refusals_in_output(output);

	/* Build tools print the programs that they run. */
	if (!found)
		found = look_at_named(run, output, 0, &(size_t){ TRIED_MOST });
	if (!found)
		found = look_at_named(run, command, SCRIPTS_DEEP, &(size_t){ TRIED_MOST });
	if (run->policy.seccomp.file && (status == KILLED_BY_FILTER || found & REFUSAL_KILLED))
		say(POSSIBLY
		    "--seccomp %s ends a program for a system call, as cordon's own filter "
		    "does a 32-bit one",
		    run->policy.seccomp.file);
	else
		tell_refusals(found, status, run->policy.user_namespaces);
}

static bool is_shared(const struct run *run, const char *path)
{
	const char *real = path_resolve(path);

	return real && mount_plan_locate(&run->plan.mounts, real).count;
}

static void advise_on_siblings(const struct run *run, const char *top)
{
	size_t shown = 0;

	FOR_EACH (sibling, siblings_find(top, caller()->directory))
		if (!is_shared(run, sibling->path) &&
		    !path_within_any(sibling->path, run->host.secret.secrets) &&
		    !path_within_any(sibling->path, run->host.secret.state) &&
		    shown++ < SIBLINGS_SHOWN)
			say(POSSIBLY "%s names %s, which the task cannot see; --ro %s shares it",
			    sibling->manifest, sibling_from(top, sibling->path),
			    text_shell_word(sibling->path));
}

static bool met_read_only(const char *output)
{
	return strcasestr(output, "read-only file system");
}

static void advise_on_venv(const struct run *run, const char *path, int status, const char *traces)
{
	if (!path || !venv_is_lacking(run->workspace, path) ||
	    path_within_any(path, run->host.secret.secrets))
		return;

	const struct mount_step *top = mount_plan_top(&run->plan.mounts, path);
	const char *word = text_shell_word(sibling_from(caller()->directory, path));

	if (top && top->kind == MOUNT_SCRATCH && !top->is_users_scratch) {
		if (strstr(traces, path_name(path)) &&
		    (met_read_only(traces) || strstr(traces, "busy")))
			say(POSSIBLY
			    "your virtualenv is read-only; --copy %s gives a new task its own",
			    word);
	} else if (top && top->is_worktree && !run->policy.workspace.setup &&
		   (status == STATUS_NOT_FOUND || strstr(traces, "No module named") ||
		    strstr(traces, pool_format("%s/bin/", path_name(path))))) {
		say(POSSIBLY
		    "the worktree lacks your virtualenv; activate that first, or give a new "
		    "task its own with --copy %s",
		    word);
	}
}

static void advise_on_venvs(const struct run *run, const char *top, int status, const char *traces)
{
	const char *folders[] = { top, caller()->directory };
	strings paths = { 0 };

	for (size_t i = 0; i < COUNT(folders); i++)
		strings_extend(&paths, ARGUMENTS(path_join(folders[i], ".venv"),
						 path_join(folders[i], "venv"),
						 venv_active(run->workspace)));
	strings_sort_unique(&paths);
	FOR_EACH (path, paths)
		advise_on_venv(run, *path, status, traces);
}

static void advise_on_protection(const struct protection *protection, const char *output)
{
	if (!protection)
		return;
	FOR_EACH (line, text_lines(output)) {
		if (!met_read_only(*line))
			continue;
		FOR_EACH (path, protection->paths) {
			/* What that would lift is more than one path. */
			if (text_ends_with(*path, ".git") || !strstr(*line, *path))
				continue;
			say(POSSIBLY
			    "%s is read-only in place, as the host runs it later; --unprotect %s "
			    "makes it writable",
			    *path, text_shell_word(*path));
			return;
		}
	}
}

void advice_for_run(const struct run *run, struct ending ending)
{
	const char *top = workspace_top(run->workspace);

	if (ending.cause != CAUSE_EXITED || !has_failed(ending.status))
		return;

	const char *command = text_join(run->plan.command.words, " ");
	const char *output = output_of(&run->streams);

	advise_on_filter(run, ending.status, command, output);
	if (!top)
		return;
	advise_on_siblings(run, top);
	advise_on_protection(workspace_protection(run->workspace), output);
	if (!run->image.root)
		advise_on_venvs(run, top, ending.status, pool_format("%s\n%s", command, output));
}

void advice_for_exec(const struct streams *streams, int status)
{
	if (has_failed(status))
		tell_refusals(refusals_in_output(output_of(streams)), status, false);
}
