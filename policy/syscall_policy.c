/* --seccomp: the user's own system call profile. */
#include "base/path.h"
#include "common/sha256.h"
#include "policy/handlers.h"

int syscall_take_profile(struct option_target to, const char *value, struct error *err)
{
	struct syscall_policy *profile = to.field;
	const char *path = policy_absolute(to.parser, value);
	const char *real = path_resolve(path);

	if (!value[0])
		return fail(err, "name a file with a profile in Docker's JSON format");
	TRY(settings_load(path, &profile->text, err));
	/* A pipe has no real path. */
	profile->file = real ? real : path;
	/* Or a task could lift the next run's profile. */
	if (real)
		APPEND(to.parser->policy.layer_files, real);
	return 0;
}

const char *syscall_print_profile(const void *value)
{
	const struct syscall_policy *profile = value;

	return pool_format("%s sha256:%s", profile->file, sha256_of(profile->text));
}
