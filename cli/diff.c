/* cordon diff: a task's changes, with nothing that the task wrote deciding what is shown. */
#include "base/files.h"
#include "base/path.h"
#include "base/say.h"
#include "base/text.h"
#include "cli/review.h"
#include "common/lines.h"
#include "task/summary.h"
#include "worktree/lists.h"

#include <signal.h>
#include <unistd.h>

/* How many bytes of one file's binary lines a terminal gets. */
enum { BINARY_SHOWN_MOST = 1024 };

#define SUBMODULE_LISTING_MOST MIB(16)

struct request {
	bool stat;
	bool name_only;
	strings pathspecs;
};

static const struct option options[] = {
	{ "stat", NULL, "list the files, with counts of changed lines", option_set_switch,
	  offsetof(struct request, stat) },
	{ "name-only", NULL, "list only the names of the files", option_set_switch,
	  offsetof(struct request, name_only) },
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

/* The checkout of the source that the caller is in, a linked one too; or NULL. */
static const char *callers_checkout(const struct repository *source)
{
	const char *around = checkout_around(caller()->origin);
	const char *pointer =
		around ? read_file(AT_FDCWD, path_join(around, ".git"), KIB(8), NULL) : NULL;

	if (around && (text_equal(path_join(around, ".git"), source->common_dir) ||
		       (pointer && strstr(pointer, path_join(source->common_dir, "worktrees/")))))
		return around;
	return path_within(caller()->origin, source->top) && !repository_is_bare(source)
		       ? source->top
		       : NULL;
}

/* git itself reads them, where the caller stands. Outside the checkouts they start at the top. */
static void add_pathspecs(struct program *git, const struct repository *source, strings pathspecs)
{
	const char *top = callers_checkout(source);

	git->arguments = CONCAT(git->arguments, pathspecs.items).items;
	git->directory = top ? caller()->origin : source->top;
	git_change_variables(git, "GIT_WORK_TREE=",
			     ARGUMENTS(pool_format("GIT_WORK_TREE=%s", top ?: source->top)));
}

static int show(const struct review *review, const char *base, const struct request *request,
		struct error *err)
{
	struct program git =
		changes_git(&review->source,
			    request->name_only ? ARGUMENTS("-M", "--name-only")
			    : request->stat ? ARGUMENTS("-M", "--stat=200", "--stat-graph-width=20",
							"--summary")
					    : ARGUMENTS("-M", "--patch"),
			    base, review->commit);
	struct program_result result = { 0 };

	if (request->pathspecs.count)
		add_pathspecs(&git, &review->source, request->pathspecs);
	git.output_fd = isatty(STDOUT_FILENO) ? 0 : STDOUT_FILENO;
	/* A reader may stop early, as head does. */
	if (program_run(git, &result, err) < 0)
		return result.status == STATUS_SIGNAL_BASE + SIGPIPE ? 0 : -1;
	show_on_terminal(result.output, result.output_size);
	return 0;
}

/* No summary has told of these yet, and their commits are not in the user's submodules. */
static int name_submodules_changes(const struct review *review, struct error *err)
{
	FOR_EACH (part, review->look.worktree.submodules) {
		const char *commit = review->look.commits.items[part->number];
		const struct repository source = look_source(part);
		struct changes changes;

		if (!commit || text_same(commit, part->base))
			continue;
		TRY(changes_find(&source, list_of(part->base ?: changes_empty_tree(&source)),
				 commit, SUBMODULE_LISTING_MOST, review->flags, &changes, err));
		if (changes.paths.count)
			say("in the submodule %s it changes %s", part->place + 1,
			    summary_list(changes.paths));
		if (changes.flagged.count)
			complain("agents, editors, shells, git or CI act on these in %s: %s",
				 part->place + 1, summary_list(changes.flagged));
	}
	return 0;
}

/* All that follows "--" is taken as it is, and the first of all operands is the task. */
static int parse(const char *const *words, struct request *request, const char **name,
		 struct error *err)
{
	strings before = { 0 };
	strings operands = { 0 };

	for (; *words && !text_equal(*words, "--"); words++)
		APPEND(before, *words);
	TRY(subcommand_parse_task(&subcommand_diff, request, before.items ?: ARGUMENTS(NULL), 0,
				  SIZE_MAX, &operands, err));
	strings_extend(&operands, *words ? words + 1 : NULL);
	if (!operands.count)
		return fail(err, "write 'cordon diff %s'; 'cordon ps --all' lists the tasks",
			    subcommand_diff.usage);
	*name = operands.items[0];
	strings_extend(&request->pathspecs, operands.items + 1);
	return 0;
}

static int diff_main(const char *const *words, struct error *err)
{
	autoclosereview struct review review = { 0 };
	struct request request = { 0 };
	const char *name;

	TRY(parse(words, &request, &name, err));
	TRY(review_open(name, false, &review, err));
	FOR_EACH (base, review.bases)
		TRY(show(&review, *base, &request, err));
	TRY(name_submodules_changes(&review, err));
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
	"diff",
	"[--stat|--name-only] TASK [-- PATH...]",
	"Show what a task has changed, even while it runs",
	options,
	diff_main,
	.examples = "cordon diff --stat fix\twhich files, and how much\n"
		    "cordon diff fix -- src\tonly what is in src",
};
