#include "evsel/pmu.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/parse.h"

#define UNCORE_PREFIX "uncore_"

static char *device_path(const char *name, const char *part)
{
	const char *sysfs = secure_getenv("SYSFS_PATH");

	return string_format("%s/bus/event_source/devices/%s/%s", sysfs && *sysfs ? sysfs : "/sys",
			     name, part);
}

/* With two empty strings, this lists the PMUs themselves. */
static strlist list_part(const char *name, const char *part)
{
	char *path = device_path(name, part);
	strlist names = fs_list(AT_FDCWD, path, "*");

	free(path);
	return names;
}

static bool is_core(const char *name)
{
	char *cpus = device_path(name, "cpus");
	bool core = !strcmp(name, "cpu") || !strcmp(name, "cpum_cf") || access(cpus, F_OK) == 0;

	free(cpus);
	return core;
}

static const struct pmu *load(struct pmus *pmus, const char *name)
{
	vector_for_each(known, &pmus->loaded) {
		if (!strcmp((*known)->name, name))
			return *known;
	}

	char *path = device_path(name, ".");
	char *type = fs_text(AT_FDCWD, "%s/type", path);

	if (!type) {
		free(path);
		return NULL;
	}

	struct pmu *pmu = memory_new(struct pmu);

	pmu->name = string_copy(name);
	pmu->path = path;
	pmu->type = (uint32_t)strtoul(type, NULL, 10);
	pmu->is_core = is_core(name);
	pmu->cpus = fs_text(AT_FDCWD, "%s/%s", path, pmu->is_core ? "cpus" : "cpumask");
	/* SPE lists its CPUs as an uncore PMU does, but follows tasks. */
	pmu->is_uncore = pmu->cpus && !pmu->is_core && fnmatch("arm_spe*", name, 0);
	free(type);
	vector_push(&pmus->loaded, pmu);
	return pmu;
}

/* A PMU whose CPUs are all offline can count nothing. */
static void add_if_usable(struct pmus *pmus, const char *name, pmu_list *list)
{
	const struct pmu *pmu = load(pmus, name);

	if (pmu && (!pmu->cpus || *pmu->cpus))
		vector_push(list, pmu);
}

static bool is_instance(const char *name, const char *pattern)
{
	size_t stem = strlen(pattern);

	if (is_glob(pattern))
		return !fnmatch(pattern, name, 0);
	if (strncmp(name, pattern, stem))
		return false;

	const char *number = name + stem + (name[stem] == '_');

	return !number[strspn(number, "0123456789abcdef")] &&
	       (!name[stem] || strpbrk(number, "0123456789"));
}

static bool is_meant_by(const char *name, const char *pattern)
{
	size_t prefix = strlen(UNCORE_PREFIX);

	return is_instance(name, pattern) ||
	       (!strncmp(name, UNCORE_PREFIX, prefix) && is_instance(name + prefix, pattern));
}

pmu_list pmus_matching(struct pmus *pmus, const char *pattern)
{
	pmu_list found = {0};

	if (!is_glob(pattern))
		add_if_usable(pmus, pattern, &found);
	if (found.count)
		return found;

	strlist names = list_part("", "");

	vector_for_each(name, &names) {
		if (is_meant_by(*name, pattern))
			add_if_usable(pmus, *name, &found);
	}
	strlist_free(&names);
	return found;
}

const pmu_list *pmus_core(struct pmus *pmus)
{
	/* A PMU called "cpu" is the only core PMU, so the others need not be read. */
	if (!pmus->cores.count)
		add_if_usable(pmus, "cpu", &pmus->cores);
	if (pmus->cores.count)
		return &pmus->cores;

	strlist names = list_part("", "");

	vector_for_each(name, &names) {
		if (is_core(*name))
			add_if_usable(pmus, *name, &pmus->cores);
	}
	strlist_free(&names);
	return &pmus->cores;
}

bool pmu_takes_type(struct pmus *pmus, const struct pmu *core, uint32_t type)
{
	return core->type == type || (type == PERF_TYPE_RAW && pmus_core(pmus)->count == 1);
}

void pmus_free(struct pmus *pmus)
{
	vector_for_each(pmu, &pmus->loaded) {
		free((*pmu)->name);
		free((*pmu)->path);
		free((*pmu)->cpus);
		free(*pmu);
	}
	vector_free(&pmus->loaded);
	vector_free(&pmus->cores);
}

/* "config1:0-7,32-35" */
static bool parse_field(const char *text, struct pmu_field *field)
{
	number_ranges bits = {0};

	if (strncmp(text, "config", strlen("config")))
		return false;
	text += strlen("config");
	*field = (struct pmu_field){.word = isdigit((unsigned char)*text) ? *text++ - '0' : 0};

	bool valid = scan_char(&text, ':') && parse_ranges(text, &bits);

	vector_for_each(range, &bits) {
		valid &= range->last < 64;
		if (valid)
			field->mask |=
				(UINT64_MAX >> (63 - range->last)) & (UINT64_MAX << range->first);
	}
	vector_free(&bits);
	return valid;
}

bool pmu_field(const struct pmu *pmu, const char *name, struct pmu_field *field)
{
	char *text = fs_text(AT_FDCWD, "%s/format/%s", pmu->path, name);
	bool found = text && parse_field(text, field);

	free(text);
	return found;
}

strlist pmu_field_names(const struct pmu *pmu)
{
	return list_part(pmu->name, "format");
}

static bool describes_another_file(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && (!strcmp(dot, ".scale") || !strcmp(dot, ".unit") ||
		       !strcmp(dot, ".per-pkg") || !strcmp(dot, ".snapshot"));
}

strlist pmu_alias_names(const struct pmu *pmu)
{
	strlist names = list_part(pmu->name, "events");
	size_t kept = 0;

	vector_for_each(name, &names) {
		if (describes_another_file(*name))
			free(*name);
		else
			names.items[kept++] = *name;
	}
	names.count = kept;
	return names;
}

bool pmu_alias(const struct pmu *pmu, const char *name, struct pmu_alias *alias)
{
	strlist names = pmu_alias_names(pmu);

	*alias = (struct pmu_alias){0};
	vector_for_each(file, &names) {
		if (strcasecmp(*file, name))
			continue;
		alias->terms = fs_text(AT_FDCWD, "%s/events/%s", pmu->path, *file);
		if (!alias->terms)
			break;

		char *scale = fs_text(AT_FDCWD, "%s/events/%s.scale", pmu->path, *file);

		alias->scale = scale ? strtod(scale, NULL) : 0;
		alias->unit = fs_text(AT_FDCWD, "%s/events/%s.unit", pmu->path, *file);
		free(scale);
		break;
	}
	strlist_free(&names);
	return alias->terms != NULL;
}

void pmu_alias_free(struct pmu_alias *alias)
{
	free(alias->terms);
	free(alias->unit);
}

uint64_t pmu_config_mask(const struct pmu *pmu, const char *name)
{
	struct pmu_field field;

	return pmu_field(pmu, name, &field) && !field.word ? field.mask : 0;
}

uint64_t pmu_number(const struct pmu *pmu, int base, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	(void)vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);

	char *text = fs_text(AT_FDCWD, "%s/%s", pmu->path, path);
	uint64_t number = text ? strtoull(text, NULL, base) : 0;

	free(text);
	return number;
}

bool pmu_is_recordable(const struct pmu *pmu)
{
	return strcmp(pmu->name, "tracepoint") && strcmp(pmu->name, "uprobe") &&
	       strcmp(pmu->name, "kprobe");
}
