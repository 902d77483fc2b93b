#include "inject/dso_hits.h"

#include "stream/branch.h"
#include <sys/mman.h>

#define REGION_BITS 20

static void add_binary(struct dso_hits *hits, const struct process *process,
		       const struct binary *binary)
{
	vector_extend(&hits->seen, binary->index + 1);
	if (hits->seen.items[binary->index])
		return;
	hits->seen.items[binary->index] = true;
	if (binary->kind != BINARY_ANONYMOUS && binary->kind != BINARY_KSYMBOL)
		hits->first_hit(hits->context, process, binary);
}

static inline void add_address(struct dso_hits *hits, const struct machine *machine,
			       const struct process *process, unsigned cpumode, uint64_t address)
{
	uint64_t version =
		cpumode == PERF_RECORD_MISC_USER ? process->space.version : machine->kernel.version;
	uint64_t key = (address >> REGION_BITS) + (version << 32);
	struct recent_hit *recent = &hits->recent[slot_of_key(key, RECENT_HIT_BITS)];

	if (likely(recent->version == version && address - recent->start < recent->length))
		return;

	const struct mapping *mapping = machine_mapping(machine, process, cpumode, address);

	if (!mapping || mapping->binary->in_guest)
		return;
	*recent = (struct recent_hit){version, mapping->start, mapping->end - mapping->start};
	add_binary(hits, process, mapping->binary);
}

void dso_hits_add_sample(struct dso_hits *hits, const struct machine *machine,
			 const struct step *step, struct words chain)
{
	const struct process *process = step->thread->process;
	unsigned cpumode = step->sample.cpumode;

	add_address(hits, machine, process, cpumode, step->sample.ip);
	for (size_t i = 0; i < chain.count; i++) {
		uint64_t entry = words_at(chain, i);

		if (callchain_is_marker(entry))
			cpumode = chain_marker_cpumode(entry);
		else
			add_address(hits, machine, process, cpumode, entry);
	}
	if (event_has_branch_info(step->record.event))
		add_address(hits, machine, process, PERF_RECORD_MISC_USER, step->sample.addr);
	for (size_t i = 0; i < sample_branch_end_count(&step->sample); i++) {
		uint64_t end = sample_branch_end(&step->sample, i);

		add_address(hits, machine, process, PERF_RECORD_MISC_USER, end);
		add_address(hits, machine, process, PERF_RECORD_MISC_KERNEL, end);
	}
}

void dso_hits_add_mapping(struct dso_hits *hits, const struct process *process,
			  const struct mapping *mapping)
{
	if (mapping->protection & PROT_EXEC || mapping->binary->kind == BINARY_KERNEL ||
	    mapping->binary->kind == BINARY_MODULE)
		add_binary(hits, process, mapping->binary);
}

void dso_hits_add_space(struct dso_hits *hits, const struct process *process,
			const struct address_space *space)
{
	if (hits->whole_space == space->version)
		return;
	hits->whole_space = space->version;
	address_space_for_each(mapping, space)
		dso_hits_add_mapping(hits, process, mapping);
}

void dso_hits_free(struct dso_hits *hits)
{
	vector_free(&hits->seen);
}
