/* What the interceptor is to be told of the host. */
#pragma once

#include "netns/intercept/launch.h"
#include "runtime/survey/survey.h"
#include "spec/request/intercept_facts.h"

struct setup_entry {
	enum setup_item kind;
	const char *text;
};

struct setup_entries VEC_OF(struct setup_entry);

/* Finds the sandbox's trust stores, and adds the certificates that the interceptor and the clients trust. */
int intercept_survey_trust(struct surveyor *surveyor, struct intercept_facts *facts,
			   struct setup_entries *setup);

/* Leaves COMMAND as it is if the credential is optional and its program is not installed. */
int intercept_survey_command(const struct surveyor *surveyor, const struct credential *credential,
			     struct host_command *command);
