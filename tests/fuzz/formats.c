/* Other tools' files and commands, which a repository may hold. Each goes to every reader. */
#include "tests/fuzz/fuzz.h"

#include "cli/init/formats.h"
#include "policy/plan/parts.h"
#include "policy/plan/siblings.h"
#include "task/advice/refusals.h"
#include "task/terminal/last_output.h"
#include "worktree/host/command_paths.h"
#include "worktree/host/config_file.h"
#include "worktree/host/filter_command.h"

static tool_settings marked_urls(const char *text)
{
	return format_urls(text, text_words("resolved url"));
}

/* No git can be run, so the fallback finds the includes. */
static void check_git_includes(struct slice input)
{
	const struct config_reader reader = { caller()->id, scratch.path };
	strings files = { 0 };

	scratch_file("included", slice_of(""));
	config_file_includes(reader, scratch_file("config", input), &files);
	FOR_EACH (file, files)
		assert(text_equal(*file, path_resolve(*file)));
}

/* What is read after a failure, and pnpm's notes. */
static void check_traces(struct slice input)
{
	struct last_output last = { .total = LAST_OUTPUT_MOST - 3 };
	const char *text = text_of(input);
	const char *store = pnpm_noted_store(text);

	assert(!store || text_equal(store, path_tidy(store, "/")));
	FOR_EACH (path, siblings_named_in(text))
		assert(strstr(text, *path) && !strchr(*path, '\n'));
	last_output_add(&last, input.bytes, input.size);
	refusals_explain(refusals_in_output(last_output_text(&last)) |
				 refusals_in_program(input.bytes, input.size),
			 input.size % 2);
}

static void fuzz(struct slice input)
{
	static format_reader *const readers[] = {
		format_pairs,	 format_pip,	     format_toml,	 format_maven,
		format_apt_list, format_apt_stanzas, format_apt_mirrors, marked_urls,
	};
	const char *text = text_of(input);
	strings includes = ssh_includes(text);
	strings paths = command_paths(text, scratch.path, scratch.path);

	for (size_t i = 0; i < COUNT(readers); i++) {
		tool_settings settings = readers[i](text);

		FOR_EACH (setting, settings)
			assert(setting->key && !strpbrk(text_join(setting->words, ""), " \t\r\n"));
	}
	FOR_EACH (pattern, includes)
		assert(**pattern && strstr(text, *pattern));
	FOR_EACH (path, paths)
		assert(**path == '/');
	check_git_includes(input);
	check_traces(input);
	ignored_by(text, "a/node_modules", true, false);
	filter_command_judge(text, paths, input.size % 2);
	filter_text_needs_host(text);
	text_may_hold_token(text);
}
