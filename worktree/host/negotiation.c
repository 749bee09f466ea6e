#include "worktree/host/negotiation.h"

#include "base/text.h"
#include "worktree/host/quarantine.h"

/* A commit that is left out of the list only makes the pack larger. */
#define RECENT_MOST "--max-count=20000"

static const char *const listings[][2] = {
	{ "--no-walk", "--all" },
	{ RECENT_MOST, "--all" },
	{ RECENT_MOST, "HEAD" },
};

int negotiation_advance(struct negotiation *negotiation, const struct repository *source,
			struct error *err)
{
	if (negotiation->round == ROUND_LAST)
		return -1;
	*negotiation = (struct negotiation){
		.round = negotiation->round == ROUND_FROM_BASE ? ROUND_HOPEFUL : ROUND_LAST,
		.shallow = repository_file(source, source->common_dir, "shallow"),
		.is_partial = quarantine_allows_promises(source),
	};
	for (size_t i = 0; i < COUNT(listings); i++) {
		struct program git =
			repository_git(source,
				       ARGUMENTS("rev-list", "--ignore-missing", listings[i][0],
						 listings[i][1], "--"),
				       ARGUMENTS("GIT_NO_REPLACE_OBJECTS=1", "GIT_REF_PARANOIA=0"));

		if (repository_list(git, '\n', &negotiation->commits, err) < 0)
			return fail_within(err, "cannot list the commits of %s", source->top);
	}
	strings_sort_unique(&negotiation->commits);
	return 0;
}
