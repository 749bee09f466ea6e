/* A policy in its normal form, as the log and the drain's record keep it. */
#include "common/units.h"
#include "policy/parser.h"

#include "base/text.h"

#include <sha2.h>

enum { REVISION_DIGITS = 16 };

static void describe_each(strings *lines, const char *key, strings values)
{
	FOR_EACH (value, values)
		APPEND(*lines, pool_format("%s = %.*s", key,
					   (int)strcspn(*value, text_equal(key, "env") ? "=" : ""),
					   *value));
}

strings policy_describe(const struct policy *policy)
{
	strings lines = { 0 };

	if (policy->in_place)
		APPEND(lines, "in-place = true");
	if (policy->no_workspace)
		APPEND(lines, "no-workspace = true");
	image_policy_describe(&policy->image, &lines);
	process_policy_describe(&policy->process, &lines);
	FOR_EACH (mirror, policy->mirrors)
		APPEND(lines, pool_format("mirror = %s:%s", mirror->source, mirror->target));
	FOR_EACH (grant, policy->grants)
		APPEND(lines, grant_describe(grant));
	describe_each(&lines, "hide", policy->hidden);
	for (size_t i = 0; i < policy->scratch.count; i++)
		APPEND(lines, pool_format("tmpfs = %s",
					  inner_scratch_text(policy->scratch.items[i],
							     policy->scratch_terms.items[i])));
	if (policy->directory)
		APPEND(lines, pool_format("chdir = %s", policy->directory));
	if (policy->strict_read != TRISTATE_UNSET)
		APPEND(lines, policy->strict_read == TRISTATE_YES ? "strict-read = true"
								  : "strict-read = false");
	if (policy->user_namespaces)
		APPEND(lines, "allow-user-namespaces = true");
	if (policy->hard_links)
		APPEND(lines, "allow-hard-links = true");
	syscall_policy_describe(&policy->seccomp, &lines);
	describe_each(&lines, "env", policy->variables);
	workspace_policy_describe(&policy->workspace, &lines);
	tool_policy_describe(&policy->tools, &lines);
	network_policy_describe(&policy->network, &lines);
	secret_policy_describe(policy, &lines);
	describe_each(&lines, "probe-path", policy->probe_paths);
	if (policy->canary.text)
		APPEND(lines, pool_format("canary = %s", policy->canary.text));
	if (policy->timeout != TIMEOUT_DEFAULT)
		APPEND(lines, pool_format("timeout = %s", text_from_duration(policy->timeout)));
	if (policy->idle_timeout)
		APPEND(lines,
		       pool_format("idle-timeout = %s", text_from_duration(policy->idle_timeout)));
	limit_policy_describe(&policy->limits, &lines);
	return lines;
}

int policy_restore(struct policy_parser *parser, strings lines, struct error *err)
{
	FOR_EACH (line, lines) {
		const char *separator = strstr(*line, " = ");
		const char *key = pool_slice(*line, separator ? (size_t)(separator - *line) : 0);
		const struct option *option = options_find(policy_options, key);

		if (text_after(key, SECRET_KEY_PREFIX) || text_equal(key, "seccomp"))
			continue;
		if (!separator || !option)
			return fail(err, "'%s' is no line of a policy", *line);
		if (!text_equal(option->name, "env") &&
		    option->take(option, parser, separator + 3, err) < 0)
			return fail_within(err, "%s", *line);
	}
	return secret_policy_restore(parser, lines, err);
}

const char *policy_revision(const struct policy *policy)
{
	strings lines = policy_describe(policy);
	char digest[SHA256_DIGEST_STRING_LENGTH];
	SHA2_CTX hash;

	SHA256Init(&hash);
	FOR_EACH (line, lines)
		SHA256Update(&hash, (const uint8_t *)*line, strlen(*line) + 1);
	SHA256End(&hash, digest);
	return pool_slice(digest, REVISION_DIGITS);
}
