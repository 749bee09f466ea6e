/*
 * An agent's login, which no task can write or refresh.
 *
 * Its place is agents/NAME in the state folder. That has the login itself, in the agent's own
 * format, and in the folder "copy" the same without the refresh token. Tasks have that folder
 * mounted read-only, and in their home only a link into it. So a refresh or a logout reaches all of
 * them at once, and no home or snapshot ever has a token.
 *
 * A repository's NAME-state cache may hold a login too. Tasks could write that, so it serves that
 * repository alone, and only while there is no other. Its place is the cache's folder.
 */
#pragma once

#include "common/state.h"
#include "policy/agents/agents.h"

#define LOGIN_COPY "copy"

struct login {
	const struct agent *agent; /* NULL if there is no login */
	const char *place;
	const char *folder;	/* that has its file */
	const char *repository; /* if it is in a cache */
};

/* Where it is or would be: in the cache of `repository`, or for NULL the shared one. */
struct login login_locate(const struct state *state, const struct agent *agent,
			  const char *repository);
/* The one that a task of that repository gets. */
struct login login_choose(const struct state *state, const struct agent *agent,
			  const struct policy *policy, const char *repository);

/* The API keys in the shared login, as NAME=VALUE. They are for the broker, and not in the copy. */
strings login_keys(const struct agent *agent);

/* All of a file in `folder`, which a task may have written; or NULL. */
json_t *login_read_file(const char *folder, const char *name);
/* The login's own fields of its file there; or NULL. */
json_t *login_read(const struct agent *agent, const char *folder);
/* How many milliseconds it will last; NO_DEADLINE if it does not say. */
int64_t login_time_left(const struct agent *agent, const json_t *fields);

/* Returns the lock that the rest need, or -1. `flags` are flock()'s. */
int login_lock(struct login login, const char *name, int flags);
/* Brings the copy up to date, or removes it. */
int login_publish(struct login login, struct error *err);
/* Replaces it, and the copy. NULL deletes both. */
int login_store(struct login login, const json_t *fields, struct error *err);
