/* cordon logs: a detached task's output. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/playback.h"

#include <signal.h>

struct settings {
	struct playback playback;
	bool follow;
	bool raw;
	uint64_t tail;
};

static int take_tail(struct option_target to, const char *value, struct error *err)
{
	uint64_t *tail = to.field;

	*tail = UINT64_MAX;
	if (text_equal(value, "all") || text_equal(value, "-1") ||
	    text_to_number(value, INT64_MAX, tail))
		return 0;
	return fail(err, "write a number of lines, or all");
}

#define FIELD(name) .offset = offsetof(struct settings, name)

static const struct option options[] = {
	{ "follow", NULL, "go on until the task has ended", option_set_switch, FIELD(follow),
	  .letter = 'f' },
	{ "tail", "N", "only the last N lines", take_tail, FIELD(tail), .letter = 'n' },
	{ "since", "TIME", "only from then on: how long ago, a day or a time", option_set_time,
	  FIELD(playback.since) },
	{ "until", "TIME", "only up to then", option_set_time, FIELD(playback.until) },
	{ "timestamps", NULL, "put the time in front of each line", option_set_switch,
	  FIELD(playback.timestamps), .letter = 't' },
	{ "json", NULL, "print a JSON object for each line", option_set_switch,
	  FIELD(playback.json) },
	{ "raw", NULL, "pass every escape sequence to a terminal, and not only colours",
	  option_set_switch, FIELD(raw) },
	{ 0 },
};

static int painted_terminal;

/* A signal can cut a write short, between a colour and its end. */
static void end_without_colours(int number)
{
	ssize_t ignored = write(painted_terminal, COLOURS_OFF, sizeof COLOURS_OFF - 1);

	(void)ignored;
	signal(number, SIG_DFL);
	raise(number);
}

static void keep_to_colours(struct playback *playback)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGQUIT };
	static struct colours colours[3];

	for (int stream = STDERR_FILENO; stream >= STDOUT_FILENO; stream--) {
		if (isatty(stream)) {
			playback->colours[stream] = &colours[stream];
			painted_terminal = stream;
		}
	}
	for (size_t i = 0; painted_terminal && i < COUNT(fatal); i++)
		if (signal(fatal[i], end_without_colours) == SIG_IGN)
			signal(fatal[i], SIG_IGN);
}

static int follow(struct task *task, struct playback *playback, struct error *err)
{
	autoendvigil struct vigil vigil = vigil_begin(task, true);

	while (task_is_locked(task) && (!playback->until || clock_calendar() < playback->until)) {
		TRY(playback_play_all(playback, err));
		vigil_sleep(&vigil, NULL, 0);
	}
	return 0;
}

static int logs_main(const char *const *words, struct error *err)
{
	autoclosetask struct task task = TASK_CLOSED;
	struct settings settings = { .tail = UINT64_MAX };
	strings operands = { 0 };
	struct state state;

	TRY(subcommand_parse_task(&subcommand_logs, &settings, words, 1, 1, &operands, err));
	TRY(state_open(&state, err));
	TRY(task_find(&state, operands.items[0], &task, err));
	TRY(playback_begin(&settings.playback, &task, err));
	if (settings.tail != UINT64_MAX)
		TRY(playback_keep_last(&settings.playback, settings.tail, err));
	if (!settings.raw && !settings.playback.json)
		keep_to_colours(&settings.playback);
	settings.playback.reader.follows = settings.follow;
	if (settings.follow)
		TRY(follow(&task, &settings.playback, err));
	TRY(playback_play_all(&settings.playback, err));
	TRY(playback_finish(&settings.playback, err));
	if (settings.playback.has_gap)
		return fail(err,
			    "the output of %s has a gap, as it outgrew its limit or the disk; next "
			    "time give it a larger --log-size, or more room",
			    task.name);
	return 0;
}

const struct subcommand subcommand_logs = {
	"logs", "[OPTIONS] TASK", "Print a detached task's output", options, logs_main,
};
