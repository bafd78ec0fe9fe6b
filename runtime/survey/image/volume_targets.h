/* Where volumes go in an image. A link on the way could send one to one place and its protections to another.
 */
#pragma once

#include "runtime/survey/survey.h"
#include "spec/paths/volume.h"

/* Follows the image's links in each target. */
int volume_targets_resolve(const struct surveyor *surveyor, struct volumes *volumes);

/* For a volume with protections. A target inside another volume lies among host files, and must pass no link.
 */
int volume_target_check(const struct surveyor *surveyor, const struct volumes *volumes,
			const struct volume *volume);
