/* Moves the credential stores of a running task's home into memory. See credential_watch.h. */
#pragma once

#include "base/process.h"
#include "common/process_id.h"
#include "policy/plan/mounts.h"

struct credential_places {
	const char *home_path; /* inside */
	int home;	       /* as it is mounted inside */
	int memory;	       /* INNER_CREDENTIALS */
	struct process_id init;
	struct owner task; /* on the host */
};

/* Whether a file or a folder of the home's own, and no link or mount, has that relative path. */
bool credential_is_on_disk(int home, const char *path);
/*
 * Has a child pause the task and move each store that none of its processes is using. Of a folder
 * that is in use, as ~/.gnupg is by its agent, the folders in it are moved.
 */
void credential_move(const struct credential_places *where);
