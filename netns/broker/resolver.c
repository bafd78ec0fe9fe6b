/* Looks names up with the host's resolver, each on its own thread, so that a slow one delays no other. */
#include <fcntl.h>
#include <ifaddrs.h>
#include <malloc.h>
#include <netdb.h>
#include <resolv.h>
#include <string.h>

#include "base/cleanup.h"
#include "netns/broker/internal.h"
#include "netns/confine/helper.h"
#include "netns/wire/dns.h"

struct job {
	int channel;
	const char *pin; /* the address that the user gave the name; or NULL */
	struct resolution resolution;
};

struct fetch {
	int stream;
	struct record_query query;
	uint8_t reply[1 + DNS_MESSAGE_MAX];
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

static bool hosts_file_lists(const char *name)
{
	FILE *file = fopen(_PATH_HOSTS, "re");
	auto_free char *line = NULL;
	bool listed = false;

	for (size_t size = 0; file && !listed && getline(&line, &size, file) > 0;) {
		char *rest = line;

		*strchrnul(line, '#') = '\0';
		for (const char *word; !listed && (word = strsep(&rest, " \t\r\n"));)
			listed = strcasecmp(word, name) == 0;
	}
	if (file)
		fclose(file);
	return listed;
}

/*
 * libc's search is turned off in this thread's resolver state. systemd-resolved has its own, for names of one
 * label, and only a last dot stops that. With the dot, a name would not match its line in the hosts file.
 */
static int find_addresses(const struct host_query *query, struct addrinfo **found)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const char *name = query->host.name.text;
	char spelled[HOSTNAME_MAX + 2];

	if (query->scope == SCOPE_SEARCHED)
		return getaddrinfo(name, NULL, &hints, found);
	if (query->scope == SCOPE_LOCAL && !hosts_file_lists(name))
		return EAI_NONAME;
	if (res_init() < 0)
		return EAI_AGAIN;
	_res.options = (_res.options & ~(unsigned long)(RES_DEFNAMES | RES_DNSRCH)) | RES_NOALIASES;
	snprintf(spelled, sizeof(spelled), "%s%s", name,
		 strchr(name, '.') || hosts_file_lists(name) ? "" : ".");
	return getaddrinfo(spelled, NULL, &hints, found);
}

/* The families take turns, so that a broken one costs one attempt. */
static void resolve_name(struct resolution *resolution)
{
	struct addrinfo *found;
	int r = find_addresses(&resolution->asked, &found);

	if (r) {
		resolution->absence = r == EAI_NONAME	? ABSENT_NAME
				      : r == EAI_NODATA ? ABSENT_RECORD
							: ABSENT_ANSWER;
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
	else if (resolution->asked.host.named)
		resolve_name(resolution);
	else
		resolution->items[resolution->count++].address = resolution->asked.host.address;
	if (resolution->count)
		mark_own(resolution);
	msg_send(job->channel, EVENT_RESOLVED, resolution, sizeof(*resolution));
	return NULL;
}

static bool start_thread(void *(*run)(void *job), void *job)
{
	/* A heap for each thread would stay in memory after it. */
	mallopt(M_ARENA_MAX, 1);
	return helper_start_thread(run, job);
}

int resolver_start(int channel, void *pinned, const void *query)
{
	auto_free struct job *job = calloc(1, sizeof(*job));

	if (!job)
		return -ENOMEM;
	job->channel = channel;
	struct host_query *asked = memcpy(&job->resolution.asked, query, sizeof(*asked));

	asked->host.name.text[HOSTNAME_MAX] = '\0';
	job->pin = asked->host.named ? pairlist_get(pinned, asked->host.name.text) : NULL;
	if (start_thread(run_job, job)) {
		job = NULL;
		return 0;
	}
	fail(&job->resolution, "no thread can be started to resolve it");
	return msg_send(channel, EVENT_RESOLVED, &job->resolution, sizeof(job->resolution));
}

/* res_nquery applies no search domain, so only the name that was allowed leaves. The forwarder parses the
 * answer. */
static void *run_fetch(void *argument)
{
	auto_free struct fetch *fetch = argument;
	auto_fd int stream = fetch->stream;
	struct __res_state state = { 0 };

	if (res_ninit(&state) < 0)
		return NULL;
	int len = res_nquery(&state, fetch->query.name.text, C_IN, fetch->query.type, fetch->reply + 1,
			     DNS_MESSAGE_MAX);

	fetch->reply[0] = len > 0				? ABSENT_NOTHING
			  : state.res_h_errno == HOST_NOT_FOUND ? ABSENT_NAME
			  : state.res_h_errno == NO_DATA	? ABSENT_RECORD
								: ABSENT_ANSWER;
	res_nclose(&state);
	if (len <= DNS_MESSAGE_MAX)
		send(stream, fetch->reply, len > 0 ? (size_t)len + 1 : 1, MSG_NOSIGNAL);
	return NULL;
}

int resolver_fetch(int stream, void *pinned, const void *query)
{
	auto_free struct fetch *fetch = malloc(sizeof(*fetch));

	(void)pinned;
	if (!fetch)
		return -ENOMEM;
	memcpy(&fetch->query, query, sizeof(fetch->query));
	fetch->query.name.text[HOSTNAME_MAX] = '\0';
	if (!dns_is_fetched(fetch->query.type))
		return -EBADMSG;
	fetch->stream = fcntl(stream, F_DUPFD_CLOEXEC, 0);
	if (fetch->stream >= 0 && start_thread(run_fetch, fetch))
		fetch = NULL;
	else
		fd_close(&fetch->stream);
	return 0;
}

void resolver_read_search_list(struct search_list *list)
{
	struct __res_state state = { 0 };

	memset(list, 0, sizeof(*list));
	if (res_ninit(&state) < 0)
		return;
	list->ndots = state.ndots;
	for (char **domain = state.dnsrch; *domain && list->count < ARRAY_LEN(list->domains); domain++)
		list->count += hostname_parse(*domain, strlen(*domain), &list->domains[list->count]);
	res_nclose(&state);
}
