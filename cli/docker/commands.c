/* From a command line of Docker's to cordon's words. It reads the files that flags name. */
#include "base/spawn.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/patterns.h"
#include "common/string_list.h"

#include <stdio.h>

const struct docker_flag docker_no_flags[] = { { 0 } };

/* clang-format off */
const struct docker_flag docker_format_flags[] = {
	{ "format", 'f', "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ 0 },
};

const struct docker_flag docker_prune_flags[] = {
	{ "all", 'a', NULL, flag_set_switch, REQUEST_FIELD(all) },
	{ "filter", 0, "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	{ 0 },
};

/* In the order of --help. */
static const struct docker_command *const groups[] = {
	docker_life_commands,
	docker_exec_commands,
	docker_cp_commands,
	docker_query_commands,
	docker_event_commands,
	docker_system_commands,
	docker_image_commands,
	docker_volume_commands,
	docker_login_commands,
};

static const struct {
	const char *names;
	const char *advice;
} other_ways[] = {
	{ "build,builder,buildx,bake,commit,import,image build,image import",
	  "cordon builds no images; build one with Buildah, BuildKit or Docker, and give its archive to 'run' or 'load'" },
	{ "push,save,image push,image save", "cordon only takes images in; 'skopeo copy' sends one on" },
	{ "compose,stack,service,swarm",
	  "cordon runs single containers; start each with 'run -d', or use Docker or Podman for that" },
	{ "-H,--host,-c,--context,system dial-stdio,context create,context use",
	  "there is no Engine API; a program that needs one needs Docker or Podman" },
	{ "network", "each container has a network of its own; -p publishes a port, and --host-port reaches one" },
	{ "rename,container rename", "a container's name is its id; make another under the new name" },
	{ "stats,container stats", "'cordon inspect' shows what a container has used, and 'top' its processes" },
	{ "system df", "'cordon df' shows what is kept" },
	{ "system prune", "there are 'container prune', 'image prune' and 'volume prune', and 'cordon prune'" },
};
/* clang-format on */

docker_command_list docker_commands(void)
{
	docker_command_list all = { 0 };

	for (size_t i = 0; i < COUNT(groups); i++)
		for (const struct docker_command *command = groups[i]; command->names; command++)
			APPEND(all, *command);
	return all;
}

/* How many of the words make up one of the names: 0, 1 or 2. */
static size_t match(const char *names, const char *const *words)
{
	FOR_EACH (name, text_pieces(names, ',')) {
		if (text_equal(*name, words[0]))
			return 1;
		if (words[1] && text_equal(*name, pool_format("%s %s", words[0], words[1])))
			return 2;
	}
	return 0;
}

static int fail_unknown(const char *const *words, struct error *err)
{
	const char *advice = "'cordon docker --help' lists the commands";
	const char *first = pool_slice(words[0], strcspn(words[0], "="));
	bool is_group = words[1] && name_matches(words[0], "container context image system volume");

	for (size_t i = 0; i < COUNT(other_ways); i++)
		if (match(other_ways[i].names, ARGUMENTS(first, words[1])))
			advice = other_ways[i].advice;
	if (words[0][0] == '-')
		return fail(err, "%.*s is not supported, as there is no daemon; %s",
			    (int)strcspn(words[0], "="), words[0], advice);
	return fail_status(err, DOCKER_FAILED, "'docker %.100s%s%.100s' is not supported; %s",
			   words[0], is_group ? " " : "", is_group ? words[1] : "", advice);
}

const char *docker_usage(const struct docker_command *command)
{
	return pool_format("%.*s%s%s%s", (int)strcspn(command->names, ","), command->names,
			   command->flags->name ? " [OPTIONS]" : "", command->most ? " " : "",
			   command->operands);
}

static int check_operands(const struct docker_request *request, struct error *err)
{
	const struct docker_command *command = request->command;
	int status = command->describes_container ? STATUS_FAILED : DOCKER_FAILED;

	if (request->operands.count < command->least || request->operands.count > command->most)
		return fail_status(err, status, "write 'docker %s'", docker_usage(command));
	/* cordon's command would read it as an option of its own. */
	FOR_EACH (operand, request->operands)
		if (!command->finish && (*operand)[0] == '-' && !command->takes_paths)
			return fail_status(err, status, "'%.200s' is no name", *operand);
	return 0;
}

/* The flags before the command. Returns how many words the first takes, or 0 if there is none. */
static size_t take_global_flag(const char *const *words, struct docker_request *request)
{
	size_t length = strcspn(words[0], "=");
	const char *name = pool_slice(words[0], length);
	const char *value = words[0][length] ? words[0] + length + 1 : words[1];
	bool is_config = text_equal(name, "--config");

	if (name_matches(name, "-D --debug"))
		return 1;
	if (!value || !(is_config || name_matches(name, "-l --log-level") ||
			(name_matches(name, "-c --context") && text_equal(value, "default"))))
		return 0;
	if (is_config)
		request->config = value;
	return words[0][length] ? 1 : 2;
}

int docker_translate(const char *const *words, struct docker_request *request, struct error *err)
{
	size_t used = 0;

	*request = (struct docker_request){ .format = "" };
	for (size_t taken; words[0] && (taken = take_global_flag(words, request));)
		words += taken;
	if (!words[0] || name_matches(words[0], "help --help -h")) {
		request->help = true;
		return 0;
	}
	FOR_EACH (command, docker_commands()) {
		request->command = command;
		if ((used = match(command->names, words)))
			break;
	}
	if (!used)
		return fail_unknown(words, err);
	TRY(flags_parse(request, words + used, err));
	if (request->help)
		return 0;
	TRY(check_operands(request, err));
	return request->command->finish ? request->command->finish(request, err) : 0;
}

strings docker_words(const struct docker_request *request)
{
	const char *root = request->read_only ? "--writable-root=false" : "--writable-root";

	return CONCAT(request->image ? ARGUMENTS("--image", request->image, root) : NULL,
		      request->words.items, ARGUMENTS("--"), request->operands.items);
}

void docker_print_help(const struct docker_command *command)
{
	if (!command) {
		printf("Usage: cordon docker COMMAND [OPTIONS]\n"
		       "Takes Docker's command line, and needs no daemon.\n\nCommands:\n");
		FOR_EACH (each, docker_commands())
			printf("  %s\n", docker_usage(each));
		printf("\n'cordon docker COMMAND --help' lists a command's options.\n");
		return;
	}
	printf("Usage: cordon docker %s\n", docker_usage(command));
	if (command->native)
		printf("Docker's spelling of 'cordon %s'.\n", command->native);
	if (command->flags->name)
		printf("\nOptions:\n");
	flags_print(command->flags);
	if (command->describes_container)
		printf("\nThe other long options of 'cordon run' can be mixed in.\n");
}
