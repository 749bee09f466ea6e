/* The host's end of the ports that a task publishes. */
#pragma once

#include "helpers/proxy/proxy.h"

/* Appends a door for each. */
int publish_ports(const struct network_policy *policy, door_list *doors, struct error *err);
