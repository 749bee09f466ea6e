#include "common/task_name.h"

#include "base/text.h"
#include "common/sha256.h"

#include <limits.h>

/* A ref is a file, whose name also needs room for a commit or a run id, and for ".lock". */
enum { NAME_MOST = 64, IN_BRANCH_MOST = 200 };

static bool are_dockers;

static bool is_folders_name(const char *name)
{
	/* It has to be safe as an argument too. */
	return text_made_of(name, TEXT_ALPHANUMERIC "._-") && !strchr("._-", name[0]) &&
	       strlen(name) <= NAME_MAX;
}

static bool fits_in_branch(const char *name)
{
	return strlen(name) <= IN_BRANCH_MOST && !strstr(name, "..") &&
	       !text_ends_with(name, ".") && !text_ends_with(name, ".lock");
}

int task_check_name(const char *name, struct error *err)
{
	if (!is_folders_name(name) || strlen(name) > NAME_MOST || !fits_in_branch(name))
		return fail(
			err,
			"a task's name is 1 to %d letters, digits, '.', '_' and '-'; it starts "
			"with a letter or digit, has no '..' and does not end in '.' or '.lock'",
			NAME_MOST);
	return 0;
}

int task_check_any_name(const char *name, struct error *err)
{
	if (is_folders_name(name))
		return 0;
	if (!are_dockers)
		return task_check_name(name, err);
	return fail(err,
		    "a container's name is 1 to %d letters, digits, '.', '_' and '-', and starts "
		    "with a letter or digit",
		    NAME_MAX);
}

const char *task_branch(const char *name)
{
	if (fits_in_branch(name))
		return pool_format("cordon/%s", name);

	char *start = pool_format("%.48s", name);

	for (char *dot = start; (dot = strchr(dot, '.'));)
		*dot = '_';
	return pool_format("cordon/%s-%.12s", start, sha256_of(name));
}

void task_names_are_dockers(void)
{
	are_dockers = true;
}

const char *task_name_meant(const char *given)
{
	return given + (are_dockers && given[0] == '/');
}

int task_fail_missing(const char *name, struct error *err)
{
	if (are_dockers)
		return fail(err, "No such container: %.300s", name);
	TRY(task_check_any_name(name, err));
	return fail(err, "there is no task '%s'; 'cordon ps --all' lists them", name);
}
