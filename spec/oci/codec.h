/*
 * config.json to and from the model. Unknown properties are ignored; a known one that we cannot honour is an
 * error. What is read has been checked against the specification's own rules, and an optional string that was
 * empty is NULL.
 */
#pragma once

#include "spec/doc/doc.h"
#include "spec/oci/config.h"

/* The version that we write. Any 1.x is read. */
#define OCI_VERSION "1.2.0"

enum {
	OCI_FILE_MAX = 16 << 20
};

int oci_config_read(struct arena *arena, const char *path, struct oci_config *config, struct err *err);
/* NAME is for messages. */
int oci_config_from_doc(struct arena *arena, const char *name, const struct doc *node,
			struct oci_config *config, struct err *err);
struct doc *oci_config_to_doc(struct arena *arena, const struct oci_config *config);

/* A process for exec. Where it is silent on its user, privileges, limits or labels, it gets FIRST's. */
int oci_process_from_doc(struct arena *arena, const char *name, const struct doc *node,
			 const struct oci_process *first, struct oci_process *process, struct err *err);

/* The limits for an update. */
int oci_resources_from_doc(struct arena *arena, const char *name, const struct doc *node,
			   struct oci_resources *resources, struct err *err);
