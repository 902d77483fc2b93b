#include <sys/mman.h>

#include "stream/sample.h"
#include "sym/view.h"

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = memory_new(struct resolver);

	resolver_want(resolver, options->inlines, options->lines);
	resolver_want_whole_functions(resolver, options->whole_functions);
	places_init(&resolver->places, options->no_demangle);
	locator_init(&resolver->locator, options);
	resolver->kernels =
		(struct kernels){.locator = &resolver->locator, .objects = &resolver->objects};
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	resolver_end_stream(resolver);
	notes_writer_destroy(resolver->embedding);
	kernels_free(&resolver->kernels);
	objects_free(&resolver->objects);
	locator_free(&resolver->locator);
	places_free(&resolver->places);
	free(resolver);
}

void resolver_forget_recent(struct resolver *resolver)
{
	if (resolver->has_recent) {
		memset(resolver->recent, 0, sizeof(resolver->recent));
		memset(resolver->sampled, 0, sizeof(resolver->sampled));
	}
	resolver->has_recent = false;
}

void resolver_want(struct resolver *resolver, bool inlines, bool lines)
{
	resolver->lookup = (resolver->lookup & LOOKUP_FUNCTIONS) | (inlines ? LOOKUP_INLINES : 0) |
			   (lines ? LOOKUP_LINES : 0);
}

void resolver_want_whole_functions(struct resolver *resolver, bool wanted)
{
	resolver->lookup = (resolver->lookup & (LOOKUP_INLINES | LOOKUP_LINES)) |
			   (wanted ? LOOKUP_FUNCTIONS : 0);
}

void resolver_report(const struct resolver *resolver)
{
	places_report(&resolver->places);
}

static void forget_process(void *context, const struct process *process)
{
	struct resolver *resolver = context;

	generated_forget(resolver, process->serial);
	if (resolver->embedded)
		notes_forget_process(resolver->embedded, process->pid, resolver->now);
}

void resolver_begin_stream(struct resolver *resolver, const struct stream_header *header,
			   struct machine *machine)
{
	resolver->locator.host.header = header;
	resolver->locator.host.record_time = &machine->time;
	resolver->machine = machine;
	machine->forget_process = forget_process;
	machine->forget_context = resolver;
}

void resolver_end_stream(struct resolver *resolver)
{
	if (!resolver->machine)
		return;
	targets_free(resolver);
	generated_free(resolver);
	notes_reader_destroy(resolver->embedded);
	resolver->embedded = NULL;
	resolver->machine->forget_process = NULL;
	resolver->machine = NULL;
	resolver->now = 0;
}

/* In a merged stream, an address may have been looked up before another input's note came. */
static void forget_address(void *context, const char *path, uint64_t address, bool is_return)
{
	struct resolver *resolver = context;
	struct target *target = map_get(&resolver->targets_by_path, (uintptr_t)path);

	for (; target; target = target->same_path) {
		for (unsigned i = is_return; i < LOOKUP_VARIANTS; i += 2) {
			struct place_cache *cache = target->places.variants[i];

			if (cache && map_get(&cache->by_address, address)) {
				map_remove(&cache->by_address, address);
				resolver_forget_recent(resolver);
			}
		}
	}
}

/*
 * A file that was deleted, or that lies in a container, can be reached only while its process
 * lives. So it is opened when it is mapped, not when it is first hit.
 */
static void apply_mapping(struct resolver *resolver, const struct record *record)
{
	struct mmap_record mmap;

	if (!mmap_parse(record, &mmap) || mmap.cpumode != PERF_RECORD_MISC_USER)
		return;

	const struct process *process = machine_find_process(resolver->machine, mmap.pid);

	if (process && jit_is_dump_path(mmap.path)) {
		generated_saw_dump(resolver, process, record_time(record));
		return;
	}

	const struct mapping *mapping = process && (mmap.protection & PROT_EXEC)
						? address_space_find(&process->space, mmap.start)
						: NULL;

	if (!mapping || mapping->binary->kind != BINARY_FILE)
		return;

	struct target *target = target_of(resolver, mapping->binary);

	target_recheck(resolver, target);
	if (!target->seen_mapped &&
	    locate_is_transient(&resolver->locator, mapping->binary, process))
		target_pin(resolver, target, process);
	target->seen_mapped = true;
}

void resolver_apply(struct resolver *resolver, const struct record *record)
{
	struct span contents;

	resolver->now = max_u64(resolver->now, record_time(record));
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
		apply_mapping(resolver, record);
	} else if (record->type == RECORD_BUILD_ID) {
		resolver_forget_recent(resolver);
	} else if (record->type == RECORD_EVENT_UPDATE &&
		   record_note(record, NOTE_SYMBOLS, &contents)) {
		if (!resolver->embedded) {
			targets_retire(resolver);
			resolver->embedded = notes_reader_create(&resolver->places.text,
								 forget_address, resolver);
		}
		notes_read(resolver->embedded, contents, resolver->locator.host.header->input);
	}
}

static void embed(struct resolver *resolver, struct target *target, const struct note_key *key,
		  const struct names *names, bool is_settled)
{
	if (!names->symbol && !target->has_embedded_reason) {
		notes_put_reason(resolver->embedding, key, names->reason);
		target->has_embedded_reason = true;
	}
	if (is_settled)
		notes_put_names(resolver->embedding, key, names);
}

/* Notes name single addresses, and a module's frames do not have the addresses of its file. */
static bool uses_extents(const struct resolver *resolver, const struct target *target,
			 unsigned flags)
{
	return (flags & LOOKUP_FUNCTIONS) && !resolver->embedded && !resolver->embedding &&
	       target->binary->kind != BINARY_MODULE;
}

/* Only in code is there a bound on the addresses without a name, and a reason to explain them. */
static const struct place *look_up(struct resolver *resolver, struct target *target,
				   const struct sample_context *site, const struct mapping *mapping,
				   const struct note_key *key, bool is_code)
{
	unsigned variant = lookup_variant(site->lookup, key->is_return);
	struct dso_state *dso = target->dso;
	struct names names = {0};
	bool had_source = true;

	if (target->binary->kind == BINARY_KSYMBOL)
		names = (struct names){.symbol = target->path,
				       .offset = key->address,
				       .size = mapping->end - mapping->start,
				       .binding = STB_GLOBAL};
	else
		had_source = target_find(resolver, target, site->process, mapping, key,
					 site->lookup, &names);
	if (is_code && !names.symbol && !dso->reason)
		dso->reason = names.reason ? names.reason : NOT_AMONG_EMBEDDED;
	if (is_code && names.reach.onward && uses_extents(resolver, target, site->lookup)) {
		const struct place *function =
			places_make_function(&resolver->places, dso, &names, key->address);

		extents_add(&place_cache_of(&target->places, variant)->by_range, key->address,
			    names.reach, function);
		return function;
	}

	const struct place *place = places_make(
		&resolver->places, dso, &names, detail_of(site->lookup),
		map_get(&place_cache_of(&dso->earlier, variant)->by_address, key->address));
	bool is_kept = is_code || !names_are_empty(&names);

	if (is_kept)
		map_put(&place_cache_of(&target->places, variant)->by_address, key->address, place);
	if (resolver->embedding && target->binary->kind != BINARY_KSYMBOL)
		embed(resolver, target, key, &names, had_source && is_kept);
	return place;
}

static const struct place *nowhere(const struct resolver *resolver)
{
	return resolver->places.dsos.items[0]->nameless;
}

/* The kernel's mapping leaves out its start-up code and its data, which have names all the same. */
static const struct place *beside_kernel(struct resolver *resolver,
					 const struct sample_context *site, uint64_t ip,
					 bool is_return)
{
	const struct mapping *kernel = resolver_kernel_mapping(resolver);

	if (!kernel || ip - kernel->start > LARGEST_KERNEL)
		return nowhere(resolver);

	struct target *target = target_of(resolver, kernel->binary);
	struct note_key key = {.binary = kernel->binary, .address = ip, .is_return = is_return};
	struct place_cache *cache =
		place_cache_of(&target->places, lookup_variant(site->lookup, is_return));
	const struct place *place = map_get(&cache->by_address, ip);

	if (!place)
		place = look_up(resolver, target, site, kernel, &key, false);
	return place->symbol ? place : nowhere(resolver);
}

static bool holds_generated_code(struct resolver *resolver, struct target *target,
				 const struct process *process)
{
	struct note_key key = {.binary = target->binary};
	struct names ignored = {0};

	if (target->binary->kind == BINARY_ANONYMOUS)
		return true;
	if (resolver->embedded && notes_find(resolver->embedded, &key, &ignored) != NOT_EMBEDDED)
		return false;
	return !target_object(resolver, target, process);
}

/* False if the answer may change while the mappings stay as they are. */
static bool resolve_in(struct resolver *resolver, const struct sample_context *site,
		       const struct mapping *mapping, bool is_return, struct frame *frame)
{
	struct target *target = target_of(resolver, mapping->binary);
	enum binary_kind kind = mapping->binary->kind;
	bool in_kernel = target->dso->dso.in_kernel;
	bool is_code = in_kernel || (mapping->protection & PROT_EXEC);
	uint64_t address = frame->ip - mapping->start;

	if (unlikely(target->may_be_generated) &&
	    holds_generated_code(resolver, target, site->process)) {
		frame->place = is_code && site->process
				       ? generated_place(resolver, site, frame->ip, is_return)
				       : target->dso->nameless;
		return !is_code;
	}
	if (kind == BINARY_KERNEL)
		address = frame->ip;
	else if (kind == BINARY_FILE || kind == BINARY_MODULE)
		address += mapping->offset;
	if (!in_kernel)
		frame->address = address;
	if (unlikely(kind == BINARY_VDSO && is_compat_vdso(resolver, mapping))) {
		frame->place = target->dso->nameless;
		if (!target->dso->reason)
			target->dso->reason = "the vDSO of a 32-bit process cannot be read";
		return true;
	}
	if (unlikely(target->searched && !target->object && kind == BINARY_FILE))
		(void)target_object(resolver, target, site->process);

	struct place_cache *cache =
		place_cache_of(&target->places, lookup_variant(site->lookup, is_return));

	frame->place = extents_find(&cache->by_range, address);
	if (!frame->place)
		frame->place = map_get(&cache->by_address, address);
	if (!frame->place) {
		struct note_key key = {
			.binary = mapping->binary, .address = address, .is_return = is_return};

		frame->place = look_up(resolver, target, site, mapping, &key, is_code);
	}
	return true;
}

static inline struct sampled_mapping *sampled_slot(struct resolver *resolver, uint64_t tag,
						   uint64_t ip)
{
	uint64_t key = tag << 36 ^ ip >> SAMPLED_REGION_BITS;

	return &resolver->sampled[key * 0x9e3779b97f4a7c15ULL >> (64 - SAMPLED_BITS)];
}

/* Only where a frame's address is the one that the extents go by, and the source is settled. */
static void remember_sampled(struct resolver *resolver, uint64_t tag, const struct mapping *mapping,
			     const struct frame *frame)
{
	const struct target *target = resolver->targets.items[mapping->binary->index];
	enum binary_kind kind = mapping->binary->kind;

	if (frame->place->is_whole_function &&
	    (kind == BINARY_KERNEL || (kind == BINARY_FILE && target->object)))
		*sampled_slot(resolver, tag, frame->ip) = (struct sampled_mapping){
			tag, mapping->start, mapping->end - mapping->start,
			frame->address - frame->ip,
			&target->places.variants[tag % LOOKUP_VARIANTS]->by_range};
}

static __attribute__((noinline)) void resolve(struct resolver *resolver,
					      const struct sample_context *given, bool is_return,
					      struct frame *frame, struct recent *slot,
					      uint64_t tag)
{
	const struct sample_context *site = &(struct sample_context){
		given->process, given->time, given->cpumode, given->lookup | resolver->lookup};
	const struct mapping *mapping =
		machine_mapping(resolver->machine, site->process, site->cpumode, frame->ip);

	frame->address = frame->ip;
	if (mapping && !resolve_in(resolver, site, mapping, is_return, frame))
		return;
	if (!mapping)
		frame->place = site->cpumode == PERF_RECORD_MISC_KERNEL
				       ? beside_kernel(resolver, site, frame->ip, is_return)
				       : nowhere(resolver);
	if (tag) {
		*slot = (struct recent){frame->ip, tag, frame->address, frame->place};
		resolver->has_recent = true;
		if (mapping && !is_return)
			remember_sampled(resolver, tag, mapping, frame);
	}
}

/* The version of the mappings that decide the address, or 0 if no one version does. */
static inline uint64_t version_at(const struct resolver *resolver,
				  const struct sample_context *site)
{
	const struct process *process = site->process;

	if (likely(site->cpumode == PERF_RECORD_MISC_USER))
		return likely(process && !process->before_exec.mappings.count)
			       ? process->space.version
			       : 0;
	return site->cpumode == PERF_RECORD_MISC_KERNEL ? resolver->machine->kernel.version : 0;
}

static inline bool find_sampled(struct resolver *resolver, uint64_t tag, struct frame *frame)
{
	const struct sampled_mapping *known = sampled_slot(resolver, tag, frame->ip);

	if (known->tag != tag || frame->ip - known->start >= known->size)
		return false;
	frame->address = frame->ip + known->to_address;
	frame->place = extents_find(known->extents, frame->address);
	return frame->place;
}

void resolver_frame(struct resolver *resolver, const struct sample_context *site, uint64_t ip,
		    bool is_return, struct frame *frame)
{
	unsigned variant = lookup_variant(site->lookup | resolver->lookup, is_return);
	uint64_t version = version_at(resolver, site),
		 tag = version ? version * LOOKUP_VARIANTS + variant : 0;

	frame->ip = ip;
	if (!is_return && find_sampled(resolver, tag, frame))
		return;

	struct recent *slot =
		&resolver->recent[(ip * 2 + variant) * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];

	if (likely(slot->ip == ip && slot->tag == tag && tag)) {
		frame->address = slot->address;
		frame->place = slot->place;
	} else {
		resolve(resolver, site, is_return, frame, slot, tag);
	}
}

void resolver_embed_into(struct resolver *resolver, struct buffer *notes)
{
	notes_writer_destroy(resolver->embedding);
	resolver->embedding = notes_writer_create(notes);
	targets_retire(resolver);
	generated_restart(resolver);
}

void resolver_embed_flush(struct resolver *resolver)
{
	if (resolver->embedding)
		notes_flush(resolver->embedding);
}
