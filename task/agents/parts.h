/* What the files of task/agents/ share. Paths are relative to the home. */
#pragma once

#include "common/stack.h"
#include "policy/agents/login.h"
#include "policy/agents/new_file.h"
#include "policy/agents/users_settings.h"
#include "task/run.h"

/* In the agent's folder: when it was first set up, and the settings that it was last given. */
#define GIVEN_FILE ".cordon.json"

enum { AGENT_FILE_MOST = 16 << 20, AGENT_BYTES_MOST = 64 << 20, AGENT_FILES_MOST = 10000 };

struct furnishing {
	const struct run *run;
	const struct agent *agent;
	struct stack home;
	const char *host_home; /* the top layer's path */
	strings left_out;      /* for people */
};

/* home_files.c. Where the task has put something else in the way, nothing is written. */
int agent_home_open(const struct run *run, struct stack *home);
/* Of a regular file, or NULL. `size` may be NULL. */
char *agent_home_read(const struct stack *home, const char *path, size_t *size);
/* With a mode of 0 if there is nothing. */
struct stat agent_home_look(const struct stack *home, const char *path);
json_t *agent_home_given(const struct stack *home, const struct agent *agent);
/* Whether the task will see the home's own there, and no mount. */
bool agent_home_shows(const struct furnishing *work, const char *path);
int agent_home_put(const struct furnishing *work, const char *path, struct new_file file,
		   struct error *err);
/* Opens the folder that `path` is in, in the top layer. It is made if need be. */
int agent_home_parent(const struct furnishing *work, const char *path);

/* users_files.c. With its links resolved; NULL if it is missing, hidden, or behind a link that a
 * task made. */
const char *users_source(struct furnishing *work, const char *path);
int users_files_copy(struct furnishing *work, struct error *err);

/* old_state.c */
int old_state_copy(struct furnishing *work, struct error *err);

/* settings.c. `given` has what the file was given last time, and then what it is now. */
int settings_write(struct furnishing *work, const struct agent_document *document, bool has_login,
		   json_t *given, struct error *err);
