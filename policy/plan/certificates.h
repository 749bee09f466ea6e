/* The caller's settings for which certificate authorities to trust, made to work inside. */
#pragma once

#include "policy/plan/mounts.h"

/*
 * Returns the variables as the task needs them. A bundle that it cannot see is copied in:
 * only its certificates, since a key can lie beside them, and a link can lead anywhere.
 */
strings certificates_carry(struct mount_plan *plan);
/* The file of the authorities that the caller trusts: its SSL_CERT_FILE, or the system's. */
const char *certificates_of_caller(void);
/* Every file of authorities that some program of the caller's, or with those variables, trusts. */
strings certificates_files(strings given);
/*
 * Has the task trust that PEM certificate too, besides the authorities of the host, of the image at
 * `root` if there is one, and of the variables `extended`. Returns the variables that say so.
 */
strings certificates_add(struct mount_plan *plan, const char *authority, const char *root,
			 strings extended);
