#include "worktree/signer.h"

#include "core/path.h"
#include "core/text.h"
#include "core/writable.h"
#include "worktree/command_paths.h"

#define KEY_COMMAND "gpg.ssh.defaultkeycommand"

/* A bare name is looked up on a PATH that program_try() has seen to. */
static strings paths_of(const struct repository *source, const char *key, const char *value)
{
	const char *home = repository_home(source);
	strings paths = { 0 };

	if (text_equal(key, KEY_COMMAND))
		return command_paths(value, source->top, home);
	if (text_after(value, "~/"))
		APPEND(paths, path_join(home, value + 2));
	else if (strchr(value, '/'))
		APPEND(paths, value[0] == '/' ? value : path_join(source->top, value));
	return paths;
}

const char *signer_guard(const struct repository *source, strings settings, strings *options)
{
	static const char *const keys[] = { "gpg.program", "gpg.openpgp.program",
					    "gpg.x509.program", "gpg.ssh.program", KEY_COMMAND };
	const char *refusal = NULL;
	const char *key_command = settings_value(settings, KEY_COMMAND);

	/* In the checkout even `python3 -m NAME` would run a file that has just been merged. */
	if (key_command)
		strings_extend(options, ARGUMENTS("-c", pool_format(KEY_COMMAND "=env -C / %s",
								    key_command)));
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

struct signing signer_wishes(strings settings, const char *merge_options)
{
	const char *sign = settings_value(settings, "commit.gpgsign");
	const char *forward = settings_value(settings, "merge.ff");
	strings words = text_words(merge_options);
	struct signing signing = {
		.is_wanted = sign && sign[0] &&
			     !strcasestr(" false no off 0 ", pool_format(" %s ", sign)),
		.only_forward = forward && text_equal(forward, "only"),
	};

	FOR_EACH (each, words) {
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
	struct program git = repository_git(
		source, ARGUMENTS("rev-list", "--header", commit, "--not", head), NULL);
	strings commits = { 0 };

	TRY(repository_list(&git, '\0', &commits, err));
	*count = 0;
	/* The lines of a message are indented. */
	FOR_EACH (text, commits)
		*count += !strstr(*text, "\ngpgsig");
	return 0;
}
