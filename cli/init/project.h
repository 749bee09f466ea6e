/*
 * Looks at a repository, which is hostile: nothing is run, git included; no link is followed; and
 * only so much is read, at the top and one folder down.
 */
#pragma once

#include "cli/init/hints.h"

/* `git_dir` is NULL unless it lies outside `top`. It complains of files that it leaves out. */
hints project_survey(const char *top, const char *git_dir);
