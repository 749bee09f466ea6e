/* cordon diff: a task's changes, with nothing that the task wrote deciding what is shown. */
#include "base/say.h"
#include "base/text.h"
#include "cli/review.h"
#include "common/lines.h"

#include <signal.h>
#include <unistd.h>

/* How many bytes of one file's binary lines a terminal gets. */
enum { BINARY_SHOWN_MOST = 1024 };

static const struct option options[] = {
	{ "stat", NULL, "list the files, with counts of changed lines", option_set_switch },
	{ 0 },
};

/*
 * Escapes a line but for its tabs, and shortens runs of NULs. Returns whether it is binary: more
 * than a stray byte and over a quarter unprintable. NULs do not count, as a shell skips them.
 */
static bool escape_line(char *buffer, const char *line, const char *end)
{
	size_t bytes = 0;
	size_t escaped = 0;

	for (*buffer = '\0'; line < end; buffer += strlen(buffer)) {
		size_t length = strcspn(line, "\t\n");

		if (length) {
			text_escape(buffer, 4 * length + 1, line, length);
			bytes += length;
			escaped += (strlen(buffer) - length) / 3;
		} else if (*line == '\t') {
			text_copy(buffer, ++length + 1, "\t");
		} else {
			while (line + length < end && !line[length])
				length++;
			snprintf(buffer, 4 * length + 1, length > 1 ? "\\x00{%zu}" : "\\x00",
				 length);
		}
		line += length;
	}
	return escaped > 1 && escaped > bytes / 4;
}

/* By lines and not by files, so that binary data in a script does not take its text along. */
static void show_on_terminal(const char *patch, size_t size)
{
	char *buffer = pool_zeroed(4 * size + 1);
	strings shortened = { 0 };
	const char *file = "";
	size_t binary = 0;

	for (struct lines lines = { .rest = patch, .left = size }; lines_next(&lines);) {
		const char *line = lines.text;
		const char *end = line + lines.length;
		bool is_binary = escape_line(buffer, line, end);
		size_t before = binary;

		binary += is_binary ? (size_t)(end - line) : 0;
		if (text_after(buffer, "diff --git ")) {
			file = pool_copy(text_after(buffer, "diff --git "));
			binary = 0;
		}
		if (!is_binary || binary <= BINARY_SHOWN_MOST)
			puts(buffer);
		else if (before <= BINARY_SHOWN_MOST)
			APPEND(shortened, file);
	}
	fflush(stdout);
	FOR_EACH (name, shortened)
		complain("binary lines were left out, which only a pipe gets: %s", *name);
}

static int show(const struct review *review, const char *base, bool stat, struct error *err)
{
	struct program git = changes_git(
		&review->source,
		stat ? ARGUMENTS("-M", "--stat=200", "--stat-graph-width=20", "--summary")
		     : ARGUMENTS("-M", "--patch"),
		base, review->commit);
	struct program_result result = { 0 };

	git.output_fd = isatty(STDOUT_FILENO) ? 0 : STDOUT_FILENO;
	/* A reader may stop early, as head does. */
	if (program_run(git, &result, err) < 0)
		return result.status == STATUS_SIGNAL_BASE + SIGPIPE ? 0 : -1;
	show_on_terminal(result.output, result.output_size);
	return 0;
}

static int diff_main(const char *const *words, struct error *err)
{
	strings operands = { 0 };
	struct review review;
	bool stat = false;

	TRY(subcommand_parse_task(&subcommand_diff, &stat, words, 1, 1, &operands, err));
	TRY(review_open(operands.items[0], false, &review, err));
	FOR_EACH (base, review.bases)
		TRY(show(&review, *base, stat, err));
	if (review.bases.count > 1)
		complain("%s has %zu merge bases, so that was a diff from each", review.ref,
			 review.bases.count);
	if (!review.changes.paths.count)
		say("%s has no changes to show", review.name);
	review_name_flagged(&review);
	review_name_leaks(&review);
	return 0;
}

const struct subcommand subcommand_diff = {
	"diff", "[--stat] TASK", "Show what a task changed", options, diff_main,
};
