/*
 * ssh refuses to start if a file that its system-wide settings include belongs to neither root nor
 * the user, and inside root's files are nobody's. So each is covered by a copy that is the task's.
 */
#include "policy/plan/parts.h"

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

#include <glob.h>
#include <sys/stat.h>

#define FOLDER "/etc/ssh"
#define KEYWORD "include"

enum { COPIES_MOST = 64, FILE_MOST_KIB = 256 };

static bool is_open_to_all(const char *folder)
{
	return (file_mode(AT_FDCWD, folder, 0) & S_IXOTH) &&
	       (text_equal(folder, "/") || is_open_to_all(path_parent(folder)));
}

/* Whether ssh takes it on the host, and the task can read it but has no copy yet. */
static bool needs_copy(const struct mount_plan *plan, const char *real)
{
	const struct mount_step *top = mount_plan_top(plan, real);
	struct stat about;

	return top && top->is_host_entry && lstat(real, &about) == 0 && about.st_uid == 0 &&
	       (about.st_mode & (S_IROTH | S_IWGRP | S_IWOTH)) == S_IROTH &&
	       is_open_to_all(path_parent(real));
}

static void copy_file(struct mount_plan *plan, const char *path, strings *texts)
{
	const char *real = texts->count <= COPIES_MOST ? path_resolve(path) : NULL;
	const char *text = real && needs_copy(plan, real)
				   ? read_file(AT_FDCWD, real, KIB(FILE_MOST_KIB), NULL)
				   : NULL;

	if (!text)
		return;
	APPEND(*texts, text);
	mount_plan_add(plan,
		       (struct mount_step){ MOUNT_TEXT, real, .text = text, .optional = true,
					    .why = "a copy of the host's, for ssh to accept" });
}

static void copy_matches(struct mount_plan *plan, const char *pattern, strings *texts)
{
	glob_t files = { 0 };

	if (glob(pattern[0] == '/' ? pattern : path_join(FOLDER, pattern), 0, NULL, &files) == 0)
		for (size_t i = 0; i < files.gl_pathc; i++)
			copy_file(plan, files.gl_pathv[i], texts);
	globfree(&files);
}

static void take_line(const char *line, strings *patterns)
{
	line += strspn(line, " \t");
	if (strcspn(line, " \t=") != strlen(KEYWORD) ||
	    strncasecmp(line, KEYWORD, strlen(KEYWORD)) != 0)
		return;
	for (line += strlen(KEYWORD); line += strspn(line, " \t\r=\""), *line && *line != '#';) {
		size_t length = strcspn(line, line[-1] == '"' ? "\"" : " \t\r");

		APPEND(*patterns, pool_slice(line, length));
		line += length;
	}
}

strings ssh_includes(const char *text)
{
	strings patterns = { 0 };

	FOR_EACH (line, text_lines(text))
		take_line(*line, &patterns);
	return patterns;
}

void ssh_copy_includes(struct mount_plan *plan)
{
	strings texts = { 0 };

	APPEND(texts, read_setting(FOLDER "/ssh_config"));
	for (size_t i = 0; i < texts.count; i++) {
		FOR_EACH (pattern, ssh_includes(texts.items[i]))
			copy_matches(plan, *pattern, &texts);
	}
}
