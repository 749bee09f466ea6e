#include "task/secrets/hook.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"
#include "common/program.h"
#include "common/progress.h"
#include "common/string_list.h"
#include "policy/secret_value.h"

enum { SHOWN_MOST = 1500 };

static char *read_start(int fd, size_t most, size_t *size)
{
	char *bytes = pool_zeroed(most + 1);
	ssize_t got = pread(fd, bytes, most, 0);

	*size = got > 0 ? (size_t)got : 0;
	return bytes;
}

static void show_complaint(const struct hook *hook, int errors)
{
	size_t size;
	const char *value = read_start(hook->value, SECRET_MOST, &size);
	strings tokens = value_tokens(value, size);
	char *said = read_start(errors, SHOWN_MOST + SECRET_MOST, &size);

	FOR_EACH (token, tokens)
		for (char *at = said; (at = strstr(at, *token)); at += strlen(*token))
			memset(at, '*', strlen(*token));

	strings lines = text_split(said, size < SHOWN_MOST ? size : SHOWN_MOST, '\n');

	if (lines.count)
		complain("%s for %s says: %s", hook->key, hook->facts.secret,
			 text_join(lines, "; "));
}

static strings full_environment(const struct hook *hook)
{
	strings variables = strings_not_starting(hook->environment, "CORDON_RUN_ID=");

	variables = strings_not_starting(variables, "CORDON_SECRET=");
	variables = strings_not_starting(variables, "CORDON_LIFETIME=");
	APPEND(variables, pool_format("CORDON_RUN_ID=%s", hook->facts.run_id));
	APPEND(variables, pool_format("CORDON_SECRET=%s", hook->facts.secret));
	APPEND(variables, pool_format("CORDON_LIFETIME=%lld", (long long)hook->facts.lifetime));
	return variables;
}

int hook_run(const struct hook *hook, struct error *err)
{
	bool mints = text_equal(hook->key, "mint");
	autoclose int errors = open_memory_file("", 0);
	const struct program shell = {
		.arguments = ARGUMENTS("/bin/sh", "-c", hook->command),
		.environment = full_environment(hook).items,
		/* Not the caller's folder, which a task may have written to. */
		.directory = "/",
		.input_fd = mints ? 0 : hook->value,
		.output_fd = mints ? hook->value : errors,
		.errors_fd = errors,
		.interruptible = mints,
		.time_limit = HOOK_WAIT,
		.output_most = SECRET_MOST,
	};
	struct program_result result;
	SHOW_PROGRESS(mints ? "minting a secret" : "revoking a secret");

	if (errors < 0)
		return fail_errno(err, "cannot make a file in memory");

	int ran = program_try(shell, &result, err);

	if (ran == 0 && result.status == 0)
		return 0;
	show_complaint(hook, errors);
	return ran < 0 ? fail_within(err, "its %s command", hook->key)
		       : fail(err, "its %s command ended with status %d", hook->key, result.status);
}
