/* The tracing-data blob for a list's tracepoints. */
#include <errno.h>
#include <unistd.h>

#include "evsel/evsel.h"
#include "stream/tracing.h"

static bool add_format(struct event_sources *sources, const struct evsel *evsel,
		       struct tracing_data *tracing)
{
	const struct event_config *config = evsel->config;

	vector_for_each(format, &tracing->formats) {
		if (format->id == evsel->attr.config)
			return true;
	}

	struct tracing_format format = {
		.system = span_of_string(config->probe ? config->probe->system : config->system),
		.text = tracefs_event_format(&sources->tracefs, &sources->arena, config->system,
					     config->name),
		.name = span_of_string(config->name),
		.id = evsel->attr.config,
	};

	if (format.text.data)
		vector_push(&tracing->formats, format);
	return format.text.data != NULL;
}

static int compare_formats(const void *left, const void *right)
{
	const struct tracing_format *a = left, *b = right;

	return strcmp((const char *)a->system.data, (const char *)b->system.data)
		       ?: (a->id > b->id) - (a->id < b->id);
}

static bool gather(struct evlist *list, struct tracing_data *tracing)
{
	struct event_sources *sources = evlist_sources(list);

	vector_for_each(evsel, &list->evsels) {
		if (evsel->attr.type == PERF_TYPE_TRACEPOINT &&
		    !add_format(sources, evsel, tracing)) {
			tracefs_explain(&sources->tracefs, evsel->name, errno);
			return false;
		}
	}
	if (!tracing->formats.count)
		return true;
	tracing->header_page =
		tracefs_read(&sources->tracefs, &sources->arena, "events/header_page");
	tracing->header_event =
		tracefs_read(&sources->tracefs, &sources->arena, "events/header_event");
	if (!tracing->header_page.data || !tracing->header_event.data) {
		tracefs_explain(&sources->tracefs, "tracing data", errno);
		return false;
	}
	/* Without these, the few fields that point at a constant string print as its address. */
	tracing->printk_formats =
		tracefs_read(&sources->tracefs, &sources->arena, "printk_formats");
	vector_sort(&tracing->formats, compare_formats);
	return true;
}

bool evlist_tracing_data(struct evlist *list, struct buffer *out)
{
	struct tracing_data tracing = {
		.big_endian = HOST_IS_BIG_ENDIAN,
		.long_size = sizeof(long),
		.page_size = (uint32_t)sysconf(_SC_PAGESIZE),
		.has_command_lines = true,
	};
	bool gathered = gather(list, &tracing);

	if (gathered && tracing.formats.count)
		tracing_serialize(&tracing, out);
	tracing_free(&tracing);
	return gathered;
}
