#include "store/images/skopeo.h"

#include "base/path.h"
#include "common/program.h"
#include "common/progress.h"
#include "store/images/digest.h"

#include <sha2.h>
#include <unistd.h>

static const struct {
	const char *sign;
	const char *advice;
} remedies[] = {
	{ "unauthorized", "check the name, or log in with 'cordon docker login'" },
	{ "denied", "check the name, or log in with 'cordon docker login'" },
	{ "manifest unknown", "check the name and the tag" },
	{ "HTTP response to HTTPS",
	  "a registry without TLS must be 'insecure' in registries.conf" },
	{ "no image found in", "--platform picks another" },
};

/* Its last words come as: time="..." level=fatal msg="..." */
static const char *cause(const char *complaint)
{
	const char *marker = "level=fatal msg=\"";
	const char *start = strstr(complaint, marker);

	if (!start)
		return complaint;

	char *text = pool_zeroed(strlen(start) + 1);
	char *end = text;

	for (const char *at = start + strlen(marker); *at && *at != '"'; at++) {
		at += at[0] == '\\' && at[1] == '"';
		*end++ = *at;
	}
	return text;
}

static int explain(const struct reference *reference, const struct program_result *result,
		   struct error *err)
{
	const char *as_file =
		text_ends_with(reference->name, ":latest")
			? pool_slice(reference->name, strlen(reference->name) - strlen(":latest"))
			: reference->name;

	if (!result->complaint[0])
		return fail(err, "skopeo ended with status %d", result->status);
	error_set(err, STATUS_FAILED, 0, "skopeo says: %s", cause(result->complaint));
	if (access(as_file, F_OK) == 0)
		return fail_advising(err, "for the one in this folder write ./%s", as_file);
	for (size_t i = 0; i < COUNT(remedies); i++)
		if (strstr(result->complaint, remedies[i].sign))
			return fail_advising(err, "%s", remedies[i].advice);
	return -1;
}

/* One that a task could have written is for program_try() to explain. */
static int check_installed(struct error *err)
{
	if (!path_find_program("skopeo", caller()->search_path))
		return fail(err, "a registry takes skopeo, which is not on PATH; install it ('sudo "
				 "apt install skopeo'), or name an archive from 'docker save'");
	return 0;
}

static int run(const struct reference *reference, struct platform platform,
	       const char *const *words, struct program_result *result, struct error *err)
{
	strings arguments =
		CONCAT(ARGUMENTS("skopeo", pool_format("--override-os=%s", platform.system),
				 pool_format("--override-arch=%s", platform.architecture)));

	TRY(check_installed(err));
	if (platform.variant[0])
		APPEND(arguments, pool_format("--override-variant=%s", platform.variant));
	strings_extend(&arguments, words);
	TRY(program_try((struct program){ .arguments = arguments.items, .interruptible = true },
			result, err));
	return result->status == 0 ? 0 : explain(reference, result, err);
}

/* With its transport in front, no name can be taken for an option. */
static const char *operand(const struct reference *reference)
{
	return pool_format("docker://%s", reference->location);
}

int skopeo_download(const struct reference *reference, struct platform platform, const char *folder,
		    struct error *err)
{
	struct program_result result;

	SHOW_PROGRESS("downloading the image");
	/* Into an OCI layout it would convert Docker's manifests, and so change their digests. */
	return run(reference, platform,
		   ARGUMENTS("copy", "--quiet", "--retry-times=2", operand(reference),
			     pool_format("dir:%s", folder)),
		   &result, err);
}

int skopeo_is_current(const struct reference *reference, struct platform platform,
		      const char *digest, bool *current, struct error *err)
{
	char digits[SHA256_DIGEST_STRING_LENGTH];
	struct program_result result;

	SHOW_PROGRESS("asking the registry");
	TRY(run(reference, platform, ARGUMENTS("inspect", "--raw", operand(reference)), &result,
		err));

	json_auto_t *index = json_loadb(result.output, result.output_size, 0, NULL);
	const json_t *entry = platform_choose(json_object_get(index, "manifests"), platform);

	SHA256Data((const uint8_t *)result.output, result.output_size, digits);
	*current = text_equal(digits, digest_digits(digest)) ||
		   text_equal(json_peek_text(entry, "digest"), digest);
	return 0;
}

int skopeo_login(const char *host, const char *user, const char *password, const char *file,
		 struct error *err)
{
	const struct program skopeo = {
		.arguments =
			ARGUMENTS("skopeo", "login", "--authfile", file,
				  pool_format("--username=%s", user), "--password-stdin", host),
		.interruptible = true,
	};
	struct program_result result;

	SHOW_PROGRESS("asking the registry");
	TRY(check_installed(err));
	TRY(program_try(program_given(skopeo, password), &result, err));
	if (result.status == 0)
		return 0;
	/* The registry's own words are among them. */
	return fail(err, "cannot log in to %s: %s", host,
		    strstr(result.complaint, password) ? "check the name and the password"
						       : cause(result.complaint));
}
