/* git's pkt-line format, as its long-running filters speak it. These return -1 on any failure. */
#pragma once

#include "base/pool.h"

/* Each of these sends or takes packets up to and with a flush packet. */
int packets_send_lines(int to, const char *const *lines);
int packets_take_lines(int from, strings *lines);
int packets_send_file(int to, int file);
int packets_take_file(int from, int file);

/* The value of the last "KEY=VALUE" among such lines, or NULL. */
const char *packets_value(strings lines, const char *key);
