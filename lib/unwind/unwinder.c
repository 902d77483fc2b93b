#include "unwind/unwinder.h"

#include <endian.h>
#include <sys/mman.h>

#include "unwind/cfi.h"
#include "unwind/frames.h"

#define STEPS_PER_FRAME 256
/* A frame pointer further than this from the stack pointer is taken to be invalid. */
#define LARGEST_FRAME MIB

struct walk {
	struct frames frames;
	struct unwinder *unwinder;
	const struct process *process;
	const struct mapping *mapping; /* the last one found; callers are often in the same */
	enum unwind_end end;
};

void unwinder_init(struct unwinder *unwinder, struct resolver *resolver)
{
	*unwinder = (struct unwinder){.rules = rule_cache_create(resolver)};
}

void unwinder_free(struct unwinder *unwinder)
{
	rule_cache_destroy(unwinder->rules);
	vector_free(&unwinder->frames);
	vector_free(&unwinder->addresses);
}

void unwinder_begin_stream(struct unwinder *unwinder, const struct stream_header *header,
			   const struct machine *machine)
{
	unwinder->header = header;
	unwinder->machine = machine;
	rule_cache_begin_stream(unwinder->rules);
}

static const struct arch *recorded_arch(const char *name, uint64_t mask)
{
	/* Old streams do not name the architecture, but the register mask identifies it. */
	if (!name)
		return mask == 0xff0fff ? &arch_x86_64 : mask == 0x1ffffffff ? &arch_arm64 : NULL;
	if (!strcmp(name, "x86_64"))
		return &arch_x86_64;
	if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
		return &arch_arm64;
	return NULL;
}

const struct arch *unwinder_arch(const char *name, uint64_t mask)
{
	const struct arch *arch = recorded_arch(name, mask);

	if (!arch || !(mask >> arch->perf_pc_bit & 1) || !(mask >> arch->perf_bits[arch->sp] & 1))
		return NULL;
	return arch;
}

static const struct mapping *code_at(struct walk *walk, uint64_t address)
{
	const struct mapping *mapping = walk->mapping;

	if (mapping && address >= mapping->start && address < mapping->end)
		return mapping;
	mapping = machine_mapping(walk->unwinder->machine, walk->process, PERF_RECORD_MISC_USER,
				  address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return NULL;
	return walk->mapping = mapping;
}

/* The number of pointer authentication bits is not recorded, so try which width hits code. */
static uint64_t strip_pac(struct walk *walk, uint64_t address)
{
	const uint8_t *widths = walk->frames.arch->address_widths;

	if (!*widths)
		return address;
	for (const uint8_t *width = widths; *width; width++) {
		if (code_at(walk, address & ((1ULL << *width) - 1)))
			return address & ((1ULL << *width) - 1);
	}
	return address & ((1ULL << *widths) - 1);
}

static const struct rule *rule_at(struct walk *walk, uint64_t address)
{
	struct rule_cache *cache = walk->unwinder->rules;
	const struct recent_rule *recent = recent_rule_find(
		rule_cache_recent(cache), walk->process->space.code_version, address);

	if (likely(recent))
		return recent->rule;

	const struct mapping *mapping = code_at(walk, address);

	return mapping ? rule_cache_find(cache, walk->frames.arch, walk->process, mapping, address)
		       : NULL;
}

static bool stop(struct walk *walk, enum unwind_end end)
{
	walk->end = end;
	return false;
}

/* After one valid frame record, the register is known to be in use as a frame pointer. */
static bool follows_record(const struct walk *walk, size_t depth)
{
	return depth && walk->frames.items[depth - 1].rule == &walk->frames.arch->frame_record;
}

/* The link register holds the caller only until the function makes a call of its own. */
static bool link_leads_elsewhere(struct walk *walk, size_t depth)
{
	struct frames *frames = &walk->frames;
	uint64_t link, fp, saved_link;

	if (!frames->items[depth].interrupted ||
	    !frames_register(frames, depth, frames->arch->link, &link))
		return false;
	link = strip_pac(walk, link);

	const struct mapping *caller = code_at(walk, link);

	if (!caller || caller == code_at(walk, frames->items[depth].pc))
		return false;

	bool has_record = frames_register(frames, depth, frames->arch->fp, &fp) &&
			  frames_load(frames, fp + 8, &saved_link) &&
			  strip_pac(walk, saved_link) == link;

	frames->overran = false;
	return !has_record;
}

/* With `trusted`, a null frame pointer marks the outermost frame. */
static const struct rule *guess_rule(struct walk *walk, size_t depth, bool trusted)
{
	const struct arch *arch = walk->frames.arch;
	uint64_t fp;

	if (link_leads_elsewhere(walk, depth))
		return &arch->function_entry;
	if (!frames_register(&walk->frames, depth, arch->fp, &fp))
		return NULL;
	if (!fp && trusted)
		walk->end = UNWIND_COMPLETE;
	if (fp % 8 || fp - walk->frames.items[depth].sp > LARGEST_FRAME)
		return NULL;
	return &arch->frame_record;
}

static const struct rule *choose_rule(struct walk *walk, size_t depth)
{
	const struct arch *arch = walk->frames.arch;
	const struct raw_frame *frame = &walk->frames.items[depth];
	const struct rule *rule = rule_at(walk, frame->pc - !frame->interrupted);

	if (likely(rule && !rule->flags))
		return rule;
	/* arm64's trampoline is in the vDSO, whose CFI omits or only half describes it. */
	if (arch->starts_with_signal_context(frames_memory(&walk->frames, frame->sp)))
		return &arch->signal_context;
	if (rule && !(rule->flags & RULE_ABSENT) &&
	    (frame->interrupted || !(rule->flags & RULE_AT_START)))
		return rule;
	return guess_rule(walk, depth, rule || follows_record(walk, depth));
}

static bool find_cfa(struct frames *frames, size_t depth)
{
	struct raw_frame *frame = &frames->items[depth];
	const struct cfi_location *cfa = &frame->rule->cfa;
	const struct arch *arch = frames->arch;

	if (cfa->kind != CFI_REGISTER || cfa->base != arch->sp)
		return frames_evaluate(frames, depth, cfa, &frame->cfa);
	frame->cfa = frame->sp + (uint64_t)cfa->offset;
	if (likely(!frame->sp_is_guess))
		return true;

	/* The frame pointer points to its own saved value, whose offset the rule gives. */
	const struct cfi_location *slot = rule_saved(frame->rule, arch->fp);
	uint64_t fp;

	if (!slot || slot->kind != CFI_SAVED)
		return frame->rule == &arch->signal_context;
	if (!frames_register(frames, depth, arch->fp, &fp))
		return false;
	frame->cfa = fp - (uint64_t)slot->offset;
	return true;
}

static bool find_caller(struct walk *walk, size_t depth)
{
	struct frames *frames = &walk->frames;
	struct raw_frame *frame = &frames->items[depth], *caller = frame + 1;
	const struct rule *rule = frame->rule;
	const struct cfi_location *sp = rule_saved(rule, frames->arch->sp);

	if (!find_cfa(frames, depth))
		return false;
	*caller = (struct raw_frame){.sp = frame->cfa, .interrupted = rule->flags & RULE_SIGNAL};

	const struct cfi_location *slot = &rule->return_address;

	if (likely(slot->kind == CFI_SAVED)
		    ? !frames_load(frames, frame->cfa + (uint64_t)slot->offset, &caller->pc)
		    : !frames_evaluate(frames, depth, slot, &caller->pc))
		return false;
	if (unlikely(sp) && !frames_evaluate(frames, depth, sp, &caller->sp))
		return false;
	caller->pc = strip_pac(walk, caller->pc);
	return true;
}

/* Fills in the frame after `depth`, or sets `walk->end` and returns false. */
static bool step(struct walk *walk, size_t depth)
{
	const struct arch *arch = walk->frames.arch;
	struct raw_frame *frame = &walk->frames.items[depth], *caller = frame + 1;

	walk->frames.steps_left += STEPS_PER_FRAME;
	frame->rule = choose_rule(walk, depth);
	if (frame->rule && frame->rule->return_address.kind == CFI_UNDEFINED)
		return stop(walk, UNWIND_COMPLETE);
	if (!frame->rule || !find_caller(walk, depth))
		return stop(walk, walk->frames.overran ? UNWIND_CUT : walk->end);

	bool guessed = frame->rule == &arch->frame_record || frame->rule == &arch->function_entry;

	if (!caller->pc && !caller->interrupted)
		return stop(walk, !guessed || follows_record(walk, depth) ? UNWIND_COMPLETE
									  : UNWIND_LOST);

	/* A handler may run on a stack of its own, and a leaf may use none. */
	bool advanced = caller->sp > frame->sp || caller->interrupted ||
			(caller->sp == frame->sp && frame->interrupted);

	caller->sp_is_guess = guessed && arch->frame_record_is_anywhere;
	/* No user address has its top bit set; in a call chain it could pass for a marker. */
	if (!advanced || (int64_t)caller->pc < 0 || (guessed && !code_at(walk, caller->pc)))
		return stop(walk, UNWIND_LOST);
	return true;
}

/* Where this frame saved its caller's frame pointer, or 0 if that takes frames_register(). */
static uint64_t fp_slot_of(const struct arch *arch, const struct raw_frame *frame)
{
	const struct cfi_location *fp = rule_saved(frame->rule, arch->fp);
	uint64_t slot = fp && fp->kind == CFI_SAVED ? frame->cfa + (uint64_t)fp->offset : 0;

	return slot >= frame->sp ? slot : 0;
}

/* Does what step() does while rules are cached and usual, and returns the depth that it reached. */
static size_t step_over_usual_frames(struct walk *walk, size_t depth, size_t limit)
{
	struct frames *frames = &walk->frames;
	struct recent_rule *recent = rule_cache_recent(walk->unwinder->rules);
	struct raw_frame *first = &frames->items[depth], *frame = first,
			 *last = &frames->items[limit - 1];
	const struct span dump = frames->dump;
	const uint64_t version = walk->process->space.code_version,
		       dump_start = frames->items[0].sp;
	const bool has_pac = *frames->arch->address_widths;
	uint64_t address = frame->pc - !frame->interrupted, sp = frame->sp;
	uint64_t fp_slot = depth ? fp_slot_of(frames->arch, frame - 1) : 0;

	if (frame->sp_is_guess || dump.size < sizeof(uint64_t))
		return depth;
	for (const struct recent_rule *known;
	     frame < last && (known = recent_rule_find(recent, version, address)); frame++) {
		uint64_t cfa = sp + known->cfa_distance;

		if (known->is_from_fp) {
			if (!fp_slot || fp_slot - dump_start > dump.size - sizeof(uint64_t))
				break;
			cfa = le64toh(load_u64(dump.data + (fp_slot - dump_start))) +
			      known->cfa_distance;
		}

		uint64_t at = cfa + (uint64_t)known->return_offset - dump_start;
		uint64_t own_fp_slot = cfa + (uint64_t)known->fp_offset;

		if (cfa <= sp || own_fp_slot < sp || at > dump.size - sizeof(uint64_t))
			break;

		uint64_t pc = le64toh(load_u64(dump.data + at));

		if (has_pac)
			pc = strip_pac(walk, pc);
		if ((int64_t)pc <= 0)
			break;
		frame->rule = known->rule;
		frame->cfa = sp = cfa;
		frame[1] = (struct raw_frame){.pc = pc, .sp = cfa};
		address = pc - 1;
		fp_slot = known->fp_offset ? own_fp_slot : fp_slot;
	}
	frames->steps_left += STEPS_PER_FRAME * (unsigned)(frame - first);
	return (size_t)(frame - frames->items);
}

/*
 * makecontext() and Boost.Context start a fiber by putting a return address on its empty stack. It
 * follows no call, and has no rule that ends the stack. A guessed address proves nothing.
 */
static bool is_fiber_entry(struct walk *walk, size_t depth)
{
	const struct raw_frame *frame = &walk->frames.items[depth];
	const struct mapping *mapping = code_at(walk, frame->pc);

	if (frame->interrupted || !mapping || mapping->binary->kind != BINARY_FILE ||
	    (follows_record(walk, depth) && !follows_record(walk, depth - 1)) ||
	    frame->rule == &walk->frames.arch->signal_context ||
	    (frame->rule && (frame->rule->flags & RULE_SIGNAL)))
		return false;

	const struct rule *rule =
		rule_cache_find(walk->unwinder->rules, walk->frames.arch, walk->process, mapping,
				frame->pc | CFI_RETURN_SITE);

	return rule && !(rule->flags & RULE_ABSENT);
}

/* The walk may have gone one frame past the entry, by the rule of the code before that address. */
static size_t end_at_fiber_entry(struct walk *walk, size_t depth)
{
	size_t last = depth && !code_at(walk, walk->frames.items[depth].pc) ? depth - 1 : depth;

	if (!is_fiber_entry(walk, last))
		return depth;
	walk->frames.items[last].interrupted = true;
	walk->end = UNWIND_COMPLETE;
	return last;
}

static void walk_up(struct walk *walk, size_t limit)
{
	struct unwinder *unwinder = walk->unwinder;
	const struct raw_frame *frames = walk->frames.items;
	size_t depth = 0;

	for (;; depth++) {
		depth = step_over_usual_frames(walk, depth, limit);
		if (!step(walk, depth) || depth + 1 >= limit)
			break;
	}
	if (walk->end != UNWIND_COMPLETE)
		depth = end_at_fiber_entry(walk, depth);
	vector_reserve(&unwinder->addresses, depth + 1);
	for (size_t i = 0; i <= depth; i++)
		unwinder->addresses.items[i] = frames[i].pc - !frames[i].interrupted;
	unwinder->addresses.count = depth + 1;
}

enum unwind_end unwind(struct unwinder *unwinder, const struct event *event,
		       const struct sample *sample, const struct process *process)
{
	const struct sample_regs *registers = &sample->extras.user_regs;
	const struct arch *arch =
		unwinder_arch(unwinder->header->arch, event->attr.sample_regs_user);
	struct span dump = sample->extras.stack;
	struct raw_frame first = {.interrupted = true};
	size_t limit = dump.size / 8 + 2;

	unwinder->addresses.count = 0;
	if (!arch || !sampled_register(registers, arch->perf_pc_bit, &first.pc) ||
	    !sampled_register(registers, arch->perf_bits[arch->sp], &first.sp))
		return UNWIND_UNSUPPORTED;
	if (callchain_is_marker(first.pc))
		return UNWIND_NO_DUMP;
	if (!dump.size || !(registers->abi & PERF_SAMPLE_REGS_ABI_64)) {
		vector_push(&unwinder->addresses, first.pc);
		return dump.size ? UNWIND_UNSUPPORTED : UNWIND_NO_DUMP;
	}
	vector_reserve(&unwinder->frames, limit + 1);
	unwinder->frames.items[0] = first;

	struct walk walk = {.frames = {.arch = arch,
				       .registers = registers,
				       .dump = dump,
				       .items = unwinder->frames.items},
			    .unwinder = unwinder,
			    .process = process,
			    .end = UNWIND_LOST};

	struct last_stack *last =
		&unwinder->last_stacks[(uint32_t)sample->tid % ARRAY_SIZE(unwinder->last_stacks)];

	/* Each step would wait for its line of the dump, but outer frames tend to stay in place. */
	for (size_t i = 0; i < last->count; i++)
		__builtin_prefetch(dump.data + min_u64(last->slots[i] - first.sp, dump.size));
	walk_up(&walk, limit);
	last->count = min_u64(unwinder->addresses.count - 1, ARRAY_SIZE(last->slots));
	for (size_t i = 0; i < last->count; i++)
		last->slots[i] = walk.frames.items[unwinder->addresses.count - last->count + i].sp -
				 sizeof(uint64_t);
	return walk.end;
}

uint64_t unwind_link_register(struct unwinder *unwinder, const struct event *event,
			      const struct sample *sample, const struct process *process,
			      uint64_t pc)
{
	const struct sample_regs *registers = &sample->extras.user_regs;
	const struct arch *arch =
		recorded_arch(unwinder->header->arch, event->attr.sample_regs_user);
	struct walk walk = {.frames.arch = arch, .unwinder = unwinder, .process = process};
	uint64_t link;

	if (!arch || arch->link == NO_REGISTER || !(registers->abi & PERF_SAMPLE_REGS_ABI_64) ||
	    !sampled_register(registers, arch->perf_bits[arch->link], &link))
		return 0;

	const struct rule *rule = rule_at(&walk, pc);

	if (!rule || rule->return_address.kind != CFI_REGISTER ||
	    rule->return_address.base != arch->link)
		return 0;
	return strip_pac(&walk, link);
}
