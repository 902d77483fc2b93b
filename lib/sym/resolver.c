#include "sym/resolver.h"

#include <sys/mman.h>

#include "sym/buildid_cache.h"
#include "sym/jit/jit_places.h"
#include "sym/resolve.h"

struct resolver {
	struct machine_view host;
	struct places places;
	struct object_store own_store; /* stays empty if the options give a store */
	struct buffer jit_code;
	uint64_t uncached_frames;
};

struct resolver *resolver_create(const struct resolver_options *options)
{
	struct resolver *resolver = memory_new(struct resolver);

	places_init(&resolver->places, options->no_demangle);
	view_init(&resolver->host, options, options->store ? options->store : &resolver->own_store,
		  &resolver->places);
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	resolver_end_stream(resolver);
	view_free(&resolver->host);
	object_store_free(&resolver->own_store);
	places_free(&resolver->places);
	buffer_free(&resolver->jit_code);
	free(resolver);
}

void resolver_report(const struct resolver *resolver)
{
	places_report(&resolver->places);
	object_store_report(&resolver->own_store);
}

void resolver_merge(struct resolver *resolver, const struct resolver *later)
{
	places_merge_reasons(&resolver->places, &later->places);
}

static void forget_image(void *context, const struct image *image)
{
	struct machine_view *view = context;

	jit_places_forget(view, image);
	if (view->embedded && !machine_find_process(view->machine, image->pid))
		embed_forget_process(view->embedded, image->pid, image->ended);
}

void resolver_begin_stream(struct resolver *resolver, const struct stream_header *header,
			   struct machine *machine)
{
	view_begin(&resolver->host, header, machine);
	machine->listener = (struct image_listener){forget_image, &resolver->host};
}

void resolver_end_stream(struct resolver *resolver)
{
	struct machine_view *view = &resolver->host;

	if (!view->machine)
		return;
	view->machine->listener.forget = NULL;
	jit_places_free(view);
	view_end(view);
}

static void apply_mmap(struct machine_view *view, const struct record *record)
{
	struct mmap_record mmap;

	if (!mmap_parse(record, &mmap) || mmap.cpumode != PERF_RECORD_MISC_USER)
		return;

	const struct process *process = machine_find_process(view->machine, mmap.pid);
	const struct mapping *mapping =
		process ? address_space_find(&process->space, mmap.start) : NULL;

	if (mapping && mapping->binary->kind == BINARY_FILE && (mmap.protection & PROT_EXEC) &&
	    mapping->binary != process->image->jitdump.binary)
		view_add_mapping(view, process, mapping->binary);
}

static void apply_exit(struct machine_view *view, const struct record *record)
{
	struct task_record exit;
	const struct process *process = task_parse(record, &exit) && exit.pid == exit.tid
						? machine_find_process(view->machine, exit.pid)
						: NULL;

	if (process)
		jit_places_exit(view, process->image);
}

void resolver_apply(struct resolver *resolver, const struct record *record)
{
	struct machine_view *view = &resolver->host;
	struct span contents;

	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		apply_mmap(view, record);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(view, record);
	else if (record->type == RECORD_BUILD_ID)
		frame_cache_clear(&view->frame_cache);
	else if (record->type == RECORD_EVENT_UPDATE && !view->has_all_notes &&
		 record_note(record, NOTE_SYMBOLS, &contents))
		view_add_note(view, contents);
	else
		view_follow_bpf(view, record);
}

void resolver_describe_guest(struct resolver *resolver, int32_t pid, struct buffer *out)
{
	struct machine_view *view = &resolver->host;

	guest_kernels_describe(&view->guests, &view->kernels, view->machine, pid, out);
}

NEVER_INLINE void resolve_uncached(struct resolver *resolver, const struct sample_context *context,
				   bool is_return, uint64_t tag, struct frame *frame)
{
	resolver->uncached_frames +=
		!resolve_frame(&resolver->host, context, is_return, tag, frame);
}

void resolver_frame(struct resolver *resolver, const struct sample_context *context, uint64_t ip,
		    bool is_return, struct frame *frame)
{
	struct frame_cache *cache = &resolver->host.frame_cache;
	uint64_t tag = frame_cache_tag(
		frame_cache_version(resolver->host.machine, context->process, context->cpumode),
		lookup_variant(context->lookup, is_return));
	const struct cached_frame *known = frame_cache_find(cache, tag, ip);
	struct cached_mapping *mapping;
	uint32_t id = NO_PLACE;

	frame->ip = ip;
	if (known) {
		frame->address = known->address;
		id = known->place_id;
	} else if (!is_return && (mapping = frame_cache_find_mapping(cache, tag, ip))) {
		frame->address = ip + mapping->bias;
		id = place_cache_find_in(mapping->places,
					 cached_mapping_page(mapping, frame->address),
					 frame->address);
	}
	if (likely(id != NO_PLACE))
		frame->place = resolver_place(resolver, id);
	else
		resolve_uncached(resolver, context, is_return, tag, frame);
}

struct frame_cache *resolver_frame_cache(struct resolver *resolver)
{
	return &resolver->host.frame_cache;
}

const struct place *resolver_place(const struct resolver *resolver, uint32_t id)
{
	return resolver->places.by_id.items[id];
}

uint64_t resolver_uncached_frames(const struct resolver *resolver)
{
	return resolver->uncached_frames;
}

struct object *resolver_object(struct resolver *resolver, const struct process *process,
			       const struct mapping *mapping)
{
	struct machine_view *view = &resolver->host;
	struct binary_state *state = view_binary(view, mapping->binary);

	if (view_is_compat_vdso(view, mapping) || !view_object(view, state, process))
		return NULL;
	view_warn_if_unchecked(view, state);
	return state->object;
}

const struct place *resolver_jit_place(struct resolver *resolver, const struct process *process,
				       const struct mapping *mapping, uint64_t address)
{
	struct machine_view *view = &resolver->host;
	const struct sample_context context = {
		.process = process, .time = view->machine->time, .cpumode = PERF_RECORD_MISC_USER};

	return jit_places_find(view, &context, mapping, address, false, true);
}

struct span resolver_jit_eh_frame(struct resolver *resolver, const struct process *process,
				  const struct mapping *mapping, uint64_t address)
{
	const struct jit_function *function =
		jit_places_function(&resolver->host, process, mapping, address);

	return function ? function->eh_frame : (struct span){0};
}

struct span resolver_jit_code(struct resolver *resolver, const struct process *process,
			      const struct mapping *mapping, uint64_t address, size_t size)
{
	resolver->jit_code.size = 0;
	jit_places_read_code(&resolver->host, process, mapping, address, size, &resolver->jit_code);
	return buffer_span(&resolver->jit_code);
}

const struct kernel_source *resolver_kernel(struct resolver *resolver,
					    const struct mapping *mapping)
{
	struct machine_view *view = &resolver->host;
	struct binary_state *state = view_binary(view, mapping->binary);

	if (!state->searched)
		state->kernel = kernel_source(&view->kernels, mapping);
	state->searched = true;
	return &state->kernel;
}

struct build_id resolver_build_id(struct resolver *resolver, const struct process *process,
				  const struct binary *binary)
{
	return view_build_id(&resolver->host, process, binary);
}

void resolver_cache_binary(struct resolver *resolver, const struct process *process,
			   const struct binary *binary, const char *directory)
{
	buildid_cache_add(&resolver->host, process, binary, directory);
}

void resolver_embed_into(struct resolver *resolver, struct buffer *notes)
{
	struct machine_view *view = &resolver->host;

	embed_writer_destroy(view->embedding);
	view->embedding = embed_writer_create(notes);
	view_drop_places(view);
	jit_places_embed_again(view);
}

void resolver_embed_late(struct resolver *resolver)
{
	jit_places_embed_late(&resolver->host);
}

void resolver_embed_flush(struct resolver *resolver)
{
	if (resolver->host.embedding)
		embed_flush(resolver->host.embedding);
}
