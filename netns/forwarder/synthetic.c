#include <search.h>
#include <string.h>

#include "netns/forwarder/internal.h"
#include "spec/net/synthetic_range.h"

struct synthetic {
	const char *name; /* first: the tree's key */
	uint32_t index;
};

static struct arena arena;
static struct synthetic_range range;
static struct strlist names; /* by index */
static const struct pairlist *pinned;
static void *tree;

int synthetic_init(const struct net_config *config, struct err *err)
{
	pinned = &config->pinned;
	return synthetic_range_parse(config->stand_in_range, &range, err);
}

static int compare(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct synthetic *add(const char *name)
{
	if (names.len >= range.count)
		return NULL;
	struct synthetic *added = arena_new(&arena, struct synthetic);

	*added = (struct synthetic){ arena_strdup(&arena, name), (uint32_t)names.len };
	if (!tsearch(added, &tree, compare))
		return NULL;
	vec_push(&arena, &names, added->name);
	return added;
}

int synthetic_assign(const struct hostname *name, struct address *address)
{
	struct synthetic **found = tfind(&(struct synthetic){ name->text }, &tree, compare);
	const struct synthetic *entry = found ? *found : add(name->text);

	if (!entry)
		return -1;
	*address = address_from_v4(&(uint32_t){ htonl(range.first + entry->index) });
	return !found;
}

static const char *name_at(const struct address *address)
{
	uint32_t number;

	memcpy(&number, address->bytes + ADDRESS_V4_OFFSET / 8, sizeof(number));
	number = ntohl(number) - range.first;
	return address_is_v4(address) && number < names.len ? names.items[number] : NULL;
}

/* The sandbox's hosts file gives an --add-host name its real address in place of a synthetic one. */
static const char *pinned_name(const struct endpoint *literal)
{
	struct question by_address = question_about(literal);
	struct hostname name;

	if (!pinned->len || rules_decide(&by_address).allow)
		return NULL;
	vec_each(pin, pinned)
		if (strcmp(pin->value, address_format(&literal->address).text) == 0 &&
		    hostname_parse(pin->key, strlen(pin->key), &name) &&
		    rules_decide(&(struct question){ .name = &name, .port = literal->port }).allow)
			return pin->key;
	return NULL;
}

struct endpoint synthetic_target(const struct address *address, uint16_t port)
{
	struct endpoint target = { .address = *address, .port = port };
	const char *name = name_at(address);

	name = name ? name : pinned_name(&target);
	target.named = name && hostname_parse(name, strlen(name), &target.name);
	return target;
}
