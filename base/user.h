/* Acting as somebody else, when the caller is root. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct owner {
	uid_t uid;
	gid_t gid;
};

/* A user with the group of that user's account; without an account, a group of the same number. */
struct owner user_with_uid(uid_t uid);
/* Becomes `user` for good, with that user's groups. Nothing happens if we are that user already. */
int user_become(struct owner user, struct error *err);
/* The home of any user, through NSS; "/" if there is none. */
const char *user_home(uid_t uid);

/* From here to the end of the scope, root has no more rights on files than `user` has. */
#define ACT_ON_FILES_AS(user) \
	__attribute__((cleanup(user_restore_files), unused)) bool acting = user_act_on_files(user)
bool user_act_on_files(struct owner user);
void user_restore_files(const bool *acting);
