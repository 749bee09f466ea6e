/* What secrets add to a task's plan. None of it is a value. */
#pragma once

#include "policy/plan/plan.h"

/* The paths that no task may see, beside the home's credential stores. */
strings secret_plan_stores(const struct policy *policy, struct workspace workspace,
			   bool only_shown);
/* Lines for git's configuration, so that it offers a brokered secret to that secret's hosts. */
const char *secret_plan_git_config(const struct policy *policy);
/* Once the environment is otherwise complete. */
void secret_plan_add(const struct plan_request *request, struct mount_plan *mounts,
		     strings *environment);
