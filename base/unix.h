/*
 * Unix sockets that have a name. PATH is relative to DIR, and may be longer than a socket's address. TYPE is
 * socket(2)'s. The result is a close-on-exec descriptor or a negative errno.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <sys/socket.h>

/* PATH must not exist, and gets the mode 600. */
int unix_listen(int dir, const char *path, int type);
int unix_connect(int dir, const char *path, int type);

/* Whether the process that connected to PEER runs as OWNER, and in no sandbox that we are not in ourselves.
 */
bool unix_peer_is_outside(int peer, uid_t owner);
