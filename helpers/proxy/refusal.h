/* How a refusal is put to a person, and to a client that speaks HTTP. */
#pragma once

#include "helpers/proxy/decision.h"

struct refusal {
	char text[2048];
};

/* Why it was refused, and the option that would allow it. */
struct refusal refusal_grounds(const struct egress_event *event);
/* What was refused, with that in parentheses. */
struct refusal refusal_explain(const struct egress_event *event);
/* A whole response that says so. */
struct refusal refusal_over_http(const struct egress_event *event);
