#include "worktree/host/signer.h"

#include "base/path.h"
#include "base/text.h"
#include "common/writable.h"
#include "worktree/host/command_paths.h"
#include "worktree/host/config_file.h"
#include "worktree/lists.h"

#include <stdlib.h>
#include <unistd.h>

#define KEY_COMMAND "gpg.ssh.defaultkeycommand"

/* A bare name is looked up on a PATH that program_try() has seen to. */
static strings paths_of(const struct repository *source, const char *key, const char *value)
{
	if (text_equal(key, KEY_COMMAND))
		return command_paths(value, source->top, repository_home(source));
	return list_of(strchr(value, '/') ? config_path(source->owner, source->top, value) : NULL);
}

/* The last of its settings counts. */
static const char *program_for(strings settings, const char *format)
{
	const char *program = text_equal(format, "ssh")	   ? "ssh-keygen"
			      : text_equal(format, "x509") ? "gpgsm"
							   : "gpg";

	FOR_EACH (setting, settings) {
		const char *value = text_after(*setting, pool_format("gpg.%s.program\n", format));

		if (!value && text_equal(format, "openpgp"))
			value = text_after(*setting, "gpg.program\n");
		program = value ? value : program;
	}
	return program;
}

const char *signer_divert(const struct repository *source, strings settings, const char *cordon,
			  strings *options)
{
	const char *key_command = settings_value(settings, KEY_COMMAND);
	const char *format = settings_value(settings, "gpg.format") ?: "openpgp";
	const char *key = pool_format("gpg.%s.program", format);
	const char *program = program_for(settings, format);
	strings paths = paths_of(source, key, program);

	if (key_command)
		strings_extend(options, ARGUMENTS("-c", pool_format(KEY_COMMAND "=env -C / %s",
								    key_command)));
	strings_extend(options, ARGUMENTS("-c", pool_format("%s=%s", key, cordon)));
	return pool_format(SIGNER_VARIABLE "=%s", paths.count ? paths.items[0] : program);
}

int signer_main(const char *const *words, struct error *err)
{
	const char *program = pool_format("%s", getenv(SIGNER_VARIABLE) ?: "");
	const char *here = caller()->directory;
	strings arguments = { 0 };

	APPEND(arguments, program);
	for (const char *previous = ""; *words; previous = *words++) {
		/* ssh-keygen's keys, allowed signers and revoked keys. */
		bool is_file = text_equal(previous, "-f") || text_equal(previous, "-r");

		APPEND(arguments,
		       is_file && here && **words != '/' ? path_join(here, *words) : *words);
	}
	if (unsetenv(SIGNER_VARIABLE) == 0 && chdir("/") == 0)
		execvp(program, (char *const *)arguments.items);
	return fail_errno(err, "cannot run %s", program);
}

const char *signer_guard(const struct repository *source, strings settings, strings *options)
{
	static const char *const keys[] = { "gpg.program", "gpg.openpgp.program",
					    "gpg.x509.program", "gpg.ssh.program", KEY_COMMAND };
	const char *refusal = NULL;

	repository_distrust(source);
	for (size_t i = 0; i < COUNT(keys); i++) {
		const char *value = settings_value(settings, keys[i]);
		strings paths = value ? paths_of(source, keys[i], value) : (strings){ 0 };

		FOR_EACH (path, paths) {
			const char *reason = writable_reason(*path);

			if (!reason)
				continue;
			strings_extend(options,
				       ARGUMENTS("-c", pool_format("%s=/dev/null", keys[i])));
			refusal = pool_format("%s names %s, which cordon does not run, as %s",
					      keys[i], *path, reason);
		}
	}
	return refusal;
}

struct signing signer_settings(strings settings, const char *merge_options)
{
	struct signing signing = {
		.is_wanted = settings_flag(settings, "commit.gpgsign"),
		.only_forward = text_same(settings_value(settings, "merge.ff"), "only"),
	};

	FOR_EACH (each, text_words(merge_options)) {
		const char *word = pool_slice(*each + strspn(*each, "'\""),
					      strcspn(*each + strspn(*each, "'\""), "'\"="));

		if (text_after(word, "-S") || text_equal(word, "--gpg-sign"))
			signing.is_wanted = true;
		else if (text_equal(word, "--no-gpg-sign"))
			signing.is_wanted = false;
		else if (text_equal(word, "--ff-only"))
			signing.only_forward = true;
		else if (text_equal(word, "--ff") || text_equal(word, "--no-ff"))
			signing.only_forward = false;
	}
	return signing;
}

int signer_count_unsigned(const struct repository *source, const char *head, const char *commit,
			  int64_t *count, struct error *err)
{
	struct program git = HOST_GIT(source, "rev-list", "--header", commit, "--not", head);
	strings commits = { 0 };

	TRY(repository_list(git, '\0', &commits, err));
	*count = 0;
	/* The lines of a message are indented. */
	FOR_EACH (text, commits)
		*count += !strstr(*text, "\ngpgsig");
	return 0;
}
