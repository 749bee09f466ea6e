#include "probes/walls.h"

#include "core/channel.h"
#include "probes/probe.h"

const struct wall walls[WALL_COUNT] = {
	[WALL_FS_CONFINEMENT] = { "fs_confinement", "writes outside the worktree",
				  probe_write_canary },
	[WALL_EGRESS_POLICY] = { "egress_policy", "hosts outside the allowlist",
				 probe_reach_canary },
};

int probes_run(const struct probe_targets *targets, int channel)
{
	for (size_t i = 0; i < WALL_COUNT; i++) {
		struct finding finding = walls[i].probe(targets);

		TRY(channel_send(channel, &finding, sizeof finding));
	}
	return 0;
}
