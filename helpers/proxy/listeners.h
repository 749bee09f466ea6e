/* The doors: what a new connection wants, told by where it came in and by what it sends first. */
#pragma once

#include "helpers/proxy/connection.h"
#include "helpers/proxy/proxy.h"

void door_admit(struct connection *connection, const struct door *door);

/* The step of a connection that is to send a request. */
void door_read_request(struct connection *connection);
