#include "core/user.h"

#include "core/path.h"
#include "core/text.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OVERFLOW_UID = 65534 };

/* /proc belongs to the machine's root, under whatever number that has in this user namespace. */
static bool is_machine_root(uid_t uid)
{
	struct stat proc;

	if (stat("/proc", &proc) < 0)
		return uid == 0;
	return proc.st_uid == uid && uid != OVERFLOW_UID;
}

static void read_account(struct caller *who)
{
	FILE *accounts = fopen("/etc/passwd", "re");
	const struct passwd *entry;
	struct stat home;

	if (!accounts)
		return;
	while ((entry = fgetpwent(accounts)) && entry->pw_uid != who->id.uid)
		;
	if (entry) {
		who->name = pool_copy(entry->pw_name);
		/* System accounts have homes such as /usr/sbin, which are not theirs. */
		if (entry->pw_dir[0] == '/' && stat(entry->pw_dir, &home) == 0 &&
		    home.st_uid == who->id.uid)
			who->account_home = path_tidy(entry->pw_dir, "/");
	}
	fclose(accounts);
}

static bool is_account_name(const char *name)
{
	return name && text_made_of(name, TEXT_ALPHANUMERIC "._-@") && strlen(name) < 256;
}

const struct caller *caller(void)
{
	static struct caller who;
	char directory[PATH_MAX];

	if (who.home)
		return &who;

	const char *home = getenv("HOME");
	const char *search_path = getenv("PATH");

	who.id = (struct owner){ geteuid(), getegid() };
	who.is_root = is_machine_root(who.id.uid);
	who.name = getenv("USER");
	read_account(&who);
	if (!is_account_name(who.name))
		who.name = "cordon";
	who.home = home && home[0] == '/' ? path_tidy(home, "/") : who.account_home;
	if (!who.home || text_equal(who.home, "/"))
		who.home = path_join("/home", who.name);
	who.directory = getcwd(directory, sizeof directory) ? pool_copy(directory) : NULL;
	who.search_path = search_path ? search_path : "/usr/local/bin:/usr/bin:/bin";
	return &who;
}

struct owner user_with_uid(uid_t uid)
{
	if (uid == caller()->id.uid)
		return caller()->id;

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
