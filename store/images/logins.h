/*
 * Logins to registries. skopeo checks one, and cordon writes it to Docker's config.json, where
 * skopeo looks too. skopeo's own file would not outlast a reboot, and if it were given Docker's it
 * would drop the settings that it does not know.
 */
#pragma once

#include "base/error.h"

/* HOST[:PORT], from any of Docker's spellings; "" is Docker's own registry. */
int login_host(const char *server, const char **host, struct error *err);
const char *logins_file(void);
int login_add(const char *host, const char *user, const char *password, struct error *err);
/* Returns 1, or 0 if there was none. */
int login_remove(const char *host, struct error *err);
/* One of skopeo's own files that has a login for the host, which then counts first; or NULL. */
const char *login_elsewhere(const char *host);
