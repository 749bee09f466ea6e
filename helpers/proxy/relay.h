/* From a connected socket on: the upstream proxy's tunnel, a response's head, and the two flows. */
#pragma once

#include "helpers/proxy/connection.h"

#define TUNNEL_IS_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

/* Puts the inspector, or for a plain request the end of its body, in the way of the client's bytes.
 */
void relay_screen(struct connection *connection);
void relay_begin(struct connection *connection);

/* The steps of its phases. */
void relay_await_tunnel(struct connection *connection);
void relay_await_response(struct connection *connection);
void relay_move(struct connection *connection);
void relay_stop_waiting(struct connection *connection);
