#include "common/caller.h"

#include "base/path.h"
#include "base/text.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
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

static void read_account(struct caller *user)
{
	FILE *accounts = fopen("/etc/passwd", "re");
	const struct passwd *entry;
	struct stat home;

	if (!accounts)
		return;
	/* Once stdio knows its place, it stops asking the kernel for it at every line. */
	rewind(accounts);
	while ((entry = fgetpwent(accounts)) && entry->pw_uid != user->id.uid)
		;
	if (entry) {
		user->name = pool_copy(entry->pw_name);
		/* System accounts have homes such as /usr/sbin, which are not theirs. */
		if (entry->pw_dir[0] == '/' && stat(entry->pw_dir, &home) == 0 &&
		    home.st_uid == user->id.uid)
			user->account_home = path_tidy(entry->pw_dir, "/");
	}
	fclose(accounts);
}

static bool is_account_name(const char *name)
{
	return name && text_made_of(name, TEXT_ALPHANUMERIC "._-@") && strlen(name) < 256;
}

static struct caller who;

static const char *current_directory(void)
{
	char directory[PATH_MAX];

	return getcwd(directory, sizeof directory) ? pool_copy(directory) : NULL;
}

const struct caller *caller(void)
{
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
	who.origin = who.directory = current_directory();
	who.search_path = search_path ? search_path : "/usr/local/bin:/usr/bin:/bin";
	return &who;
}

int caller_move(const char *directory)
{
	caller();
	TRY(chdir(directory));
	who.directory = current_directory();
	return 0;
}

void caller_pretend(const char *directory)
{
	caller();
	who.origin = who.directory = directory;
}

/* As a merge or a checkout can delete a folder, or put a link in its place. */
void caller_move_near(const char *folder)
{
	while ((!text_same(path_resolve(folder), folder) || caller_move(folder) < 0) && folder[1])
		folder = path_parent(folder);
}

void caller_search_only(const char *search_path)
{
	caller();
	who.search_path = search_path;
}

const char *caller_stand_in_email(void)
{
	return pool_format("%s@cordon.invalid", caller()->name);
}
