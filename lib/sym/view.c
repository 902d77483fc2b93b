#include "sym/view.h"

#include "base/diag.h"
#include "base/parse.h"

#define JIT_PATH_PREFIX "/tmp/perf-"

void view_init(struct machine_view *view, const struct resolver_options *options,
	       struct object_store *store, struct places *places)
{
	view->places = places;
	view->store = store;
	view->bpf.strings = &places->text;
	locator_init(&view->locator, options, object_store_paths(store, options));
	view->kernels = (struct kernels){.locator = &view->locator, .store = store};
}

void view_free(struct machine_view *view)
{
	embed_writer_destroy(view->embedding);
	guest_kernels_free(&view->guests);
	locator_free(&view->locator);
}

void view_begin(struct machine_view *view, const struct stream_header *header,
		struct machine *machine)
{
	view->machine = machine;
	lookahead_begin_stream(&view->lookahead, header);
	view->locator.binaries = &machine->binaries;
	view->locator.host.header = header;
	view->locator.host.record_time = &machine->time;
}

static struct dso_state *dso_of(struct machine_view *view, const struct binary *binary)
{
	const char *slash = strrchr(binary->path, '/');
	struct dso dso = {
		.path = binary->path,
		.short_name = slash && slash[1] ? slash + 1 : binary->path,
		.build_id = binary->build_id,
		.in_kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE ||
			     binary->kind == BINARY_KSYMBOL,
	};
	const char *rest = binary->path + strnlen(binary->path, strlen(JIT_PATH_PREFIX));
	uint64_t pid;

	/* pquery maps JIT code under the name of its map file. */
	if (!strncmp(binary->path, JIT_PATH_PREFIX, strlen(JIT_PATH_PREFIX)) &&
	    scan_decimal(&rest, INT32_MAX, &pid) && !strcmp(rest, ".map"))
		dso.short_name = locator_text(&view->locator, "[JIT] tid %d", (int)pid);
	if (binary->kind == BINARY_MODULE)
		dso.short_name = locator_text(&view->locator, "[%s]",
					      module_name(&view->locator, binary->path));
	return places_dso(view->places, &dso);
}

/* The frame cache points into the binary's caches, so it goes too. */
static void drop_places(struct machine_view *view, struct binary_state *state)
{
	place_caches_free(&state->places);
	frame_cache_clear(&view->frame_cache);
}

static void reset_state(struct machine_view *view, struct binary_state *state,
			const struct binary *binary)
{
	struct object *object = state->object;

	if (state->dso)
		drop_places(view, state);
	if (object && !build_id_equal(&object->main->id, &binary->build_id))
		object = NULL;
	*state = (struct binary_state){
		.dso = dso_of(view, binary),
		.binary = binary,
		.object = object,
		.proven = object,
		.id = binary->build_id,
		.path = state->path,
		.same_key = state->same_key,
		.may_hold_jit = binary_may_hold_jit(binary),
	};
}

/*
 * A BUILD_ID record names only a path, and can arrive before the mapping that it describes. So a
 * second id for a binary whose file is open is ignored: it is that of the file's replacement.
 */
static bool has_new_id(const struct binary_state *state)
{
	return memcmp(&state->id, &state->binary->build_id, sizeof(state->id)) != 0 &&
	       !(state->id.size && state->object);
}

struct binary_state *view_binary(struct machine_view *view, const struct binary *binary)
{
	vector_extend(&view->binaries, (size_t)binary->index + 1);

	struct binary_state *state = view->binaries.items[binary->index];

	if (unlikely(!state)) {
		state = view->binaries.items[binary->index] = memory_new(struct binary_state);
		state->path = places_keep(view->places, binary->path);

		uint64_t key =
			embed_key(state->path, binary->id_from_mapping ? &binary->build_id : NULL);

		state->same_key = map_get(&view->binaries_by_key, key);
		map_put(&view->binaries_by_key, key, state);
		reset_state(view, state, binary);
	} else if (unlikely(has_new_id(state))) {
		reset_state(view, state, binary);
	}
	return state;
}

void view_drop_places(struct machine_view *view)
{
	vector_for_each(state, &view->binaries) {
		if (*state) {
			drop_places(view, *state);
			(*state)->has_embedded_reason = false;
		}
	}
	frame_cache_clear(&view->frame_cache);
}

void view_follow_bpf(struct machine_view *view, const struct record *record)
{
	if (!bpf_lines_apply(&view->bpf, record, view->locator.host.header->input))
		return;
	vector_for_each(state, &view->binaries) {
		if (*state && (*state)->binary->kind == BINARY_KSYMBOL)
			drop_places(view, *state);
	}
}

void view_end(struct machine_view *view)
{
	view_drop_places(view);
	vector_for_each(state, &view->binaries)
		free(*state);
	vector_free(&view->binaries);
	map_free(&view->binaries_by_key);
	bpf_lines_clear(&view->bpf);
	embed_reader_destroy(view->embedded);
	view->embedded = NULL;
	view->machine = NULL;
}

/* In a merged stream, an address may have been looked up before another input's note came. */
static void forget_address(void *context, uint64_t key, uint64_t address, bool is_return)
{
	struct machine_view *view = context;
	struct binary_state *state = map_get(&view->binaries_by_key, key);

	for (; state; state = state->same_key) {
		if (place_caches_remove(&state->places, address, is_return))
			frame_cache_clear(&view->frame_cache);
	}
}

void view_add_note(struct machine_view *view, struct span contents)
{
	if (!view->embedded) {
		view_drop_places(view);
		view->embedded = embed_reader_create(&view->places->text, forget_address, view);
	}
	embed_read(view->embedded, contents, view->locator.host.header->input);
}

static void set_object(struct machine_view *view, struct binary_state *state, struct located found,
		       const struct process *process)
{
	if (!found.file)
		return;
	state->proven = found.proven;
	state->object =
		object_store_add(view->store, &view->locator, found.file, state->path, process);
	place_caches_free(&state->places);
	if (state->searched || view->embedded) /* its addresses were cached without the file */
		frame_cache_clear(&view->frame_cache);
}

static void open_through_process(struct machine_view *view, struct binary_state *state,
				 const struct process *process)
{
	if (!state->object)
		set_object(view, state, locate_in_process(&view->locator, state->binary, process),
			   process);
}

static const char *advice_for_no_id(const struct object *object)
{
	return object->main->id.size
		       ? "record with pcap-record or perf record --buildid-mmap"
		       : "the file has none: link it with -Wl,--build-id, or build it with Go 1.24 or later";
}

/* Without a recorded build id, the new mapping may be of the new contents. */
static void drop_if_overwritten(struct machine_view *view, struct binary_state *state)
{
	if (!state->object || state->id.size || elf_file_is_unchanged(state->object->main))
		return;
	if (view->locator.options.proven_files_only)
		diag_warn(
			"%s: overwritten during the recording, so its later runs may get the first "
			"build's names; %s",
			state->path, advice_for_no_id(state->object));
	state->object = NULL;
	state->reason = "the file was overwritten during the recording, which has no build id";
	state->searched = true;
	state->tried_serial = UINT64_MAX;
	drop_places(view, state);
}

/* A file that is deleted, or in a container, can be opened only while its process lives. */
void view_add_mapping(struct machine_view *view, const struct process *process,
		      const struct binary *binary)
{
	struct binary_state *state = view_binary(view, binary);

	drop_if_overwritten(view, state);
	if (!state->seen_mapped && locate_is_transient(&view->locator, binary, process))
		open_through_process(view, state, process);
	state->seen_mapped = true;
}

/* If the file was not found, each newer process gets a try at opening it through /proc. */
struct object *view_object(struct machine_view *view, struct binary_state *state,
			   const struct process *process)
{
	const struct binary *binary = state->binary;
	uint64_t serial = process ? process->serial : 0;

	if (likely(state->object) || (binary->kind != BINARY_FILE && binary->kind != BINARY_VDSO))
		return state->object;
	if (!state->searched) {
		struct located found = locate_binary(&view->locator, binary, process);

		set_object(view, state, found, process);
		state->reason = found.reason;
		state->searched = true;
	} else if (serial > state->tried_serial && binary->kind == BINARY_FILE) {
		open_through_process(view, state, process);
	}
	state->tried_serial = max_u64(state->tried_serial, serial);
	return state->object;
}

void view_warn_if_unchecked(struct machine_view *view, const struct binary_state *state)
{
	if (view->warned_of_no_id || state->id.size || state->binary->kind != BINARY_FILE ||
	    view->locator.options.proven_files_only)
		return;
	view->warned_of_no_id = true;
	diag_warn(
		"%s: no build id was recorded for %s, so it and any like it are used unchecked; %s",
		view->locator.host.header->input, state->path, advice_for_no_id(state->object));
}

bool view_is_compat_vdso(const struct machine_view *view, const struct mapping *mapping)
{
	return mapping->binary->kind == BINARY_VDSO && mapping->start <= UINT32_MAX &&
	       recorded_host_is_64_bit(&view->locator.host);
}

struct build_id view_build_id(struct machine_view *view, const struct process *process,
			      const struct binary *binary)
{
	if (binary->build_id.size || binary->in_guest)
		return binary->build_id;

	struct binary_state *state = view_binary(view, binary);
	const struct mapping *kernel =
		state->dso->dso.in_kernel ? kernel_image_mapping(&view->machine->kernel) : NULL;

	if (binary->kind == BINARY_KERNEL && kernel)
		return kernel_running_id(&view->kernels, kernel);
	if (binary->kind == BINARY_MODULE) {
		address_space_for_each(mapping, &view->machine->kernel) {
			if (mapping->binary == binary)
				return module_running_id(&view->kernels, kernel, mapping);
		}
	}
	if (view_object(view, state, process) && state->proven)
		return state->object->main->id;
	return (struct build_id){0};
}
