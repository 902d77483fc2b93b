#include "sym/kernel/guests.h"

#include <errno.h>

#include "base/diag.h"
#include "base/io.h"

struct guest_kernel {
	struct guest_files files;
	struct locator locator;
	struct kernels kernels;
};

void guest_kernels_free(struct guest_kernels *guests)
{
	map_for_each(slot, &guests->by_pid) {
		struct guest_kernel *guest = map_slot_pointer(slot);

		guest_files_free(&guest->files);
		locator_free(&guest->locator);
	}
	map_free_with_values(&guests->by_pid);
}

static struct guest_kernel *guest_of(struct guest_kernels *guests, const struct kernels *host,
				     int32_t pid)
{
	struct guest_kernel *guest = map_get(&guests->by_pid, (uint32_t)pid);

	if (!guest) {
		struct resolver_options options = host->locator->options;
		struct search_paths paths = host->locator->paths;

		guest = memory_new(struct guest_kernel);
		guest->files = guest_files_of(&options.guests, pid);
		options.symfs = guest->files.root;
		options.kallsyms = guest->files.kallsyms;
		options.vmlinux = guest->files.vmlinux;
		paths.root = guest->files.root ? guest->files.root : "";
		locator_init(&guest->locator, &options, paths);
		guest->kernels = (struct kernels){
			.locator = &guest->locator, .store = host->store, .of_guest = true};
		map_put(&guests->by_pid, (uint32_t)pid, guest);
	}
	guest->locator.host.header = host->locator->host.header;
	return guest;
}

struct kernels *guest_kernels_of(struct guest_kernels *guests, const struct kernels *host,
				 int32_t pid)
{
	return &guest_of(guests, host, pid)->kernels;
}

static void warn_if_shared(struct guest_kernels *guests, int32_t pid)
{
	if (!guests->first_without_folder)
		guests->first_without_folder = pid;
	if (guests->first_without_folder == pid || guests->warned_of_sharing)
		return;
	guests->warned_of_sharing = true;
	diag_warn("guests %d and %d are named from the same files, which is right only if their "
		  "kernels are alike and at one address; give each its own with --guestmount",
		  guests->first_without_folder, pid);
}

static bool has_modules(const struct guest *guest)
{
	address_space_for_each(mapping, &guest->kernel) {
		if (mapping->binary->kind == BINARY_MODULE)
			return true;
	}
	return false;
}

/* The modules of another boot lay elsewhere. */
static bool is_of_same_boot(const struct guest *guest, const struct kallsyms *symbols)
{
	const struct mapping *image = kernel_image_mapping(&guest->kernel);

	return !image || !image->binary->anchor_address || !symbols->has_addresses ||
	       image->binary->anchor_address ==
		       kallsyms_address_of(symbols, image->binary->anchor_symbol);
}

void guest_kernels_describe(struct guest_kernels *guests, const struct kernels *host,
			    const struct machine *machine, int32_t pid, struct buffer *out)
{
	static const struct kallsyms no_symbols;

	if (!guest_options_given(&host->locator->options.guests))
		return;

	const struct guest_files *files = &guest_of(guests, host, pid)->files;
	const struct guest *known = machine_guest(machine, pid);

	if (!files->kallsyms && !files->vmlinux && !files->modules)
		return;
	if (!files->root)
		warn_if_shared(guests, pid);
	else if (known && known->pid != pid)
		known = NULL;

	const struct guest_description guest = {
		.pid = known ? known->pid : pid,
		.files = files,
		.symbols = files->kallsyms ? &object_store_kallsyms(host->store, files->kallsyms,
								    true, true)
						      ->table
					   : &no_symbols,
		.first = host->locator->host.header->events.items[0],
		.out = out};

	if (!known || !kernel_image_mapping(&known->kernel))
		guest_describe_kernel(&guest);
	if (known && (has_modules(known) || !is_of_same_boot(known, guest.symbols)))
		return;
	if (!guest_describe_modules(&guest))
		diag_fail("%s: %s", files->modules, open_error_text(errno));
}
