/* Starting, naming and waiting for processes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/file.h"

/* Each returns a descriptor, or 0, or a negative errno. */
int process_open(pid_t pid);
int process_signal(int pidfd, int signal);
int process_namespace(pid_t pid, const char *kind, struct err *err); /* KIND as in /proc/PID/ns */
/* The start time in clock ticks; with the pid, it names a process across pid reuse. */
int process_start_time(pid_t pid, uint64_t *ticks);
/* The pid behind a pidfd, and the parent of a pid; or a negative errno. */
pid_t process_pid(int pidfd);
pid_t process_parent(pid_t pid);
/* A pidfd for that very process, or -ESRCH if it has ended (a zombie has). */
int process_find(pid_t pid, uint64_t start_time);

/* Whether the process ended within TIMEOUT_MS (-1: no limit). Does not reap it. */
bool process_ended(int pidfd, int timeout_ms);

/* A wait status as a shell gives it: the exit code, or 128+N. */
int process_status(int wait_status);
/* Reaps a child and returns its process_status, or a negative errno. */
int process_wait(pid_t pid);

/* Gives every signal its default action and unblocks it. */
void process_reset_signals(void);

/*
 * Starts ARGV, found on PATH, with default signal state. Its descriptor I is FDS[I], for I below FD_COUNT (at
 * most 16; -1 gives /dev/null), and it has no others. ENVP may be NULL for our own. Returns the pid.
 */
pid_t process_spawn(const char *const *argv, const char *const *envp, const int *fds, int fd_count,
		    struct err *err);

/* Runs ARGV to its end and collects its stdout and stderr, up to 1 MiB. Returns its process_status. */
int process_capture(struct arena *arena, const char *const *argv, struct bytes *output, struct err *err);

/* The path of one of our helper programs: in libexec/hedgerow beside bin/, as installed. */
int process_helper_path(struct arena *arena, const char *name, const char **path, struct err *err);

/* A path in our program's folder, for a process whose /proc/self/exe has no path. */
void process_set_program(const char *path);

/* Call first in main, so that process_forget_origin can find the kernel's copy of argv and environ. */
void process_note_origin(int argc, char **argv);

/* Overwrites the original arguments, which every user can read, and shows TITLE to ps. */
void process_retitle(const char *title);

/* The withheld arena for flags, the policy and secrets, which no child keeps. */
struct arena *process_secrets(void);

/* Overwrites the original arguments and the environment, and shows TITLE to ps. A part of child_forget. */
void process_forget_origin(const char *title);
