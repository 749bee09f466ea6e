#include "policy/plan/etc.h"

#include "base/path.h"
#include "base/text.h"

#include <limits.h>

#define ROOTS_LINE "root:x:0:0:root:/root:/bin/sh\n"
#define NOBODYS_LINE "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"

/* The fields of a line of /etc/passwd. The first three are those of /etc/group too. */
enum { NAME, PASSWORD, ID, GROUP, COMMENT, HOME, FIELD_COUNT };

struct entry {
	const char *fields[FIELD_COUNT];
};

static bool read_id(const char *text, unsigned *id)
{
	uint64_t number = 0;
	bool is_id = text_to_number(text, INT32_MAX, &number);

	*id = (unsigned)number;
	return is_id;
}

/* By name or by number. */
static bool find_entry(const char *list, const char *key, struct entry *entry)
{
	int field = text_made_of(key, TEXT_DIGITS) ? ID : NAME;

	FOR_EACH (line, text_lines(list)) {
		char *rest = pool_copy(*line);

		for (int i = 0; i < FIELD_COUNT; i++)
			entry->fields[i] = rest ? strsep(&rest, ":") : "";
		if (entry->fields[NAME][0] && text_equal(entry->fields[field], key))
			return true;
	}
	return false;
}

static int take_user(const char *user, struct etc *etc, struct error *err)
{
	struct entry entry;
	struct owner id;

	if (etc->passwd && find_entry(etc->passwd, user, &entry) &&
	    read_id(entry.fields[ID], &id.uid) && read_id(entry.fields[GROUP], &id.gid)) {
		const char *home = entry.fields[HOME];

		etc->user = entry.fields[NAME];
		etc->home = home[0] == '/' && strlen(home) < PATH_MAX ? path_tidy(home, "/") : NULL;
		etc->id = id;
		etc->is_listed = true;
		return 0;
	}
	if (text_equal(user, etc->user))
		return 0;
	if (!read_id(text_equal(user, "root") ? "0" : user, &id.uid))
		return fail(err, "there is no user '%.100s' inside; give --user a number", user);
	if (id.uid != etc->id.uid)
		etc->id = (struct owner){ id.uid, id.uid };
	if (id.uid == 0)
		etc->user = "root";
	return 0;
}

static int take_group(const char *group, struct etc *etc, struct error *err)
{
	struct entry entry;
	const char *number = etc->group && find_entry(etc->group, group, &entry) ? entry.fields[ID]
			     : text_equal(group, "root")			 ? "0"
										 : group;

	if (!read_id(number, &etc->id.gid))
		return fail(err, "there is no group '%.100s' inside; give --user a number for it",
			    group);
	return 0;
}

static int take_account(const char *user, const char *group, struct etc *etc, struct error *err)
{
	TRY(take_user(user, etc, err));
	return group ? take_group(group, etc, err) : 0;
}

int account_choose(const struct process_policy *asked, const char *images_user, struct etc *etc,
		   struct error *err)
{
	struct etc chosen = *etc;

	if (asked->user)
		return take_account(asked->user, asked->group, etc, err);
	if (!images_user)
		return 0;

	size_t length = strcspn(images_user, ":");

	if (take_account(length ? pool_slice(images_user, length) : "0",
			 images_user[length] ? images_user + length + 1 : NULL, &chosen, err) < 0)
		return fail_within(err, "the image's own user cannot be used");
	/* By the number, as root may have any name. */
	if (chosen.id.uid != 0)
		*etc = chosen;
	return 0;
}

static void add_file(struct mount_plan *plan, const struct etc *etc, const char *path,
		     const char *text)
{
	/* Where the host has no such file there is nothing to mount on, and nothing to cover. */
	mount_plan_add(plan, (struct mount_step){ MOUNT_TEXT, path, .text = text,
						  .optional = !etc->passwd });
}

static bool has_group(const char *groups, gid_t gid)
{
	return strstr(groups, pool_format(":%u:", gid));
}

/* The task's line comes first, so that it wins should its id be another's too. */
static void add_accounts(struct mount_plan *plan, const struct etc *etc)
{
	const char *others = etc->id.uid ? ROOTS_LINE NOBODYS_LINE : NOBODYS_LINE;
	const char *groups =
		etc->group && etc->group[0] ? etc->group : "root:x:0:\nnogroup:x:65534:\n";

	if (!etc->is_listed)
		add_file(plan, etc, "/etc/passwd",
			 pool_format("%s:x:%u:%u::%s:/bin/sh\n%s", etc->user, etc->id.uid,
				     etc->id.gid, strpbrk(etc->home, ":\n") ? "/tmp" : etc->home,
				     etc->passwd && etc->passwd[0] ? etc->passwd : others));
	if (!has_group(groups, etc->id.gid) || (!etc->group && etc->id.gid))
		groups = pool_format("%s:x:%u:\n%s", etc->id.uid ? etc->user : "cordon",
				     etc->id.gid, groups);
	if (groups != etc->group)
		add_file(plan, etc, "/etc/group", groups);
}

void etc_add_files(struct mount_plan *plan, const struct etc *etc)
{
	add_accounts(plan, etc);
	add_file(plan, etc, "/etc/hosts",
		 pool_format("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n%s", etc->hostname,
			     etc->hosts));
	/*
	 * Over TCP, and through no daemon of the host. musl knows only UDP, and would sit out its
	 * time limit for a query that was dropped; it reads the first limit, and all others the
	 * last.
	 */
	add_file(plan, etc, "/etc/resolv.conf",
		 "nameserver 127.0.0.1\noptions use-vc attempts:1 timeout:0 timeout:10\n");
	add_file(plan, etc, "/etc/nsswitch.conf",
		 "passwd: files\ngroup: files\nhosts: files dns\n");
	if (etc->passwd)
		add_file(plan, etc, "/etc/hostname", pool_format("%s\n", etc->hostname));
}

strings etc_network_files(void)
{
	return text_words("/etc/hostname /etc/hosts /etc/resolv.conf");
}
