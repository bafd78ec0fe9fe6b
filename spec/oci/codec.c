#include "spec/oci/codec.h"

#include <strings.h>

#include "spec/doc/json.h"
#include "spec/oci/check.h"
#include "spec/oci/shapes.h"

int oci_config_from_doc(struct arena *arena, const char *name, const struct doc *node,
			struct oci_config *config, struct err *err)
{
	*config = (struct oci_config){ 0 };
	TRY(record_read(arena, name, oci_config_shape, node, config, err));
	return oci_check_config(config, err) < 0 ? err_prefix(err, "%s", name) : 0;
}

int oci_config_read(struct arena *arena, const char *path, struct oci_config *config, struct err *err)
{
	struct doc *root;

	TRY(json_read(arena, AT_FDCWD, path, OCI_FILE_MAX, &root, err));
	return oci_config_from_doc(arena, path, root, config, err);
}

struct doc *oci_config_to_doc(struct arena *arena, const struct oci_config *config)
{
	struct oci_config copy = *config;

	if (!copy.version)
		copy.version = OCI_VERSION;
	return record_write(arena, NULL, NULL, oci_config_shape, &copy);
}

/* An empty object means no capability at all, which the model cannot tell from silence. */
static bool names_capabilities(const struct doc *process)
{
	doc_each(member, process)
		if (strcasecmp(member->key, "capabilities") == 0 && member->type != DOC_NULL)
			return true;
	return false;
}

int oci_process_from_doc(struct arena *arena, const char *name, const struct doc *node,
			 const struct oci_process *first, struct oci_process *process, struct err *err)
{
	*process = (struct oci_process){ .oom_score_adj = first->oom_score_adj };
	TRY(record_read(arena, name, oci_process_shape, node, process, err));
	if (oci_check_process(process, err) < 0)
		return err_prefix(err, "%s", name);
	if (!names_capabilities(node))
		process->capabilities = first->capabilities;
	if (!process->rlimits.len)
		process->rlimits = first->rlimits;
	if (!process->apparmor_profile)
		process->apparmor_profile = first->apparmor_profile;
	if (!process->selinux_label)
		process->selinux_label = first->selinux_label;
	return 0;
}

int oci_resources_from_doc(struct arena *arena, const char *name, const struct doc *node,
			   struct oci_resources *resources, struct err *err)
{
	*resources = (struct oci_resources){ 0 };
	TRY(record_read(arena, name, oci_resources_shape, node, resources, err));
	return oci_check_resources(resources, err) < 0 ? err_prefix(err, "%s", name) : 0;
}
