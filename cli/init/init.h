/* The steps of `cordon init`: find the registries, survey the repository, draft the policy. */
#pragma once

#include "cli/init/hints.h"

/* search.c */
/* A task sees the system's settings for itself, but neither the user's files nor variables. */
enum registry_scope { SCOPE_SYSTEM, SCOPE_USER_FILE, SCOPE_VARIABLE };

struct registry_tool {
	const char *name;
	const char *usual_file; /* where the tool would look inside the sandbox */
};

struct registry {
	const struct registry_tool *tool;
	const char *origin; /* a file, a variable or a command; NULL if the tool has no setting */
	enum registry_scope scope;
	const char *variable; /* the one that can carry the setting, or NULL */
	const char *value;
};

typedef LIST(struct registry) registries;

/* In the order of the tools. `workspace` may be NULL. It complains of files that it leaves out. */
registries registries_find(const char *workspace);

/* project.c */
/* `git_dir` is NULL unless it lies outside `top`. It complains of files that it leaves out. */
hints project_survey(const char *top, const char *git_dir);
/* The patterns by which it knows a package manager or a build tool. */
strings project_tool_files(void);

/* installers.c */
/* The `setup` line for a checkout that has these sorted `names` at its top, if there is one. */
void installers_suggest(strings names, hints *found);
/* The files that it goes by. */
strings installers_files(void);

/* draft.c */
const char *registry_policy(registries found, hints suggested);
