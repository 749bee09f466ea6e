/* What a new connection wants, told by where it came in and by what it sends first. */
#pragma once

#include "helpers/proxy/connection.h"

void listener_admit(struct connection *connection, uint16_t inner_port);

/* The step of a connection that is to send a request. */
void listener_read_request(struct connection *connection);
