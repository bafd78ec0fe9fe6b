#include "rootfs-tools/store/fetch.h"
#include "runtime/cli/command.h"

#define FIELD(name) offsetof(struct helper_job, name)

static const struct flag flags[] = {
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "show no progress" },
	{ "platform", 0, "OS/ARCH", flag_string, FIELD(platform), "pull another platform's image" },
	{ "os", 0, "OS", flag_string, FIELD(os) },
	{ "arch", 0, "ARCH", flag_string, FIELD(arch) },
	{ "variant", 0, "VARIANT", flag_string, FIELD(variant) },
	{ "signature-policy", 0, "FILE", flag_path, FIELD(signature_policy) },
	{ "authfile", 0, "FILE", flag_path, FIELD(authfile), "read logins from this file" },
	{ "cert-dir", 0, "FOLDER", flag_path, FIELD(cert_dir), "use these certificates for the registry" },
	{ "tls-verify", 0, NULL, flag_string, FIELD(tls_verify),
	  "with =false, accept HTTP and any certificate" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct helper_job *job = call->options;

	job->verb = "pull";
	vec_each(name, &call->arguments.words) {
		TRY(fetch_whole_name(call->arena, *name, &job->source, call->err));
		TRY(helper_run(job, false, call->err));
	}
	return 0;
}

COMMAND(pull, .name = "pull", .also = "image pull", .usage = "[FLAGS] IMAGE...",
	.summary = "Fetch images from a registry", .flags = { flags },
	.options_size = sizeof(struct helper_job), .min_words = 1, .max_words = ANY_WORDS, .run = run);
