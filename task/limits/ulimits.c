#include "task/limits/ulimits.h"

#include "common/caller.h"

static int make_room(unsigned resource, struct rlimit asked, struct error *err)
{
	struct rlimit own = { 0 };

	getrlimit(resource, &own);
	if (asked.rlim_max <= own.rlim_max ||
	    setrlimit(resource, &(struct rlimit){ own.rlim_cur, asked.rlim_max }) == 0)
		return 0;
	return fail(err, "--ulimit %s is above your own hard limit, %llu, which %s",
		    ulimit_text((int)resource, asked), (unsigned long long)own.rlim_max,
		    caller()->is_root ? "cannot be raised that far; ask for less"
				      : "only root can raise; ask for less");
}

int ulimits_make_room(const struct process_policy *asked, struct error *err)
{
	for (unsigned i = 0; i < RLIM_NLIMITS; i++)
		if (asked->ulimits[i].given)
			TRY(make_room(i, asked->ulimits[i].values, err));
	return 0;
}
