/* --image: a name in a registry, or a path of the host. */
#include "base/text.h"
#include "policy/handlers.h"

static const char *const local_transports[] = { "oci:", "oci-archive:", "docker-archive:" };

static bool is_path(const char *reference)
{
	return reference[0] == '/' || text_after(reference, "./") || text_after(reference, "../") ||
	       text_after(reference, "~/") || text_equal(reference, ".") ||
	       text_equal(reference, "..");
}

/* What is read from the host reaches the task as a grant would. */
static int settle_path(struct policy_parser *parser, const char *path, const char **real,
		       struct error *err)
{
	TRY(policy_resolve(parser, path, real, err));
	return policy_check_links(parser, path, err);
}

static int settle(struct policy_parser *parser, const char *reference, const char **settled,
		  struct error *err)
{
	*settled = reference;
	if (is_path(reference))
		return settle_path(parser, reference, settled, err);
	for (size_t i = 0; i < COUNT(local_transports); i++) {
		const char *rest = text_after(reference, local_transports[i]);
		size_t length = rest ? strcspn(rest, ":") : 0;

		if (!rest)
			continue;
		TRY(settle_path(parser, pool_slice(rest, length), settled, err));
		*settled = pool_format("%s%s%s", local_transports[i], *settled, rest + length);
	}
	return 0;
}

const char *image_host_path(const char *settled)
{
	for (size_t i = 0; i < COUNT(local_transports); i++) {
		const char *rest = text_after(settled, local_transports[i]);

		if (rest)
			return pool_slice(rest, strcspn(rest, ":"));
	}
	return settled[0] == '/' ? settled : NULL;
}

int image_take_reference(struct option_target to, const char *value, struct error *err)
{
	if (!value[0])
		return fail(err, "name an image, such as debian:12, or a path that starts with ./");
	TRY(settle(to.parser, value, to.field, err));
	return inner_paths_leave_host(to.parser, err);
}

void image_describe_platform(const void *settings, strings *lines)
{
	const struct policy *policy = settings;

	if (policy->image.reference && policy->image.platform)
		APPEND(*lines, pool_format("platform = %s", policy->image.platform));
}
