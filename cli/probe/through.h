/* Probing a sandbox that is not cordon's, from outside: the probe runs behind its command line. */
#pragma once

#include "cli/probe/foreign.h"

/* `inner` is the path of cordon-probe inside, or NULL to run this very program. */
int through_probe(const struct foreign_settings *settings, const char *const *prefix,
		  const char *inner, struct error *err);
