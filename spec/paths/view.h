/* Path rules, and the view of the host's files that they add up to. Nothing here looks at the file system. */
#pragma once

#include "base/vec.h"

/* What a path is on the host. */
enum path_kind {
	KIND_ABSENT,
	KIND_FOLDER,
	KIND_FILE,
	KIND_SOCKET,
	KIND_LINK
};

/* Rules of one rank on one path apply in this order, so at a tie a denial wins. */
enum path_effect {
	EFFECT_KEEP_LINK, /* a link on the way to a denied path: it cannot be replaced */
	EFFECT_SHOW_LINK, /* a link on the way to a granted path: it exists inside too */
	EFFECT_COVER,  /* a folder that root's unowned id cannot search: emptied, so that a way leads through
			*/
	EFFECT_SHOW,   /* at least readable */
	EFFECT_SOCKET, /* at least readable, and sockets here stay reachable */
	EFFECT_SCRATCH,
	EFFECT_KEPT, /* as scratch, but in a project's home, where the writes stay */
	EFFECT_PRIVATE,
	EFFECT_HOME,   /* as private, but the project's home on disk */
	EFFECT_KERNEL, /* as private, but a file system of the kernel's */
	EFFECT_WRITE,
	EFFECT_PROTECT, /* at most readable */
	EFFECT_HIDE,
	EFFECT_CONTENT, /* changes no access: a generated file will stand here */
};

enum path_rank {
	RANK_BUILT_IN, /* gives way to a policy's rule on the same path, and opens nothing that one denies */
	RANK_POLICY,
	RANK_LOCKED, /* a denial that no grant lifts, at any depth */
};

struct path_rule {
	const char *path; /* clean, absolute, and with no link above its last part */
	enum path_kind kind;
	enum path_effect effect;
	enum path_rank rank;
	const char *origin;
	const char *target; /* a link's text */
	const char *lower;  /* for EFFECT_KEPT: the host's folder */
	bool system;	    /* one of the system's folders */
	bool idmap;	    /* in a run by root: the command owns root's files here */
	bool unlocks;	    /* a grant that holds even below a locked denial */
	bool shadow; /* a protection under which a guard can let the command write, and hold its changes */
	bool git_config; /* a file that git reads as configuration */
	bool lapses;	 /* the protection ends if the host removes the path */
};

struct path_rules VEC_OF(struct path_rule);

enum path_access {
	ACCESS_HIDDEN,	/* empty and read-only */
	ACCESS_PRIVATE, /* nothing of the host's, and writable */
	ACCESS_READ,
	ACCESS_SCRATCH, /* the host's content; writes do not reach it */
	ACCESS_WRITE,
};

/* A path that some rule names. What it says holds below it too, down to the next place. */
struct place {
	const char *path;
	enum path_kind kind;
	enum path_access access;
	const struct path_rule *rule; /* the one that decided `access`, here or above */
	struct place *parent;	      /* the nearest place above; NULL for "/" */
	const char *target;	      /* a link's text */
	const struct path_rule *lock; /* the locked rule that holds here, or NULL */
	bool idmap, sockets;
	bool content;  /* see EFFECT_CONTENT */
	bool granted;  /* a policy grants this very path */
	bool shadowed; /* it would be writable but for a rule with `shadow`, here or above */
	bool lifted;   /* a policy's grant has taken that away */
	bool mounted;  /* it differs from its parent, so it needs a mount */
	bool kept;     /* a link in a writable folder that must stay as it is */
};

/* Sorted so that each place comes right before those below it. The first is "/". */
struct view {
	struct place *items;
	size_t len;
};

/* The result does not depend on the order of RULES. Without any, the host is read-only. */
struct view view_build(struct arena *arena, const struct path_rules *rules);

/* The place that decides the clean, absolute and link-free PATH. */
const struct place *view_lookup(const struct view *view, const char *path);

/* The places below the folder PATH. */
struct view view_below(const struct view *view, const char *path);
/* The first of those that has a mount of its own, or NULL. */
const struct place *view_mount_below(const struct view *view, const char *path);

/* Whether the link-free PATH is in /proc or /dev, which no rule applies to. */
bool path_is_kernels(const char *path);

/* The place whose mount holds PLACE's folder. */
const struct place *place_holder(const struct place *place);

/* As strcmp, but a folder is followed at once by what is below it. */
int path_order(const char *a, const char *b);

/* "read-only", "writable" and so on. */
const char *access_name(enum path_access access);

static inline bool access_shows_host(enum path_access access)
{
	return access >= ACCESS_READ;
}

static inline bool effect_denies(enum path_effect effect)
{
	return effect == EFFECT_PROTECT || effect == EFFECT_HIDE;
}
