#include "session/callchain.h"

#include <inttypes.h>

#include "base/diag.h"

#define USER_MARKER ((uint64_t)PERF_CONTEXT_USER)
#define LARGEST_DUMP 65528

void chain_builder_init(struct chain_builder *builder, struct resolver *resolver)
{
	*builder = (struct chain_builder){0};
	unwinder_init(&builder->unwinder, resolver);
}

void chain_builder_report(const struct chain_builder *builder)
{
	const uint64_t *ends = builder->ends;
	uint64_t total = 0, cut = ends[UNWIND_CUT], lost = ends[UNWIND_LOST];

	for (int end = 0; end < UNWIND_END_COUNT; end++)
		total += ends[end];
	if (!total)
		return;

	double percent = 100 / (double)total;

	if (!ends[UNWIND_EARLIER])
		diag_verbose("%" PRIu64 " of %" PRIu64
			     " unwound stacks reach the thread's entry; %" PRIu64
			     " are cut, %" PRIu64 " end for lack of unwind information, %" PRIu64
			     " had no dump",
			     ends[UNWIND_COMPLETE], total, cut, lost, ends[UNWIND_NO_DUMP]);
	if (cut)
		diag_warn("%" PRIu64 " of %" PRIu64 " stacks (%.3g%%) are cut short, as the stack "
			  "dump ends before the thread's entry%s",
			  cut, total, (double)cut * percent,
			  builder->larger_dumps_would_help
				  ? "; record with a larger --call-graph dwarf,SIZE, or dwarf,max"
				  : "");
	/* Start-up code without CFI costs any recording a stack or two. */
	if (lost > 2 + total / 100)
		diag_warn("%" PRIu64 " of %" PRIu64 " stacks (%.3g%%) end early, in code with "
			  "neither unwind information nor a frame pointer; unwind where the "
			  "binaries are, with pinject --unwind",
			  lost, total, (double)lost * percent);
	if (ends[UNWIND_UNSUPPORTED])
		diag_warn("%" PRIu64 " of %" PRIu64 " stack dumps are not unwound, as only 64-bit "
			  "code on x86-64 and arm64 can be; record with --call-graph fp",
			  ends[UNWIND_UNSUPPORTED], total);
}

void chain_builder_apply(struct chain_builder *builder, const struct record *record)
{
	struct span note;

	if (record_note(record, NOTE_UNWIND, &note) &&
	    !rule_cache_read_note(builder->unwinder.rules, note))
		diag_repeated("%s: some embedded unwind rules are malformed, or from a later "
			      "perfpipe; stacks may end early",
			      builder->unwinder.header->input);
}

void chain_builder_free(struct chain_builder *builder)
{
	unwinder_free(&builder->unwinder);
	buffer_free(&builder->entries);
}

unsigned chain_marker_cpumode(uint64_t marker)
{
	switch (marker) {
	case (uint64_t)PERF_CONTEXT_KERNEL:
		return PERF_RECORD_MISC_KERNEL;
	case USER_MARKER:
		return PERF_RECORD_MISC_USER;
	case (uint64_t)PERF_CONTEXT_HV:
		return PERF_RECORD_MISC_HYPERVISOR;
	case (uint64_t)PERF_CONTEXT_GUEST_KERNEL:
		return PERF_RECORD_MISC_GUEST_KERNEL;
	case (uint64_t)PERF_CONTEXT_GUEST_USER:
		return PERF_RECORD_MISC_GUEST_USER;
	default:
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	}
}

/* The index of the first user marker, or else the chain's length. */
static size_t user_part(struct words chain)
{
	size_t at = 0;

	while (at < chain.count && words_at(chain, at) != USER_MARKER)
		at++;
	return at;
}

static struct words finished(const struct buffer *entries)
{
	return (struct words){entries->data, entries->size / sizeof(uint64_t)};
}

/* Starts a chain with what the sample has of the kernel's stack. */
static void open_user_part(struct buffer *entries, const struct sample *sample)
{
	entries->size = 0;
	buffer_put(entries, sample->callchain.data,
		   user_part(sample->callchain) * sizeof(uint64_t));
	if (!entries->size && sample->cpumode == PERF_RECORD_MISC_KERNEL) {
		buffer_put_u64(entries, (uint64_t)PERF_CONTEXT_KERNEL);
		buffer_put_u64(entries, sample->ip);
	}
	buffer_put_u64(entries, USER_MARKER);
	buffer_put_u64(entries, USER_MARKER);
}

static struct words from_dump(struct chain_builder *builder, const struct event *event,
			      const struct sample *sample, const struct process *process)
{
	struct unwinder *unwinder = &builder->unwinder;
	enum unwind_end end = unwind(unwinder, event, sample, process);
	size_t kernel_walked = sample->callchain.count - user_part(sample->callchain);

	builder->ends[end]++;
	if (end == UNWIND_CUT && event->attr.sample_stack_user < LARGEST_DUMP)
		builder->larger_dumps_would_help = true;
	if (!unwinder->addresses.count ||
	    (end != UNWIND_COMPLETE && kernel_walked > 1 + unwinder->addresses.count))
		return sample->callchain;
	open_user_part(&builder->entries, sample);
	buffer_put(&builder->entries, unwinder->addresses.items,
		   unwinder->addresses.count * sizeof(uint64_t));
	if (end == UNWIND_CUT)
		buffer_put_u64(&builder->entries, USER_MARKER);
	return finished(&builder->entries);
}

/* As in perf: the target of the newest call stands for the leaf, and each call for a caller. */
static struct words from_lbr(struct chain_builder *builder, const struct sample *sample)
{
	struct words branches = sample->extras.branches;

	if (!branch_count(branches))
		return sample->callchain;
	open_user_part(&builder->entries, sample);
	buffer_put_u64(&builder->entries, branch_at(branches, 0).to);
	for (size_t i = 0; i < branch_count(branches); i++)
		buffer_put_u64(&builder->entries, branch_at(branches, i).from);
	return finished(&builder->entries);
}

static struct words with_leaf_caller(struct chain_builder *builder, const struct event *event,
				     const struct sample *sample, const struct process *process)
{
	struct words chain = sample->callchain;
	size_t leaf = user_part(chain) + 1, rest = leaf + 1;

	if (leaf >= chain.count || callchain_is_marker(words_at(chain, leaf)))
		return chain;

	uint64_t caller = unwind_link_register(&builder->unwinder, event, sample, process,
					       words_at(chain, leaf));

	if (!caller || (rest < chain.count && words_at(chain, rest) == caller))
		return chain;
	builder->entries.size = 0;
	buffer_put(&builder->entries, chain.data, rest * sizeof(uint64_t));
	buffer_put_u64(&builder->entries, caller);
	buffer_put(&builder->entries, chain.data + rest * sizeof(uint64_t),
		   (chain.count - rest) * sizeof(uint64_t));
	return finished(&builder->entries);
}

struct words chain_build(struct chain_builder *builder, const struct event *event,
			 const struct sample *sample, const struct process *process)
{
	if (likely(!sample->has_extras))
		return sample->callchain;
	if (event_has_dumps(event) && sample->extras.user_regs.abi)
		return from_dump(builder, event, sample, process);
	if (event_has_lbr_stacks(event))
		return from_lbr(builder, sample);
	if (event_has(event, PERF_SAMPLE_REGS_USER))
		return with_leaf_caller(builder, event, sample, process);
	return sample->callchain;
}
