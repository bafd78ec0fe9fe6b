/* The addresses that stand for names inside the sandbox. A name keeps its own for the whole run. */
#pragma once

#include "spec/net/endpoint.h"
#include "spec/net/net_config.h"

int synthetic_init(const struct net_config *config, struct err *err);

/* 1 if NAME has only now been given its address, 0 if it had it, and -1 if none is left. */
int synthetic_assign(const struct hostname *name, struct address *address);

/* The name that ADDRESS stands for; or ADDRESS itself, if it is not synthetic. */
struct endpoint synthetic_target(const struct address *address, uint16_t port);
