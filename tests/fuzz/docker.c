/* A command line of Docker's, a word a line. */
#include "tests/fuzz/fuzz.h"

#include "base/text.h"
#include "cli/docker/container.h"
#include "policy/parser.h"

/* No value of a flag ends cordon's options early, and none takes the command for its own. */
static void check_run(const struct docker_request *request)
{
	struct policy_parser parser = parser_defaults();
	strings words = docker_words(request);
	const struct command_line line = options_split(policy_options, words.items);
	struct error err;

	parser.paths_from = scratch.path;
	if (check_result(options_take(&line, &parser, &err), &err))
		assert(line.operands == words.items + words.count - request->operands.count);
}

static void fuzz(struct slice input)
{
	json_auto_t *labels = json_pack("{ss}", "key", "value");
	struct task_row task = { .name = "a",
				 .folder = "/a",
				 .state = STATE_FINISHED,
				 .record = { .run_id = "run-0",
					     .image = "debian:12",
					     .labels = labels,
					     .created = "2026-01-01T00:00:00.000Z" } };
	const task_rows tasks = { &task, 1 };
	json_auto_t *details = json_pack("[o]", container_details(&task, false));
	strings words = { pool_copy_items(NULL, 0, sizeof(char *)) };
	struct docker_request request;
	struct slice word;
	struct error err;

	while (read_part(&input, '\n', &word))
		APPEND(words, text_of(word));
	if (!check_result(docker_translate(words.items, &request, &err), &err))
		return;
	if (request.help)
		docker_print_help(request.command);
	else if (request.command->describes_container)
		check_run(&request);
	else if (text_after(request.command->names, "ps,"))
		containers_list(&request, tasks, &err);
	else if (text_equal(request.command->names, "inspect"))
		check_result(template_print_details(request.format, details, &err), &err);
	else if (request.since)
		docker_read_time(request.since, 0, &(int64_t){ 0 });
}
