#include "spec/net/net_config.h"

#include "base/text.h"
#include "spec/net/host_rule.h"
#include "spec/net/publish.h"
#include "spec/net/synthetic_range.h"
#include "spec/net/upstream.h"

struct annotation_use {
	struct arena *arena;
	const struct pair *pair;
	void *field;
	struct err *err;
};

static int read_rules(const struct annotation_use *use)
{
	struct strlist texts = strlist_split(use->arena, use->pair->value, ',');
	struct host_rule rule;

	vec_each(text, &texts) {
		TRY(host_rule_parse(*text, &rule, use->err));
		vec_push(use->arena, (struct net_rules *)use->field,
			 { arena_strdup(use->arena, host_rule_format(&rule).text), use->pair->key });
	}
	return 0;
}

static int read_publish(const struct annotation_use *use)
{
	struct strlist texts = strlist_split(use->arena, use->pair->value, ',');
	struct publish publish;

	vec_each(text, &texts)
		TRY(publish_parse(*text, &publish, use->err));
	strlist_extend(use->arena, use->field, &texts);
	return 0;
}

static int read_upstream(const struct annotation_use *use)
{
	struct upstream upstream;

	*(const char **)use->field = use->pair->value;
	return upstream_parse(use->pair->value, &upstream, use->err);
}

static int read_range(const struct annotation_use *use)
{
	struct synthetic_range range;

	*(const char **)use->field = use->pair->value;
	return synthetic_range_parse(use->pair->value, &range, use->err);
}

static int refuse_requests(const struct annotation_use *use)
{
	err_msg(use->err, ENOTSUP, "a bundle cannot carry rules with methods or paths, or with push");
	return err_remedy(use->err, "start the policy with 'hedgerow run'");
}

static const struct {
	const char *key;
	int (*read)(const struct annotation_use *use);
	size_t offset;
} known[] = {
	{ ANNOTATION_NETWORK "allow", read_rules, offsetof(struct net_config, allow) },
	{ ANNOTATION_NETWORK "deny", read_rules, offsetof(struct net_config, deny) },
	{ ANNOTATION_NETWORK "publish", read_publish, offsetof(struct net_config, publish) },
	{ ANNOTATION_NETWORK "upstream_proxy", read_upstream, offsetof(struct net_config, upstream_proxy) },
	{ ANNOTATION_NETWORK "stand_in_range", read_range, offsetof(struct net_config, stand_in_range) },
	{ ANNOTATION_NETWORK "requests", refuse_requests },
};

static int read_annotation(struct arena *arena, const struct pair *pair, struct net_config *config,
			   struct err *err)
{
	struct nearest nearest = { .typed = pair->key };

	array_each(row, known) {
		struct annotation_use use = { arena, pair, (char *)config + row->offset, err };

		if (streq(row->key, pair->key))
			return row->read(&use) < 0 ? err_prefix(err, "annotation %s", pair->key) : 0;
		nearest_offer(&nearest, row->key);
	}
	err_msg(err, EINVAL, "unknown annotation %s", pair->key);
	return nearest.best ? err_remedy(err, "did you mean %s?", nearest.best) : -EINVAL;
}

int net_config_from_annotations(struct arena *arena, const struct pairlist *annotations,
				struct net_config *config, struct err *err)
{
	int found = 0;

	vec_each(pair, annotations) {
		if (!text_after(pair->key, ANNOTATION_NETWORK))
			continue;
		TRY(read_annotation(arena, pair, config, err));
		found = 1;
	}
	return found;
}

/* A rule with methods or paths goes to NARROW, so that no reader takes it for one that opens its host. */
static struct strlist rule_texts(struct arena *arena, const struct net_rules *rules, struct strlist *narrow)
{
	struct strlist whole = { 0 };

	vec_each(rule, rules)
		vec_push(arena, net_rule_is_narrow(rule) ? narrow : &whole, rule->text);
	return whole;
}

static void add_list(struct arena *arena, struct pairlist *annotations, const char *key,
		     const struct strlist *texts)
{
	if (texts->len)
		vec_push(arena, annotations, { key, strlist_join(arena, texts, ",") });
}

int net_config_to_annotations(struct arena *arena, const struct net_config *config,
			      struct pairlist *annotations, struct err *err)
{
	struct strlist narrow = { 0 };
	struct strlist allow = rule_texts(arena, &config->allow, &narrow);
	struct strlist deny = rule_texts(arena, &config->deny, &narrow);
	struct upstream upstream;

	add_list(arena, annotations, ANNOTATION_NETWORK "allow", &allow);
	add_list(arena, annotations, ANNOTATION_NETWORK "deny", &deny);
	add_list(arena, annotations, ANNOTATION_NETWORK "requests", &narrow);
	add_list(arena, annotations, ANNOTATION_NETWORK "publish", &config->publish);
	if (config->stand_in_range)
		vec_push(arena, annotations, { ANNOTATION_NETWORK "stand_in_range", config->stand_in_range });
	if (!config->upstream_proxy)
		return 0;
	TRY(upstream_parse(config->upstream_proxy, &upstream, err));
	vec_push(arena, annotations,
		 { ANNOTATION_NETWORK "upstream_proxy",
		   arena_strdup(arena, upstream_format(&upstream).text) });
	return 0;
}

static void copy_rules(struct arena *arena, struct net_rules *rules)
{
	struct net_rules copy = { 0 };

	vec_each(rule, rules)
		vec_push(arena, &copy,
			 { arena_strdup(arena, rule->text),
			   rule->origin ? arena_strdup(arena, rule->origin) : NULL,
			   strlist_copy(arena, &rule->methods), strlist_copy(arena, &rule->paths),
			   strlist_copy(arena, &rule->push) });
	*rules = copy;
}

struct net_config *net_config_copy(struct arena *arena, const struct net_config *config)
{
	struct net_config *copy = arena_new(arena, struct net_config);

	*copy = *config;
	copy_rules(arena, &copy->allow);
	copy_rules(arena, &copy->deny);
	copy_rules(arena, &copy->ceiling.allow);
	copy_rules(arena, &copy->secret_hosts);
	copy->publish = strlist_copy(arena, &config->publish);
	copy->upstream_proxy = NULL;
	copy->stand_in_range = config->stand_in_range ? arena_strdup(arena, config->stand_in_range) : NULL;
	copy->pinned = (struct pairlist){ 0 };
	vec_each(pin, &config->pinned)
		vec_push(arena, &copy->pinned,
			 { arena_strdup(arena, pin->key), arena_strdup(arena, pin->value) });
	return copy;
}
