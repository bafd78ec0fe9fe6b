/* Finds the certificates that the host trusts, and the trust stores that the sandbox's clients will read. */
#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/dir.h"
#include "base/path.h"
#include "base/text.h"
#include "runtime/survey/credentials/credentials.h"
#include "runtime/survey/image/image.h"
#include "runtime/trust/inputs.h"
#include "spec/env/env.h"
#include "spec/paths/facts.h"

static const char *const bundle_paths[] = {
	"/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Alpine, Arch */
	"/etc/pki/tls/certs/ca-bundle.crt",   /* Fedora, RHEL */
	"/etc/ssl/ca-bundle.pem",	      /* SUSE */
	"/etc/ssl/cert.pem",
};

static const char *const java_paths[] = {
	"/etc/ssl/certs/java/cacerts",
	"/etc/pki/java/cacerts",
};

struct search {
	struct surveyor *surveyor;
	struct setup_entries *setup;
	const struct image_files *image; /* NULL on the host's files */
	struct strlist seen;
	struct strlist chosen; /* by variables, to say which servers get the real credentials */
};

/* The interceptor reads it: it may hold a private key too, of which the sandbox's first process should have
 * no copy. */
static void add_host_file(const struct search *search, enum setup_item kind, const char *path)
{
	vec_push(search->surveyor->arena, search->setup, { kind, "" });
	vec_push(search->surveyor->arena, search->setup, { SETUP_TRUST_FILE, path });
}

/* The path of a regular file in the sandbox's root, with no link in it; or NULL. */
static const char *find_inside(const struct search *search, const char *path)
{
	struct arena *arena = search->surveyor->arena;
	struct layer_file file;
	char real[PATH_MAX];
	struct err unused;

	if (!search->image)
		return realpath(path, real) && stat(real, &file.about) == 0 && S_ISREG(file.about.st_mode)
			       ? arena_strdup(arena, real)
			       : NULL;
	return image_files_find(arena, search->image, path, &file, &unused) == 0 && file.layer &&
			       S_ISREG(file.about.st_mode)
		       ? file.path
		       : NULL;
}

static void keep_client_trust(struct search *search, enum setup_item kind, const char *path)
{
	struct surveyor *surveyor = search->surveyor;
	const char *text;

	if (kind != SETUP_TRUST_EXTRA && strlist_has(&search->seen, path))
		return;
	vec_push(surveyor->arena, &search->seen, path);
	if (!search->image)
		add_host_file(search, kind, path);
	else if (image_files_read(surveyor->arena, search->image, path, &text, surveyor->err) == 0)
		vec_push(surveyor->arena, search->setup, { kind, text });
}

static void find_upstream_trust(struct search *search)
{
	const char *path = env_launcher_value(search->surveyor->facts, "SSL_CERT_FILE");

	if (path && access(path, F_OK) == 0)
		vec_push(search->surveyor->arena, &search->chosen, path);
	for (size_t at = 0; !(path && *path) && at < ARRAY_LEN(bundle_paths); at++)
		path = access(bundle_paths[at], F_OK) == 0 ? bundle_paths[at] : NULL;
	if (path)
		add_host_file(search, SETUP_TRUST_UPSTREAM, path);
	if (path && !search->image)
		vec_push(search->surveyor->arena, &search->seen, path);
}

/* As node does, it passes over a file that cannot be read. */
static void find_upstream_extra(struct search *search)
{
	const char *path = env_launcher_value(search->surveyor->facts, TRUST_EXTRA_VARIABLE);
	struct stat about;

	if (!path || stat(path, &about) < 0 || !S_ISREG(about.st_mode) || access(path, R_OK) < 0)
		return;
	add_host_file(search, SETUP_TRUST_UPSTREAM, path);
	vec_push(search->surveyor->arena, &search->chosen, path);
}

/* As OpenSSL does, it takes only the names that "openssl rehash" makes, and passes over what is missing. */
static void add_upstream_folder(struct search *search, const char *path)
{
	struct stat about;
	int r;

	dir_each(entry, AT_FDCWD, path, 0, r)
		if (strspn(entry.name, "0123456789abcdef") == 8 &&
		    fnmatch(".[0-9]*", entry.name + 8, 0) == 0 &&
		    fstatat(entry.folder, entry.name, &about, 0) == 0 && S_ISREG(about.st_mode) &&
		    faccessat(entry.folder, entry.name, R_OK, 0) == 0) {
			const char *file = path_join(search->surveyor->arena, path, entry.name);

			add_host_file(search, SETUP_TRUST_UPSTREAM, file);
			vec_push(search->surveyor->arena, &search->chosen, file);
		}
}

static void find_upstream_folders(struct search *search)
{
	const char *list = env_launcher_value(search->surveyor->facts, "SSL_CERT_DIR");
	struct strlist folders = strlist_split(search->surveyor->arena, list ? list : "", ':');

	vec_each(folder, &folders)
		add_upstream_folder(search, *folder);
}

static void find_store(const struct search *search, const char *path, struct strlist *stores)
{
	const char *found = find_inside(search, path);

	if (found && !strlist_has(stores, found))
		vec_push(search->surveyor->arena, stores, found);
}

/* compile_intercept sets these variables anew, so what they named goes into the new files. */
static void keep_variables_trust(struct search *search)
{
	struct surveyor *surveyor = search->surveyor;
	struct env_variables variables = env_decide(surveyor->arena, surveyor->request, surveyor->facts);

	vec_each(variable, &variables)
		for (const char *const *name = trust_variables; *name; name++)
			if (variable->enters && !variable->untrusted && streq(variable->name, *name))
				keep_client_trust(search,
						  streq(*name, TRUST_EXTRA_VARIABLE) ? SETUP_TRUST_EXTRA
										     : SETUP_TRUST_CLIENT,
						  path_absolute(surveyor->arena, surveyor->facts->cwd,
								variable->value));
}

/* 1 for a folder, 0 if it is absent, and -1 for anything else. */
static int image_folder(const struct search *search, const char *folder, const char *name)
{
	struct arena *arena = search->surveyor->arena;
	struct layer_file file;

	if (image_files_find(arena, search->image, path_join(arena, folder, name), &file,
			     &(struct err){ 0 }) < 0)
		return -1;
	return !file.layer ? 0 : S_ISDIR(file.about.st_mode) ? 1 : -1;
}

/* A mount point is made only where it stays out of the user's own files. */
static const char *find_image_nss_folder(const struct search *search)
{
	const struct facts *facts = search->surveyor->facts;
	const char *home = path_absolute(search->surveyor->arena, "/", facts->image->account.home);
	const char *folder = path_join(search->surveyor->arena, home, NSS_FOLDER);

	vec_each(volume, &facts->files->volumes)
		if (path_within(folder, volume->target) || path_within(volume->target, folder))
			return NULL;
	if (facts->image->direct || image_folder(search, home, ".") < 1 ||
	    image_folder(search, home, ".pki") < 0 || image_folder(search, home, NSS_FOLDER) < 0 ||
	    image_folder(search, home, ".local/share/pki") != 0)
		return NULL;
	return folder;
}

int intercept_survey_trust(struct surveyor *surveyor, struct intercept_facts *facts,
			   struct setup_entries *setup)
{
	auto_image_files struct image_files image = { .dir = -1 };
	struct search search = { surveyor, setup, surveyor->facts->image ? &image : NULL };

	if (search.image)
		TRY(image_files_open(surveyor->arena, surveyor->facts->image, &image, surveyor->err));
	/* A mount in an image's home would keep an inner sandbox from laying an overlay on that. */
	if (!search.image)
		facts->nss_folder = surveyor->facts->files->nss_folder;
	else if (!surveyor->request->policy.nested)
		facts->nss_folder = find_image_nss_folder(&search);
	facts->nss_folder_is_new =
		search.image && facts->nss_folder && image_folder(&search, facts->nss_folder, ".") == 0;
	find_upstream_trust(&search);
	find_upstream_folders(&search);
	find_upstream_extra(&search);
	array_each(path, bundle_paths)
		find_store(&search, *path, &facts->system_bundles);
	array_each(path, java_paths)
		find_store(&search, *path, &facts->system_java);
	vec_each(path, &facts->system_bundles)
		keep_client_trust(&search, SETUP_TRUST_CLIENT, *path);
	vec_each(path, &search.chosen)
		TRY(input_check(*path, surveyor->err));
	keep_variables_trust(&search);
	vec_each(path, &facts->of_settings)
		keep_client_trust(&search, SETUP_TRUST_CLIENT, *path);
	return 0;
}
