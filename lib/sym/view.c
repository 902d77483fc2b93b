/*
 * Ties each of a stream's binaries to its module and to its source of names.
 */
#include "sym/view.h"
#include "base/diag.h"

static struct dso_state *module_of(struct resolver *resolver, const struct binary *binary)
{
	const char *slash = strrchr(binary->path, '/');
	struct dso dso = {
		.path = binary->path,
		.short_name = slash && slash[1] ? slash + 1 : binary->path,
		.build_id = binary->build_id,
		.in_kernel = binary->kind == BINARY_KERNEL || binary->kind == BINARY_MODULE ||
			     binary->kind == BINARY_KSYMBOL,
	};

	if (binary->kind == BINARY_MODULE)
		dso.short_name = locator_text(&resolver->locator, "[%s]",
					      module_name(&resolver->locator, binary->path));
	return places_dso(&resolver->places, &dso);
}

static void bind(struct resolver *resolver, struct target *target, const struct binary *binary)
{
	struct object *object = target->object;

	if (target->dso)
		places_retire(target->dso, &target->places);
	if (object && !build_id_equal(&object->main->id, &binary->build_id))
		object = NULL;
	*target = (struct target){
		.dso = module_of(resolver, binary),
		.binary = binary,
		.object = object,
		.proven = object,
		.id = binary->build_id,
		.path = target->path,
		.same_path = target->same_path,
		.may_be_generated = binary->kind == BINARY_ANONYMOUS ||
				    strncmp(binary->path, "/memfd:", strlen("/memfd:")) == 0,
	};
}

/*
 * A BUILD_ID record names only a path, and overtakes the mappings. So a second id for a binary
 * that is in use belongs to the file that is about to replace it.
 */
static bool has_new_id(const struct target *target)
{
	return memcmp(&target->id, &target->binary->build_id, sizeof(target->id)) != 0 &&
	       !(target->id.size && target->object);
}

struct target *target_of(struct resolver *resolver, const struct binary *binary)
{
	vector_extend(&resolver->targets, (size_t)binary->index + 1);

	struct target *target = resolver->targets.items[binary->index];

	if (unlikely(!target)) {
		target = resolver->targets.items[binary->index] = memory_new(struct target);
		target->path = places_keep(&resolver->places, binary->path);
		target->same_path = map_get(&resolver->targets_by_path, (uintptr_t)target->path);
		map_put(&resolver->targets_by_path, (uintptr_t)target->path, target);
		bind(resolver, target, binary);
	} else if (unlikely(has_new_id(target))) {
		bind(resolver, target, binary);
	}
	return target;
}

void targets_retire(struct resolver *resolver)
{
	vector_for_each(target, &resolver->targets) {
		if (*target) {
			places_retire((*target)->dso, &(*target)->places);
			(*target)->has_embedded_reason = false;
		}
	}
	resolver_forget_recent(resolver);
}

void targets_free(struct resolver *resolver)
{
	targets_retire(resolver);
	vector_for_each(target, &resolver->targets)
		free(*target);
	vector_free(&resolver->targets);
	map_free(&resolver->targets_by_path);
}

static void adopt(struct resolver *resolver, struct target *target, struct located found,
		  const struct process *process)
{
	if (!found.file)
		return;
	target->proven = found.proven;
	target->object = objects_adopt(&resolver->objects, &resolver->locator, found.file,
				       target->path, process);
	places_retire(target->dso, &target->places);
	if (target->searched)
		resolver_forget_recent(resolver);
}

void target_pin(struct resolver *resolver, struct target *target, const struct process *process)
{
	if (!target->object)
		adopt(resolver, target,
		      locate_in_process(&resolver->locator, target->binary, process), process);
}

void target_recheck(struct resolver *resolver, struct target *target)
{
	if (!target->object || target->id.size || elf_file_is_unchanged(target->object->main))
		return;
	if (resolver->locator.options.proven_files_only)
		diag_warn(
			"%s: overwritten during the recording, so its later runs may get the first "
			"build's names; record with pcap-record or perf record --buildid-mmap",
			target->path);
	target->object = NULL;
	target->reason = "the file was overwritten during the recording, which has no build id";
	target->searched = true;
	target->tried_serial = UINT64_MAX;
	places_retire(target->dso, &target->places);
	resolver_forget_recent(resolver);
}

/* A file that only its processes can reach gets another try with each new one. */
struct object *target_object(struct resolver *resolver, struct target *target,
			     const struct process *process)
{
	const struct binary *binary = target->binary;
	uint64_t serial = process ? process->serial : 0;

	if (likely(target->object) || (binary->kind != BINARY_FILE && binary->kind != BINARY_VDSO))
		return target->object;
	if (!target->searched) {
		struct located found = locate_binary(&resolver->locator, binary, process);

		adopt(resolver, target, found, process);
		target->reason = found.reason;
		target->searched = true;
	} else if (serial > target->tried_serial && binary->kind == BINARY_FILE) {
		target_pin(resolver, target, process);
	}
	target->tried_serial = max_u64(target->tried_serial, serial);
	return target->object;
}

static void note_use(struct resolver *resolver, const struct target *target)
{
	if (resolver->warned_of_no_id || target->id.size || target->binary->kind != BINARY_FILE ||
	    resolver->locator.options.proven_files_only)
		return;
	resolver->warned_of_no_id = true;
	diag_warn("%s: no build id was recorded for %s, so it and any like it are used unchecked; "
		  "record with pcap-record or perf record --buildid-mmap",
		  resolver->locator.host.header->input, target->path);
}

bool is_compat_vdso(const struct resolver *resolver, const struct mapping *mapping)
{
	return mapping->binary->kind == BINARY_VDSO && mapping->start <= UINT32_MAX &&
	       recorded_host_is_64_bit(&resolver->locator.host);
}

struct object *resolver_object(struct resolver *resolver, const struct process *process,
			       const struct mapping *mapping)
{
	struct target *target = target_of(resolver, mapping->binary);

	if (is_compat_vdso(resolver, mapping) || !target_object(resolver, target, process))
		return NULL;
	note_use(resolver, target);
	return target->object;
}

const struct mapping *resolver_kernel_mapping(const struct resolver *resolver)
{
	const struct mapping *first = NULL;

	vector_for_each(mapping, &resolver->machine->kernel.mappings) {
		const struct binary *binary = mapping->binary;

		if (binary->kind != BINARY_KERNEL)
			continue;
		if (binary->anchor_address - mapping->start < mapping->end - mapping->start)
			return mapping;
		first = first ? first : mapping;
	}
	return first;
}

struct build_id resolver_build_id(struct resolver *resolver, const struct process *process,
				  const struct binary *binary)
{
	if (binary->build_id.size)
		return binary->build_id;

	struct target *target = target_of(resolver, binary);
	const struct mapping *kernel =
		target->dso->dso.in_kernel ? resolver_kernel_mapping(resolver) : NULL;

	if (binary->kind == BINARY_KERNEL && kernel)
		return kernel_running_id(&resolver->kernels, kernel);
	if (binary->kind == BINARY_MODULE) {
		vector_for_each(mapping, &resolver->machine->kernel.mappings) {
			if (mapping->binary == binary)
				return module_running_id(&resolver->kernels, kernel, mapping);
		}
	}
	if (target_object(resolver, target, process) && target->proven)
		return target->object->main->id;
	return (struct build_id){0};
}

static const struct kernel_source *target_kernel_source(struct resolver *resolver,
							struct target *target,
							const struct mapping *mapping)
{
	uint64_t base = mapping->start - mapping->offset;
	bool is_module = target->binary->kind == BINARY_MODULE;

	if (!target->searched || (is_module && base != target->module_base)) {
		const struct mapping *kernel = resolver_kernel_mapping(resolver);

		target->searched = true;
		target->module_base = base;
		target->kernel = is_module ? module_source(&resolver->kernels, kernel, mapping)
					   : kernel_source(&resolver->kernels, kernel);
	}
	return &target->kernel;
}

static bool find_in_kernel(struct resolver *resolver, struct target *target,
			   const struct mapping *mapping, const struct note_key *key,
			   struct detail detail, struct names *names)
{
	const struct kernel_source *source = target_kernel_source(resolver, target, mapping);
	uint64_t base = target->binary->kind == BINARY_MODULE ? target->module_base : 0;

	kernel_source_find(source, base + key->address, key->is_return, detail, names);
	return source->image || source->symbols;
}

/* A reach is in link-time addresses, and holds for file offsets only within one segment. */
static void limit_reach(const struct object *object, const struct note_key *key,
			struct reach *reach)
{
	uint64_t offset = key->address - key->is_return, first, last;

	*reach = reach_within_page(key->address, *reach);
	if (!reach->onward || !object_link_address(object, offset - reach->below, &first) ||
	    !object_link_address(object, offset + reach->onward - 1, &last) ||
	    last - first != reach->below + reach->onward - 1)
		*reach = (struct reach){0};
}

/* False if there is no source to look in. */
static bool find_in_sources(struct resolver *resolver, struct target *target,
			    const struct process *process, const struct mapping *mapping,
			    const struct note_key *key, bool proven_only, unsigned flags,
			    struct names *names)
{
	struct detail detail = resolver->embedding ? (struct detail){true, true} : detail_of(flags);
	uint64_t address;

	if (target->dso->dso.in_kernel)
		return find_in_kernel(resolver, target, mapping, key, detail, names);
	if (!target_object(resolver, target, process) || (proven_only && !target->proven)) {
		names->reason = target->reason;
		return false;
	}
	note_use(resolver, target);
	if (object_link_address(target->object, key->address - key->is_return, &address))
		object_find(target->object, address + key->is_return, key->is_return, detail,
			    names);
	else
		names->reason = target->object->main->damaged || !target->object->segments.count
					? FILE_IS_DAMAGED
					: NO_SYMBOL_THERE;
	limit_reach(target->object, key, &names->reach);
	return true;
}

static bool user_gave_sources(const struct resolver_options *options)
{
	return options->symfs || options->kallsyms || options->vmlinux || options->buildid_dir ||
	       options->debuginfod;
}

/*
 * An address that was embedded as unknown stays so, or the stream would read differently from host
 * to host; unless the user offers better sources. An embedded binary never takes an unchecked file.
 */
bool target_find(struct resolver *resolver, struct target *target, const struct process *process,
		 const struct mapping *mapping, const struct note_key *key, unsigned flags,
		 struct names *names)
{
	enum notes_answer answer =
		resolver->embedded ? notes_find(resolver->embedded, key, names) : NOT_EMBEDDED;
	const char *embedded_reason = names->reason;

	if (answer == ADDRESS_EMBEDDED &&
	    (names->symbol || !user_gave_sources(&resolver->locator.options)))
		return true;

	struct names found = {0};
	bool had_source = find_in_sources(resolver, target, process, mapping, key,
					  answer != NOT_EMBEDDED, flags, &found);

	if (answer != ADDRESS_EMBEDDED || found.symbol)
		*names = found;
	if (!names->symbol && embedded_reason)
		names->reason = embedded_reason;
	return had_source || answer == ADDRESS_EMBEDDED;
}
