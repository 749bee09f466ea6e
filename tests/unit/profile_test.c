#include "tests/unit/unit.h"

#include "base/process.h"
#include "policy/plan/profile.h"
#include "policy/plan/profile_rules.h"
#include "seccomp/filter.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The tests write JSON with single quotes. */
static const char *json(const char *text)
{
	char *copy = pool_copy(text);

	for (char *quote = copy; (quote = strchr(quote, '\''));)
		*quote = '"';
	return copy;
}

static const char *allowing_but(const char *entries)
{
	return pool_format("{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [%s]}", entries);
}

/* getppid() ignores its arguments, and the filter sees them all the same. */
static const char *refusing_getppid(const char *more)
{
	return allowing_but(
		pool_format("{'name': 'getppid', 'action': 'SCMP_ACT_ERRNO', %s}", more));
}

/* The errno that the call meets under the profile, 0, or 128+N for signal N. */
static int outcome(const char *text, long call, uint64_t first, uint64_t second)
{
	struct profile program;
	struct error err;

	if (profile_compile(&(struct syscall_policy){ "p.json", json(text) }, &program, &err) < 0)
		fail_msg("%s", err.text);

	pid_t child = fork();

	if (child == 0) {
		signal(SIGSYS, SIG_DFL);
		if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) < 0 ||
		    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || profile_load(program, &err) < 0)
			_exit(STATUS_FAILED);
		/* A sanitizer's _exit() makes calls of its own. */
		syscall(SYS_exit_group, syscall(call, first, second) < 0 ? errno : 0);
	}
	return process_wait(child);
}

static const char *refusal(const char *text)
{
	const struct syscall_policy policy = { "p.json", json(text) };
	struct error err;

	assert_int_equal(profile_compile(&policy, &(struct profile){ 0 }, &err), -1);
	assert_contains(err.text, "p.json");
	return pool_copy(err.text);
}

TEST(each_action_of_a_profile_reaches_the_kernel)
{
	static const struct {
		const char *action;
		int outcome;
	} cases[] = {
		{ "ALLOW'", 0 },
		{ "ERRNO'", EPERM },
		{ "ERRNO', 'errnoRet': 28", ENOSPC },
		{ "TRAP'", 128 + SIGSYS },
		{ "KILL'", 128 + SIGSYS },
		{ "KILL_THREAD'", 128 + SIGSYS },
		{ "KILL_PROCESS'", 128 + SIGSYS },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *text = allowing_but(pool_format(
			"{'names': ['no_such_call', 'getppid', 'socketcall'], 'args': null, "
			"'comment': 'a \\' 12345678901234567890', 'action': 'SCMP_ACT_%s}",
			cases[i].action));

		assert_int_equal(outcome(text, SYS_getppid, 0, 0), cases[i].outcome);
		assert_int_equal(outcome(text, SYS_getpid, 0, 0), 0);
	}
}

TEST(each_operator_of_a_profile_compares_as_it_says)
{
	/* Whether 4, 5 and 6 are refused. */
	static const char *const cases[][2] = {
		{ "EQ", "010" }, { "NE", "101" }, { "LT", "100" },	  { "LE", "110" },
		{ "GT", "001" }, { "GE", "011" }, { "MASKED_EQ", "101" },
	};

	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *text = refusing_getppid(pool_format(
			"'args': [{'index': 1, 'op': 'SCMP_CMP_%s', 'value': 5, 'valueTwo': 4}]",
			cases[i][0]));

		for (uint64_t value = 4; value <= 6; value++)
			assert_int_equal(outcome(text, SYS_getppid, 0, value),
					 cases[i][1][value - 4] == '1' ? EPERM : 0);
	}
}

TEST(conditions_must_all_hold_unless_two_are_about_one_argument)
{
	const char *both = refusing_getppid(
		"'args': [{'index': 0, 'op': 'SCMP_CMP_EQ', 'value': 18446744073709551615}, "
		"{'index': 1, 'op': 'SCMP_CMP_EQ', 'value': 2}]");
	const char *either = refusing_getppid("'args': [{'op': 'SCMP_CMP_EQ', 'value': 1}, "
					      "{'op': 'SCMP_CMP_EQ', 'value': 2}]");

	assert_int_equal(outcome(both, SYS_getppid, UINT64_MAX, 2), EPERM);
	assert_int_equal(outcome(both, SYS_getppid, UINT32_MAX, 2), 0);
	assert_int_equal(outcome(both, SYS_getppid, UINT64_MAX, 3), 0);
	for (uint64_t value = 1; value <= 3; value++)
		assert_int_equal(outcome(either, SYS_getppid, value, 0), value < 3 ? EPERM : 0);
}

TEST(an_allowlist_answers_enosys_to_calls_that_are_newer_than_it)
{
	const char *text = "{'defaultAction': 'SCMP_ACT_ERRNO', 'defaultErrnoRet': 13, 'archMap': "
			   "[{'architecture': 'SCMP_ARCH_X86_64', 'subArchitectures': null}], "
			   "'syscalls': [{'names': ['execve', 'exit_group', 'getpid', "
			   "'getrandom'], 'action': 'SCMP_ACT_ALLOW'}]}";

	assert_int_equal(outcome(text, SYS_getpid, 0, 0), 0);
	assert_int_equal(outcome(text, SYS_getppid, 0, 0), EACCES);
	assert_int_equal(outcome(text, SYS_pidfd_open, 0, 0), ENOSYS);
}

TEST(includes_and_excludes_choose_the_rules_for_this_task)
{
	static const struct {
		const char *scope;
		size_t rules;
	} cases[] = {
		{ "'includes': {}, 'excludes': {}", 1 },
		{ "'includes': {'arches': ['x86', 'arm64']}", 1 },
		{ "'includes': {'arches': ['amd64']}", 0 },
		{ "'includes': {'caps': ['CAP_CHOWN']}", 0 },
		{ "'includes': {'minKernel': '6.2'}", 1 },
		{ "'includes': {'minKernel': '6.12'}", 1 },
		{ "'includes': {'minKernel': '6.13'}", 0 },
		{ "'includes': {'minKernel': '10.0'}", 0 },
		{ "'includes': {'minKernel': '4.8', 'arches': ['amd64']}", 0 },
		{ "'excludes': {'caps': ['CAP_SYS_ADMIN']}", 1 },
		{ "'excludes': {'caps': ['CAP_SYS_ADMIN'], 'arches': ['arm64']}", 0 },
		{ "'excludes': {'minKernel': '5.15'}", 0 },
		{ "'excludes': {'minKernel': '7.0'}", 1 },
	};
	const struct profile_machine machine = { "arm64", "6.12.3-1-generic" };
	struct profile_rules profile;

	for (size_t i = 0; i < COUNT(cases); i++) {
		assert_int_equal(profile_rules_read(json(refusing_getppid(cases[i].scope)), machine,
						    &profile, IGNORED),
				 0);
		if (profile.rules.count != cases[i].rules)
			fail_msg("%s gave %zu rules", cases[i].scope, profile.rules.count);
	}
}

TEST(a_faulty_profile_is_refused_with_the_place_and_the_cause)
{
	const char *const cases[][2] = {
		{ "", "not valid JSON" },
		{ "{\n'a\\", "line 2" },
		{ "[]", "write an object" },
		{ "{}", "defaultAction is missing" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'defaultAction': 1}", "duplicate" },
		{ "{'defaultAction': 'SCMP_ACT_TRACE'}", "'SCMP_ACT_TRACE' is not supported" },
		{ "{'defaultAction': 'SCMP_ACT_ERRNO'}", "must allow execve" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'listenerPath': '/x'}", "'listenerPath'" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'syscalls': {}}", "must be a list" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'architectures': ['x']}", "architectures[0]" },
		{ "{'defaultAction': 'SCMP_ACT_LOG', 'architectures': [1], 'archMap': [1]}",
		  "either architectures or archMap" },
		{ allowing_but("{'name': 'execve', 'action': 'SCMP_ACT_KILL'}"), "allow execve" },
		{ allowing_but("{'name': 'read', 'action': 'SCMP_ACT_NOTIFY'}"),
		  "syscalls[0]: action 'SCMP_ACT_NOTIFY'" },
		{ allowing_but("{'action': 'SCMP_ACT_KILL'}"), "either name or names" },
		{ refusing_getppid("'names': ['read']"), "either name or names" },
		{ allowing_but("{'name': 'mkdir ', 'action': 'SCMP_ACT_KILL'}"), "match nothing" },
		{ allowing_but("{'names': ['MKDIR'], 'action': 'SCMP_ACT_KILL'}"), "'MKDIR' can" },
		{ refusing_getppid("'includes': {'arches': [' amd64']}"), "such as amd64" },
		{ refusing_getppid("'arg': []"), "the key 'arg'" },
		{ refusing_getppid("'errnoRet': 4095"), "from 0 to 4094" },
		{ refusing_getppid("'errnoRet': '1'"), "whole number" },
		{ refusing_getppid("'args': [{'index': 6}]"), "args[0]: index" },
		{ refusing_getppid("'args': [{'op': '=='}]"), "op '=='" },
		{ refusing_getppid("'args': [{'op': 'SCMP_CMP_EQ', 'value': -1}]"), "value must" },
		{ refusing_getppid(
			  "'args': [{'op': 'SCMP_CMP_EQ', 'value': 18446744073709551616}]"),
		  "value must" },
		{ refusing_getppid("'includes': {'minKernel': '5'}"), "includes: write minKernel" },
		{ refusing_getppid("'args': [{'op': 'SCMP_CMP_EQ'}]}, {'name': 'getppid', "
				   "'action': 'SCMP_ACT_KILL', 'args': [{'op': 'SCMP_CMP_EQ'}]"),
		  "contradict" },
	};

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_contains(refusal(cases[i][0]), cases[i][1]);
}

static const char *with_conditions(int count)
{
	strings conditions = { 0 };

	for (long long i = 1; i <= count; i++)
		APPEND(conditions,
		       pool_format("{'op': 'SCMP_CMP_EQ', 'value': %lld}", (i << 32) + i));
	return refusing_getppid(pool_format("'args': [%s]", text_join(conditions, ",")));
}

TEST(a_profile_is_refused_past_its_limits)
{
	assert_int_equal(outcome(with_conditions(300), SYS_getppid, (300ULL << 32) + 300, 0),
			 EPERM);
	assert_contains(refusal(with_conditions(1400)), "4096 instructions");
	assert_contains(refusal(with_conditions(PROFILE_RULES_MOST + 1)), "at most 2000 rules");
}
