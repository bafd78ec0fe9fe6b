/* What the text under each key may be. */
#pragma once

#include "spec/policy/fields.h"

field_check check_host_rule, check_method, check_request_path;
field_check check_publish, check_upstream_proxy, check_stand_in_range;
field_check check_path;
field_check check_name, check_name_pattern, check_state_name;
