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
int channel_send_fd(int channel, int fd);
int channel_receive_fd(int channel);
