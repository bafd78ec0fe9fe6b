/* Whether a command may have made a file or a link what it is, by its times and the spans above it. */
#pragma once

#include "base/file.h"
#include "runtime/trust/spans.h"

/* A file, or a link on the way to one. */
struct node {
	const char *path;     /* link-free */
	struct bytes content; /* `data` is NULL until it is read */
	struct inode inode;
	int64_t since, until; /* it got its content and its name between these */
	bool absent;
	bool undated; /* its content can change, and its times stay */
};

struct nodes VEC_OF(struct node);

/* What the folders from a node upwards say. */
struct verdict {
	bool exposed; /* some command could write there */
	const char *fault;
	const char *root; /* with a fault: the innermost path within which that command could write */
	int64_t moved;	  /* a folder so far may have got its name as late as this */
};

/* Sets `since` and `until` from `inode`. */
void node_date(struct node *node);
/* Looks at NODE and dates it. One of the kernel's is left out. */
int nodes_add(struct arena *arena, struct nodes *nodes, struct node node, struct err *err);
/* The links on the way to PATH, and then the file, unless it is a pipe's or has no name. */
int nodes_find(struct arena *arena, const char *path, struct bytes text, struct nodes *nodes,
	       struct err *err);

int node_judge(struct arena *arena, const struct node *node, struct verdict *verdict, struct err *err);
