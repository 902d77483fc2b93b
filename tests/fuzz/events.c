/* The syntax of -e, address filters, SDT operands and numbers. Nothing is configured, so no probe
 * is made. */
#include "base/diag.h"
#include "evsel/evsel.h"
#include "probe/fetch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void translate_operands(struct evlist *list, const char *text, unsigned machine)
{
	struct probed_file file = {.machine = machine};
	fetch_list fetches = {0};

	vector_push(&file.symbols, (struct probed_symbol){.name = "count", .name_size = 5});
	fetch_from_sdt_note(&evlist_sources(list)->arena, &file,
			    &(struct sdt_note){.arguments = text}, 0, &fetches);
	vector_free(&fetches);
	vector_free(&file.symbols);
}

static void translate_filters(struct evlist *list, const char *text)
{
	const struct pmu pmu = {.path = (char *)"/absent"};
	struct evsel evsel = {.name = "trace", .config = &(struct event_config){.pmu = &pmu}};

	/* That would open whatever file follows. */
	if (!strchr(text, '@'))
		(void)evsel_add_address_filters(list, &evsel, text);
}

static void parse_numbers(const char *text)
{
	number_ranges ranges = {0};
	uint64_t value;

	(void)parse_ranges(text, &ranges);
	(void)parse_size(text, &value);
	(void)parse_duration(text, &value);
	(void)scan_seconds(&text, &value);
	vector_free(&ranges);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct evlist list = {0};
	char *text = memory_copy(span_of(data, size));

	diag_init("fuzz", VERBOSITY_SILENT);
	evlist_sources(&list)->tracefs = (struct tracefs){.tried = true, .root = -1};
	/* These would open whatever file the input names. */
	if (!strstr(text, "sdt:") && !strstr(text, "uprobe:") && !strstr(text, "uretprobe:"))
		(void)evlist_parse(&list, text);
	translate_operands(&list, text, EM_X86_64);
	translate_operands(&list, text, EM_AARCH64);
	translate_filters(&list, text);
	parse_numbers(text);
	evlist_free(&list);
	free(text);
	return 0;
}
