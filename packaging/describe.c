/*
 * Usage: describe PREFIX <TEMPLATE
 *
 * Copies a template, and fills in each @MARKER@ from the tables and texts that cordon itself runs
 * on. It is cordon's own objects under another main. It runs at `make install`, and is not
 * installed.
 */
#include "base/say.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/docker/docker.h"
#include "common/state.h"
#include "policy/handlers.h"
#include "reaper/timer.h"
#include "task/apparmor.h"

#include <stdlib.h>

static const char *prefix;

static const char *or_nothing(const char *text)
{
	return text ? text : "";
}

static const char *replaced(const char *text, const char *old, const char *new)
{
	const char *at = strstr(text, old);

	return at ? pool_format("%.*s%s%s", (int)(at - text), text, new,
				replaced(at + strlen(old), old, new))
		  : text;
}

/* The zero-width \& keeps a leading dot from being a request. */
static const char *roff(const char *text)
{
	static const char *const escapes[][2] = {
		{ "\\", "\\e" },  { "-", "\\-" },    { "'", "\\(aq" },
		{ "~", "\\(ti" }, { "\"", "\\(dq" },
	};

	for (size_t i = 0; i < COUNT(escapes); i++)
		text = replaced(text, escapes[i][0], escapes[i][1]);
	return pool_format("\\&%s", text);
}

static void print_entry(const char *term, const char *joint, const char *value,
			const struct option *option)
{
	printf(".TP\n\\fB%s\\fR", roff(term));
	if (value)
		printf("%s\\fI%s\\fR", joint, roff(value));
	printf("\n%s%s\n", roff(option->help), option->repeats ? "; can be repeated" : "");
}

static void print_flags(const struct option *option)
{
	for (; option && option->name; option++) {
		const char *letter = option->letter ? pool_format("-%c, ", option->letter) : "";

		print_entry(pool_format("%s--%s", letter, option->name), " ", option->value_name,
			    option);
	}
}

static void print_keys(const struct option *option)
{
	for (; option->name; option++)
		if (!option->flag_only)
			print_entry(option->name, " = ",
				    option->value_name ? option->value_name : "true|false", option);
}

static void print_examples(const char *lines)
{
	printf(".PP\n.RS\n.EX\n");
	FOR_EACH (line, text_lines(lines))
		puts(roff(replaced(*line, "\t", "  # ")));
	printf(".EE\n.RE\n");
}

static void print_commands(void)
{
	const struct subcommand *command;

	for (size_t i = 0; (command = subcommands[i]); i++) {
		printf(".SS \"cordon %s\"\n", command->name);
		printf("\\fBcordon %s\\fR%s%s\n", command->name, command->usage[0] ? " " : "",
		       roff(command->usage));
		printf(".PP\n%s.\n", roff(command->summary));
		if (command->examples)
			print_examples(command->examples);
		/* The policy's are listed once, in a section of their own. */
		if (command->options != policy_options)
			print_flags(command->options);
		if (command->shared_options != policy_options)
			print_flags(command->shared_options);
	}
}

/* As cordon's own options are described, for the manual and the completions. */
static const struct option *options_of(const struct docker_command *command)
{
	LIST(struct option) options = { 0 };

	for (const struct docker_flag *flag = command->flags; flag->name; flag++)
		if (flag_is_offered(flag))
			APPEND(options, ((struct option){ flag->name, flag_value_shown(flag), "",
							  .letter = flag->letter }));
	APPEND(options, (struct option){ 0 });
	return options.items;
}

static void print_docker_commands(void)
{
	FOR_EACH (command, docker_commands()) {
		strings names = text_pieces(command->names, ',');

		printf(".TP\n\\fBdocker\\fR %s\n", roff(docker_usage(command)));
		for (const struct option *flag = options_of(command); flag->name; flag++)
			printf("[\\fB%s\\fR%s%s]\n",
			       roff(pool_format("%s--%s",
						flag->letter ? pool_format("-%c|", flag->letter)
							     : "",
						flag->name)),
			       flag->value_name ? "\\ " : "", roff(or_nothing(flag->value_name)));
		if (names.count > 1)
			printf(".br\nAlso: %s.\n",
			       roff(text_join((strings){ names.items + 1, names.count - 1 },
					      ", ")));
	}
}

static void print_policy_flags(void)
{
	print_flags(policy_options);
}

static void print_policy_keys(void)
{
	print_keys(policy_options);
}

static void print_secret_keys(void)
{
	print_keys(secret_keys);
}

static void print_flag_rows(const char *command, const struct option *option)
{
	for (; option && option->name; option++) {
		const char *rest =
			pool_format("%s\t%s", or_nothing(option->value_name), option->help);

		printf("cordon %s\t--%s\t%s\n", command, option->name, rest);
		if (option->letter)
			printf("cordon %s\t-%c\t%s\n", command, option->letter, rest);
		if (!option->choices)
			continue;
		printf("choices cordon %s\t--%s\t%s\n", command, option->name,
		       text_join(option->choices(), " "));
		if (option->letter)
			printf("choices cordon %s\t-%c\t%s\n", command, option->letter,
			       text_join(option->choices(), " "));
	}
}

static void print_command_row(const char *name, const char *usage, const char *summary)
{
	const char *line = pool_format("cordon %s", name);
	const char *last = strrchr(line, ' ');

	printf("%.*s\t%s\t%s\t%s\n", (int)(last - line), line, last + 1, usage, summary);
}

static void print_docker_rows(void)
{
	FOR_EACH (command, docker_commands())
		FOR_EACH (name, text_pieces(command->names, ',')) {
			const char *whole = pool_format("docker %s", *name);

			print_command_row(whole, command->operands, "");
			print_flag_rows(whole, options_of(command));
			for (const struct option *own = policy_options;
			     command->describes_container && own->name; own++)
				if (flag_is_native(command, own->name))
					print_flag_rows(whole, (const struct option[]){
								       { own->name, own->value_name,
									 own->help,
									 .choices = own->choices },
								       { 0 } });
		}
}

/* templates/complete says what a row holds. A command without a table has a grammar of its own. */
static void print_rows(void)
{
	const struct subcommand *command;

	for (size_t i = 0; (command = subcommands[i]); i++) {
		print_command_row(command->name, command->options ? command->usage : "",
				  command->summary);
		print_flag_rows(command->name, command->options);
		print_flag_rows(command->name, command->shared_options);
	}
	print_docker_rows();
}

/* For the default state folder of whichever user systemd runs it for. */
static void print_service(void)
{
	const struct reap_job job = { .program = pool_format("%s/bin/cordon", prefix),
				      .state = "$HOME/" STATE_IN_HOME,
				      .search_path = "/usr/bin:/usr/bin:/bin" };

	fputs(replaced(timer_service_text(&job), "$HOME", "%h"), stdout);
}

static void print_timer(void)
{
	fputs(timer_unit_text(), stdout);
}

static void print_profile(void)
{
	puts(apparmor_profile(pool_format("%s/bin/cordon", prefix)));
}

static void print_line(const char *line)
{
	static const struct {
		const char *marker;
		void (*print)(void);
	} blocks[] = {
		{ "@COMMANDS@\n", print_commands },
		{ "@DOCKER_COMMANDS@\n", print_docker_commands },
		{ "@POLICY_FLAGS@\n", print_policy_flags },
		{ "@POLICY_KEYS@\n", print_policy_keys },
		{ "@SECRET_KEYS@\n", print_secret_keys },
		{ "@ROWS@\n", print_rows },
		{ "@SERVICE@\n", print_service },
		{ "@TIMER@\n", print_timer },
		{ "@PROFILE@\n", print_profile },
	};

	for (size_t i = 0; i < COUNT(blocks); i++) {
		if (text_equal(line, blocks[i].marker)) {
			blocks[i].print();
			return;
		}
	}
	fputs(replaced(replaced(line, "@VERSION@", VERSION), "@PREFIX@", prefix), stdout);
}

int main(int argc, char **argv)
{
	char *line = NULL;
	size_t size = 0;

	prefix = argc == 2 ? argv[1] : "";
	/* These mean something to a shell, to systemd or to AppArmor. */
	if (prefix[0] != '/' || strpbrk(prefix, "\\\"'$*?[]{}") ||
	    !text_equal(prefix, text_printable(prefix))) {
		complain("PREFIX must be an absolute path with no quote, backslash, $ or wildcard");
		return 1;
	}
	while (getline(&line, &size, stdin) > 0)
		print_line(line);
	free(line);
	return ferror(stdin) || fflush(stdout) != 0 || ferror(stdout);
}
