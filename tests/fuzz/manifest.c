/* The packer's manifest of a task's work. Git is not run, but what it would be told is checked. */
#include "tests/fuzz/fuzz.h"

#include "task/summary.h"
#include "worktree/host/compact.h"
#include "worktree/host/import.h"
#include "worktree/host/shelter.h"

#define BASE "1111111111111111111111111111111111111111"

static void check_object(const char *name)
{
	assert(strlen(name) == strlen(BASE) && text_made_of(name, TEXT_HEX));
}

/* An object, or a command on a ref of the task's own. */
static void check_line(const char *line)
{
	strings words = text_split(line, strlen(line), ' ');

	assert(words.count == 1 || words.count == 3);
	check_object(words.items[words.count - 1]);
	assert(words.count == 1 || text_equal(words.items[1], "refs/heads/cordon/a") ||
	       (text_after(words.items[1], "refs/cordon/run-0/") && !strstr(words.items[1], "..")));
}

static int check_input(struct program program)
{
	strings lines = text_split(program.input ? program.input : "", program.input_size, '\n');

	FOR_EACH (line, lines)
		check_line(*line);
	return 0;
}

/* For the repository's settings, of which there are none. */
WRAP(int, program_try, struct program wanted, struct program_result *result, struct error *err)
{
	(void)wanted, (void)err;
	*result = (struct program_result){ .output = pool_copy(""), .complaint = "" };
	return 0;
}

/* What it keeps would not outlast the pool of one input. */
WRAP(void, writable_assume, const char *path)
{
	(void)path;
}

WRAP(int, shelter_run, const char *folder, struct program git, struct error *err)
{
	(void)folder, (void)err;
	return check_input(git);
}

/* It reads nothing of the manifest. */
WRAP(void, compact_source, const struct worktree *worktree)
{
	(void)worktree;
}

WRAP(void, leaks_in_objects, const struct worktree *worktree, strings tips)
{
	(void)worktree;
	FOR_EACH (tip, tips)
		check_object(*tip);
}

static void fuzz(struct slice input)
{
	json_auto_t *manifest = json_loadb(input.bytes, input.size, 0, NULL);
	autoclose int pack = open_memory_file("", 0);
	struct worktree worktree = { .folder = scratch.path,
				     .run_id = "run-0",
				     .branch = "cordon/a",
				     .base = BASE,
				     .module = "",
				     .place = "" };
	struct saved_work saved;
	struct error err;

	instead_of_running = check_input;
	worktree.source = (struct repository){ .top = scratch.path,
					       .git_dir = scratch.path,
					       .common_dir = scratch.path,
					       .object_format = "sha1",
					       .owner = caller()->id };
	if (check_result(worktree_import(&worktree, pack, manifest, &saved, &err), &err))
		summary_of_work(&worktree, &saved);
}
