/* The probes of the wall table, and the pure functions that judge what came back to them. */
#pragma once

#include "probes/walls.h"

struct finding probe_write_canary(const struct probe_targets *targets);
struct finding probe_reach_canary(const struct probe_targets *targets);

/* `code` is the errno of creating a file in `folder`, or 0. */
struct finding judge_write(const char *folder, int code, bool flagged_read_only);
/* `response` is the start of what the proxy answered; only the refusal for `reason` is held. */
struct finding judge_response(const char *request, const char *response, const char *reason);
