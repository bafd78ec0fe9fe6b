/* --volumes-from. */
#pragma once

#include "spec/request/request.h"

/* Adds those containers' volumes as if -v had named them, so a later start does not need the containers. */
int volumes_inherit(struct arena *arena, struct request *request, struct err *err);
