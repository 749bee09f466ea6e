#include "policy/process_policy.h"

#include "base/text.h"
#include "policy/handlers.h"

#include <limits.h>

enum { ACCOUNT_MOST = 64 };

static const char *const resources[RLIM_NLIMITS] = {
	[RLIMIT_AS] = "as",
	[RLIMIT_CORE] = "core",
	[RLIMIT_CPU] = "cpu",
	[RLIMIT_DATA] = "data",
	[RLIMIT_FSIZE] = "fsize",
	[RLIMIT_LOCKS] = "locks",
	[RLIMIT_MEMLOCK] = "memlock",
	[RLIMIT_MSGQUEUE] = "msgqueue",
	[RLIMIT_NICE] = "nice",
	[RLIMIT_NOFILE] = "nofile",
	[RLIMIT_NPROC] = "nproc",
	[RLIMIT_RSS] = "rss",
	[RLIMIT_RTPRIO] = "rtprio",
	[RLIMIT_RTTIME] = "rttime",
	[RLIMIT_SIGPENDING] = "sigpending",
	[RLIMIT_STACK] = "stack",
};

strings process_ulimit_names(void)
{
	return (strings){ (const char **)resources, COUNT(resources) };
}

static bool is_account(const char *text)
{
	uint64_t number;

	if (text_made_of(text, TEXT_DIGITS))
		return text_to_number(text, INT32_MAX, &number);
	return text_made_of(text, TEXT_ALPHANUMERIC "_.-") && text[0] != '-' &&
	       strlen(text) <= ACCOUNT_MOST;
}

int process_take_user(struct option_target to, const char *value, struct error *err)
{
	struct process_policy *process = to.field;
	const char *colon = strchr(value, ':');

	process->user = pool_slice(value, strcspn(value, ":"));
	process->group = colon ? colon + 1 : NULL;
	if (!is_account(process->user) || (colon && !is_account(process->group)))
		return fail(err, "write USER or USER:GROUP, each a name or a number up to %d",
			    INT32_MAX);
	return 0;
}

int process_take_hostname(struct option_target to, const char *value, struct error *err)
{
	if (!text_made_of(value, TEXT_ALPHANUMERIC "_.-") || !strchr(TEXT_ALPHANUMERIC, value[0]) ||
	    strlen(value) > HOST_NAME_MAX)
		return fail(err,
			    "write up to %d letters, digits, '.', '_' and '-', starting with a "
			    "letter or digit",
			    HOST_NAME_MAX);
	return option_set_text(to, value, err);
}

static bool read_limit(const char *text, rlim_t *limit)
{
	uint64_t number = RLIM_INFINITY;
	bool is_valid = text_equal(text, "-1") || text_to_number(text, INT64_MAX, &number);

	*limit = number;
	return is_valid;
}

int process_take_ulimit(struct option_target to, const char *value, struct error *err)
{
	struct process_policy *process = to.field;
	const char *name = pool_slice(value, strcspn(value, "="));
	const char *soft = strchr(value, '=') ? strchr(value, '=') + 1 : "";
	const char *hard = strchr(soft, ':') ? strchr(soft, ':') + 1 : soft;
	struct rlimit values;

	if (!read_limit(pool_slice(soft, strcspn(soft, ":")), &values.rlim_cur) ||
	    !read_limit(hard, &values.rlim_max))
		return fail(err, "write NAME=SOFT[:HARD], as in nofile=1024:4096; -1 is no limit");
	if (values.rlim_cur > values.rlim_max)
		return fail(err, "the soft limit is above the hard one");
	for (size_t i = 0; i < COUNT(resources); i++) {
		if (text_equal(name, resources[i])) {
			process->ulimits[i] = (struct ulimit){ true, values };
			return 0;
		}
	}
	return fail(err, "NAME is one of %s", text_join(process_ulimit_names(), ", "));
}

const char *ulimit_text(int resource, struct rlimit values)
{
	return pool_format("%s=%lld:%lld", resources[resource], (long long)values.rlim_cur,
			   (long long)values.rlim_max);
}

const char *process_print_user(const void *value)
{
	const struct process_policy *process = value;

	return process->group ? pool_format("%s:%s", process->user, process->group) : process->user;
}

void process_describe_ulimits(const void *settings, strings *lines)
{
	const struct policy *policy = settings;

	for (int i = 0; i < RLIM_NLIMITS; i++)
		if (policy->process.ulimits[i].given)
			APPEND(*lines,
			       pool_format("ulimit = %s",
					   ulimit_text(i, policy->process.ulimits[i].values)));
}
