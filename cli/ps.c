/* cordon ps: lists tasks. */
#include "base/say.h"
#include "base/text.h"
#include "cli/commands.h"
#include "task/index.h"
#include "task/listing.h"

/* Of the tasks that the user is done with, for as long as the reaper leaves them. */
enum { DONE_SHOWN_MOST = 10 };

struct settings {
	bool all;
	bool json;
	bool names;
};

static const struct option options[] = {
	{ "all", NULL, "list every task, of every repository", option_set_switch,
	  offsetof(struct settings, all), .letter = 'a' },
	{ "json", NULL,
	  "print a JSON array of all the unfinished tasks, or with --all of every one",
	  option_set_switch, offsetof(struct settings, json) },
	{ "names", NULL, "print the name of every task, and nothing else", option_set_switch,
	  offsetof(struct settings, names) },
	{ 0 },
};

struct left_out {
	size_t count;
	size_t running;
};

static bool needs_attention(const struct task_row *row)
{
	return row->state == STATE_STALE || row->state == STATE_UNSAVED ||
	       row->record.work == WORK_PARTIAL;
}

/* A task with no workspace is of no repository, and would otherwise show in none. */
static bool is_of(const char *place, const struct repository *here)
{
	return !here || !place[0] || text_equal(place, here->common_dir);
}

/* The index spares it the journals of those that are left out. */
static int gather(const struct state *state, task_rows *rows, struct left_out *left_out,
		  struct error *err)
{
	const struct repository *here = listing_repository_here(state);
	task_entries tasks = { 0 };
	task_rows found = { 0 };
	strings names = { 0 };

	TRY(task_index_list(state, true, &tasks, err));
	FOR_EACH (entry, tasks)
		if (!entry->is_settled || entry->is_partial ||
		    (entry->has_left_something && is_of(entry->place, here)))
			APPEND(names, entry->name);
	listing_open(state, names, &found);
	left_out->count = tasks.count - names.count;
	FOR_EACH (row, found) {
		if (needs_attention(row) || is_of(row->place, here)) {
			APPEND(*rows, *row);
		} else {
			left_out->count++;
			left_out->running += row->is_locked;
		}
	}
	return 0;
}

static int unfinished_then_latest(const void *left, const void *right)
{
	const struct task_row *one = left;
	const struct task_row *other = right;
	int order = (one->state == STATE_FINISHED) - (other->state == STATE_FINISHED);

	/* Running ones keep their places from one look to the next. */
	if (!order && one->state == STATE_FINISHED)
		order = (one->active < other->active) - (one->active > other->active);
	return order ?: strcmp(one->name, other->name);
}

static bool is_done_with(const struct task_row *row)
{
	return row->state == STATE_FINISHED && !needs_attention(row) && !row->record.output.count &&
	       (!row->standing.ref || row->standing.is_merged);
}

static task_rows without_most_done(task_rows rows, struct left_out *left_out)
{
	task_rows shown = { 0 };
	size_t done = 0;

	FOR_EACH (row, rows)
		if (is_done_with(row) && ++done > DONE_SHOWN_MOST)
			left_out->count++;
		else
			APPEND(shown, *row);
	return shown;
}

static int print_table(const struct state *state, bool all, struct error *err)
{
	struct left_out left_out = { 0 };
	task_rows rows = { 0 };

	TRY(all ? listing_gather(state, true, &rows, err) : gather(state, &rows, &left_out, err));
	listing_assess_for_table(state, rows);
	SORT(rows, unfinished_then_latest);
	listing_print(all ? rows : without_most_done(rows, &left_out));
	if (left_out.count)
		say("--all lists %s%s", text_counted((int64_t)left_out.count, "more task"),
		    left_out.running ? pool_format(" (%zu running elsewhere)", left_out.running)
				     : "");
	return 0;
}

static int print_names(const struct state *state, struct error *err)
{
	strings names = { 0 };

	TRY(task_names(state, &names, err));
	FOR_EACH (name, names)
		puts(text_printable(*name));
	return 0;
}

static int ps_main(const char *const *words, struct error *err)
{
	struct settings settings = { 0 };
	task_rows rows = { 0 };
	struct state state;

	TRY(subcommand_parse(&subcommand_ps, &settings, words, NULL, err));
	if (settings.names && settings.json)
		return fail(err, "give --names or --json, not both");
	TRY(state_open(&state, err));
	if (settings.names)
		return print_names(&state, err);
	if (!settings.json)
		return print_table(&state, settings.all, err);
	TRY(listing_gather(&state, settings.all, &rows, err));
	listing_assess(rows);

	json_auto_t *entries = listing_json(rows);

	json_print(entries);
	return 0;
}

const struct subcommand subcommand_ps = {
	"ps",
	"[--all] [--json] [--names]",
	"List this repository's tasks, with their changes and activity",
	options,
	ps_main,
};
