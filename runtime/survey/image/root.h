/* The first half of survey_image. */
#pragma once

#include "runtime/survey/survey.h"
#include "spec/request/image_facts.h"

/* Finds the image, or pulls it; fills in its config, layers and ids; and makes the writable layer. */
int survey_image_root(struct surveyor *surveyor, struct image_facts *image);
