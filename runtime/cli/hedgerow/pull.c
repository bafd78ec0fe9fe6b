#include "rootfs-tools/store/helper.h"
#include "runtime/cli/command.h"

#define FIELD(name) offsetof(struct helper_job, name)

static const struct flag flags[] = {
	{ "quiet", 'q', NULL, flag_bool, FIELD(quiet), "show no progress" },
	{ "platform", 0, "OS/ARCH", flag_string, FIELD(platform), "pull another platform's image" },
	{ "authfile", 0, "FILE", flag_string, FIELD(authfile), "read logins from this file" },
	{ "cert-dir", 0, "FOLDER", flag_string, FIELD(cert_dir), "use these certificates for the registry" },
	{ "tls-verify", 0, NULL, flag_string, FIELD(tls_verify),
	  "with =false, accept HTTP and any certificate" },
	{ 0 },
};

static int run(const struct invocation *call)
{
	struct helper_job *job = call->options;

	job->verb = "pull";
	vec_each(name, &call->arguments.words) {
		job->source = *name;
		TRY(helper_run(job, false, call->err));
	}
	return 0;
}

COMMAND(pull, .name = "pull", .usage = "[FLAGS] IMAGE...", .summary = "Fetch images from a registry",
	.flags = { flags }, .options_size = sizeof(struct helper_job), .min_words = 1, .max_words = ANY_WORDS,
	.run = run);
