#include "base/user.h"

#include "base/pool.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

struct owner user_with_uid(uid_t uid)
{
	if (uid == geteuid())
		return (struct owner){ uid, getegid() };

	const struct passwd *account = getpwuid(uid);

	return (struct owner){ uid, account ? account->pw_gid : uid };
}

static int take_groups_of(uid_t uid)
{
	const struct passwd *account = getpwuid(uid);

	return account ? initgroups(account->pw_name, account->pw_gid) : setgroups(0, NULL);
}

int user_become(struct owner user, struct error *err)
{
	if (user.uid != geteuid() &&
	    (take_groups_of(user.uid) < 0 || setresgid(user.gid, user.gid, user.gid) < 0 ||
	     setresuid(user.uid, user.uid, user.uid) < 0))
		return fail_errno(err, "cannot become user %u", user.uid);
	return 0;
}

const char *user_home(uid_t uid)
{
	const struct passwd *account = getpwuid(uid);

	return account ? pool_copy(account->pw_dir) : "/";
}

bool user_act_on_files(struct owner user)
{
	if (user.uid == geteuid())
		return false;
	/* Root's own groups are not put back: it needs none. */
	if (take_groups_of(user.uid) < 0)
		abort();
	setfsgid(user.gid);
	setfsuid(user.uid);
	/* setfsuid() reports no errors, but it tells the uid in force when given an invalid one. */
	if ((uid_t)setfsuid((uid_t)-1) != user.uid)
		abort();
	return true;
}

void user_restore_files(const bool *acting)
{
	int saved = errno;

	if (*acting) {
		setfsuid(geteuid());
		setfsgid(getegid());
	}
	errno = saved;
}
