#include "runtime/sandbox/filter.h"

#include <linux/seccomp.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "base/user.h"
#include "spec/seccomp/compile.h"

/* An entry is "KEY\0PROGRAM" in one of a fixed number of slots, and counts only if the whole key matches. */
enum {
	CACHE_SLOTS = 64,
	CACHE_ENTRY_MAX = 4 << 20
};
#define CACHE_DIR "seccomp-2"

static const struct {
	const char *name;
	unsigned flag;
} known_flags[] = {
	{ "SECCOMP_FILTER_FLAG_TSYNC", 0 }, /* the process has one thread */
	{ "SECCOMP_FILTER_FLAG_LOG", SECCOMP_FILTER_FLAG_LOG },
	{ "SECCOMP_FILTER_FLAG_SPEC_ALLOW", SECCOMP_FILTER_FLAG_SPEC_ALLOW },
};

unsigned filter_flags(const struct oci_seccomp *seccomp)
{
	unsigned flags = 0;

	array_each(known, known_flags)
		if (strlist_has(&seccomp->flags, known->name))
			flags |= known->flag;
	return flags;
}

static int check_flags(const struct oci_seccomp *seccomp, struct err *err)
{
	vec_each(name, &seccomp->flags) {
		bool found = false;

		array_each(known, known_flags)
			found |= streq(known->name, *name);
		if (!found)
			return err_msg(err, EINVAL, "the seccomp flag %s is not supported", *name);
	}
	return 0;
}

/* The cache only saves time, so a failure to use it is no error. user_dir_open checks who can write to it. */
static int open_cache(void)
{
	struct err ignored;
	auto_fd int runtime = user_dir_open(USER_DIR_RUNTIME, &ignored);

	if (runtime < 0)
		return -1;
	mkdirat(runtime, CACHE_DIR, 0700);
	return openat(runtime, CACHE_DIR, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static const char *slot_of(struct arena *arena, const char *key)
{
	unsigned hash = 0;

	for (; *key; key++)
		hash = hash * 31 + (unsigned char)*key;
	return arena_printf(arena, "%u", hash % CACHE_SLOTS);
}

static bool is_whole(struct bytes program)
{
	const struct sock_filter *code = (const struct sock_filter *)program.data;
	size_t count = program.len / sizeof(*code);

	return count && count <= BPF_MAXINSNS && program.len % sizeof(*code) == 0 &&
	       BPF_CLASS(code[count - 1].code) == BPF_RET;
}

static int get_cached(struct arena *arena, const struct oci_seccomp *seccomp, const char *key,
		      struct bytes *program, struct err *err)
{
	auto_fd int cache = open_cache();
	const char *slot = slot_of(arena, key);
	size_t key_size = strlen(key) + 1;
	struct bytes entry;
	struct err ignored;

	if (cache >= 0 && file_read(arena, cache, slot, CACHE_ENTRY_MAX, &entry, &ignored) == 0 &&
	    entry.len > key_size && streq(entry.data, key)) {
		*program = (struct bytes){ arena_copy(arena, entry.data + key_size, entry.len - key_size),
					   entry.len - key_size };
		if (is_whole(*program))
			return 0;
	}
	TRY(filter_compile(arena, seccomp, program, err));
	char *stored = arena_alloc(arena, key_size + program->len);

	memcpy(mempcpy(stored, key, key_size), program->data, program->len);
	if (cache >= 0)
		file_replace(cache, slot, (struct bytes){ stored, key_size + program->len }, 0600, &ignored);
	return 0;
}

static int find_built(const char *key)
{
	for (int variant = 0; key && built_filters[variant].key; variant++)
		if (streq(built_filters[variant].key, key))
			return variant;
	return -1;
}

int filter_variant(const struct oci_seccomp *seccomp)
{
	auto_arena struct arena arena = { 0 };

	return find_built(filter_key(&arena, seccomp));
}

int filter_get(struct arena *arena, const struct oci_seccomp *seccomp, struct sock_fprog *program,
	       struct err *err)
{
	struct bytes code;

	*program = (struct sock_fprog){ 0 };
	if (!seccomp->default_action)
		return 0;
	TRY(check_flags(seccomp, err));
	const char *key = filter_key(arena, seccomp);

	if (!key)
		return err_set(err, ENOMEM, "describe the seccomp filter");
	int variant = find_built(key);

	if (variant >= 0) {
		*program = built_filters[variant].program;
		return 0;
	}
	key = arena_printf(arena, HEDGEROW_VERSION " %s %s", filter_compiler_version(arena), key);
	TRY(get_cached(arena, seccomp, key, &code, err));
	*program = (struct sock_fprog){ (unsigned short)(code.len / sizeof(struct sock_filter)),
					(struct sock_filter *)code.data };
	return 0;
}
