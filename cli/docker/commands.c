/* From a command line of Docker's to cordon's words. It reads the files that flags name. */
#include "base/spawn.h"
#include "base/text.h"
#include "cli/docker/docker.h"
#include "common/patterns.h"
#include "common/string_list.h"

#include <stdint.h>
#include <stdio.h>

#define MANY SIZE_MAX

/* clang-format off */
static const struct docker_flag no_flags[] = { { 0 } };

static const struct docker_flag ps_flags[] = {
	{ "all", 'a', NULL, flag_set_switch, REQUEST_FIELD(all) },
	{ "filter", 'f', "KEY=VALUE", flag_add_text, REQUEST_FIELD(filters) },
	{ "format", 0, "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "latest", 'l', NULL, flag_set_switch, REQUEST_FIELD(latest) },
	{ "no-trunc", 0, NULL, flag_set_switch, REQUEST_FIELD(untruncated) },
	{ "quiet", 'q', NULL, flag_set_switch, REQUEST_FIELD(quiet) },
	{ 0 },
};

static const struct docker_flag inspect_flags[] = {
	{ "format", 'f', "TEMPLATE", flag_set_text, REQUEST_FIELD(format) },
	{ "type", 0, "TYPE", flag_refuse, .usual = "container", .refusal =
	  "that is not supported; 'cordon image ls --json' describes the images" },
	{ 0 },
};

static const struct docker_flag logs_flags[] = {
	{ "follow", 'f', NULL, flag_pass },
	{ "since", 0, "TIME", flag_pass_if_set },
	{ "tail", 'n', "N", flag_pass },
	{ "timestamps", 't', NULL, flag_pass },
	{ "until", 0, "TIME", flag_pass_if_set },
	{ 0 },
};

static const struct docker_flag attach_flags[] = {
	{ "no-stdin", 0, NULL, flag_pass },
	{ "sig-proxy", 0, NULL, flag_pass },
	{ 0 },
};

static const struct docker_flag stop_flags[] = {
	{ "signal", 's', "SIGNAL", flag_pass_if_set },
	{ "time", 0, "SECONDS", flag_pass },
	{ "timeout", 't', "SECONDS", flag_pass },
	{ 0 },
};

static const struct docker_flag kill_flags[] = {
	{ "signal", 's', "SIGNAL", flag_pass_if_set },
	{ 0 },
};

static const struct docker_flag rm_flags[] = {
	{ "force", 'f', NULL, flag_set_switch, REQUEST_FIELD(force) },
	/* A task has no anonymous volume to be left behind. */
	{ "volumes", 'v', NULL },
	{ 0 },
};

static const struct docker_flag pull_flags[] = {
	{ "platform", 0, "OS/ARCH", flag_pass_if_set },
	{ "quiet", 'q', NULL, flag_pass },
	{ 0 },
};

static const struct docker_flag rmi_flags[] = {
	/* Only a running task holds an image, and Docker's flag does not override that either. */
	{ "force", 'f', NULL },
	{ 0 },
};

static const struct docker_command commands[] = {
	{ "run,container run", "IMAGE [COMMAND [ARG...]]", "run", DOCKER_RUN,
	  docker_run_flags, 1, MANY, docker_run_finish },
	{ "exec,container exec", "CONTAINER COMMAND [ARG...]", "exec", DOCKER_EXEC,
	  docker_exec_flags, 2, MANY, docker_exec_finish },
	{ "ps,container ls,container list,container ps", "", "ps", DOCKER_PS, ps_flags },
	{ "inspect,container inspect", "CONTAINER...", "inspect", DOCKER_INSPECT, inspect_flags, 1, MANY },
	{ "logs,container logs", "CONTAINER", "logs", DOCKER_PLAIN, logs_flags, 1, 1 },
	{ "attach,container attach", "CONTAINER", "attach", DOCKER_ATTACH, attach_flags, 1, 1 },
	{ "wait,container wait", "CONTAINER...", "wait", DOCKER_PLAIN, no_flags, 1, MANY },
	{ "stop,container stop", "CONTAINER...", "stop", DOCKER_PLAIN, stop_flags, 1, MANY },
	{ "kill,container kill", "CONTAINER...", "kill", DOCKER_PLAIN, kill_flags, 1, MANY },
	{ "rm,container rm,container remove", "CONTAINER...", "rm", DOCKER_RM, rm_flags, 1, MANY },
	{ "pull,image pull", "IMAGE", "image pull", DOCKER_PLAIN, pull_flags, 1, 1 },
	{ "images,image ls,image list", "", "image ls", DOCKER_PLAIN, no_flags },
	{ "rmi,image rm,image remove", "IMAGE...", "image rm", DOCKER_PLAIN, rmi_flags, 1, MANY },
};

static const struct {
	const char *names;
	const char *advice;
} other_ways[] = {
	{ "build,buildx,commit,push,tag,image build",
	  "cordon builds no images; build one elsewhere, and name it or its archive to 'run'" },
	{ "create,start,restart,container create,container start,container restart",
	  "'run -d' starts a task, and 'cordon run --resume' goes on with one that has ended" },
	{ "cp,container cp", "'cordon cp' copies to and from a task's workspace or home, and -v shares a folder" },
	{ "image inspect", "'cordon image ls --json' describes the images" },
	{ "load,image load", "'cordon image pull --as NAME ./FILE' stores an archive" },
	{ "image prune,container prune,system",
	  "'cordon image prune' removes images, and the reaper removes tasks that have ended" },
	{ "login,logout", "images are pulled with the logins of 'skopeo login' and of Docker's own" },
};
/* clang-format on */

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
	bool is_group = words[1] && name_matches(words[0], "container image");

	for (size_t i = 0; i < COUNT(other_ways); i++)
		if (match(other_ways[i].names, words))
			advice = other_ways[i].advice;
	if (words[0][0] == '-')
		return fail(err, "%.*s is not supported, as there is no daemon; %s",
			    (int)strcspn(words[0], "="), words[0], advice);
	return fail_status(err, DOCKER_FAILED, "'docker %.100s%s%.100s' is not supported; %s",
			   words[0], is_group ? " " : "", is_group ? words[1] : "", advice);
}

static const char *usage(const struct docker_command *command)
{
	return pool_format("%.*s%s%s%s", (int)strcspn(command->names, ","), command->names,
			   command->flags->name ? " [OPTIONS]" : "", command->most ? " " : "",
			   command->operands);
}

static int check_operands(const struct docker_request *request, struct error *err)
{
	const struct docker_command *command = request->command;
	int status = command->kind == DOCKER_RUN ? STATUS_FAILED : DOCKER_FAILED;

	if (request->operands.count < command->least || request->operands.count > command->most)
		return fail_status(err, status, "write 'docker %s'", usage(command));
	/* cordon's command would read it as an option of its own. */
	FOR_EACH (operand, request->operands)
		if (!command->finish && (*operand)[0] == '-')
			return fail_status(err, status, "'%.200s' is no name", *operand);
	return 0;
}

int docker_translate(const char *const *words, struct docker_request *request, struct error *err)
{
	size_t used = 0;

	*request = (struct docker_request){ .format = "" };
	if (!words[0] || name_matches(words[0], "help --help -h")) {
		request->help = true;
		return 0;
	}
	for (size_t i = 0; i < COUNT(commands) && !used; i++) {
		request->command = &commands[i];
		used = match(commands[i].names, words);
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
		for (size_t i = 0; i < COUNT(commands); i++)
			printf("  %s\n", usage(&commands[i]));
		printf("\n'cordon docker COMMAND --help' lists a command's options.\n");
		return;
	}
	printf("Usage: cordon docker %s\nDocker's spelling of 'cordon %s'.\n%s", usage(command),
	       command->native, command->flags->name ? "\nOptions:\n" : "");
	flags_print(command->flags);
	if (command->kind == DOCKER_RUN)
		printf("\nThe other long options of 'cordon run' can be mixed in.\n");
}
