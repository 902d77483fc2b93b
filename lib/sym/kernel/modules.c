/*
 * The part of kernel.h that concerns modules.
 */
#include "elf/notes.h"
#include "sym/kernel/kernel.h"

const char *module_name(struct locator *locator, const char *path)
{
	const char *slash = strrchr(path, '/'), *start = slash ? slash + 1 : path + (*path == '[');
	const char *extension = strstr(start, ".ko");
	char *name = memory_copy(
		span_of(start, extension ? (size_t)(extension - start) : strcspn(start, "]")));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';

	const char *kept = locator_text(locator, "%s", name);

	free(name);
	return kept;
}

static struct kernel_source with_module(struct kernel_source source, const struct mapping *module,
					const char *name)
{
	if (!source.symbols || source.slide ||
	    kallsyms_module_start(source.symbols, name) - module->start >= SMALLEST_PAGE)
		return no_kernel_source(NULL);
	source.module = name;
	return source;
}

static struct kernel_source from_loaded_module(struct kernels *kernels,
					       const struct mapping *kernel,
					       const struct mapping *module, const char *name)
{
	const struct recorded_host *host = &kernels->locator->host;
	const struct build_id *recorded = &module->binary->build_id;
	struct build_id loaded = running_kernel_build_id(name);
	bool same = recorded->size && loaded.size ? build_id_equal(recorded, &loaded)
						  : recorded_host_boot(host) != DIFFERENT &&
							    recorded_host_name(host) != DIFFERENT;

	kernels->needs_modules |= same;
	return same ? with_module(kernel_from_running(kernels, kernel), module, name)
		    : no_kernel_source(NULL);
}

static struct kernel_source from_module_file(struct kernels *kernels, const struct mapping *module)
{
	const struct binary *binary = module->binary;
	struct kernel_source source = {.slide = module->start - module->offset};

	if (!binary->build_id.size && !kernels->locator->options.symfs)
		return no_kernel_source(NULL);

	struct located found = locate_binary(kernels->locator, binary, NULL);

	if (found.file && found.proven && found.file->header.e_type == ET_REL)
		source.image = object_store_add(kernels->store, kernels->locator, found.file,
						binary->path, NULL);
	else
		elf_file_close(found.file);
	return source;
}

struct kernel_source module_source(struct kernels *kernels, const struct mapping *kernel,
				   const struct mapping *module)
{
	const char *given = kernels->locator->options.kallsyms;
	const char *name = module_name(kernels->locator, module->binary->path);
	struct kernel_source source = {0};

	if (kernel)
		source = given ? with_module(kernel_from_kallsyms(kernels, kernel, given), module,
					     name)
			       : from_loaded_module(kernels, kernel, module, name);
	if (!has_kernel_source(&source))
		source = from_module_file(kernels, module);
	if (!has_kernel_source(&source) && kernel && !given)
		source = with_module(kernel_from_cache(kernels, kernel), module, name);
	if (!has_kernel_source(&source))
		source.reason =
			"no kallsyms has the module at its recorded address, and no file has "
			"its build id; run pinject --symbols where you record";
	return source;
}

struct build_id module_running_id(struct kernels *kernels, const struct mapping *kernel,
				  const struct mapping *module)
{
	const char *name = module_name(kernels->locator, module->binary->path);

	if (kernel && from_loaded_module(kernels, kernel, module, name).symbols)
		return running_kernel_build_id(name);
	return (struct build_id){0};
}
