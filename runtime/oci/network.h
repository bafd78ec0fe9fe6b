/* Host rules for a third party's bundle, from its hedgerow.network.* annotations. */
#pragma once

#include "netns/broker/network.h"
#include "runtime/oci/container.h"

/*
 * Fills OPTIONS, and rewrites the container's config so that it has a network namespace of its own and asks
 * the gateway for names. Without the annotations, nothing changes.
 */
int oci_network_plan(struct oci_container *container, struct network_options *options, struct err *err);

/* Fails if a container with host rules has been given another link, as some engines do after create. */
int oci_network_check(const struct oci_container *container, struct err *err);
