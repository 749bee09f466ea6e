/* The mounts that the user asks for by name. Each is refused if it would get round a wall. */
#pragma once

#include "policy/plan/layout.h"
#include "policy/plan/plan.h"

int grants_share(struct layout *layout, const struct plan_request *request, struct error *err);
int grants_add_scratch(struct layout *layout, const struct plan_request *request,
		       struct error *err);
/* Last of all that touches the workspace, so that a second name gets round nothing. */
int grants_add_mirrors(struct mount_plan *mounts, const struct plan_request *request,
		       struct error *err);
