/* The two Unix sockets of OCI's create: the engine's, for the terminal, and ours, for start. */
#pragma once

#include "base/err.h"

/* These return a descriptor. DIR is the state's folder. */
int start_socket_listen(int dir, struct err *err);
int start_socket_connect(int dir, struct err *err);

/* Sends the pty's MASTER to whoever listens at PATH. */
int console_socket_send(const char *path, int master, struct err *err);
