/* The operator's settings. They are in no annotation, since an image or a pod's author can set those. */
#include <sys/stat.h>

#include "runtime/oci/internal.h"
#include "spec/doc/record.h"
#include "spec/doc/yaml.h"

#define SETTINGS "/etc/hedgerow/oci.yaml"

struct settings {
	uint32_t version;
	const char *audit_dir;
};

RECORD(settings_shape, struct settings, RECORD_FIELD(struct settings, version, "version", .required = true),
       RECORD_FIELD(struct settings, audit_dir, "audit_dir", .required = true));

int oci_audit_log(const struct oci_container *container, const char **path, struct err *err)
{
	struct settings settings = { 0 };
	struct doc *root;
	struct stat about;

	*path = NULL;
	if (lstat(SETTINGS, &about) < 0 && errno == ENOENT)
		return 0;
	TRY(yaml_read(container->arena, SETTINGS, &root, err));
	TRY(record_read(container->arena, SETTINGS, &settings_shape, root, &settings, err));
	if (settings.version != 1 || settings.audit_dir[0] != '/')
		return err_msg(err, EINVAL, SETTINGS " needs 'version: 1' and an absolute path in audit_dir");
	*path = arena_printf(container->arena, "%s/%s.jsonl", settings.audit_dir, container->state.id);
	return 0;
}
