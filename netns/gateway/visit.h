/*
 * A socket belongs to the namespace that it was made in, and a process cannot come back from a user
 * namespace. So a child that shares our memory and descriptors goes there, makes the sockets, and ends.
 */
#pragma once

/* Joins the network namespace NET, and the user namespace that owns it. Returns 0 or a negative errno. */
int namespace_enter(int net);

/*
 * Runs ERRAND in NET or, if that is -1, in a new user and network namespace. Returns its result, or a
 * negative errno. ERRAND may only make system calls.
 */
int namespace_visit(int net, int (*errand)(void *context), void *context);
