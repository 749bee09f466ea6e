/* The compiled filters against their rules, for every system call number. */
#include "tests/unit/unit.h"

#include "seccomp/rules.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "filters.inc"

/* As much of BPF as the filters use, for a call whose arguments are all zero. */
static uint32_t interpret(const struct sock_filter *at, int number)
{
	const struct seccomp_data call = { .nr = number, .arch = seccomp_arch_native() };
	uint32_t value = 0;

	for (; at->code != (BPF_RET | BPF_K); at++) {
		if (at->code == (BPF_LD | BPF_W | BPF_ABS))
			memcpy(&value, (const char *)&call + at->k, sizeof value);
		else if (at->code == (BPF_ALU | BPF_AND | BPF_K))
			value &= at->k;
		else if (at->code == (BPF_JMP | BPF_JA))
			at += at->k;
		else if (at->code == (BPF_JMP | BPF_JEQ | BPF_K))
			at += value == at->k ? at->jt : at->jf;
		else if (at->code == (BPF_JMP | BPF_JGT | BPF_K))
			at += value > at->k ? at->jt : at->jf;
		else if (at->code == (BPF_JMP | BPF_JGE | BPF_K))
			at += value >= at->k ? at->jt : at->jf;
		else
			fail_msg("unknown instruction %#x", at->code);
	}
	return at->k;
}

static bool names(const char *calls, int number)
{
	strings words = text_split(calls, strlen(calls), ' ');

	FOR_EACH (word, words)
		if (seccomp_syscall_resolve_name(*word) == number)
			return true;
	return false;
}

/* With arguments of zero, or for root's tasks. */
static const char *const refused_anyway[FILTER_COUNT] = {
	[FILTER_TASK] = "socket socketpair",
	[FILTER_ROOT_TASK] = "socket socketpair openat2",
	[FILTER_NESTING_TASK] = "socket socketpair",
	[FILTER_NESTING_ROOT_TASK] = "socket socketpair openat2 setxattr lsetxattr fsetxattr",
	[FILTER_FAKE_CHOWN] = "chown lchown fchown fchownat",
	[FILTER_ROOT_INSTALLER] = "socket socketpair openat2",
	[FILTER_NESTING_ROOT_INSTALLER] = "socket socketpair openat2 setxattr lsetxattr fsetxattr",
	[FILTER_MODES] = "",
	[FILTER_RENAMES] = "rename renameat renameat2",
	[FILTER_MODES_AND_RENAMES] = "rename renameat renameat2",
	[FILTER_PROXY] = "socket fcntl",
	[FILTER_BROKERS_PROXY] = "socket socketpair fcntl",
	[FILTER_RESOLVER] = "socket clone",
	[FILTER_BROKER] = "",
	[FILTER_UNPACKER] = "",
	[FILTER_COPIER] = "",
};

TEST(each_filter_allows_exactly_the_calls_on_its_list)
{
	for (enum syscall_filter filter = 0; filter < FILTER_COUNT; filter++) {
		for (int number = 0; number < 600; number++) {
			const char *more = filter_rules(filter)->also_allowed;
			bool listed =
				!filter_rules(filter)->allowed || (more && names(more, number));

			for (const char *const *calls = filter_rules(filter)->allowed;
			     calls && *calls; calls++)
				listed |= names(*calls, number);
			if (names(refused_anyway[filter], number))
				listed = false;
			if ((interpret(programs[filter].filter, number) == SCMP_ACT_ALLOW) !=
			    listed)
				fail_msg("filter %d is wrong about call %d", filter, number);
		}
	}
}
