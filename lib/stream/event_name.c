#include "stream/event_name.h"

#include <fnmatch.h>

#include "base/memory.h"
#include "base/text.h"
#include "stream/generic_events.h"

/* False for the types whose names take no modifiers. */
static bool put_base_name(struct buffer *name, const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_SOFTWARE:
	case PERF_TYPE_HW_CACHE:
		generic_put_name(name, (struct generic_event){attr->type, attr->config});
		return true;
	case PERF_TYPE_RAW:
		text_format(name, "raw 0x%llx", (unsigned long long)attr->config);
		return true;
	case PERF_TYPE_BREAKPOINT:
		text_format(name, "mem:0x%llx:%s%s%s", (unsigned long long)attr->bp_addr,
			    attr->bp_type & 1 ? "r" : "", attr->bp_type & 2 ? "w" : "",
			    attr->bp_type & 4 ? "x" : "");
		return true;
	case PERF_TYPE_TRACEPOINT:
		buffer_put_string(name, "unknown tracepoint");
		return false;
	default:
		text_format(name, "unknown attr type: %u", attr->type);
		return false;
	}
}

static void put_modifiers(struct buffer *name, const struct perf_event_attr *attr)
{
	bool limited = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* perf writes G or H only if exclude_guest differs from what the other letters imply. */
	bool guests_as_usual =
		!attr->exclude_host && attr->exclude_guest != (limited || attr->precise_ip);
	size_t start = name->size;

	buffer_put_byte(name, ':');
	if (limited)
		text_format(name, "%s%s%s", attr->exclude_kernel ? "" : "k",
			    attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	buffer_fill(name, 'p', attr->precise_ip);
	if (!guests_as_usual)
		text_format(name, "%s%s", attr->exclude_host ? "" : "H",
			    attr->exclude_guest ? "" : "G");
	if (name->size == start + 1)
		name->size = start;
}

char *event_name_from_attr(const struct perf_event_attr *attr)
{
	struct buffer name = {0};

	if (put_base_name(&name, attr))
		put_modifiers(&name, attr);
	return (char *)buffer_string(&name);
}

char *event_sum_name(const char *name)
{
	static const char *const core_pmus[] = {"cpu_core/*/*", "cpu_atom/*/*", "cpu_lowpower/*/*",
						"armv[789]_*/*/*", "apple_*_pmu/*/*"};
	bool is_core = false;

	for (size_t i = 0; i < ARRAY_SIZE(core_pmus); i++)
		is_core |= fnmatch(core_pmus[i], name, FNM_PATHNAME) == 0;
	if (!is_core)
		return NULL;

	const char *event = strchr(name, '/') + 1, *end = event + strcspn(event, ",=/");
	int length = (int)(end - event);

	/* A number, as in event=0x3c, means something else on each kind. */
	if (!length || *end == '=')
		return NULL;
	if (*end == ',')
		return string_format("%.*s/%s", length, event, end + 1);
	return string_format("%.*s%s%s", length, event, end[1] ? ":" : "", end + 1);
}

size_t event_base_length(const char *name)
{
	const char *slash = strchr(name, '/'), *colon = strrchr(name, ':');

	if (slash) {
		/* Between the slashes, cycles/period=9/ has terms but cpu/cycles/ its event. */
		const char *last = strrchr(name, '/');
		bool only_terms = slash[strcspn(slash + 1, "=,/") + 1] == '=' &&
				  strncmp(slash + 1, "event=", 6) != 0 &&
				  strncmp(slash + 1, "config=", 7) != 0;

		return (size_t)((only_terms ? slash : last + 1) - name);
	}
	if (colon && !colon[1 + strspn(colon + 1, PERF_MODIFIER_LETTERS)])
		return (size_t)(colon - name);
	return strlen(name);
}
