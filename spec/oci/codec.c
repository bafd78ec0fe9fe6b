#include "spec/oci/codec.h"

#include <strings.h>

#include "base/text.h"
#include "spec/doc/json.h"
#include "spec/oci/check.h"
#include "spec/oci/shapes.h"

/* A key counts in any case, as it does for the engines. */
static const struct doc *member_of(const struct doc *map, const char *key)
{
	doc_each(member, map)
		if (member->key && strcasecmp(member->key, key) == 0 && member->type != DOC_NULL)
			return member;
	return NULL;
}

/* This comes first, since another version may have other shapes. */
static int check_version(const char *name, const struct doc *version, struct err *err)
{
	if (!version || version->type != DOC_STRING || text_after(version->text, "1."))
		return 0;
	err_msg(err, EINVAL, "%s: ociVersion '%s' is not supported", name, version->text);
	return err_remedy(err, "use a 1.x version, such as " OCI_VERSION);
}

int oci_config_from_doc(struct arena *arena, const char *name, const struct doc *node,
			struct oci_config *config, struct err *err)
{
	*config = (struct oci_config){ 0 };
	TRY(check_version(name, member_of(node, "ociVersion"), err));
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

int oci_process_from_doc(struct arena *arena, const char *name, const struct doc *node,
			 const struct oci_process *first, struct oci_process *process, struct err *err)
{
	*process = (struct oci_process){ .oom_score_adj = first->oom_score_adj };
	TRY(record_read(arena, name, oci_process_shape, node, process, err));
	if (oci_check_process(process, err) < 0)
		return err_prefix(err, "%s", name);
	/* An empty object means no capability at all, which the model cannot tell from silence. */
	if (!member_of(node, "capabilities"))
		process->capabilities = first->capabilities;
	if (!member_of(node, "user"))
		process->user = first->user;
	if (!member_of(node, "noNewPrivileges"))
		process->no_new_privileges = first->no_new_privileges;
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
