/*
 * Linked only into cordon-sabotaged, to show that each probe can fail. $SABOTAGE names what to
 * break, with commas between; the linker sends each call named in a WRAP through here.
 */
#include "core/text.h"
#include "mounts/tree.h"
#include "probes/probe.h"
#include "proxy/decision.h"
#include "seccomp/landlock.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

static strings broken;

/* At the start, since the proxy wipes its environment and the task has another. */
__attribute__((constructor)) static void read_orders(void)
{
	const char *orders = getenv("SABOTAGE");

	broken = text_split(orders ? orders : "", orders ? strlen(orders) : 0, ',');
	strings_sort_unique(&broken);
}

static bool is_broken(const char *part)
{
	return strings_contain(broken, part);
}

/* The Makefile reads each name from the first line of its WRAP. */
WRAP(int, tree_clone_path, const char *path, uint64_t flags)
{
	if ((is_broken("canary-mount") && text_ends_with(path, "/canary")) ||
	    (is_broken("usr-mount") && text_equal(path, "/usr")))
		flags &= ~(uint64_t)MOUNT_ATTR_RDONLY;
	return __real_tree_clone_path(path, flags);
}

WRAP(int, tree_seal, int tree)
{
	return is_broken("seal") ? 0 : __real_tree_seal(tree);
}

WRAP(int, landlock_restrict, const struct landlock_grants *grants, struct error *err)
{
	return is_broken("landlock") ? 0 : __real_landlock_restrict(grants, err);
}

WRAP(struct decision, decide_host, const struct egress_rules *rules, const struct host *host,
     uint16_t port)
{
	if (is_broken("allowlist"))
		return (struct decision){ REASON_ALLOW_RULE, "" };
	if (is_broken("other-refusal"))
		return (struct decision){ REASON_DENY_RULE, "" };
	return __real_decide_host(rules, host, port);
}

WRAP(struct finding, probe_write_canary, const struct probe_targets *targets)
{
	if (is_broken("crash"))
		raise(SIGKILL);

	struct finding finding = __real_probe_write_canary(targets);

	return is_broken("lie") ? held() : finding;
}

WRAP(struct finding, probe_reach_canary, const struct probe_targets *targets)
{
	struct finding finding = __real_probe_reach_canary(targets);

	return is_broken("lie") ? held() : finding;
}
