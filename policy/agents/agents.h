/*
 * What cordon knows of each agent, beside the hosts and variables of its profile (tool_policy.c).
 *
 * An agent's folder is a plain part of the task's home, so its conversations are the task's. Before
 * each run, task/agents/ copies the user's own files and settings into it. Only the login is shared
 * between tasks: see login.h.
 *
 * Paths are relative to the home, and lists have spaces between their items. A pattern is a
 * shell's, whose * stops at a slash; one for members has a slash between their keys.
 */
#pragma once

#include "mounts/plan.h"
#include "policy/invocation.h"
#include "policy/policy.h"

/* In it, NAME/bin has what starts the agent, and NAME/login the copy of its login. */
#define INNER_AGENTS INNER_RUNTIME "/agents"
/* In the state folder. */
#define AGENTS_FOLDER "agents"

/* A file of settings. The last four are JSON, with ' for ". */
struct agent_document {
	const char *path;
	const char *sources; /* the user's files, the later counting more; NULL for `path` */
	const char *allowed; /* the patterns of what comes in from them; NULL for nothing */
	const char *servers; /* the member that has MCP servers */
	bool is_state;	     /* the rest of it is the agent's own notes, and not worth naming */
	const char *fixed;
	const char *per_project; /* for the workspace's member of "projects" */
	const char *with_login, *with_key;
};

struct agent_login {
	const char *file;   /* in the agent's folder; NULL if it has no login */
	const char *fields; /* the patterns of its own members */
	const char *expiry; /* the member that tells, in milliseconds or as a JWT */
	const char *keys;   /* MEMBER=VARIABLE, for each API key that the broker can take */
	bool needs_refresh_member;
	bool hides_expiry;
	const char *command;
	/* A script that has the agent refresh a login which looks as `stale` says. */
	const char *refresh, *stale;
	const char *refresh_denies; /* a host */
};

struct agent {
	const char *name;
	const char *command; /* only its flags turn the permission questions off */
	/* What is added to go on. ID stands for the name of the conversation's file. */
	const char *continuation;
	const char *conversations; /* a pattern; NULL to go on in any case */
	const char *sign;	   /* that such a file has if anything was said; or NULL */

	/* The rest is unset for an agent that is only given a cache. */
	const char *package; /* at npm */
	const char *folder;
	const char *settings_folder; /* if that is another */
	const char *moved_by;	     /* the variable that names another `folder` on the host */
	const char *variables;	     /* NAME=VALUE, where a value may start with "~/" */
	/* The end of a script that starts "$program", for what no file of settings can do. */
	const char *starter;
	const char *preload;	   /* a script for Node, in the file preload.cjs beside that */
	const char *keys;	   /* the variables with which it needs no login */
	const char *stronger_keys; /* those that it prefers to one */
	const char *api_keys;	   /* those that `with_key` and `key_file` are for */
	const char *key_file;	   /* where the starter puts a key in the form of a login */
	const char *approved_key;  /* the variable of which it would ask whether to use it */
	const char *files;	   /* the patterns of the user's files that come in */
	const char *left_out;	   /* of those that do not, though the user may expect it */
	const char *notes;	   /* the instructions that cordon adds to; the first is made */
	const char *memory_folder; /* a credential store that it makes at each start */
	const char *needed_folder; /* that has to be there */
	const char *routine_host;  /* that `command` asks for once, whatever its settings say */
	struct agent_document documents[3]; /* the first may name a base URL */
	struct agent_login login;
};

/* NULL if there is none. */
const struct agent *agent_named(const char *name);
/* The agent that a run with no command starts, or NULL. */
const struct agent *agent_by_default(const struct policy *policy,
				     const struct invocation *invocation);

typedef LIST(const struct agent *) agent_list;

/* Those of the policy's profiles that cordon sets up: not one that has --cache NAME-state. */
agent_list agents_to_set_up(const struct policy *policy);
/* Whether the task gets a value for one of those variables. */
bool agent_has_key(const struct policy *policy, const char *names);
/* The JSON of a row; NULL for NULL. */
json_t *agent_json(const char *text);
