/* A host whose home is /h and whose workspace is /w. $IN enters, $OUT does not, and no other is set. */
#pragma once

#include "base/path.h"
#include "base/text.h"
#include "spec/settings/filter.h"

struct mock_host {
	struct settings_host host;
	struct arena *arena;
	struct strlist followed;
	bool agent;
	struct err err;
};

static inline const char *mock_follow(struct settings_host *host, const char *path,
				      enum settings_format format)
{
	struct mock_host *mock = (struct mock_host *)host;

	(void)format;
	vec_push(mock->arena, &mock->followed, path);
	return path_within(path, "/h") ? path : path_join(mock->arena, "/h/far", path);
}

static inline bool mock_can_write(struct settings_host *host, const char *path)
{
	(void)host;
	return path_within(path, "/w");
}

static inline enum settings_variable mock_variable(struct settings_host *host, const char *name)
{
	if (streq(name, "IN") || (streq(name, "SSH_AUTH_SOCK") && ((struct mock_host *)host)->agent))
		return SETTINGS_ENTERS;
	return streq(name, "OUT") ? SETTINGS_WITHHELD : SETTINGS_UNSET;
}

static inline struct mock_host mock_host(struct arena *arena)
{
	return (struct mock_host){ { "/h", mock_follow, mock_can_write, mock_variable }, arena };
}

/* The data is NULL if the file /h/d/NAME is refused. */
static inline struct bytes mock_filter(struct mock_host *mock, enum settings_format format, const char *name,
				       struct bytes text)
{
	const char *path = path_join(mock->arena, "/h/d", name);
	struct bytes filtered;

	if (settings_filter(mock->arena, &mock->host, &(struct settings_source){ format, path, path },
			    "/real/file", text, &filtered, &mock->err) < 0)
		return (struct bytes){ 0 };
	return filtered;
}
