#include "sym/kernel/guest_files.h"

#include <sys/stat.h>

#include "sym/kernel/describe.h"

static char *copy_if_given(const char *path)
{
	return path ? string_copy(path) : NULL;
}

struct guest_files guest_files_of(const struct guest_options *options, int32_t pid)
{
	char *root = options->mount && pid > 0 ? string_format("%s/%d", options->mount, pid) : NULL;
	struct stat status;

	if (root && stat(root, &status) == 0)
		return (struct guest_files){.root = root,
					    .kallsyms = string_format("%s/proc/kallsyms", root),
					    .modules = string_format("%s/proc/modules", root)};
	free(root);
	return (struct guest_files){.kallsyms = copy_if_given(options->kallsyms),
				    .modules = copy_if_given(options->modules),
				    .vmlinux = copy_if_given(options->vmlinux)};
}

void guest_files_free(struct guest_files *files)
{
	free(files->root);
	free(files->kallsyms);
	free(files->modules);
	free(files->vmlinux);
}

static struct kernel_description kernel_of(const struct guest_description *guest, const char *name)
{
	return (struct kernel_description){guest->pid, name, guest->files->root, guest->first,
					   guest->out};
}

/* Without an anchor the mapping is empty, which readers take for the whole address space. */
void guest_describe_kernel(const struct guest_description *guest)
{
	char *name = guest->files->root ? string_format(GUEST_KERNEL_PREFIX ".%d]", guest->pid)
					: string_copy(GUEST_KERNEL_PREFIX "]");
	const struct kernel_description kernel = kernel_of(guest, name);
	const char *anchor = kallsyms_address_of(guest->symbols, "_text") ? "_text" : "_stext";
	uint64_t start = kallsyms_address_of(guest->symbols, anchor);

	describe_kernel_id(&kernel);
	describe_kernel_image(&kernel, anchor, start, start ? UINT64_MAX : 0);
	free(name);
}

/* Without a list of modules, each is taken to span its symbols. */
bool guest_describe_modules(const struct guest_description *guest)
{
	const struct kernel_description kernel = kernel_of(guest, NULL);
	const struct guest_files *files = guest->files;
	const struct intern *names = &guest->symbols->module_names;

	if (files->modules && describe_modules(&kernel, files->modules))
		return true;
	if (files->modules && !files->root)
		return false;
	for (uint32_t i = 0; i < names->keys.count; i++) {
		const char *name = intern_text(names, i);
		uint64_t start = kallsyms_module_start(guest->symbols, name);

		if (start)
			describe_module(&kernel, name, start,
					kallsyms_module_end(guest->symbols, name) - start);
	}
	return true;
}
