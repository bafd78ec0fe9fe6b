/* Turns surveyed volumes into mounts. */
#pragma once

#include "spec/compile/compile.h"
#include "spec/request/image_facts.h"

/* Appends the volume's mount, and straight after it those that protect paths in it. */
void compile_volume(struct compiler *compiler, const struct surveyed_volume *volume);
