/* The specification's rules for values, beyond their JSON types. Each also makes empty optional strings NULL.
 */
#pragma once

#include "spec/oci/config.h"

int oci_check_config(struct oci_config *config, struct err *err);
int oci_check_process(struct oci_process *process, struct err *err);
int oci_check_resources(struct oci_resources *resources, struct err *err);
