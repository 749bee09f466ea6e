/*
 * The task's name server. It asks nobody: a permitted name gets a synthetic address, and is
 * resolved only once that is connected to; any other does not exist.
 */
#pragma once

#include "helpers/proxy/connection.h"

/* The step of a connection that asks for names. */
void name_service_answer(struct connection *connection);
