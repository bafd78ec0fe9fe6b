#include <pthread.h>

#include "netns/forwarder/report.h"
#include "netns/ssh_agent/internal.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct arena arena;
static struct strlist told;

void tell(const struct use *use, const char *line)
{
	pthread_mutex_lock(&lock);
	bool novel = line && told.len < NOTICES_MAX && !strlist_has(&told, line);

	if (novel) {
		vec_push(&arena, &told, arena_strdup(&arena, line));
		report_notice("%s", line);
	}
	if (use)
		audit_decision(&(struct audit_decision){
			.event = AUDIT_SSH,
			.host = use->host,
			.port = use->port,
			.reason = use->reason,
			.allow = use->allow,
			.novel = novel,
			.more = { { "action", use->action }, { "key", use->key }, { "user", use->user } } });
	pthread_mutex_unlock(&lock);
}

/* The lock is kept, since the process ends. */
void tell_finish(void)
{
	pthread_mutex_lock(&lock);
	audit_finish();
}
