/*
 * Runs when cordon is built: compiles the rules with libseccomp for the architecture named in its
 * argument, and prints the programs as C. Compiling at each launch would cost half a launch.
 *
 * libseccomp compiles the check of the architecture and the refusals. Wherever that program would
 * allow a call, it goes on to the allowlist instead, for two reasons. In one libseccomp filter, a
 * rule without conditions swallows those that have some, so it cannot say "ioctl, but not
 * TIOCSTI". And libseccomp tests call by call, while ranges of numbers make the program half as
 * long, and the time that the kernel takes to load it goes by its length.
 */
#include "seccomp/rules.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/say.h"
#include "base/text.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>

enum { BINARY_TREE = 2, NUMBERS_MOST = 1024 };

typedef LIST(struct sock_filter) program;

static void release(scmp_filter_ctx *context)
{
	seccomp_release(*context);
}

static int prepare(scmp_filter_ctx context, uint32_t architecture, struct error *err)
{
	bool foreign = architecture != seccomp_arch_native();

	/* Calls through another ABI of the same processor, i386 or x32, end the process. */
	if (!context || seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS) ||
	    seccomp_attr_set(context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE) ||
	    (foreign && (seccomp_arch_add(context, architecture) ||
			 seccomp_arch_remove(context, SCMP_ARCH_NATIVE))))
		return fail(err,
			    "libseccomp cannot make a filter; version 2.5.3 or later is needed");
	return 0;
}

/* `*number` is negative for a call that the architecture lacks, as arm64 lacks open. */
static int resolve(const char *name, uint32_t architecture, int *number, struct error *err)
{
	*number = seccomp_syscall_resolve_name_arch(architecture, name);
	if (*number == __NR_SCMP_ERROR || *number >= NUMBERS_MOST)
		return fail(err, "libseccomp does not know the system call %s", name);
	return 0;
}

static int add_refusal(scmp_filter_ctx context, uint32_t architecture, const struct refusal *rule,
		       struct error *err)
{
	unsigned conditions = !rule->when[0].op ? 0 : !rule->when[1].op ? 1 : 2;
	uint32_t action =
		rule->code == HANDED_OVER ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO((unsigned)rule->code);

	FOR_EACH (name, text_pieces(rule->calls, ' ')) {
		int number;

		TRY(resolve(*name, architecture, &number, err));
		if (number < 0)
			continue;
		/* It wants this machine's number for the call, and translates that. */
		errno = -seccomp_rule_add_array(context, action,
						seccomp_syscall_resolve_name(*name), conditions,
						rule->when);
		if (errno)
			return fail_errno(err, "cannot add a rule for %s", *name);
	}
	return 0;
}

/* libseccomp can ask whether all of some bits are set, but not whether any is. */
static int add_for_each_flag(scmp_filter_ctx context, uint32_t architecture,
			     const struct refusal *rule, struct error *err)
{
	for (uint32_t flag = 1; flag; flag <<= 1) {
		const struct refusal one = { rule->calls,
					     rule->code,
					     { { 0, SCMP_CMP_MASKED_EQ, flag, flag } } };

		if (rule->flags & flag)
			TRY(add_refusal(context, architecture, &one, err));
	}
	return 0;
}

static int export(scmp_filter_ctx context, program *result, struct error *err)
{
	autoclose int file = open_memory_file("", 0);
	size_t size = 0;

	if (file < 0 || seccomp_export_bpf(context, file) < 0 || lseek(file, 0, SEEK_SET) < 0 ||
	    !(result->items = (struct sock_filter *)read_rest(file, MIB(1), &size)))
		return fail_errno(err, "cannot export the filter");
	result->count = size / sizeof *result->items;
	return 0;
}

static int compile_refusals(const struct filter_rules *rules, uint32_t architecture,
			    program *result, struct error *err)
{
	__attribute__((cleanup(release))) scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);

	TRY(prepare(context, architecture, err));
	for (const struct refusal *const *table = rules->refusals; *table; table++)
		for (const struct refusal *refusal = *table; refusal->calls; refusal++)
			TRY((refusal->flags ? add_for_each_flag
					    : add_refusal)(context, architecture, refusal, err));
	return export(context, result, err);
}

static int mark_allowed(const struct filter_rules *rules, uint32_t architecture,
			bool allowed[NUMBERS_MOST], struct error *err)
{
	strings lists = { 0 };

	strings_extend(&lists, rules->allowed);
	if (rules->also_allowed)
		APPEND(lists, rules->also_allowed);
	FOR_EACH (calls, lists) {
		FOR_EACH (name, text_pieces(*calls, ' ')) {
			int number;

			TRY(resolve(*name, architecture, &number, err));
			if (number >= 0)
				allowed[number] = true;
		}
	}
	return 0;
}

#define STATEMENT(code, value) ((struct sock_filter)BPF_STMT(code, value))

/* Numbers up to `last`, from where the run before ends, that share a verdict. */
struct run {
	uint32_t last;
	bool allowed;
};

/* A binary search, of two instructions for each run but one. */
static void compile_runs(const struct run *runs, size_t count, program *result)
{
	size_t lower = count / 2;

	if (count == 1) {
		APPEND(*result, STATEMENT(BPF_RET | BPF_K,
					  runs->allowed ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(ENOSYS)));
		return;
	}
	APPEND(*result,
	       (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, runs[lower - 1].last,
					    (uint8_t)(2 * lower - 1), 0));
	compile_runs(runs, lower, result);
	compile_runs(runs + lower, count - lower, result);
}

static int compile_allowlist(const struct filter_rules *rules, uint32_t architecture,
			     program *result, struct error *err)
{
	bool allowed[NUMBERS_MOST + 1] = { false };
	LIST(struct run) runs = { 0 };

	if (!rules->allowed) {
		APPEND(*result, STATEMENT(BPF_RET | BPF_K, SCMP_ACT_ALLOW));
		return 0;
	}
	TRY(mark_allowed(rules, architecture, allowed, err));
	for (uint32_t number = 0; number < NUMBERS_MOST; number++)
		if (allowed[number] != allowed[number + 1])
			APPEND(runs, (struct run){ number, allowed[number] });
	APPEND(runs, (struct run){ UINT32_MAX, false });
	if (runs.count > UINT8_MAX)
		return fail(err, "the allowlist has too many gaps for a jump to span");
	APPEND(*result, STATEMENT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
	compile_runs(runs.items, runs.count, result);
	return 0;
}

static void print(program instructions)
{
	FOR_EACH (at, instructions)
		printf("\t{ %#x, %u, %u, %#x },\n", at->code, at->jt, at->jf, at->k);
}

static int print_filter(enum syscall_filter filter, uint32_t architecture, struct error *err)
{
	program refusals;
	program allowlist = { 0 };

	TRY(compile_refusals(filter_rules(filter), architecture, &refusals, err));
	TRY(compile_allowlist(filter_rules(filter), architecture, &allowlist, err));
	for (size_t i = 0; i < refusals.count; i++) {
		struct sock_filter *at = &refusals.items[i];

		if (at->code == (BPF_RET | BPF_K) && at->k == SCMP_ACT_ALLOW)
			*at = STATEMENT(BPF_JMP | BPF_JA, (uint32_t)(refusals.count - i - 1));
	}
	printf("static struct sock_filter program_%d[] = {\n", filter);
	print(refusals);
	print(allowlist);
	printf("};\n\n");
	return 0;
}

static int print_filters(const char *name, struct error *err)
{
	uint32_t architecture = seccomp_arch_resolve_name(name);

	/* The rules take clone's flags for its first argument and know no socketcall. */
	if (architecture != SCMP_ARCH_X86_64 && architecture != SCMP_ARCH_AARCH64)
		return fail(err, "cordon builds for x86_64 and aarch64, not for '%s'", name);
	for (enum syscall_filter filter = 0; filter < FILTER_COUNT; filter++)
		TRY(print_filter(filter, architecture, err));
	printf("static const struct sock_fprog programs[] = {\n");
	for (int filter = 0; filter < FILTER_COUNT; filter++)
		printf("\t{ sizeof program_%d / sizeof program_%d[0], program_%d },\n", filter,
		       filter, filter);
	printf("};\n");
	return fflush(stdout) ? fail_errno(err, "cannot write the filters") : 0;
}

int main(int argc, char **argv)
{
	struct error err;

	if (print_filters(argc == 2 ? argv[1] : "", &err) == 0)
		return 0;
	complain_of(&err);
	return 1;
}
