#include "spec/seccomp/ranges.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/vec.h"

enum {
	LOAD = BPF_LD | BPF_W | BPF_ABS,
	ABI = offsetof(struct seccomp_data, arch),
	NUMBER = offsetof(struct seccomp_data, nr),
};

/* A jump's places are indices in the whole code, where the old program starts at BPF_MAXINSNS. */
struct step {
	struct sock_filter code;
	size_t yes, no;
	size_t place; /* in the result, plus 1; or 0 if nothing leads here */
};

struct steps VEC_OF(struct step);

struct range {
	uint32_t first;
	size_t outcome; /* an index in the old program */
};

struct ranges VEC_OF(struct range);

static struct step step_at(struct sock_filter code, size_t at)
{
	bool always = code.code == (BPF_JMP | BPF_JA);

	return (struct step){ code, at + 1 + (always ? code.k : code.jt),
			      at + 1 + (always ? code.k : code.jf) };
}

/* Returns where OLD first does anything but compare ABI and NUMBER. Lowers *LAST to a number up to which all
 * do the same. */
static size_t follow(const struct sock_filter *old, uint32_t abi, uint32_t number, uint32_t *last)
{
	bool on_number = false;

	for (size_t at = 0;;) {
		struct step step = step_at(old[at], at);
		uint32_t code = old[at].code, k = old[at].k, value = on_number ? number : abi;
		bool equal = code == (BPF_JMP | BPF_JEQ), above = code == (BPF_JMP | BPF_JGT),
		     from = code == (BPF_JMP | BPF_JGE);

		if (code == LOAD && (k == ABI || k == NUMBER))
			on_number = k == NUMBER;
		else if (!equal && !above && !from && code != (BPF_JMP | BPF_JA))
			return at;
		if (on_number && (equal || above || from) && k >= number && k - (k > number) < *last)
			*last = k - (k > number);
		at = (equal ? value == k : above ? value > k : value >= k) ? step.yes : step.no;
	}
}

static bool is_same(const struct sock_filter *old, size_t a, size_t b)
{
	return a == b || (old[a].code == BPF_RET && old[b].code == BPF_RET && old[a].k == old[b].k);
}

/* An outcome must not use what was loaded before it. */
static bool find_ranges(struct arena *arena, const struct sock_filter *old, uint32_t abi,
			struct ranges *ranges)
{
	for (uint64_t first = 0; first <= UINT32_MAX;) {
		uint32_t last = UINT32_MAX;
		size_t outcome = follow(old, abi, (uint32_t)first, &last);

		if (old[outcome].code != BPF_RET && old[outcome].code != LOAD)
			return false;
		if (!ranges->len || !is_same(old, ranges->items[ranges->len - 1].outcome, outcome))
			vec_push(arena, ranges, { (uint32_t)first, outcome });
		first = (uint64_t)last + 1;
	}
	return true;
}

struct writing {
	struct arena *arena;
	const struct sock_filter *old;
	struct steps steps;
	size_t exits; /* where this ABI's search ends, and one step for each outcome follows */
	VEC(size_t) outcomes;
};

/* Returns where the search among COUNT ranges begins. */
static size_t add_search(struct writing *out, const struct range *ranges, size_t count)
{
	size_t at = out->steps.len, half = count / 2, known = 0;

	if (count == 1) {
		while (known < out->outcomes.len &&
		       !is_same(out->old, out->outcomes.items[known], ranges->outcome))
			known++;
		if (known == out->outcomes.len)
			vec_push(out->arena, &out->outcomes, ranges->outcome);
		return out->exits + known;
	}
	vec_push(out->arena, &out->steps, { BPF_STMT(BPF_JMP | BPF_JGE, ranges[half].first) });
	size_t no = add_search(out, ranges, half), yes = add_search(out, ranges + half, count - half);

	out->steps.items[at].yes = yes;
	out->steps.items[at].no = no;
	return at;
}

static void add_abi(struct writing *out, uint32_t abi, const struct ranges *ranges)
{
	size_t at = out->steps.len;

	vec_push(out->arena, &out->steps, { BPF_STMT(BPF_JMP | BPF_JEQ, abi), at + 1 });
	vec_push(out->arena, &out->steps, step_at((struct sock_filter)BPF_STMT(LOAD, NUMBER), at + 1));
	out->exits = out->steps.len + ranges->len - 1;
	out->outcomes.len = 0;
	add_search(out, ranges->items, ranges->len);
	vec_each(outcome, &out->outcomes)
		vec_push(out->arena, &out->steps,
			 { out->old[*outcome].code == BPF_RET ? out->old[*outcome]
							      : (struct sock_filter){ BPF_JMP | BPF_JA },
			   BPF_MAXINSNS + *outcome, BPF_MAXINSNS + *outcome });
	out->steps.items[at].no = out->steps.len;
}

/* Jumps go forward only. Returns how many steps are reached. */
static size_t place_steps(struct steps *steps)
{
	size_t count = 0;

	steps->items[0].place = 1;
	vec_each(step, steps) {
		step->place = step->place ? ++count : 0;
		if (step->place && BPF_CLASS(step->code.code) != BPF_RET)
			steps->items[step->yes].place = steps->items[step->no].place = 1;
	}
	return count;
}

static bool assemble(struct arena *arena, struct steps *steps, struct bytes *program)
{
	size_t size = place_steps(steps) * sizeof(struct sock_filter);
	struct sock_filter *code = arena_alloc(arena, size), *next = code;

	vec_each(step, steps) {
		if (!step->place)
			continue;
		*next++ = step->code;
		if (BPF_CLASS(step->code.code) != BPF_JMP)
			continue;
		size_t yes = steps->items[step->yes].place - step->place - 1,
		       no = steps->items[step->no].place - step->place - 1;

		if (BPF_OP(step->code.code) == BPF_JA)
			next[-1].k = (uint32_t)yes;
		else if ((next[-1].jt = (uint8_t)yes) != yes || (next[-1].jf = (uint8_t)no) != no)
			return false;
	}
	*program = (struct bytes){ (const char *)code, size };
	return true;
}

bool filter_use_ranges(struct arena *arena, const uint32_t *abis, size_t count, struct bytes *program)
{
	struct writing out = { arena, (const struct sock_filter *)program->data };

	vec_push(arena, &out.steps, step_at((struct sock_filter)BPF_STMT(LOAD, ABI), 0));
	for (size_t i = 0; i < count; i++) {
		struct ranges ranges = { 0 };

		if (!find_ranges(arena, out.old, abis[i], &ranges))
			return false;
		add_abi(&out, abis[i], &ranges);
	}
	vec_push(arena, &out.steps, { BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS) });
	while (out.steps.len < BPF_MAXINSNS)
		vec_add(arena, &out.steps);
	for (size_t at = 0; at < program->len / sizeof(*out.old); at++)
		vec_push(arena, &out.steps, step_at(out.old[at], BPF_MAXINSNS + at));
	return out.steps.len == BPF_MAXINSNS + program->len / sizeof(*out.old) &&
	       assemble(arena, &out.steps, program);
}
