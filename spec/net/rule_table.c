/* The storage behind rule_set.h: rules hashed by host pattern and port. */
#include <string.h>

#include "spec/net/internal.h"

/* A key's tag is one of these, or a range's length in bits. */
enum {
	TAG_EXACT = ADDRESS_BITS + 1,
	TAG_APEX,  /* **.name, for the name itself */
	TAG_BELOW, /* *.name and **.name */
	TAG_PORT,  /* plus the port; the key's bytes are then a pointer to the pattern */
};

struct key {
	uint32_t tag, len;
	const void *bytes;
};

struct slot {
	struct key key;
	void *value;
};

struct rule_set {
	struct arena *arena;
	struct slot *slots;
	size_t used, size; /* a power of two */
	bool has_prefix[ADDRESS_BITS + 1], learn;
	struct pattern any;
	struct rule_set *ceiling;
	struct net_rule ceiling_name;
};

/* FNV-1a. Only the user's own rules are stored, so a sandbox cannot pile keys on one slot. */
static size_t key_hash(struct key key)
{
	uint64_t hash = (0xcbf29ce484222325 ^ key.tag) * 0x100000001b3;

	for (size_t at = 0; at < key.len; at++)
		hash = (hash ^ ((const uint8_t *)key.bytes)[at]) * 0x100000001b3;
	return (size_t)(hash ^ hash >> 32);
}

static struct slot *slot_for(const struct rule_set *set, struct key key)
{
	for (size_t at = key_hash(key);; at++) {
		struct slot *slot = &set->slots[at & (set->size - 1)];

		if (!slot->value || (slot->key.tag == key.tag && slot->key.len == key.len &&
				     memcmp(slot->key.bytes, key.bytes, key.len) == 0))
			return slot;
	}
}

static void resize(struct rule_set *set, size_t size)
{
	const struct slot *old = set->slots;
	size_t old_size = set->size;

	set->slots = arena_alloc(set->arena, size * sizeof(*set->slots));
	set->size = size;
	for (size_t at = 0; at < old_size; at++)
		if (old[at].value)
			*slot_for(set, old[at].key) = old[at];
}

static void *find_or_add(struct rule_set *set, struct key key, size_t value_size)
{
	if (set->used * 2 >= set->size)
		resize(set, set->size * 2);

	struct slot *slot = slot_for(set, key);

	if (!slot->value) {
		key.bytes = arena_copy(set->arena, key.bytes, key.len);
		*slot = (struct slot){ key, arena_alloc(set->arena, value_size) };
		set->used++;
	}
	return slot->value;
}

static struct key port_key(const uintptr_t *pattern, uint16_t port)
{
	return (struct key){ TAG_PORT + port, sizeof(*pattern), pattern };
}

static void link_rule(struct rule_set *set, struct rule_link **list, struct rule_link link)
{
	link.next = *list;
	*list = arena_new(set->arena, struct rule_link);
	**list = link;
}

static void pattern_add(struct rule_set *set, struct pattern *pattern, enum rule_list list,
			struct rule_link link)
{
	uintptr_t id = (uintptr_t)pattern;
	struct port_rules *rules =
		link.port ? find_or_add(set, port_key(&id, link.port), sizeof(*rules)) : &pattern->every_port;

	if (list == RULES_ALLOW && !rules->whole[list] && !rules->requests[list])
		link_rule(set, &pattern->allows, link);
	if (link.rule->push.len)
		link_rule(set, &pattern->pushes, link);
	if (net_rule_is_narrow(link.rule)) {
		link_rule(set, &rules->requests[list], link);
		if (list == RULES_ALLOW)
			pattern->restriction = link.rule;
	} else if (!rules->whole[list]) {
		rules->whole[list] = link.rule;
	}
}

static struct pattern *name_pattern(struct rule_set *set, uint32_t tag, const struct hostname *name)
{
	struct pattern *pattern =
		find_or_add(set, (struct key){ tag, name->len, name->text }, sizeof(*pattern));

	pattern->exact = tag == TAG_EXACT;
	return pattern;
}

static struct pattern *range_pattern(struct rule_set *set, const struct address *base, unsigned prefix)
{
	set->has_prefix[prefix] = true;
	return find_or_add(set, (struct key){ prefix, sizeof(*base), base }, sizeof(struct pattern));
}

static void add_parsed(struct rule_set *set, const struct host_rule *host, enum rule_list list,
		       struct rule_link link)
{
	static const struct address loopbacks[] = { { { [10] = 0xff, 0xff, 127, 0, 0, 1 } },
						    { { [15] = 1 } } };

	switch (host->kind) {
	case HOST_EXACT:
		pattern_add(set, name_pattern(set, TAG_EXACT, &host->name), list, link);
		break;
	case HOST_TREE:
		pattern_add(set, name_pattern(set, TAG_APEX, &host->name), list, link);
		__attribute__((fallthrough));
	case HOST_BELOW:
		pattern_add(set, name_pattern(set, TAG_BELOW, &host->name), list, link);
		break;
	case HOST_ANY:
		pattern_add(set, &set->any, list, link);
		break;
	case HOST_RANGE:
		pattern_add(set, range_pattern(set, &host->address, host->prefix), list, link);
		break;
	case HOST_LOCALHOST:
		array_each(loopback, loopbacks)
			pattern_add(set, range_pattern(set, loopback, ADDRESS_BITS), list, link);
		break;
	}
}

struct rule_set *rule_set_new(struct arena *arena, bool learn)
{
	struct rule_set *set = arena_new(arena, struct rule_set);

	*set = (struct rule_set){ .arena = arena, .learn = learn };
	resize(set, 16);
	return set;
}

int rule_set_add(struct rule_set *set, enum rule_list list, const struct net_rule *rule, struct err *err)
{
	struct host_rule host;

	TRY(host_rule_parse_ascii(rule->text, &host, err));

	struct net_rule *kept = arena_new(set->arena, struct net_rule);

	*kept = *rule;
	kept->text = arena_strdup(set->arena, host_rule_format(&host).text);
	kept->origin = rule->origin ? arena_strdup(set->arena, rule->origin) : NULL;
	add_parsed(set, &host, list, (struct rule_link){ .rule = kept, .port = host.port });
	return 0;
}

int rule_set_add_all(struct rule_set *set, enum rule_list list, const struct net_rules *rules,
		     struct err *err)
{
	vec_each(rule, rules)
		TRY(rule_set_add(set, list, rule, err));
	return 0;
}

int rule_set_bound(struct rule_set *set, const struct net_ceiling *ceiling, struct err *err)
{
	if (!ceiling->file)
		return 0;
	set->ceiling = rule_set_new(set->arena, false);
	set->ceiling_name.text = ceiling->file;
	return rule_set_add_all(set->ceiling, RULES_ALLOW, &ceiling->allow, err);
}

const struct rule_set *rule_table_ceiling(const struct rule_set *set, const struct net_rule **name)
{
	*name = &set->ceiling_name;
	return set->ceiling;
}

static void collect(const struct rule_set *set, struct key key, struct patterns *found)
{
	const struct pattern *pattern = slot_for(set, key)->value;

	if (pattern)
		found->items[found->len++] = pattern;
}

void rule_table_for_name(const struct rule_set *set, const struct hostname *name, struct patterns *found)
{
	found->len = 0;
	collect(set, (struct key){ TAG_EXACT, name->len, name->text }, found);
	collect(set, (struct key){ TAG_APEX, name->len, name->text }, found);
	for (uint32_t at = 0; at < name->len; at++)
		if (name->text[at] == '.')
			collect(set, (struct key){ TAG_BELOW, name->len - at - 1, name->text + at + 1 },
				found);
}

void rule_table_for_address(const struct rule_set *set, const struct address *address, struct patterns *found)
{
	struct address judged = address_judged(address);
	int widest = address_is_v4(&judged) ? ADDRESS_V4_OFFSET : 0; /* [::/0] holds no IPv4 */

	found->len = 0;
	for (int prefix = ADDRESS_BITS; prefix >= widest; prefix--) {
		if (!set->has_prefix[prefix])
			continue;

		struct address base = address_masked(&judged, (unsigned)prefix);

		collect(set, (struct key){ (uint32_t)prefix, sizeof(base), &base }, found);
	}
}

const struct pattern *rule_table_any(const struct rule_set *set)
{
	return &set->any;
}

const struct port_rules *rule_table_port(const struct rule_set *set, const struct pattern *pattern,
					 uint16_t port)
{
	static const struct port_rules none;
	uintptr_t id = (uintptr_t)pattern;
	const struct port_rules *rules = slot_for(set, port_key(&id, port))->value;

	return rules ? rules : &none;
}

bool rule_table_learning(const struct rule_set *set)
{
	return set->learn;
}
