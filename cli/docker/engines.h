/* The sockets of container engines. Whoever can connect to one can do anything on the host. */
#pragma once

/* The socket that `path` is, or holds, or will hold once its engine runs; or NULL. */
const char *engine_socket_in(const char *path);
