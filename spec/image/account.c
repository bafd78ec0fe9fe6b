#include "spec/image/account.h"

#include "base/text.h"
#include "base/units.h"

/* passwd and group agree on the first three fields. */
enum {
	FIELD_NAME = 0,
	FIELD_ID = 2,
	FIELD_GID = 3,
	FIELD_MEMBERS = 3,
	FIELD_HOME = 5,
	FIELD_COUNT
};

struct row {
	const char *field[FIELD_COUNT];
	uint32_t id;
};

struct rows VEC_OF(struct row);

static bool parse_id(const char *text, uint32_t *id)
{
	uint64_t number;

	if (!parse_uint(text, INT32_MAX, &number))
		return false;
	*id = (uint32_t)number;
	return true;
}

static struct rows read_rows(struct arena *arena, const char *text)
{
	char *rest = arena_strdup(arena, text_after(text, "\xef\xbb\xbf") ?: text);
	struct rows rows = { 0 };

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct row row;

		array_each(field, row.field)
			*field = line ? text_trim(strsep(&line, ":")) : "";
		if (*row.field[FIELD_NAME] != '#' && parse_id(row.field[FIELD_ID], &row.id))
			vec_push(arena, &rows, row);
	}
	return rows;
}

/* Sets *ROW, or NULL for a number that is not listed. False for a name that is not. */
static bool find_row(const struct rows *rows, const char *key, const struct row **row, uint32_t *id)
{
	bool numeric = parse_id(key, id);

	*row = NULL;
	vec_each(candidate, rows) {
		if (numeric ? candidate->id == *id : streq(candidate->field[FIELD_NAME], key)) {
			*row = candidate;
			*id = candidate->id;
			return true;
		}
	}
	return numeric;
}

static void add_memberships(struct arena *arena, const struct rows *groups, const char *name,
			    struct oci_user *user)
{
	vec_each(group, groups) {
		struct strlist members = strlist_split(arena, group->field[FIELD_MEMBERS], ',');

		if (group->id != user->gid && strlist_has(&members, name))
			vec_push(arena, &user->additional_gids, group->id);
	}
}

int account_resolve(struct arena *arena, const char *text, const char *passwd, const char *group,
		    struct account *account, struct err *err)
{
	struct rows users = read_rows(arena, passwd), groups = read_rows(arena, group);
	char *group_key = arena_strdup(arena, text);
	const char *user_key = strsep(&group_key, ":");
	bool group_named = group_key && *group_key;
	struct oci_user *user = &account->user;
	const struct row *user_row, *group_row;

	*account = (struct account){ 0 };
	if (!find_row(&users, *user_key ? user_key : "0", &user_row, &user->uid))
		return err_msg(err, ENOENT, "the image's /etc/passwd has no user '%s'", user_key);
	const char *primary = group_named ? group_key : user_row ? user_row->field[FIELD_GID] : "0";

	if (!find_row(&groups, primary, &group_row, &user->gid))
		return err_msg(err, ENOENT, "the image's /etc/group has no group '%s'", primary);
	account->group_listed = group_row != NULL;
	if (user_row)
		account->home = *user_row->field[FIELD_HOME] ? user_row->field[FIELD_HOME] : "/";
	/* A group that denies access must not be shed by running a setgid program, so it is held twice. */
	vec_push(arena, &user->additional_gids, user->gid);
	if (user_row && !group_named)
		add_memberships(arena, &groups, user_row->field[FIELD_NAME], user);
	return 0;
}

bool account_assume(struct arena *arena, const struct account *account, const struct oci_linux *os,
		    struct oci_user *user)
{
	const struct id_map *gids = &os->gid_mappings;
	/* A namespace with one id forbids setgroups. */
	bool one_id = gids->len == 1 && gids->items[0].count == 1;

	*user = (struct oci_user){ account->user.uid, account->user.gid, user->umask };
	vec_each(gid, &account->user.additional_gids)
		if (!one_id && id_map_lookup(gids, *gid, NULL))
			vec_push(arena, &user->additional_gids, *gid);
	return id_map_lookup(&os->uid_mappings, user->uid, NULL) && id_map_lookup(gids, user->gid, NULL);
}
