/* Looks names up with the host's resolver, each on its own thread, so that a slow one delays no other. */
#include <ifaddrs.h>
#include <malloc.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/broker/internal.h"

enum {
	THREAD_STACK = 512 * 1024
};

struct job {
	int channel;
	const char *pin; /* the address that the user gave the name; or NULL */
	struct resolution resolution;
};

static void fail(struct resolution *resolution, const char *why)
{
	resolution->count = 0;
	snprintf(resolution->failure, sizeof(resolution->failure), "%s", why);
}

/* The next address of *LIST that is, or is not, of FAMILY. */
static bool take_address(const struct addrinfo **list, int family, bool same, struct resolution *resolution)
{
	while (*list && ((*list)->ai_family == family) != same)
		*list = (*list)->ai_next;
	if (!*list || resolution->count == RESOLVED_MAX)
		return false;
	resolution->count +=
		address_from_socket((*list)->ai_addr, &resolution->items[resolution->count].address, NULL);
	*list = (*list)->ai_next;
	return true;
}

/* The families take turns, so that a broken one costs one attempt. */
static void resolve_name(struct resolution *resolution)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int r = getaddrinfo(resolution->host.name.text, NULL, &hints, &found);

	if (r) {
		fail(resolution, r == EAI_NONAME  ? "no such name"
				 : r == EAI_AGAIN ? "the host's resolver does not answer"
						  : gai_strerror(r));
		return;
	}
	const struct addrinfo *preferred = found, *others = found;

	for (bool more = true; more;) {
		more = take_address(&preferred, found->ai_family, true, resolution);
		more = take_address(&others, found->ai_family, false, resolution) || more;
	}
	freeaddrinfo(found);
}

static void mark_own(struct resolution *resolution)
{
	struct ifaddrs *interfaces;
	struct address own;

	if (getifaddrs(&interfaces) < 0) {
		fail(resolution, "the host's own addresses cannot be listed");
		return;
	}
	for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
		if (!interface->ifa_addr || !address_from_socket(interface->ifa_addr, &own, NULL))
			continue;
		for (struct host_address *item = resolution->items;
		     item < resolution->items + resolution->count; item++) {
			struct address judged = address_judged(&item->address);

			item->own |= address_equal(&own, &item->address) || address_equal(&own, &judged);
		}
	}
	freeifaddrs(interfaces);
}

static void *run_job(void *argument)
{
	auto_free struct job *job = argument;
	struct resolution *resolution = &job->resolution;

	if (job->pin)
		resolution->count = address_parse(job->pin, strlen(job->pin), &resolution->items[0].address);
	else if (resolution->host.named)
		resolve_name(resolution);
	else
		resolution->items[resolution->count++].address = resolution->host.address;
	if (resolution->count)
		mark_own(resolution);
	msg_send(job->channel, EVENT_RESOLVED, resolution, sizeof(*resolution));
	return NULL;
}

static bool start_thread(struct job *job)
{
	pthread_attr_t attributes;
	pthread_t thread;

	/* A heap for each thread would stay in memory after it. */
	mallopt(M_ARENA_MAX, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	int r = pthread_create(&thread, &attributes, run_job, job);

	pthread_attr_destroy(&attributes);
	return r == 0;
}

int resolver_start(int channel, void *pinned, const void *host)
{
	auto_free struct job *job = calloc(1, sizeof(*job));

	if (!job)
		return -ENOMEM;
	job->channel = channel;
	memcpy(&job->resolution.host, host, sizeof(job->resolution.host));
	job->resolution.host.name.text[HOSTNAME_MAX] = '\0';
	job->pin = job->resolution.host.named ? pairlist_get(pinned, job->resolution.host.name.text) : NULL;
	if (start_thread(job)) {
		job = NULL;
		return 0;
	}
	fail(&job->resolution, "no thread can be started to resolve it");
	return msg_send(channel, EVENT_RESOLVED, &job->resolution, sizeof(job->resolution));
}
