#include "evsel/vendor.h"

#ifdef HAVE_LIBPFM
#include <ctype.h>
#include <perfmon/pfmlib_perf_event.h>

#include "base/library.h"
#include "base/memory.h"

#define LOAD(name) LIBRARY_FUNCTION("libpfm.so.4", name)

static __typeof__(pfm_get_pmu_info) *get_pmu_info;
static __typeof__(pfm_get_event_info) *get_event_info;
static __typeof__(pfm_get_event_attr_info) *get_attr_info;
static __typeof__(pfm_get_event_next) *get_next_event;
static __typeof__(pfm_get_os_event_encoding) *get_encoding;

/* An uncore event's bare name would stand for just the first of its boxes. */
static bool is_core(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){.size = sizeof(*info)};
	return get_pmu_info(pmu, info) == PFM_SUCCESS && info->is_present &&
	       info->type == PFM_PMU_TYPE_CORE;
}

static const char *load(void)
{
	__auto_type initialize = LOAD(pfm_initialize);
	pfm_pmu_info_t info;
	pfm_pmu_t pmu;

	if (!initialize || !(get_pmu_info = LOAD(pfm_get_pmu_info)) ||
	    !(get_event_info = LOAD(pfm_get_event_info)) ||
	    !(get_attr_info = LOAD(pfm_get_event_attr_info)) ||
	    !(get_next_event = LOAD(pfm_get_event_next)) ||
	    !(get_encoding = LOAD(pfm_get_os_event_encoding)))
		return string_format("vendors' names need libpfm4 (%s)", library_error());
	if (initialize() == PFM_SUCCESS) {
		pfm_for_all_pmus(pmu)
		{
			if (is_core(pmu, &info))
				return NULL;
		}
	}
	return "libpfm4 has no names for this CPU";
}

const char *vendor_problem(void)
{
	static const char *problem;
	static bool tried;

	if (!tried)
		problem = load();
	tried = true;
	return problem;
}

static bool encode(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr encoded = {.size = sizeof(encoded)};
	pfm_perf_encode_arg_t argument = {.attr = &encoded, .size = sizeof(argument)};
	pfm_event_info_t event = {.size = sizeof(event)};
	pfm_pmu_info_t pmu;

	if (get_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument) != PFM_SUCCESS ||
	    get_event_info(argument.idx, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS ||
	    !is_core(event.pmu, &pmu))
		return false;
	attr->type = encoded.type;
	attr->config = encoded.config;
	attr->config1 = encoded.config1;
	attr->config2 = encoded.config2;
	return true;
}

bool vendor_encode(const char *name, struct perf_event_attr *attr)
{
	if (vendor_problem())
		return false;

	/* Of Intel's fixed counters' events, libpfm4 often has only the programmable twin. */
	char *twin = string_format("%s_p", name);
	bool found = encode(name, attr) || (strchr(name, '.') && encode(twin, attr));

	free(twin);
	return found;
}

struct visitor {
	void (*visit)(void *context, const char *name, const char *description);
	void *context;
};

static void visit_name(const struct visitor *visitor, const char *event, const char *umask,
		       const char *description)
{
	char *name = string_format("%s%s%s", event, *umask ? "." : "", umask);

	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	visitor->visit(visitor->context, name, description ?: "");
	free(name);
}

static void visit_event(const struct visitor *visitor, int index)
{
	pfm_event_info_t event = {.size = sizeof(event)};
	bool has_umask = false;

	if (get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t part = {.size = sizeof(part)};

		if (get_attr_info(index, i, PFM_OS_PERF_EVENT, &part) == PFM_SUCCESS &&
		    part.type == PFM_ATTR_UMASK) {
			visit_name(visitor, event.name, part.name, part.desc);
			has_umask = true;
		}
	}
	if (!has_umask)
		visit_name(visitor, event.name, "", event.desc);
}

void vendor_visit(void (*visit)(void *context, const char *name, const char *description),
		  void *context)
{
	const struct visitor visitor = {visit, context};
	pfm_pmu_info_t info;
	pfm_pmu_t pmu;

	if (vendor_problem())
		return;
	pfm_for_all_pmus(pmu)
	{
		for (int index = is_core(pmu, &info) ? info.first_event : -1; index != -1;
		     index = get_next_event(index))
			visit_event(&visitor, index);
	}
}
#else
const char *vendor_problem(void)
{
	return "vendors' names need libpfm4, and this build was made without it";
}

bool vendor_encode(const char *name, struct perf_event_attr *attr)
{
	(void)name, (void)attr;
	return false;
}

void vendor_visit(void (*visit)(void *context, const char *name, const char *description),
		  void *context)
{
	(void)visit, (void)context;
}
#endif
