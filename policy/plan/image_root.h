/* What an image means for a run: its root, its command, its variables and its starting folder. */
#pragma once

#include "policy/invocation.h"
#include "policy/plan/workspace.h"
#include "policy/policy.h"
#include "store/images/image.h"

struct image_request image_root_request(const struct policy *policy,
					const struct invocation *invocation);
/*
 * Fetches the image that the policy names, and has the policy's places inside follow the image's
 * links. With `only_shown` nothing is fetched.
 */
int image_root_obtain(struct policy *policy, const struct invocation *invocation,
		      const struct state *state, struct workspace workspace, bool only_shown,
		      struct image *image, struct error *err);
/* For the log: the image's digest, or with no image the host's system and kernel. */
const char *root_description(const struct image *image);
/* The entry point, and then `given` or else the image's command. It may be empty. */
const char *const *image_root_command(const char *entrypoint, const struct image *image,
				      const char *const *given);
/* PATH, and what the image sets. */
void image_root_variables(const struct image *image, strings *environment);
/* What the task needs in the image: the folder that it starts in, and settings for apt and dpkg. */
void image_root_furnish(const struct image *image, const char *directory, bool is_root,
			struct mount_plan *plan);

/* Where a task's changes to a writable root go. */
const char *image_root_changes(const char *task_folder);
