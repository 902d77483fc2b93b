#include "sym/resolve.h"

#include <sys/mman.h>

#include "base/diag.h"
#include "sym/jit/jit_places.h"

#define LARGEST_KERNEL (1024 * MIB)

/* One address to look up, and what is known of it so far. */
struct address_query {
	const struct sample_context *context;
	const struct mapping *mapping;
	struct binary_state *state;
	struct lookup_key key;
	bool is_code;
};

/* False if the kernel or module has no source of names. */
static bool find_in_kernel(struct machine_view *view, const struct address_query *query,
			   unsigned flags, struct lookup_result *result)
{
	struct binary_state *state = query->state;
	bool is_module = state->binary->kind == BINARY_MODULE;
	uint64_t base = is_module ? query->mapping->start - query->mapping->offset : 0;

	if (!state->searched || base != state->module_base) {
		int32_t pid = binary_guest(state->binary);
		bool in_guest = state->binary->in_guest;
		struct kernels *kernels =
			in_guest ? guest_kernels_of(&view->guests, &view->kernels, pid)
				 : &view->kernels;
		const struct mapping *kernel =
			kernel_image_mapping(in_guest ? &machine_guest(view->machine, pid)->kernel
						      : &view->machine->kernel);

		state->searched = true;
		state->module_base = base;
		state->kernel = is_module ? module_source(kernels, kernel, query->mapping)
					  : kernel_source(kernels, kernel);
	}
	kernel_source_find(&state->kernel, base + query->key.address, query->key.is_return, flags,
			   result);
	if (!result->symbol && view->bpf.unlisted && has_kernel_source(&state->kernel) &&
	    !state->binary->in_guest)
		result->reason =
			NO_SYMBOL_THERE "; they may be in BPF programs, which the recorder "
					"can list only with CAP_SYS_ADMIN";
	return has_kernel_source(&state->kernel);
}

static struct lookup_result find_in_ksymbol(struct machine_view *view,
					    const struct address_query *query)
{
	const struct lookup_key *key = &query->key;
	struct lookup_result result = {.symbol = query->state->path,
				       .offset = key->address,
				       .size = query->mapping->end - query->mapping->start,
				       .binding = STB_GLOBAL};

	if (!(query->context->lookup & LOOKUP_LINES))
		return result;
	result.source = bpf_lines_find(&view->bpf, result.symbol, key->binary->inode,
				       key->address - (key->is_return && key->address));
	if (view->bpf.unlisted)
		diag_repeated(
			"%s: BPF programs have no lines, as the recorder lacked CAP_SYS_ADMIN",
			view->locator.host.header->input);
	return result;
}

/* The range was found in link-time addresses, so it fits file offsets only within one segment. */
static void limit_to_segment(const struct object *object, const struct lookup_key *key,
			     struct valid_range *valid)
{
	uint64_t offset = key->address - key->is_return;
	const struct load_segment *segment = object_segment_at(object, offset);

	if (!segment) {
		*valid = (struct valid_range){0};
		return;
	}

	uint64_t within = offset - segment->offset;

	valid->below = min_u64(valid->below, within);
	valid->onward = min_u64(valid->onward, segment->size - within);
}

/* False if there is no file to look in. */
static bool find_in_files(struct machine_view *view, const struct address_query *query,
			  bool proven_only, struct lookup_result *result)
{
	unsigned flags = view->embedding ? LOOKUP_INLINES | LOOKUP_LINES | LOOKUP_SPLIT_UNKNOWN
					 : query->context->lookup;
	const struct lookup_key *key = &query->key;
	struct binary_state *state = query->state;
	uint64_t address;

	if (state->dso->dso.in_kernel)
		return find_in_kernel(view, query, flags, result);

	struct object *object = view_object(view, state, query->context->process);

	if (!object || (proven_only && !state->proven)) {
		result->reason = state->reason;
		return false;
	}
	view_warn_if_unchecked(view, state);
	if (object_link_address(object, key->address - key->is_return, &address))
		object_find(object, address + key->is_return, key->is_return, flags, result);
	else
		result->reason = object->main->damaged || !object->segments.count ? FILE_IS_DAMAGED
										  : NO_SYMBOL_THERE;
	limit_to_segment(object, key, &result->valid);
	return true;
}

/*
 * False if neither the stream nor a file had an answer, not even "no symbol".
 *
 * A stream should read the same on every host. So an address that was embedded as unknown stays
 * unknown unless the user gives files, and an embedded binary never uses an unchecked file.
 */
static bool find_names(struct machine_view *view, const struct address_query *query,
		       struct lookup_result *result)
{
	enum embed_answer answer =
		view->embedded ? embed_find(view->embedded, &query->key, result) : NOT_EMBEDDED;
	const char *embedded_reason = result->reason;

	if (answer == ADDRESS_EMBEDDED &&
	    (result->symbol || !user_gave_files(&view->locator.options)))
		return true;

	struct lookup_result found = {0};
	bool had_file = find_in_files(view, query, answer != NOT_EMBEDDED, &found);

	if (answer != ADDRESS_EMBEDDED || found.symbol)
		*result = found;
	if (!result->symbol && embedded_reason)
		result->reason = embedded_reason;
	return had_file || answer == ADDRESS_EMBEDDED;
}

/* Embedded names are for single addresses, and a module's frames do not hold file offsets. */
static bool may_cache_range(const struct machine_view *view, const struct address_query *query)
{
	return (query->context->lookup & LOOKUP_FUNCTIONS) && query->is_code && !view->embedded &&
	       !view->embedding && query->state->binary->kind != BINARY_MODULE;
}

/* Unknown data addresses are neither cached nor reported: there is no bound on their number. */
static const struct place *make_place(struct machine_view *view, const struct address_query *query,
				      unsigned variant)
{
	const struct lookup_key *key = &query->key;
	struct binary_state *state = query->state;
	struct dso_state *dso = state->dso;
	struct lookup_result result = {0};
	bool is_embeddable = false, is_ksymbol = state->binary->kind == BINARY_KSYMBOL;

	if (is_ksymbol)
		result = find_in_ksymbol(view, query);
	else
		is_embeddable = find_names(view, query, &result);
	if (query->is_code)
		places_keep_reason(dso, &result);

	/* Fetched only now, because opening the binary's file drops its caches. */
	struct place_cache *cache = place_cache_of(&state->places, variant);
	bool is_range = result.valid.onward && may_cache_range(view, query);
	unsigned flags = query->context->lookup;

	/*
	 * Addresses that are cached one by one can still share their function's place. But lines
	 * differ within it, and a module's frames hold ips, from which no offset would follow.
	 */
	if (!is_range && ((flags & LOOKUP_LINES) ||
			  (dso->dso.in_kernel && state->binary->kind != BINARY_KERNEL)))
		flags &= ~(unsigned)LOOKUP_FUNCTIONS;

	const struct place *place = places_make(view->places, dso, &result, key->address,
						lookup_variant(flags, key->is_return));

	if (is_range)
		place_cache_add_range(cache, key->address, result.valid, place->id);
	else if (query->is_code || !lookup_result_is_empty(&result))
		place_cache_add(cache, key->address, place->id);
	else
		is_embeddable = false;
	if (view->embedding && !result.symbol && !state->has_embedded_reason) {
		embed_put_reason(view->embedding, key, result.reason);
		state->has_embedded_reason = true;
	}
	if (view->embedding && is_embeddable)
		embed_put_names(view->embedding, key, &result);
	return place;
}

static const struct place *find_place(struct machine_view *view, const struct address_query *query)
{
	unsigned variant = lookup_variant(query->context->lookup, query->key.is_return);
	const struct place_cache *cache = place_cache_of(&query->state->places, variant);
	uint32_t id = place_cache_find(cache, query->key.address);

	return id != NO_PLACE ? view->places->by_id.items[id] : make_place(view, query, variant);
}

/* NULL for user space. If nothing is known of a guest's kernel, the user is told so. */
static const struct mapping *kernel_image_of(struct machine_view *view,
					     const struct sample_context *context)
{
	if (context->cpumode == PERF_RECORD_MISC_KERNEL)
		return kernel_image_mapping(&view->machine->kernel);
	if (context->cpumode != PERF_RECORD_MISC_GUEST_KERNEL || !context->process)
		return NULL;

	const struct guest *guest = machine_guest(view->machine, context->process->pid);
	const struct dso unnamed = {.path = GUEST_KERNEL_PREFIX "]",
				    .short_name = GUEST_KERNEL_PREFIX "]",
				    .in_kernel = true};

	if (guest)
		return kernel_image_mapping(&guest->kernel);
	places_dso(view->places, &unnamed)->reason =
		view->locator.options.guests.mount
			? "--guestmount has no folder named after the pid of a guest's process"
			: NO_GUEST_FILES;
	return NULL;
}

/* The kernel's mapping leaves out its start-up code and its data, which do have symbols. */
static const struct place *find_unmapped(struct machine_view *view,
					 const struct sample_context *context, uint64_t ip,
					 bool is_return)
{
	const struct place *place = NULL, *unknown = view->places->dsos.items[0]->unknown;
	const struct mapping *kernel = kernel_image_of(view, context);

	if (kernel && ip - kernel->start <= LARGEST_KERNEL)
		place = find_place(
			view, &(struct address_query){.context = context,
						      .mapping = kernel,
						      .state = view_binary(view, kernel->binary),
						      .key = {.binary = kernel->binary,
							      .address = ip,
							      .is_return = is_return}});
	return place && place->symbol ? place : unknown;
}

/* A memfd holds JIT code unless it proves to be an ELF file, here or where names were embedded. */
static bool holds_jit_code(struct machine_view *view, struct binary_state *state,
			   const struct process *process)
{
	struct lookup_key key = {.binary = state->binary};
	struct lookup_result ignored = {0};

	if (state->binary->kind == BINARY_ANONYMOUS)
		return true;
	if (view->embedded && embed_find(view->embedded, &key, &ignored) != NOT_EMBEDDED)
		return false;
	return !view_object(view, state, process);
}

/* False if the frame must not be cached, as its name may change without a new mapping. */
static bool resolve_mapped(struct machine_view *view, const struct sample_context *context,
			   const struct mapping *mapping, bool is_return, struct frame *frame)
{
	struct binary_state *state = view_binary(view, mapping->binary);
	enum binary_kind kind = mapping->binary->kind;
	bool in_kernel = state->dso->dso.in_kernel;
	bool is_code = in_kernel || (mapping->protection & PROT_EXEC);
	uint64_t address = frame->ip - mapping->start;

	if (unlikely(state->may_hold_jit) && holds_jit_code(view, state, context->process)) {
		frame->place = is_code && context->process
				       ? jit_places_find(view, context, mapping, frame->ip,
							 is_return, false)
				       : state->dso->unknown;
		return !is_code;
	}
	if (kind == BINARY_KERNEL)
		address = frame->ip;
	else if (kind == BINARY_FILE || kind == BINARY_MODULE)
		address += mapping->offset;
	if (!in_kernel)
		frame->address = address;
	if (unlikely(kind == BINARY_VDSO && view_is_compat_vdso(view, mapping))) {
		frame->place = state->dso->unknown;
		if (!state->dso->reason)
			state->dso->reason = "the vDSO of a 32-bit process cannot be read";
		return true;
	}
	/* A file that was not found may be reachable through this process. */
	if (unlikely(state->searched && !state->object && kind == BINARY_FILE))
		(void)view_object(view, state, context->process);
	const char *earlier_reason = state->dso->reason;

	frame->place = find_place(view, &(struct address_query){.context = context,
								.mapping = mapping,
								.state = state,
								.key = {.binary = mapping->binary,
									.address = address,
									.is_return = is_return},
								.is_code = is_code});
	if (likely(frame->place->symbol) || kind != BINARY_FILE || state->object)
		return true;

	/*
	 * Another process with these mappings may reach the file, or have a map file that names it.
	 * So processes share no more cached frames in this stream, and the caller's tag is out of
	 * date.
	 */
	bool may_cache = true;

	if (!state->id.size || (state->searched && locator_sees_processes(&view->locator)))
		may_cache = !machine_unshare_versions(view->machine);
	if (!is_code || state->id.size || !context->process || *mapping->binary->path != '/')
		return may_cache;

	/* .NET maps precompiled code from files that are not ELF, and names it in its map file. */
	const struct place *place =
		jit_places_find(view, context, mapping, frame->ip, is_return, true);

	if (place) {
		*frame = (struct frame){.ip = frame->ip, .address = frame->ip, .place = place};
		state->dso->reason = earlier_reason;
	}
	return !place && may_cache;
}

/* For the kernel and files without JIT code, whose places go by a frame's `address`. */
static void cache_mapping(struct machine_view *view, uint64_t tag, const struct mapping *mapping,
			  const struct frame *frame)
{
	const struct binary_state *state = view->binaries.items[mapping->binary->index];
	enum binary_kind kind = mapping->binary->kind;
	struct cached_mapping *slot = frame_cache_mapping_slot(&view->frame_cache, tag, frame->ip);
	uint64_t region_mask = (1 << MAPPING_REGION_BITS) - 1, bias = frame->address - frame->ip;
	uint64_t first = max_u64(mapping->start, frame->ip & ~region_mask);
	uint64_t last = min_u64(mapping->end - 1, frame->ip | region_mask);
	bool is_embedded = view->embedded && state->id.size && !state->may_hold_jit;

	if ((kind != BINARY_KERNEL && !(kind == BINARY_FILE && (state->object || is_embedded))) ||
	    (slot->tag == tag && slot->start == first) || first + bias > last + bias)
		return;
	*slot = (struct cached_mapping){.tag = tag,
					.start = first,
					.size = last - first + 1,
					.bias = bias,
					.places = state->places.variants[tag % LOOKUP_VARIANTS],
					.first_group = (first + bias) >> RANGE_GROUP_BITS};
}

bool resolve_frame(struct machine_view *view, const struct sample_context *context, bool is_return,
		   uint64_t tag, struct frame *frame)
{
	const struct mapping *mapping =
		machine_mapping(view->machine, context->process, context->cpumode, frame->ip);

	frame->address = frame->ip;
	if (!mapping)
		frame->place = find_unmapped(view, context, frame->ip, is_return);
	else if (!resolve_mapped(view, context, mapping, is_return, frame))
		return false;
	if (!tag || (context->cpumode == PERF_RECORD_MISC_USER &&
		     !(mapping && (mapping->protection & PROT_EXEC)) &&
		     !address_space_watch_data(&context->process->space)))
		return false;
	*frame_cache_slot(&view->frame_cache, tag, frame->ip) =
		(struct cached_frame){tag, frame->ip, frame->address, frame->place->id};
	view->frame_cache.is_used = true;
	if (mapping && !is_return)
		cache_mapping(view, tag, mapping, frame);
	return true;
}
