/*
 * Whether the audit log verifies, at a cost that does not grow with it. The newest part is verified
 * on the spot. For the rest, audit.checked has the result of the last full verification, which the
 * reaper repeats daily and after a boot.
 */
#pragma once

#include "task/audit/reader.h"

#define AUDIT_CHECKED "audit.checked"

/* Returns the fault, or NULL if none is known. A log that cannot be read is a fault too. */
const char *audit_health_fault(const struct state *state);
/* Keeps the verdict of a full verification, if the state folder can be written. */
void audit_health_remember(const struct state *state, const struct audit_verdict *verdict);
/* Verifies a large log in full, if that is due. */
void audit_health_refresh(const struct state *state);
