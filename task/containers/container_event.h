/*
 * What happens to a container, in the audit log, where `docker events` reads it. Each record says
 * all that an event shows, since the task may be gone by then. Other tasks have no such records.
 */
#pragma once

#include "task/record.h"

#define CONTAINER_EVENT "container"

/* `action` is Docker's word. It takes `fields` over, which may be NULL. */
void container_event(const struct task *task, const char *action, json_t *fields);
/* Those that follow from the status and the cause in its record. */
void container_event_of_end(const struct task *task);
