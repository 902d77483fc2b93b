#include "sym/buildid_cache.h"

#include <errno.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/cache_entry.h"

static bool store_object(const struct cache_entry *entry, const struct object *object,
			 const char *name)
{
	return cache_entry_store_file(entry, object->has_code ? name : "debug", object->main) &&
	       (!object->debug || cache_entry_store_file(entry, "debug", object->debug));
}

/* Only its owner may read the copy, because it reveals the kernel's load address. */
static bool store_kallsyms(const struct cache_entry *entry)
{
	struct buffer text = {0};
	bool stored = true;

	if (read_file(RUNNING_KALLSYMS, &text) && text.size) {
		const char *start = strstr(buffer_string(&text), " T _stext\n");

		if (start && start - (const char *)text.data >= 8 &&
		    memcmp(start - 8, "00000000", 8) == 0 && start[-9] == '0')
			diag_warn(RUNNING_KALLSYMS ": not cached, because it hides its addresses");
		else
			stored = cache_entry_store(entry, "kallsyms", buffer_span(&text), 0600);
	}
	buffer_free(&text);
	return stored;
}

static bool store_kernel_part(struct machine_view *view, const struct cache_entry *entry,
			      const struct binary *binary)
{
	if (binary->kind == BINARY_KERNEL) {
		const struct mapping *kernel = kernel_image_mapping(&view->machine->kernel);

		return !kernel || !kernel_running_id(&view->kernels, kernel).size ||
		       store_kallsyms(entry);
	}

	struct binary identified = *binary;

	identified.build_id = entry->id;

	struct located found = locate_binary(&view->locator, &identified, NULL);
	bool stored = !found.file || cache_entry_store_file(entry, "elf", found.file);

	elf_file_close(found.file);
	return stored;
}

void buildid_cache_add(struct machine_view *view, const struct process *process,
		       const struct binary *binary, const char *directory)
{
	struct binary_state *state = view_binary(view, binary);

	if (state->in_buildid_cache || binary->kind == BINARY_ANONYMOUS ||
	    binary->kind == BINARY_KSYMBOL)
		return;
	state->in_buildid_cache = true;

	struct cache_entry entry = {directory, binary->path, view_build_id(view, process, binary)};
	bool stored = true;

	if (!entry.id.size)
		return;
	if (state->dso->dso.in_kernel)
		stored = store_kernel_part(view, &entry, binary);
	else if (view_object(view, state, process))
		stored = store_object(&entry, state->object,
				      binary->kind == BINARY_VDSO ? "vdso" : "elf");
	else
		diag_warn("%s: not cached: %s", binary->path, state->reason);
	if (!stored && !view->buildid_cache_failed)
		diag_fail("%s: cannot write to the cache: %s", directory, strerror(errno));
	view->buildid_cache_failed |= !stored;
}
