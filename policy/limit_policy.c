#include "policy/limit_policy.h"

#include "base/text.h"
#include "policy/handlers.h"

#include <stdlib.h>

/* The least are Docker's; the most processes are the kernel's, less one for init. */
enum { MEMORY_MIB_LEAST = 6, CPUS_MOST = 8192, PROCESSES_MOST = (4 << 20) - 1 };
enum { DISK_MIB_LEAST = 1 };
#define CPUS_LEAST 0.01

int limit_take_size(struct option_target to, const char *value, struct error *err)
{
	int least_mib = text_equal(to.option->name, "memory") ? MEMORY_MIB_LEAST : DISK_MIB_LEAST;
	const int64_t *bytes = to.field;

	TRY(option_set_size(to, value, err));
	/* By the digits, since a fraction of a byte comes out as 0 and does not mean "none". */
	if (*bytes < (int64_t)least_mib << 20 && strpbrk(value, "123456789"))
		return fail(err,
			    "the least is %dm; write a unit, as in 512m or 2g, or 0 for no limit",
			    least_mib);
	return 0;
}

int limit_take_cpus(struct option_target to, const char *value, struct error *err)
{
	char *end;
	double cpus = strtod(value, &end);

	if (!text_made_of(value, TEXT_DIGITS ".") || *end || cpus > CPUS_MOST ||
	    (cpus > 0 && cpus < CPUS_LEAST))
		return fail(
			err,
			"write a number of CPUs from 0.01 to %d, such as 1.5, or 0 for no limit",
			CPUS_MOST);
	/* In two steps, or 1.001, which a double holds as a little less, would lose its last digit.
	 */
	*(int64_t *)to.field = ((int64_t)(cpus * 1e6) + 1) / 1000;
	return 0;
}

int limit_take_processes(struct option_target to, const char *value, struct error *err)
{
	uint64_t count = 0;

	if (!text_equal(value, "-1") && !text_to_number(value, PROCESSES_MOST, &count))
		return fail(err,
			    "write a number of processes from 1 to %d, or 0 or -1 for no limit",
			    PROCESSES_MOST);
	*(int64_t *)to.field = (int64_t)count;
	return 0;
}

const char *limit_memory_text(int64_t bytes)
{
	static const char *const units[] = { "", "k", "m", "g", "t" };
	size_t unit = 0;

	for (; bytes % 1024 == 0 && unit + 1 < COUNT(units); unit++)
		bytes /= 1024;
	return pool_format("%lld%s", (long long)bytes, units[unit]);
}

const char *limit_print_size(const void *value)
{
	return limit_memory_text(*(const int64_t *)value);
}

const char *limit_print_cpus(const void *value)
{
	return pool_format("%.7g", (double)*(const int64_t *)value / 1000);
}

const char *limit_print_count(const void *value)
{
	return pool_format("%lld", (long long)*(const int64_t *)value);
}

strings limit_policy_describe(const struct limit_policy *limits)
{
	return policy_describe(&(struct policy){ .limits = *limits, .timeout = TIMEOUT_DEFAULT });
}
