/*
 * On the host: how a task's pack comes to hold what the source lacks, and little else.
 *
 * The job that packs cannot see the source, and a gc there may have pruned what the task still has.
 * So a pack counts only on what a ref of the source reaches, as a push does. For most tasks that is
 * their base, and one round is enough. If the work reaches further or the pack is refused, the job
 * is run again and told what the source has now. It then sorts out what the host would refuse.
 */
#pragma once

#include "worktree/host/repository.h"

/* A field of the manifest: there is no pack, as the job has to know what the source has. */
#define NEEDS_ROUND "needs_round"
/* Another: in place, not all could be saved as it is, so HEAD and the index must not follow. */
#define IS_ALTERED "is_altered"

enum pack_round {
	ROUND_FROM_BASE,
	/* Objects that fail the check may be left out in the hope that the source still has them.
	 */
	ROUND_HOPEFUL,
	ROUND_LAST,
};

struct negotiation {
	enum pack_round round;
	/* After the first round, of the source: */
	strings commits;     /* the tips of its refs, and the newest that they reach */
	const char *shallow; /* its list of commits without parents, or NULL */
	bool is_partial;
};

/* Goes on to the next round. After the last it fails, and leaves `err` as it is. */
int negotiation_advance(struct negotiation *negotiation, const struct repository *source,
			struct error *err);
