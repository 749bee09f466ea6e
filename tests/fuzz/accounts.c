/* An image's user, /etc/passwd and /etc/group, with a form feed between them. */
#include "tests/fuzz/fuzz.h"

#include "policy/plan/etc.h"

static void check_account(const struct etc *etc)
{
	assert(etc->id.uid <= INT32_MAX && etc->id.gid <= INT32_MAX);
	/* The name goes into the lists again. */
	assert(etc->user[0] && !strpbrk(etc->user, ":\n"));
	assert(!etc->home || text_equal(etc->home, path_tidy(etc->home, "/")));
}

static void fuzz(struct slice input)
{
	struct etc etc = { "cordon", { 1000, 1000 } };
	struct slice parts[3];
	struct error err;

	for (size_t i = 0; i < COUNT(parts); i++)
		read_part(&input, '\f', &parts[i]);
	etc.passwd = text_of(parts[1]);
	etc.group = text_of(parts[2]);

	struct etc asked = etc;

	check_result(account_choose(&(struct process_policy){ 0 }, text_of(parts[0]), &etc, &err),
		     &err);
	/* An image cannot make the task root. */
	assert(etc.id.uid != 0);
	check_account(&etc);
	if (account_choose(&(struct process_policy){ .user = "app", .group = "staff" }, NULL,
			   &asked, &err) == 0)
		check_account(&asked);
}
