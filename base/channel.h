/*
 * Messages between cordon's own processes: fixed-size structures over a SOCK_SEQPACKET pair, each
 * arriving whole or not at all. These return -1 and set errno.
 */
#pragma once

#include <stddef.h>

int channel_open(int *one_end, int *other_end);
int channel_send(int channel, const void *message, size_t size);
/* EPIPE once the other end has closed; EPROTO for a message of any other size. */
int channel_receive(int channel, void *message, size_t size);
/* The kernel's limit for one message. */
enum { CHANNEL_DESCRIPTORS_MOST = 253 };

/* A message and exactly `count` descriptors at once. */
int channel_send_with(int channel, const void *message, size_t size, const int *fds, size_t count);
int channel_receive_with(int channel, void *message, size_t size, int *fds, size_t count);
/* Descriptors alone. */
int channel_send_fds(int channel, const int *fds, size_t count);
/* Returns how many came, which can be none. */
int channel_receive_fds(int channel, int *fds, size_t most);
