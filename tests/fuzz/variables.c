/* A file of variables, as cordon reads it and as Docker does. */
#include "tests/fuzz/fuzz.h"

#include "cli/docker/docker.h"
#include "policy/parser.h"

static void read_as_cordon(const char *file, enum layer layer)
{
	struct policy_parser parser = parser_defaults();
	const struct option *option = options_find(policy_options, "env-file");
	struct error err;

	parser.layer = layer;
	check_result(option_apply(option, &parser, file, &err), &err);
	FOR_EACH (variable, parser.policy.variables) {
		size_t length = strspn(*variable, TEXT_ALPHANUMERIC "_.-");

		assert(length && (*variable)[length] == '=');
		/* A repository's file cannot ask for a variable of the caller's. */
		assert(layer != LAYER_REPOSITORY || !strstr(*variable, scratch.path));
	}
}

/* No line can pass for an option. */
static void read_as_docker(const char *file)
{
	struct docker_request request;
	struct error err;

	if (!check_result(docker_translate(ARGUMENTS("exec", "--env-file", file, "a", "b"),
					   &request, &err),
			  &err))
		return;
	/* The last word is --tty=false. */
	assert(request.words.count % 2 == 1);
	for (const char **word = request.words.items; word[1]; word += 2)
		assert(text_equal(word[0], "--env") && !strchr(word[1], '\n'));
}

static void fuzz(struct slice input)
{
	const char *file = scratch_file("vars", input);

	if (!memmem(input.bytes, input.size, scratch.path, strlen(scratch.path)))
		read_as_cordon(file, LAYER_REPOSITORY);
	read_as_cordon(file, LAYER_FLAGS);
	read_as_docker(file);
}
