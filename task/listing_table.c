/* The table of `cordon ps` and `cordon status`. */
#include "task/listing.h"

#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "common/table.h"
#include "task/summary.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { WIDTH_UNLESS_TOLD = 100, COMMAND_LEAST = 12, REPOSITORY_MOST = 16, PORTS_SHOWN_MOST = 2 };

/* Between characters, and after the escaping, which lengthens it. */
static const char *cut_to(const char *text, size_t most)
{
	const char *shown = text_printable(text);
	size_t length = most - strlen("...");

	if (strlen(shown) <= most)
		return shown;
	while (length && (shown[length] & 0xc0) == 0x80)
		length--;
	return pool_format("%.*s...", (int)length, shown);
}

static const char *name_cell(const struct task_row *row)
{
	return row->name;
}

static const char *state_cell(const struct task_row *row)
{
	const struct task_record *record = &row->record;
	bool is_partial = row->state == STATE_FINISHED && record->work == WORK_PARTIAL;

	if (row->state == STATE_RUNNING && record->paused)
		return "paused";
	return pool_format("%s%s%s", is_partial ? "partial" : task_state_name(row->state),
			   record->has & HAS_STATUS ? pool_format(" (%d)", record->status) : "",
			   record->output.count ? ", output" : "");
}

static const char *files_cell(const struct task_row *row)
{
	if (row->changed_files < 0)
		return "-";
	return pool_format("%s%" PRId64, row->state == STATE_RUNNING ? "~" : "",
			   row->changed_files);
}

static const char *merged_cell(const struct task_row *row)
{
	return !row->standing.is_known ? "-" : row->standing.is_merged ? "yes" : "no";
}

static const char *refused_cell(const struct task_row *row)
{
	return row->refusals ? pool_format("%" PRId64, row->refusals) : "-";
}

static const char *active_cell(const struct task_row *row)
{
	return row->active ? listing_age(clock_stamp(row->active).text) : "-";
}

static const char *ports_cell(const struct task_row *row)
{
	strings ports = listing_ports(row);
	strings shown = { 0 };

	FOR_EACH (port, ports)
		if (shown.count < PORTS_SHOWN_MOST)
			APPEND(shown, text_after(*port, "127.0.0.1:") ?: *port);
	if (ports.count > shown.count)
		APPEND(shown, pool_format("+%zu", ports.count - PORTS_SHOWN_MOST));
	return shown.count ? text_join(shown, ",") : "-";
}

static const char *workspace_cell(const struct task_row *row)
{
	return row->record.workspace ? cut_to(basename(row->record.workspace), REPOSITORY_MOST)
				     : "-";
}

static bool has_ports(const struct task_row *row)
{
	return listing_ports(row).count;
}

static bool is_elsewhere(const struct task_row *row)
{
	return row->is_elsewhere;
}

/* The command comes last, and gets the room that is left. */
static const struct column {
	const char *heading;
	const char *(*cell)(const struct task_row *row);
	bool (*is_needed_by)(const struct task_row *row); /* NULL if it is always shown */
} columns[] = {
	{ "NAME", name_cell },
	{ "STATE", state_cell },
	{ "FILES", files_cell },
	{ "MERGED", merged_cell },
	{ "REFUSED", refused_cell },
	{ "ACTIVE", active_cell },
	{ "PORTS", ports_cell, has_ports },
	{ "WORKSPACE", workspace_cell, is_elsewhere },
};

static bool is_shown(const struct column *column, task_rows rows)
{
	FOR_EACH (row, rows)
		if (column->is_needed_by && column->is_needed_by(row))
			return true;
	return !column->is_needed_by;
}

/* `lines` has the heading's, and then one for each row. Returns the column's width. */
static size_t add_column(const struct column *column, task_rows rows, strings *lines)
{
	size_t width = strlen(column->heading);

	APPEND(lines[0], column->heading);
	for (size_t i = 0; rows.items && i < rows.count; i++) {
		const char *cell = column->cell(&rows.items[i]);

		APPEND(lines[i + 1], cell);
		width = strlen(cell) > width ? strlen(cell) : width;
	}
	return width + strlen("  ");
}

static size_t room_beside(size_t used)
{
	struct winsize size = { 0 };
	size_t width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col
			       ? size.ws_col
			       : WIDTH_UNLESS_TOLD;

	return width > used + COMMAND_LEAST ? width - used : COMMAND_LEAST;
}

static void tell_of_unsaved(const struct task_row *row)
{
	strings items = { 0 };

	FOR_EACH (each, row->record.unsaved)
		if (each->path && !path_within_any(each->path, row->aside))
			APPEND(items, pool_format("%s (%s)", each->path, each->why ?: ""));
	if (items.count)
		say("only the folder of %s has %s", row->name, summary_list(items));
	if (row->aside.count)
		say("%s had these moved aside from %s: %s; 'cordon restore %s' moves them back",
		    row->name, row->record.workspace ?: "its mounts", summary_list(row->aside),
		    row->name);
}

void listing_print(task_rows rows)
{
	strings *lines = pool_zeroed((rows.count + 1) * sizeof *lines);
	table shown = { 0 };
	size_t used = 0;

	for (size_t i = 0; i < COUNT(columns); i++)
		if (is_shown(&columns[i], rows))
			used += add_column(&columns[i], rows, lines);

	size_t room = room_beside(used);

	APPEND(lines[0], "COMMAND");
	for (size_t i = 0; i < rows.count; i++) {
		strings words = strings_map(rows.items[i].record.command, text_shell_word);

		APPEND(lines[i + 1], cut_to(text_join(words, " "), room));
	}
	for (size_t i = 0; i <= rows.count; i++)
		table_add(&shown, lines[i].items);
	table_print(shown);
	fflush(stdout);
	FOR_EACH (row, rows)
		tell_of_unsaved(row);
}
