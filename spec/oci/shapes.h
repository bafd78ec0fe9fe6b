/* The JSON keys of the model, for spec/doc/record.h. These check types only; see codec.h. */
#pragma once

#include "spec/doc/record.h"

extern const struct record_shape *const oci_config_shape, *const oci_process_shape,
								  *const oci_resources_shape;
