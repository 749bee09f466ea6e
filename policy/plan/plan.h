/* The planner: it turns a valid policy, and one look at the host, into a plan (launcher/plan.h). */
#pragma once

#include "common/state.h"
#include "launcher/plan.h"
#include "policy/plan/host_survey.h"
#include "policy/plan/identity.h"
#include "policy/plan/mounts.h"
#include "policy/plan/workspace.h"
#include "policy/policy.h"
#include "policy/secret_value.h"
#include "store/images/image.h"
#include "worktree/host/hard_links.h"

/* In the task's folder. */
#define CANARY_FOLDER "canary"

/* What the search of the shares leaves for the probes. */
struct search_result {
	link_samples samples;
	places linked;	    /* the same, wherever the task can write them */
	strings privileged; /* host paths, which must be read-only wherever they show */
	bool may_have_missed_sockets;
};

struct plan_request {
	const struct policy *policy;
	const struct state *state;
	struct workspace workspace;
	const char *run_id;
	const char *task_folder;
	const struct host_survey *host;
	const struct network_policy *network; /* as it is in effect */
	const char *hosts;		      /* lines for /etc/hosts */
	secret_values secrets;
	const char *authority;	   /* the broker's certificate, or NULL */
	const struct image *image; /* NULL for the host's root */
	bool unmade; /* the plan is only to be shown, and the task's folder does not exist */
};

int plan_task(const struct plan_request *request, struct plan *plan, struct search_result *search,
	      struct error *err);
/* Whether a mount point, or the folder to start in, is an entry of that folder of the host's. */
bool plan_reaches_into(const struct plan *plan, const char *folder);
/* For the processes that check a worktree out and pack it: no grant, and no variable. They have the
 * wide view, for a git that loads its libraries from anywhere. */
int plan_git_job(const struct git_order *order, const struct state *state, struct plan *plan,
		 struct error *err);

struct driver_request {
	const char *top;
	const char *search_path;
	LIST(struct mount_step) shares;
	LIST(struct mount_step) programs; /* shared unless they can be seen anyway */
};

/* For a filter or merge driver of the user's: a task's view, with no grant and no variable. */
int plan_driver(const struct driver_request *request, struct plan *plan, struct error *err);
