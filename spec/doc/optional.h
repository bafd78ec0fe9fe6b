/* Scalars whose absence differs from zero. The zero value is absent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct opt_int {
	bool set;
	int64_t value;
};

struct opt_uint {
	bool set;
	uint64_t value;
};

struct opt_bool {
	bool set, value;
};
