#include "policy/plan/identity.h"

#include "base/text.h"

#include <unistd.h>

/* Above the ranges of systemd's containers, SSSD and FreeIPA; below 2^31, which some tools need. */
#define UNMAPPED_START 0x7a000000U

enum { INNER_ID_OF_ROOT = 1000 };

struct identity identity_choose(void)
{
	const struct caller *who = caller();
	/* The supervisor's pid is not in use twice, so no two running tasks share a uid. */
	uid_t unmapped = UNMAPPED_START + (uid_t)getpid();
	struct identity identity = { who->name, who->id, who->id, who->is_root };

	if (who->id.uid == 0 || text_equal(who->name, "root"))
		identity.name = "cordon";
	if (who->id.uid == 0)
		identity.inner.uid = INNER_ID_OF_ROOT;
	if (who->id.gid == 0)
		identity.inner.gid = INNER_ID_OF_ROOT;
	if (who->is_root)
		identity.host = (struct owner){ unmapped, unmapped };
	return identity;
}
