/* Values on their way inside: a file in memory, which comes with the supervisor's word to start. */
#pragma once

#include "policy/secret_value.h"

/* A tmpfs of the task's own. */
#define INNER_SECRETS "/run/cordon/secrets"

/* Gives the word. The task's first command also gets the files, which later ones find there. */
int delivery_send(int gate, secret_values values, bool with_files);
/* Inside: waits for the word, and sets the variables and writes the files that come with it. */
int delivery_await(int gate);
