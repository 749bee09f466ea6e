/* The parts of the planner that only the planner calls. plan_task() shows their order. */
#pragma once

#include "policy/plan/layout.h"
#include "policy/plan/managers.h"
#include "policy/plan/mounts.h"
#include "policy/plan/plan.h"

int grants_share(struct layout *layout, const struct plan_request *request, struct error *err);
int grants_add_scratch(struct layout *layout, const struct plan_request *request,
		       struct error *err);
/* Last of all that touches the workspace, so that a second name gets round nothing. */
int grants_add_mirrors(struct mount_plan *mounts, const struct plan_request *request,
		       struct error *err);

/* After the grants, and before anything is hidden. Nothing within `withheld` comes back. */
int tools_plan(const struct plan_request *request, struct layout *layout, strings withheld,
	       strings *environment, struct error *err);

/* For a folder that cordon shares beneath the home: whether it may go there, and what is below it.
 */
int tools_check_place(const struct plan_request *request, const struct mount_plan *plan,
		      const char *target, struct error *err);
int tools_make_points(const struct mount_plan *plan, const struct mount_step *part,
		      const char *name, struct error *err);
/* After those, for the agents of the policy's profiles. */
int agents_plan(const struct plan_request *request, struct layout *layout, strings withheld,
		strings *environment, struct error *err);
/* Once the environment is otherwise complete. */
void agents_plan_path(const struct policy *policy, strings *environment);

/* Nothing within `withheld` comes back, whatever PATH says. */
void toolchains_share(struct layout *layout, const char *search_path, strings withheld);
/*
 * For a task: also what the caller's variables and the links on PATH lead to, and the files above
 * `workspace` that choose a version. Returns the variables that go with them, as NAME=VALUE.
 */
strings toolchains_provide(struct layout *layout, const char *workspace, strings withheld);
/* The same for the browsers of test tools. After the caches, which win. */
strings toolchains_provide_browsers(struct layout *layout, strings withheld);

/* After the toolchains and the caches. */
void pnpm_provide_store(const struct plan_request *request, struct layout *layout, strings withheld,
			strings *environment);
/* The store that a .modules.yaml names, or NULL. */
const char *pnpm_noted_store(const char *notes);
/* Once the workspace's paths are protected. */
int husky_provide(const struct plan_request *request, struct layout *layout, strings *environment,
		  struct error *err);
/* Once the environment has its TERM. `image` may be NULL. */
void terminfo_provide(const struct image *image, struct mount_plan *mounts, strings withheld,
		      strings *environment);

/* Without Landlock 9, a read-only share is searched for sockets up to this many entries. */
enum { SOCKET_SEARCH_MOST = 100000 };

/* Call it once `mounts` has all its shares and covers. */
int share_search(const struct plan_request *request, struct mount_plan *mounts,
		 struct search_result *result, struct error *err);

/* The paths that no task may see, beside the home's credential stores. */
strings secret_plan_stores(const struct policy *policy, struct workspace workspace,
			   bool only_shown);
/* Lines for git's configuration, so that it offers a brokered secret to that secret's hosts. */
const char *secret_plan_git_config(const struct policy *policy);
/* Once the environment is otherwise complete. */
void secret_plan_add(const struct plan_request *request, struct mount_plan *mounts,
		     strings *environment);

struct private_file {
	const char *path;
	const char *stand_in; /* what the task reads instead; NULL for a folder */
};

typedef LIST(struct private_file) private_files;

enum { PRIVATE_FILES_MOST = 500, SETTINGS_ENTRIES_MOST = 20000, PACKAGE_ENTRIES_MOST = 200 };
/* Every launch pays for each browser that a test tool has unpacked, and none has settings. */
enum { DOWNLOAD_ENTRIES_MOST = 10 };

/* `folder` has its links resolved. Stops with one more than PRIVATE_FILES_MOST. */
private_files private_files_in(const char *folder, bool is_download);
/* The sorted names of a folder's programs, and of its links, which show nothing by themselves. */
strings programs_in(const char *folder);

/* Call it after the hides: only what the task could read anyway is copied. */
void ssh_copy_includes(struct mount_plan *plan);
/* The patterns that a file's Include lines name. */
strings ssh_includes(const char *text);

struct retrieval {
	struct layout *layout;
	strings withheld;  /* nothing within these comes back */
	size_t first_step; /* the steps before it are the workspace's and the user's */
	bool of_downloads; /* what comes back is as a tool has unpacked it */
};

/* An absolute path as it is inside, where the home may be spelled without its links. */
const char *retrieval_place(const struct retrieval *retrieval, const char *spelled);
bool retrieval_withholds(const struct retrieval *retrieval, const char *path);
/* Whether it is hidden as things stand, and may come back. */
bool retrieval_is_due(const struct retrieval *retrieval, const char *path);
/* Whether the task will find the host's `path`, or a part of it. */
bool retrieval_shows(const struct retrieval *retrieval, const char *path);

/* A file or folder, but for what is private in it (see private_files.c). */
void retrieve(const struct retrieval *retrieval, const char *path);
void retrieve_matches(const struct retrieval *retrieval, const char *root,
		      const char *const *patterns);
bool retrieval_finds(const char *root, const char *pattern);
/* Only the programs of a folder. */
void retrieve_programs(const struct retrieval *retrieval, const char *folder);

/* snapshot_layers.c. `worktree` and `image` may be NULL. */
void snapshot_layers_add(struct mount_plan *plan, const struct worktree *worktree,
			 const struct image *image);
