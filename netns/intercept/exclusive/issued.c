#include "base/text.h"
#include "netns/intercept/exclusive/internal.h"
#include "spec/git/hash.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct issue {
	struct digest use, note;
} ring[ISSUED_MAX];
static size_t added;

/* No part of SCOPE holds a line break. */
static struct digest digest_of(const char *scope, struct bytes value)
{
	struct git_id hash = git_hash(GIT_SHA256_LEN, bytes_of(scope), value.len ? value : bytes_of(""));
	struct digest digest;

	memcpy(digest.bytes, hash.bytes, sizeof(digest.bytes));
	return digest;
}

static const char *url_scope(struct arena *arena, const char *kind, const struct web_address *url)
{
	return arena_printf(arena, "%s\n%s\n%s%s\n", kind, endpoint_format(&url->host).text,
			    bytes_copy(arena, url->path).data, bytes_copy(arena, url->query).data);
}

struct digest use_of_cookie(struct arena *arena, const char *domain, bool secure, struct bytes pair)
{
	return digest_of(arena_printf(arena, "cookie\n%s\n%d\n", domain, secure), pair);
}

struct digest use_of_url(struct arena *arena, const struct web_address *url, struct bytes method)
{
	return digest_of(url_scope(arena, "url", url), http_is(method, "HEAD") ? bytes_of("GET") : method);
}

struct digest use_of_header(struct arena *arena, const struct web_address *url, const struct field *field)
{
	const char *name = text_lower((char *)bytes_copy(arena, field->name).data);

	return digest_of(arena_printf(arena, "%s%s\n", url_scope(arena, "header", url), name), field->value);
}

struct digest use_of_realm(struct arena *arena, const struct web_address *url)
{
	return digest_of(arena_printf(arena, "realm\n%s\n", endpoint_format(&url->host).text), url->path);
}

struct digest use_of_registry(struct arena *arena, const struct endpoint *host)
{
	return digest_of(arena_printf(arena, "registry\n%s\n", endpoint_format(host).text), bytes_of(""));
}

struct digest use_of_bearer(struct arena *arena, struct digest registry, struct bytes token)
{
	struct git_id id = { 0 };

	memcpy(id.bytes, registry.bytes, sizeof(registry.bytes));
	return digest_of(arena_printf(arena, "bearer\n%s\n", git_id_text(arena, id, sizeof(registry.bytes))),
			 token);
}

/* One in the older half moves to the front, so that what is in use stays. */
static struct issue *find(struct digest use)
{
	for (size_t age = 0; age < added && age < ISSUED_MAX; age++) {
		struct issue *entry = &ring[(added - 1 - age) % ISSUED_MAX];

		if (memcmp(&entry->use, &use, sizeof(use)) == 0)
			return age < ISSUED_MAX / 2
				       ? entry
				       : memmove(&ring[added++ % ISSUED_MAX], entry, sizeof(*entry));
	}
	return NULL;
}

void issued_add(struct digest use, const struct digest *note)
{
	pthread_mutex_lock(&lock);
	*(find(use) ?: &ring[added++ % ISSUED_MAX]) = (struct issue){ use, note ? *note : use };
	pthread_mutex_unlock(&lock);
}

bool issued_has(struct digest use, struct digest *note)
{
	pthread_mutex_lock(&lock);
	const struct issue *entry = find(use);

	if (entry && note)
		*note = entry->note;
	pthread_mutex_unlock(&lock);
	return entry;
}
