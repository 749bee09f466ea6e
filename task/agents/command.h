/* The command of a run that has a profile and names none. Two stages of the launch. */
#pragma once

#include "policy/agents/agents.h"

struct run;

/* It also points a run of an agent with no profile to that. */
int agent_choose_command(struct run *run, struct error *err);
/* Once the task is known: if it has a conversation of its own, the command goes on with that. */
int agent_find_conversation(struct run *run, struct error *err);
/* The host that the command asks for by itself as it starts, and does without; or NULL. */
const char *agent_routine_host(const struct run *run);
/* Whether those two could have made `command`. `agent` may be NULL. */
bool agent_has_started(const struct agent *agent, const char *const *command);
