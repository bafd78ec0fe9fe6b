#include "spec/seccomp/owners.h"

#include <endian.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <string.h>

#include "spec/seccomp/rules.h"

/* What every group that has no id inside looks like, the user's own further ones included. */
#define OVERFLOW_GID 65534

/* The places in the code that are jumped to. */
enum {
	NATIVE = 0,
	I386 = NATIVE + 7,
	PLAIN = I386 + 7,
	WITH_FOLDER = PLAIN + 4,
	OWNER = WITH_FOLDER + 3,
	GROUP = OWNER + 2,
	PRETEND = GROUP + 4,
	REFUSE,
	END
};

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define LOAD_ID(index)                     \
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, \
		 offsetof(struct seccomp_data, args[index]) + (BYTE_ORDER == BIG_ENDIAN) * 4)
#define IF(at, value, then, otherwise) \
	[at] = BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, (then) - (at)-1, (otherwise) - (at)-1)
#define DISPATCH(at, calls, other_abi)                                                               \
	[at] = LOAD(arch), IF((at) + 1, (calls).abi, (at) + 2, other_abi), LOAD(nr),                 \
	IF((at) + 3, (calls).chown, PLAIN, (at) + 4), IF((at) + 4, (calls).fchown, PLAIN, (at) + 5), \
	IF((at) + 5, (calls).lchown, PLAIN, (at) + 6), IF((at) + 6, (calls).fchownat, WITH_FOLDER, END)

static bool has_one_id(const struct id_map *map)
{
	return map->len == 1 && map->items[0].count == 1;
}

/* Another id gives EPERM, as outside. In an inner namespace it may exist, so there the kernel decides. */
void filter_answer_chown(struct arena *arena, const struct oci_linux *os, const struct chown_calls calls[2],
			 struct sock_fprog *program)
{
	if (!has_one_id(&os->uid_mappings) || !has_one_id(&os->gid_mappings) ||
	    !filter_allows(&os->seccomp, "chown"))
		return;
	unsigned char other = filter_allows(&os->seccomp, "setns") ? END : REFUSE;
	const struct sock_filter head[END] = {
		DISPATCH(NATIVE, calls[0], I386),
		DISPATCH(I386, calls[1], END),
		[PLAIN] = LOAD_ID(2),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		LOAD_ID(1),
		BPF_STMT(BPF_JMP | BPF_JA, OWNER - WITH_FOLDER),
		[WITH_FOLDER] = LOAD_ID(3),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		LOAD_ID(2),
		IF(OWNER, UINT32_MAX, GROUP, OWNER + 1),
		IF(OWNER + 1, os->uid_mappings.items[0].inside, GROUP, other),
		[GROUP] = BPF_STMT(BPF_MISC | BPF_TXA, 0),
		IF(GROUP + 1, UINT32_MAX, END, GROUP + 2),
		IF(GROUP + 2, os->gid_mappings.items[0].inside, END, GROUP + 3),
		IF(GROUP + 3, OVERFLOW_GID, PRETEND, other),
		[PRETEND] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO),
		[REFUSE] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_filter *code = arena_alloc(arena, (END + program->len) * sizeof(*code));

	memcpy(mempcpy(code, head, sizeof(head)), program->filter, program->len * sizeof(*code));
	*program = (struct sock_fprog){ END + program->len, code };
}
