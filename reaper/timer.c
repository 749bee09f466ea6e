#include "reaper/timer.h"

#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/lines.h"
#include "common/program.h"
#include "common/search_path.h"
#include "common/sha256.h"
#include "task/background_reap.h"

#include <unistd.h>

static int describe_job(struct reap_job *job, struct error *err)
{
	const char *location = state_location();
	const char *git = search_path_program("git");

	/* Each state folder has a timer of its own. */
	*job = (struct reap_job){
		.name = text_equal(location, state_default_location())
				? "cordon-reap"
				: pool_format("cordon-reap-%.8s", sha256_of(location)),
		.program = path_resolve("/proc/self/exe"),
		.state = location,
		.search_path =
			pool_format("%s:/usr/bin:/bin", git ? path_parent(git) : "/usr/local/bin"),
	};
	if (!job->program)
		return fail_errno(err, "cannot tell where the cordon program is");

	const char *all = pool_format("%s%s%s", job->program, job->state, job->search_path);

	/* systemd and cron each have escapes for some of these, and neither for all. */
	if (strpbrk(all, "\\\"'$") || !text_equal(all, text_printable(all)))
		return fail(
			err,
			"a timer cannot name a path with a quote, a backslash, a $ or a control "
			"character; move cordon or its state folder");
	return 0;
}

static const char *with_percent_as(const char *text, const char *escaped)
{
	const char *percent = strchr(text, '%');

	return percent ? pool_format("%.*s%s%s", (int)(percent - text), text, escaped,
				     with_percent_as(percent + 1, escaped))
		       : text;
}

const char *timer_service_text(const struct reap_job *job)
{
	return with_percent_as(pool_format("[Unit]\nDescription=Reap stale cordon tasks\n\n"
					   "[Service]\nType=oneshot\n"
					   "Environment=\"CORDON_STATE_DIR=%s\" \"PATH=%s\"\n"
					   "ExecStart=\"%s\" reap\n",
					   job->state, job->search_path, job->program),
			       "%%");
}

const char *timer_unit_text(void)
{
	return pool_format("[Unit]\nDescription=Reap stale cordon tasks every %d minutes\n\n"
			   "[Timer]\nOnCalendar=*:0/%d\nAccuracySec=10s\n\n"
			   "[Install]\nWantedBy=timers.target\n",
			   REAP_MINUTES, REAP_MINUTES);
}

static const char *crontab_mark(const struct reap_job *job)
{
	return pool_format(" # %s", job->name);
}

const char *timer_crontab_text(const struct reap_job *job, const char *table, bool wanted)
{
	const char *mark = crontab_mark(job);
	strings lines = { 0 };

	for (struct lines old = { .rest = table, .left = strlen(table) }; lines_next(&old);) {
		const char *line = pool_slice(old.text, old.length);

		if (!text_ends_with(line, mark))
			APPEND(lines, pool_format("%s\n", line));
	}
	if (wanted)
		APPEND(lines, with_percent_as(pool_format("*/%d * * * * CORDON_STATE_DIR=%s "
							  "PATH=%s %s reap --quiet%s\n",
							  REAP_MINUTES, text_shell_word(job->state),
							  text_shell_word(job->search_path),
							  text_shell_word(job->program), mark),
					      "\\%"));
	return text_join(lines, "");
}

struct manager {
	const char *scope;
	const char *units;
};

typedef LIST(struct manager) managers;

static int systemctl(const struct manager *manager, const char *const *arguments, struct error *err)
{
	strings words = CONCAT(ARGUMENTS("systemctl", manager->scope), arguments);

	return program_run((struct program){ .arguments = words.items }, NULL, err);
}

/* The managers that may hold the timer. Root's own comes and goes with root's logins. */
static managers list_managers(void)
{
	const char *config = getenv("XDG_CONFIG_HOME");
	managers found = { 0 };

	if (!config || config[0] != '/')
		config = path_join(caller()->home, ".config");
	if (caller()->id.uid == 0 && access("/run/systemd/system", F_OK) == 0)
		APPEND(found, (struct manager){ "--system", "/etc/systemd/system" });
	APPEND(found, (struct manager){ "--user", path_join(config, "systemd/user") });
	return found;
}

static const char *unit_path(const struct manager *manager, const struct reap_job *job,
			     const char *type)
{
	return pool_format("%s/%s.%s", manager->units, job->name, type);
}

static int write_unit(const char *path, const char *text, struct error *err)
{
	if (make_folders(path_parent(path), 0755) < 0 || (unlink(path) < 0 && errno != ENOENT) ||
	    create_file(AT_FDCWD, path, text) < 0)
		return fail_errno(err, "cannot write %s", path);
	return 0;
}

static int remove_units(const struct manager *manager, const struct reap_job *job,
			struct error *err)
{
	const char *link =
		pool_format("%s/timers.target.wants/%s.timer", manager->units, job->name);

	/* With the manager not running there is nothing to stop, and the files are all there is. */
	systemctl(manager, ARGUMENTS("disable", "--now", pool_format("%s.timer", job->name)),
		  IGNORED);
	unlink(link);
	FOR_EACH (type, text_words("timer service"))
		if (unlink(unit_path(manager, job, *type)) < 0 && errno != ENOENT)
			return fail_errno(err, "cannot remove %s", unit_path(manager, job, *type));
	systemctl(manager, ARGUMENTS("daemon-reload"), IGNORED);
	return 0;
}

static int install_units(const struct manager *manager, const struct reap_job *job,
			 struct error *err)
{
	const char *timer = pool_format("%s.timer", job->name);

	if (write_unit(unit_path(manager, job, "service"), timer_service_text(job), err) < 0 ||
	    write_unit(unit_path(manager, job, "timer"), timer_unit_text(), err) < 0 ||
	    systemctl(manager, ARGUMENTS("daemon-reload"), err) < 0 ||
	    systemctl(manager, ARGUMENTS("enable", "--now", timer), err) < 0) {
		remove_units(manager, job, IGNORED);
		return -1;
	}
	say("installed %s, which reaps every %d minutes", unit_path(manager, job, "timer"),
	    REAP_MINUTES);
	if (text_equal(manager->scope, "--user") &&
	    access(path_join("/var/lib/systemd/linger", caller()->name), F_OK) < 0)
		say("it runs only while you are logged in, unless you run 'loginctl "
		    "enable-linger'");
	return 0;
}

/* Returns 1 if the crontab was changed. */
static int edit_crontab(const struct reap_job *job, bool wanted, struct error *err)
{
	struct program_result present;

	TRY(program_try((struct program){ .arguments = ARGUMENTS("crontab", "-l") }, &present,
			err));
	/* Any other failure must not pass for an empty table, which we would then write. */
	if (present.status != 0 && !strcasestr(present.complaint, "no crontab") &&
	    !strstr(present.complaint, "No such file"))
		return wanted ? fail(err, "cannot read your crontab: %s", present.complaint) : 0;

	const char *table = timer_crontab_text(job, present.output, wanted);

	if (text_equal(table, present.output))
		return 0;
	TRY(program_run(
		program_given((struct program){ .arguments = ARGUMENTS("crontab", "-") }, table),
		NULL, err));
	return 1;
}

int timer_install(struct error *err)
{
	const struct manager *first = list_managers().items;
	struct reap_job job;

	TRY(describe_job(&job, err));
	if (systemctl(first, ARGUMENTS("show-environment"), err) == 0)
		return install_units(first, &job, err);
	if (!search_path_program("crontab"))
		return fail(
			err,
			"there is neither a systemd for this user nor cron; install cron, or keep "
			"'cordon reap --watch' running");
	TRY(edit_crontab(&job, true, err));
	say("added a line to your crontab, which reaps every %d minutes", REAP_MINUTES);
	return 0;
}

int timer_uninstall(struct error *err)
{
	struct reap_job job;
	int removed = 0;

	TRY(describe_job(&job, err));
	FOR_EACH (manager, list_managers()) {
		if (access(unit_path(manager, &job, "timer"), F_OK) == 0) {
			TRY(remove_units(manager, &job, err));
			removed = 1;
		}
	}

	int edited = search_path_program("crontab") ? edit_crontab(&job, false, err) : 0;

	TRY(edited);
	say(removed || edited ? "removed the reaper's timer" : "no timer was installed");
	return 0;
}

static enum timer_state judge_units(const struct manager *manager, const struct reap_job *job)
{
	const char *service = read_setting(unit_path(manager, job, "service"));

	if (!strstr(service, pool_format("=\"%s\" ", with_percent_as(job->program, "%%"))))
		return TIMER_FOR_ANOTHER;
	return systemctl(manager, ARGUMENTS("is-active", pool_format("%s.timer", job->name)),
			 IGNORED) < 0
		       ? TIMER_STOPPED
		       : TIMER_RUNNING;
}

static enum timer_state judge_crontab(const struct reap_job *job)
{
	const struct program list = { .arguments = ARGUMENTS("crontab", "-l") };
	const char *program = with_percent_as(text_shell_word(job->program), "\\%");
	struct program_result present;

	if (program_run(list, &present, IGNORED) < 0)
		return TIMER_MISSING;

	FOR_EACH (line, text_lines(present.output))
		if ((*line)[0] != '#' && text_ends_with(*line, crontab_mark(job)))
			return strstr(*line, pool_format(" %s ", program)) ? TIMER_IN_CRONTAB
									   : TIMER_FOR_ANOTHER;
	return TIMER_MISSING;
}

/* `make install` and the package bring the same units, for the default state folder. */
static bool is_shipped_timer_running(const struct manager *manager, const struct reap_job *job)
{
	const struct manager shipped = {
		manager->scope, pool_format("%s/../lib/systemd/%s", path_parent(job->program),
					    text_after(manager->scope, "--"))
	};

	return judge_units(&shipped, job) == TIMER_RUNNING;
}

enum timer_state timer_find(void)
{
	struct reap_job job;

	if (describe_job(&job, IGNORED) < 0)
		return TIMER_MISSING;
	FOR_EACH (manager, list_managers()) {
		if (access(unit_path(manager, &job, "timer"), F_OK) == 0)
			return judge_units(manager, &job);
		if (is_shipped_timer_running(manager, &job))
			return TIMER_RUNNING;
	}
	return judge_crontab(&job);
}
