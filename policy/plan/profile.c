#include "policy/plan/profile.h"

#include "base/cleanup.h"
#include "base/files.h"
#include "base/text.h"
#include "policy/plan/profile_rules.h"

#include <linux/filter.h>
#include <sys/utsname.h>

static void release(scmp_filter_ctx *context)
{
	seccomp_release(*context);
}

static bool lets_through(uint32_t action)
{
	return action == SCMP_ACT_ALLOW || action == SCMP_ACT_LOG;
}

/* Such a command would die with no word, as the profile may forbid that too. */
static int check_exec(const struct profile_rules *profile, struct error *err)
{
	bool allowed = lets_through(profile->otherwise);

	FOR_EACH (rule, profile->rules)
		if (text_equal(rule->call, "execve") && rule->action != profile->otherwise &&
		    (lets_through(rule->action) || !rule->condition_count))
			allowed = lets_through(rule->action);
	return allowed ? 0 : fail(err, "it must allow execve, or the command cannot start");
}

/* `*newest` becomes the highest number of a call that the profile names. */
static int add_rules(scmp_filter_ctx context, const struct profile_rules *profile, int *newest,
		     struct error *err)
{
	FOR_EACH (rule, profile->rules) {
		int number = seccomp_syscall_resolve_name(rule->call);

		if (number > *newest)
			*newest = number;
		/* Profiles name the calls of every architecture, and of kernels yet to come. */
		if (number < 0 || rule->action == profile->otherwise)
			continue;
		errno = -seccomp_rule_add_array(context, rule->action, number,
						rule->condition_count, rule->conditions);
		if (errno == EEXIST)
			return fail(err, "two rules for %s contradict each other; keep one",
				    rule->call);
		if (errno)
			return fail_errno(err, "libseccomp refuses the rule for %s", rule->call);
	}
	return 0;
}

/*
 * As runc does, an allowlist answers ENOSYS to calls that are newer than any it names. With EPERM
 * libc would not fall back from clone3 or faccessat2, and an old profile would break new programs.
 */
static int open_program(const struct profile_rules *profile, int newest)
{
	const struct sock_filter start[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, (uint32_t)newest, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS)),
	};

	return open_memory_file((const char *)start,
				lets_through(profile->otherwise) ? 0 : sizeof start);
}

static int compile(const struct profile_rules *profile, struct profile *program, struct error *err)
{
	__attribute__((cleanup(release))) scmp_filter_ctx context =
		seccomp_init(profile->otherwise);
	size_t size = 0;
	int newest = 0;

	if (!context)
		return fail(err, "libseccomp cannot make a filter with this defaultAction");
	TRY(add_rules(context, profile, &newest, err));

	autoclose int file = open_program(profile, newest);

	if (file < 0 || lseek(file, 0, SEEK_END) < 0 || seccomp_export_bpf(context, file) < 0)
		return fail_errno(err, "libseccomp cannot compile it");

	const char *bytes = read_whole(file, BPF_MAXINSNS * sizeof(struct sock_filter), &size);

	if (!bytes && errno == EFBIG)
		return fail(err, "it takes more than the kernel's %d instructions; drop some args",
			    BPF_MAXINSNS);
	if (!bytes)
		return fail_errno(err, "cannot read the compiled filter");
	*program = (struct profile){ bytes, size };
	return 0;
}

int profile_compile(const struct syscall_policy *profile, struct profile *program,
		    struct error *err)
{
	struct profile_rules rules;
	struct utsname kernel;

	*program = (struct profile){ 0 };
	if (!profile->file)
		return 0;
	if (uname(&kernel) < 0)
		return fail_errno(err, "cannot tell the kernel's release");

	const struct profile_machine machine = {
		seccomp_arch_native() == SCMP_ARCH_X86_64 ? "amd64" : "arm64",
		kernel.release,
	};

	if (profile_rules_read(profile->text, machine, &rules, err) < 0 ||
	    check_exec(&rules, err) < 0 || compile(&rules, program, err) < 0)
		return fail_within(err, "the seccomp profile %s", profile->file);
	return 0;
}
