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
