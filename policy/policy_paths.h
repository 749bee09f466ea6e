/* What the handlers of the policy's options share, for the paths that they are given. */
#pragma once

#include "policy/parser.h"

enum { PATHS_MOST = 500 };

int policy_check_room(size_t count, size_t most, const char *what, struct error *err);
/* A host path that exists and is not the root, with every link resolved. */
int policy_resolve(const struct policy_parser *parser, const char *path, const char **resolved,
		   struct error *err);
/* For policy_check(), since a later layer may hide it. */
void policy_note_exposure(struct policy_parser *parser, const char *path, bool mind_links);
/* For a path whose contents a task is going to see. It notes the exposure too. */
int policy_check_links(struct policy_parser *parser, const char *path, struct error *err);
