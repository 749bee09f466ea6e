#include "seccomp/landlock.h"

#include "base/cleanup.h"
#include "base/files.h"

#include <linux/landlock.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* Newer than the headers of the oldest system that cordon builds on. */
#define ACCESS_REFER (UINT64_C(1) << 13)
#define ACCESS_TRUNCATE (UINT64_C(1) << 14)
#define ACCESS_RESOLVE_UNIX (UINT64_C(1) << 16)
#define SCOPE_ABSTRACT_UNIX_SOCKET (UINT64_C(1) << 0)
#define SCOPE_SIGNAL (UINT64_C(1) << 1)

#define ACCESS_CHANGE_FILE (LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)
#define ACCESS_CHANGE_FOLDER                                              \
	(LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE | \
	 LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |     \
	 LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |     \
	 LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |   \
	 LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER)

/* Version 1 forbids every rename from one folder to another, which no build survives. */
enum { FIRST_USABLE_VERSION = 2 };

struct ruleset {
	uint64_t files;
	uint64_t network;
	uint64_t scopes;
};

static const struct {
	int version;
	uint64_t files;
	uint64_t scopes;
} abilities[] = {
	{ 2, ACCESS_CHANGE_FOLDER | LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_EXECUTE, 0 },
	{ 3, ACCESS_TRUNCATE, 0 },
	{ 6, 0, SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL },
	/* Sockets that were bound inside stay reachable without a rule. */
	{ LANDLOCK_GUARDS_SOCKETS, ACCESS_RESOLVE_UNIX, 0 },
};

static int grant(int ruleset, const char *path, uint64_t access, struct error *err)
{
	autoclose int place = open(path, O_PATH | O_CLOEXEC);
	struct stat about;

	if (place < 0 || fstat(place, &about) < 0)
		return fail_errno(err, "cannot open %s for Landlock", path);

	const struct landlock_path_beneath_attr rule = {
		.allowed_access = S_ISDIR(about.st_mode) ? access : access & ~ACCESS_CHANGE_FOLDER,
		.parent_fd = place,
	};

	if (rule.allowed_access &&
	    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
		return fail_errno(err, "cannot add a Landlock rule for %s", path);
	return 0;
}

static int grant_program(int ruleset, int program, struct error *err)
{
	const struct landlock_path_beneath_attr rule = { .allowed_access =
								 LANDLOCK_ACCESS_FS_EXECUTE,
							 .parent_fd = program };

	/* EBADFD is for a file in memory, which needs no rule. */
	if (program >= 0 &&
	    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 &&
	    errno != EBADFD)
		return fail_errno(err, "cannot add a Landlock rule for the job's program");
	return 0;
}

static long find_version(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int landlock_version(void)
{
	static int known = -1;

	if (known < 0) {
		long version = find_version();

		known = version >= FIRST_USABLE_VERSION ? (int)version : 0;
	}
	return known;
}

int landlock_restrict(const struct landlock_grants *grants, int program, struct error *err)
{
	long version = find_version();
	struct ruleset handled = { 0 };

	if (version < 0 && errno != ENOSYS && errno != EOPNOTSUPP)
		return fail_errno(err, "cannot tell whether the kernel has Landlock");
	if (version < FIRST_USABLE_VERSION)
		return 0;
	for (size_t i = 0; i < COUNT(abilities) && abilities[i].version <= version; i++) {
		handled.files |= abilities[i].files;
		handled.scopes |= abilities[i].scopes;
	}

	autoclose int ruleset =
		(int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);

	if (ruleset < 0)
		return fail_errno(err, "cannot create a Landlock ruleset");
	/* Not this program's file, which /proc/self/exe reaches on the host's writable mount. */
	TRY(grant(ruleset, "/", LANDLOCK_ACCESS_FS_EXECUTE, err));
	TRY(grant_program(ruleset, program, err));
	FOR_EACH (path, grants->writable)
		TRY(grant(ruleset, *path,
			  handled.files & (ACCESS_CHANGE_FILE | ACCESS_CHANGE_FOLDER), err));
	FOR_EACH (path, grants->sockets)
		TRY(grant(ruleset, *path, handled.files & ACCESS_RESOLVE_UNIX, err));
	if (syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return fail_errno(err, "cannot enforce the Landlock ruleset");
	return 0;
}
