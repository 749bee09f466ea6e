/* Registries, through skopeo: the caller's logins, mirrors, proxies and signature policy apply. */
#pragma once

#include "store/images/platform.h"
#include "store/images/reference.h"

/* Fills a new folder with manifest.json, byte for byte as served, and a file for each blob. */
int skopeo_download(const struct reference *reference, struct platform platform, const char *folder,
		    struct error *err);
/* Whether the name still leads to the manifest `digest`. It fetches no layer. */
int skopeo_is_current(const struct reference *reference, struct platform platform,
		      const char *digest, bool *current, struct error *err);
/* Has the registry check a login, which skopeo then writes to the new `file`. */
int skopeo_login(const char *host, const char *user, const char *password, const char *file,
		 struct error *err);
