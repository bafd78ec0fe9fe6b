/* Hermes's config.yaml: what its terminal tool gives a command. */
#include <strings.h>

#include "base/text.h"
#include "spec/convert/converter.h"

#define TERMINAL_KEYS "backend env_passthrough docker_forward_env timeout"
#define CONTAINER_KEYS TERMINAL_KEYS " docker_image docker_env docker_network container_cpu container_memory"

/*
 * Hermes refuses a URL whose address is private, reserved or in 100.64.0.0/10, which leaves only public
 * ranges. Names still reach real hosts in this one; only its literal addresses are shadowed.
 */
#define PUBLIC_SEEMING_RANGE "25.128.0.0/15"

static int convert_container(struct converter *converter, const struct doc *terminal, bool *network)
{
	const struct doc *image = convert_get(terminal, "docker_image");
	const struct doc *memory = convert_get(terminal, "container_memory");

	converter->policy->env.inherit = INHERIT_NONE;
	if (!image)
		convert_note(converter, terminal,
			     "no docker_image is named, so commands run the host's programs; add 'image'");
	TRY(convert_put(converter, "image", image));
	TRY(convert_put(converter, "env.set", convert_get(terminal, "docker_env")));
	TRY(convert_put(converter, "limits.cpus", convert_get(terminal, "container_cpu")));
	if (memory && (!memory->text || !*memory->text || memory->text[strspn(memory->text, "0123456789.")]))
		return convert_refuse(converter, memory, "expected a number of megabytes", "");
	if (memory)
		TRY(convert_put_text(converter, "limits.memory", memory,
				     arena_printf(converter->arena, "%sm", memory->text)));
	return convert_bool(converter, convert_get(terminal, "docker_network"), network);
}

static int convert_terminal(struct converter *converter, const struct doc *terminal)
{
	const char *backend = doc_get_string(terminal, "backend");
	bool local = !backend || strcasecmp(backend, "local") == 0, network = true;

	if (!backend && doc_get(terminal, "backend"))
		return convert_refuse(converter, doc_get(terminal, "backend"), "expected a backend's name",
				      "write local or docker");
	convert_note_unknown(converter, terminal, local ? TERMINAL_KEYS : CONTAINER_KEYS);
	converter->policy->env.inherit = INHERIT_FILTERED;
	if (local)
		convert_note(converter, NULL,
			     "the local backend can write anywhere; here only the workspace is writable");
	TRY(local ? convert_readable_host(converter) : convert_container(converter, terminal, &network));
	if (!local && strcasecmp(backend, "docker") != 0)
		convert_note(converter, doc_get(terminal, "backend"),
			     "the backend %s has no equivalent: commands run on this machine", backend);
	TRY(convert_put(converter, "env.pass", convert_get(terminal, "env_passthrough")));
	TRY(convert_put(converter, "env.pass", convert_get(terminal, "docker_forward_env")));
	TRY(convert_put(converter, "limits.timeout", convert_get(terminal, "timeout")));
	if (!convert_get(terminal, "timeout") || (!local && !(convert_get(terminal, "container_cpu") &&
							      convert_get(terminal, "container_memory"))))
		convert_note(converter, NULL,
			     "limits that the file leaves to Hermes's defaults are not set; add 'limits'");
	if (!network)
		return 0;
	TRY(convert_open_network(converter, NULL));
	return convert_put_text(converter, "network.stand_in_range", NULL, PUBLIC_SEEMING_RANGE);
}

int convert_hermes(struct converter *converter, const struct doc *root)
{
	const struct doc *terminal, *security;

	TRY(convert_section(converter, root, "terminal", &terminal));
	TRY(convert_section(converter, root, "security", &security));
	TRY(convert_terminal(converter, terminal));
	converter->policy->output.redact = true;
	TRY(convert_put(converter, "output.redact", convert_get(security, "redact_secrets")));
	convert_note_unknown(converter, security, "redact_secrets");
	if (convert_get(root, "approvals"))
		convert_note(converter, doc_get(root, "approvals"),
			     "approvals has no equivalent, and is left out");
	return convert_servers(converter, convert_get(root, "mcp_servers"));
}
