/* cordon reap: one pass of the reaper, passes without end, or the timer that runs them. */
#include "base/clock.h"
#include "base/say.h"
#include "base/signals.h"
#include "cli/commands.h"
#include "common/child.h"
#include "common/program.h"
#include "common/progress.h"
#include "common/table.h"
#include "reaper/reaper.h"
#include "reaper/timer.h"

#include <signal.h>
#include <unistd.h>

struct settings {
	bool install;
	bool uninstall;
	bool watch;
	bool quiet;
	bool dry_run;
	bool json;
	bool by_launch;
	int64_t interval;
};

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option options[] = {
	{ "dry-run", NULL, "say what a pass would do, and change nothing", option_set_switch,
	  FIELD(dry_run) },
	{ "json", NULL, "print a JSON array of the tasks that needed it", option_set_switch,
	  FIELD(json) },
	{ "install", NULL, "reap every five minutes, through systemd or else cron",
	  option_set_switch, FIELD(install) },
	{ "uninstall", NULL, "undo --install", option_set_switch, FIELD(uninstall) },
	{ "watch", NULL, "stay, and reap every five minutes; for containers", option_set_switch,
	  FIELD(watch) },
	{ "interval", "DURATION", "with --watch, the time between passes", option_set_duration,
	  FIELD(interval) },
	{ "by-launch", NULL, "record the pass as one that a launch started, not a timer",
	  option_set_switch, FIELD(by_launch) },
	{ "quiet", NULL, "print errors only", option_set_switch, FIELD(quiet), .letter = 'q' },
	{ 0 },
};

static void print_deeds(const json_t *deeds)
{
	table rows = { 0 };

	table_add(&rows, ARGUMENTS("NAME", "REASON", "WOULD"));
	FOR_EACH_ELEMENT (deed, deeds)
		table_add(&rows,
			  ARGUMENTS(json_peek_text(deed, "name"), json_peek_text(deed, "reason"),
				    json_peek_text(deed, "action")));
	if (json_array_size(deeds))
		table_print(rows);
	else
		say("there is nothing to reap");
}

static int reap_and_tell(const struct settings *settings, struct error *err)
{
	json_auto_t *deeds = json_array();
	const struct pass pass = { .dry = settings->dry_run,
				   .by_launch = settings->by_launch,
				   .deeds = deeds };
	struct state state;

	TRY(state_open(&state, err));

	int result = reaper_run(&state, &pass, err);

	if (settings->json)
		json_print(deeds);
	else if (settings->dry_run)
		print_deeds(deeds);
	return result;
}

static int reap_for(pid_t watcher, struct error *err)
{
	if (process_die_with(watcher, SIGKILL) < 0)
		return fail_errno(err, "cannot start a pass of the reaper");
	return reap_and_tell(&(struct settings){ 0 }, err);
}

static int watch(int64_t interval, struct error *err)
{
	pid_t self = getpid();
	struct state state;

	/* A state folder that cannot be used is to be known now, not from the first pass's log. */
	TRY(state_open(&state, err));
	TRY(signals_watch(err));
	for (;;) {
		/* A process for each, so that nothing grows, and a crash is not the end. */
		if (IN_CHILD("a pass of the reaper", reap_for(self, err), err) < 0)
			complain_of(err);
		progress_wait(-1, clock_now() + interval);

		int number = signals_take();

		if (number && number != SIGUSR1 && number != SIGUSR2)
			return 0;
	}
}

static int reap_main(const char *const *words, struct error *err)
{
	struct settings settings = { .interval = -1 };

	TRY(subcommand_parse(&subcommand_reap, &settings, words, NULL, err));
	if (settings.install + settings.uninstall + settings.watch > 1)
		return fail(err, "choose one of --install, --uninstall and --watch");
	if (settings.interval >= 0 && (!settings.watch || settings.interval == 0))
		return fail(err, "--interval goes with --watch, and must be more than 0");
	if ((settings.dry_run || settings.json || settings.by_launch) &&
	    (settings.install || settings.uninstall || settings.watch))
		return fail(err, "--dry-run, --json and --by-launch are for a single pass; drop "
				 "--install, --uninstall or --watch");
	say_quietly(settings.quiet);
	if (settings.install)
		return timer_install(err);
	if (settings.uninstall)
		return timer_uninstall(err);
	if (settings.watch)
		return watch(settings.interval > 0 ? settings.interval : MINUTES(REAP_MINUTES),
			     err);
	return reap_and_tell(&settings, err);
}

const struct subcommand subcommand_reap = {
	"reap",
	"[--dry-run] [--json] | --install | --uninstall | --watch",
	"Stop stale tasks, save their work, and delete old task folders",
	options,
	reap_main,
};
