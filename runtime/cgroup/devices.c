/* Which devices a container may use: the v1 controller's lists, or on v2 an eBPF program. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "base/user.h"
#include "runtime/cgroup/internal.h"

enum {
	ANY = -1,
	MKNOD = BPF_DEVCG_ACC_MKNOD,
	READ = BPF_DEVCG_ACC_READ,
	WRITE = BPF_DEVCG_ACC_WRITE,
	FULL = MKNOD | READ | WRITE,
};

struct rule {
	bool allow;
	char type; /* 'b' or 'c' */
	int major, minor, access;
};

struct rules {
	bool allow_others;
	VEC(struct rule) list;
};

/* Making a node is harmless while opening it is not allowed, and the sandbox must make the config's. */
static const struct rule standard[] = {
	{ true, 'c', ANY, ANY, MKNOD }, /* any character device */
	{ true, 'b', ANY, ANY, MKNOD }, /* any block device */
	{ true, 'c', 1, 3, FULL },	/* null */
	{ true, 'c', 1, 5, FULL },	/* zero */
	{ true, 'c', 1, 7, FULL },	/* full */
	{ true, 'c', 1, 8, FULL },	/* random */
	{ true, 'c', 1, 9, FULL },	/* urandom */
	{ true, 'c', 5, 0, FULL },	/* tty */
	{ true, 'c', 5, 2, FULL },	/* ptmx */
	{ true, 'c', 136, ANY, FULL },	/* pts */
};

static int access_bits(const char *letters)
{
	if (!letters)
		return FULL;
	return (strchr(letters, 'm') ? MKNOD : 0) | (strchr(letters, 'r') ? READ : 0) |
	       (strchr(letters, 'w') ? WRITE : 0);
}

/* To v1, type "a" means everything whatever else the rule says, so a narrower one becomes two rules. */
static struct rules config_rules(struct arena *arena, const struct oci_resources *resources)
{
	struct rules rules = { 0 };

	vec_each(given, &resources->devices) {
		const char *types = !given->type || streq(given->type, "a") ? "bc" : given->type;
		struct rule rule = { given->allow, 0, given->major.set ? (int)given->major.value : ANY,
				     given->minor.set ? (int)given->minor.value : ANY,
				     access_bits(given->access) };

		if (types[1] && rule.major == ANY && rule.minor == ANY && rule.access == FULL) {
			rules = (struct rules){ .allow_others = rule.allow };
			continue;
		}
		for (; *types; types++) {
			rule.type = *types;
			vec_push(arena, &rules.list, rule);
		}
	}
	return rules;
}

static bool numbers_meet(int a, int b)
{
	return a == ANY || b == ANY || a == b;
}

/* Under "deny the rest", v1 takes a denial only as the removal of an entry with the very same numbers. */
static bool v1_would_miss(const struct rules *rules, const struct rule *denial)
{
	for (const struct rule *rule = rules->list.items; rule < denial; rule++)
		if (rule->allow && rule->type == denial->type && rule->access & denial->access &&
		    numbers_meet(rule->major, denial->major) && numbers_meet(rule->minor, denial->minor) &&
		    (rule->major != denial->major || rule->minor != denial->minor))
			return true;
	return false;
}

static const char *number_text(struct arena *arena, int number)
{
	return number == ANY ? "*" : arena_printf(arena, "%d", number);
}

static int restrict_v1(struct arena *arena, const char *dir, const struct rules *rules, struct err *err)
{
	TRY(cgroup_write(dir, rules->allow_others ? "devices.allow" : "devices.deny", "a", err));
	vec_each(rule, &rules->list) {
		const char *text =
			arena_printf(arena, "%c %s:%s %s%s%s", rule->type, number_text(arena, rule->major),
				     number_text(arena, rule->minor), rule->access & READ ? "r" : "",
				     rule->access & WRITE ? "w" : "", rule->access & MKNOD ? "m" : "");

		if (!rule->allow && !rules->allow_others && v1_would_miss(rules, rule)) {
			err_msg(err, EOPNOTSUPP,
				"cgroup v1 cannot deny '%s' within an earlier rule that allows it", text);
			return err_remedy(err, "allow only the devices that are wanted");
		}
		if (cgroup_write(dir, rule->allow ? "devices.allow" : "devices.deny", text, err) < 0)
			return err_prefix(err, "device rule '%s'", text);
	}
	return 0;
}

struct program VEC_OF(struct bpf_insn);

/* The registers. WANTED holds the kinds of access that no rule has granted yet. */
enum {
	VERDICT = BPF_REG_0,
	CONTEXT = BPF_REG_1,
	TYPE = BPF_REG_2,
	WANTED = BPF_REG_3,
	MAJOR = BPF_REG_4,
	MINOR = BPF_REG_5,
};

#define INSN(op, dst, src, offset, value)                                                         \
	{                                                                                         \
		.code = (op), .dst_reg = (dst), .src_reg = (src), .off = (offset), .imm = (value) \
	}
#define LOAD(dst, member) \
	INSN(BPF_LDX | BPF_W | BPF_MEM, dst, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, member), 0)
#define ALU(op, dst, value) INSN(BPF_ALU | (op), dst, 0, 0, value)
#define SKIP_IF(op, reg, value, count) INSN(BPF_JMP | (op), reg, 0, count, value)

static void emit_verdict(struct arena *arena, struct program *program, bool allow)
{
	vec_push(arena, program, ALU(BPF_MOV, VERDICT, allow));
	vec_push(arena, program, INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0));
}

/* Each rule loads afresh what it tests, so that the verifier can merge the paths that lead to it. */
static void emit_rule(struct arena *arena, struct program *program, const struct rule *rule)
{
	int16_t body = 4, minor = rule->minor != ANY, major = rule->major != ANY;
	const struct bpf_insn head[] = {
		LOAD(TYPE, access_type),
		ALU(BPF_AND, TYPE, 0xffff),
		LOAD(MAJOR, major),
		LOAD(MINOR, minor),
		SKIP_IF(BPF_JNE, TYPE, rule->type == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR,
			major + minor + body),
	};

	array_each(insn, head)
		vec_push(arena, program, *insn);
	if (major)
		vec_push(arena, program, SKIP_IF(BPF_JNE, MAJOR, rule->major, minor + body));
	if (minor)
		vec_push(arena, program, SKIP_IF(BPF_JNE, MINOR, rule->minor, body));
	if (rule->allow) {
		vec_push(arena, program, ALU(BPF_AND, WANTED, FULL & ~rule->access));
		vec_push(arena, program, SKIP_IF(BPF_JNE, WANTED, 0, 2));
	} else {
		vec_push(arena, program, SKIP_IF(BPF_JSET, WANTED, rule->access, 1));
		vec_push(arena, program, SKIP_IF(BPF_JA, 0, 0, 2));
	}
	emit_verdict(arena, program, rule->allow);
}

static int load_program(struct arena *arena, const struct rules *rules)
{
	struct program program = { 0 };
	union bpf_attr load;

	vec_push(arena, &program, LOAD(WANTED, access_type));
	vec_push(arena, &program, ALU(BPF_RSH, WANTED, 16));
	for (size_t i = rules->list.len; i-- > 0;)
		emit_rule(arena, &program, &rules->list.items[i]);
	emit_verdict(arena, &program, rules->allow_others);
	/* The kernel wants every byte that it does not use to be zero. */
	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
	load.insn_cnt = (uint32_t)program.len;
	load.insns = (uintptr_t)program.items;
	load.license = (uintptr_t) "MIT";
	return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
}

static int restrict_v2(struct arena *arena, const char *dir, const struct rules *rules, struct err *err)
{
	auto_fd int program = load_program(arena, rules);
	union bpf_attr attach;

	if (program < 0)
		return err_set(err, errno, "load the device rules as an eBPF program");
	auto_fd int target = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	memset(&attach, 0, sizeof(attach));
	attach.target_fd = (uint32_t)target;
	attach.attach_bpf_fd = (uint32_t)program;
	attach.attach_type = BPF_CGROUP_DEVICE;
	attach.attach_flags = BPF_F_ALLOW_MULTI; /* a program further down can then only deny more */
	if (target < 0 || syscall(SYS_bpf, BPF_PROG_ATTACH, &attach, sizeof(attach)) < 0)
		return err_set(err, errno, "attach the device rules to %s", dir);
	return 0;
}

/* A user's container can make no node, and opens only those that its config binds and the user may open. */
static int check_rootless(const struct rules *rules, struct err *err)
{
	vec_each(rule, &rules->list)
		if (!rule->allow) {
			err_msg(err, EPERM, "cannot deny single devices: only root may set device rules");
			return err_remedy(err, "leave the device out of the config, or run as root");
		}
	return 0;
}

int cgroup_restrict_devices(const struct cgroup *cgroup, const struct oci_resources *resources,
			    struct err *err)
{
	auto_arena struct arena arena = { 0 };
	struct rules rules = config_rules(&arena, resources);

	if (!user_is_real_root())
		return check_rootless(&rules, err);
	if (rules.allow_others && !rules.list.len)
		return 0;
	array_each(rule, standard)
		vec_push(&arena, &rules.list, *rule);
	const char *dir = cgroup_dir_with(cgroup, "devices.allow");

	if (dir)
		return restrict_v1(&arena, dir, &rules, err);
	dir = cgroup_dir_with(cgroup, "cgroup.controllers");
	if (dir)
		return restrict_v2(&arena, dir, &rules, err);
	if (!resources->devices.len)
		return 0;
	err_msg(err, ENOENT, "cannot enforce the device rules: no cgroup can be created");
	return err_remedy(err, "mount /sys/fs/cgroup writable");
}
