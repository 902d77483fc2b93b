#include "sym/kernel/kernel.h"

#include <errno.h>

#include "base/diag.h"
#include "base/io.h"
#include "elf/notes.h"

#define ADVICE "; run pinject --symbols where you record, or give --kallsyms or --vmlinux"
#define LACKS_ANCHOR "%s lacks %s, which tells where the kernel was loaded"
#define NO_SOURCE ((struct kernel_source){0})
#define FAILURE(kernels, ...)                                                                      \
	((struct kernel_source){.reason = locator_text((kernels)->locator, __VA_ARGS__)})

static const char *anchor_of(const struct mapping *kernel)
{
	const char *anchor = kernel->binary->anchor_symbol;

	return anchor && *anchor && kernel->binary->anchor_address ? anchor : NULL;
}

static struct kernel_source from_kallsyms(struct kernels *kernels, const struct mapping *kernel,
					  const char *path)
{
	struct locator *locator = kernels->locator;
	const struct kallsyms_file *file = object_store_kallsyms(
		kernels->store, path, path == locator->options.kallsyms, kernels->needs_modules);
	const struct kallsyms *table = &file->table;
	const char *anchor = anchor_of(kernel);

	if (file->error == EINVAL || (!file->error && table->malformed_lines == table->line_count))
		return FAILURE(kernels, "%s is not a kallsyms file", path);
	if (file->error)
		return FAILURE(kernels, "%s: %s", path, open_error_text(file->error));
	if (!table->has_addresses)
		return FAILURE(
			kernels,
			"%s hides its addresses; read it as root, or lower kernel.kptr_restrict",
			path);
	if (!anchor &&
	    (path == locator->options.kallsyms ||
	     (strcmp(path, RUNNING_KALLSYMS) == 0 && recorded_host_boot(&locator->host) == SAME)))
		return (struct kernel_source){.symbols = table};
	if (!anchor)
		return FAILURE(kernels,
			       "the recording does not say where the kernel was loaded" ADVICE);

	uint64_t address = kallsyms_address_of(table, anchor);

	if (!address)
		return FAILURE(kernels, LACKS_ANCHOR, path, anchor);
	return (struct kernel_source){.symbols = table,
				      .slide = kernel->binary->anchor_address - address};
}

static struct kernel_source from_cache(struct kernels *kernels, const struct mapping *kernel)
{
	const struct build_id *id = &kernel->binary->build_id;

	if (!id->size || !kernels->locator->paths.cache)
		return NO_SOURCE;

	char *path = build_id_path(kernels->locator->paths.cache, id, "/kallsyms");
	struct kernel_source source = from_kallsyms(kernels, kernel, path);

	free(path);
	return source;
}

/* Takes ownership of `file`, which may be NULL. */
static struct kernel_source from_image(struct kernels *kernels, const struct mapping *kernel,
				       struct elf_file *file)
{
	if (!file)
		return NO_SOURCE;

	struct object *image = object_store_add(kernels->store, kernels->locator, file, "", NULL);
	const char *anchor = anchor_of(kernel);
	uint64_t address;

	if (!anchor && kernels->of_guest && kernels->locator->options.vmlinux) {
		diag_repeated("%s: its names are right only if the guest was booted with nokaslr; "
			      "add --guestkallsyms, which tells where the kernel was loaded",
			      image->main->path);
		return (struct kernel_source){.image = image};
	}
	if (!anchor)
		return FAILURE(kernels, "the recording does not say where the kernel was loaded; "
					"give --kallsyms from the same boot");
	if (!symtab_address_of(object_symbols(image), anchor, &address))
		return FAILURE(kernels, LACKS_ANCHOR, image->main->path, anchor);
	return (struct kernel_source){.image = image,
				      .slide = kernel->binary->anchor_address - address};
}

static struct kernel_source from_given_image(struct kernels *kernels, const struct mapping *kernel)
{
	struct locator *locator = kernels->locator;
	const char *path = locator->options.vmlinux, *fault = NULL;
	const struct build_id *id = &kernel->binary->build_id;
	struct elf_file *file = elf_file_open(path, dwelf_elf_begin);

	if (!file)
		fault = open_error_text(errno);
	else if (id->size && !build_id_equal(&file->id, id))
		fault = "build id mismatch: it is not the recorded kernel";
	else if (!recorded_host_can_run(&locator->host, file->header.e_machine))
		fault = "it is for another architecture";
	if (!fault)
		return from_image(kernels, kernel, file);
	elf_file_close(file);
	return FAILURE(kernels, "%s: %s", path, fault);
}

/* On x86, /proc/iomem gives a privileged reader the size of the code much faster than kallsyms. */
static bool iomem_has_code_of_size(uint64_t size)
{
	struct buffer text = {0};
	const char *line = read_file("/proc/iomem", &text)
				   ? strstr(buffer_string(&text), " : Kernel code\n")
				   : NULL;
	bool found = false;

	if (line) {
		char *end;

		while (line > (const char *)text.data && line[-1] != '\n')
			line--;

		uint64_t first = strtoull(line, &end, 16);

		found = first && *end == '-' && strtoull(end + 1, NULL, 16) + 1 - first == size;
	}
	buffer_free(&text);
	return found;
}

/* perf ends the kernel's mapping at _etext or _edata, or else somewhere past the kernel. */
static enum match compare_sizes(const struct kernel_source *source, const struct mapping *kernel)
{
	uint64_t end = kernel->end - source->slide;
	uint64_t code_end = kallsyms_address_of(source->symbols, "_etext");

	if (end == code_end || end == kallsyms_address_of(source->symbols, "_edata"))
		return SAME;
	/* A gap separates code from data, so an end this close to _etext is from another kernel. */
	return code_end && end < code_end + MIB ? DIFFERENT : NOT_RECORDED;
}

static bool is_running(struct kernels *kernels, const struct mapping *kernel)
{
	const struct recorded_host *host = &kernels->locator->host;
	struct build_id running = running_kernel_build_id(NULL);

	if (kernel->binary->build_id.size && running.size)
		return build_id_equal(&kernel->binary->build_id, &running);
	if (recorded_host_boot(host) == SAME)
		return true;
	if (recorded_host_release(host) != SAME)
		return false;
	if (iomem_has_code_of_size(kernel->end - kernel->start))
		return true;

	struct kernel_source source = from_kallsyms(kernels, kernel, RUNNING_KALLSYMS);
	enum match size = source.symbols ? compare_sizes(&source, kernel) : DIFFERENT;

	return size == SAME ||
	       (size == NOT_RECORDED && !source.slide && recorded_host_name(host) == SAME);
}

static struct kernel_source from_running(struct kernels *kernels, const struct mapping *kernel)
{
	const struct recorded_host *host = &kernels->locator->host;
	char digits[BUILD_ID_TEXT_SIZE];

	if (kernels->of_guest)
		return FAILURE(kernels, NO_GUEST_FILES);
	if (is_running(kernels, kernel))
		return from_kallsyms(kernels, kernel, RUNNING_KALLSYMS);
	if (kernel->binary->build_id.size)
		return FAILURE(kernels, "recorded on another kernel, with build id %s" ADVICE,
			       build_id_text(&kernel->binary->build_id, digits));
	if (recorded_host_release(host) == DIFFERENT && host->header->os_release)
		return FAILURE(kernels, "recorded on another kernel, %s" ADVICE,
			       host->header->os_release);
	if (recorded_host_release(host) == SAME) {
		struct kernel_source own = from_kallsyms(kernels, kernel, RUNNING_KALLSYMS);

		if (!own.symbols)
			return own;
	}
	return FAILURE(kernels,
		       "the recording does not show that it is from the running kernel" ADVICE);
}

/* A kallsyms file has no build id. The user chose it, so a size mismatch is only a warning. */
static struct kernel_source from_given_kallsyms(struct kernels *kernels,
						const struct mapping *kernel)
{
	const struct locator *locator = kernels->locator;
	struct kernel_source source = from_kallsyms(kernels, kernel, locator->options.kallsyms);

	if (source.symbols && locator->host.header->os_release && anchor_of(kernel) &&
	    compare_sizes(&source, kernel) == DIFFERENT)
		diag_repeated(
			"%s: its kernel is not the size of the recorded one, so its names may be wrong",
			locator->options.kallsyms);
	return source;
}

struct kernel_source kernel_source(struct kernels *kernels, const struct mapping *kernel)
{
	struct locator *locator = kernels->locator;
	const struct build_id *id = &kernel->binary->build_id;
	struct kernel_source source = {0};

	if (locator->options.vmlinux)
		source = from_given_image(kernels, kernel);
	if (!has_kernel_source(&source) && locator->options.kallsyms)
		source = from_given_kallsyms(kernels, kernel);
	if (locator->options.vmlinux || locator->options.kallsyms)
		return source;
	if (id->size)
		source = from_image(kernels, kernel, locate_vmlinux(locator, id));
	if (!has_kernel_source(&source))
		source = from_cache(kernels, kernel);
	if (!has_kernel_source(&source))
		source = from_running(kernels, kernel);
	if (!has_kernel_source(&source)) {
		struct elf_file *fetched =
			debuginfod_fetch(locator->paths.servers, FETCH_DEBUG_FILE, id);

		if (fetched)
			source = from_image(kernels, kernel, fetched);
	}
	return source;
}

void kernel_source_find(const struct kernel_source *source, uint64_t ip, bool is_return,
			unsigned flags, struct lookup_result *result)
{
	if (source->image) {
		object_find(source->image, ip - source->slide, is_return, flags, result);
		return;
	}
	if (source->symbols)
		kallsyms_find(source->symbols, source->module, ip - source->slide, is_return,
			      result);
	if (!result->symbol)
		result->reason = source->symbols ? NO_SYMBOL_THERE : source->reason;
}

struct build_id kernel_running_id(struct kernels *kernels, const struct mapping *kernel)
{
	return is_running(kernels, kernel) ? running_kernel_build_id(NULL) : (struct build_id){0};
}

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
		return NO_SOURCE;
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
	return same ? with_module(from_running(kernels, kernel), module, name) : NO_SOURCE;
}

static struct kernel_source from_module_file(struct kernels *kernels, const struct mapping *module,
					     const char *name)
{
	const struct binary *binary = module->binary;
	struct kernel_source source = {.slide = module->start - module->offset};

	if (!binary->build_id.size && !kernels->locator->options.symfs)
		return NO_SOURCE;

	struct located found = locate_binary(kernels->locator, binary, NULL);

	if (!found.file)
		found = (struct located){
			.file = locate_module(kernels->locator, name, &binary->build_id),
			.proven = true};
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
		source = given ? with_module(from_kallsyms(kernels, kernel, given), module, name)
			       : from_loaded_module(kernels, kernel, module, name);
	if (!has_kernel_source(&source))
		source = from_module_file(kernels, module, name);
	if (!has_kernel_source(&source) && kernel && !given)
		source = with_module(from_cache(kernels, kernel), module, name);
	if (!has_kernel_source(&source) && kernels->of_guest && !given)
		source.reason = NO_GUEST_FILES;
	else if (!has_kernel_source(&source))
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
