#include "report/sort_keys.h"

#include "base/text.h"

static uint64_t comm_of(const struct sort_input *input)
{
	return input->origin->comm;
}

static uint64_t pid_of(const struct sort_input *input)
{
	return (uint64_t)input->origin->pid;
}

static uint64_t tid_of(const struct sort_input *input)
{
	return (uint64_t)input->origin->tid;
}

static uint64_t cpu_of(const struct sort_input *input)
{
	return (uint64_t)input->origin->cpu;
}

static uint64_t dso_of(const struct sort_input *input)
{
	return input->dso->name;
}

static uint64_t symbol_of(const struct sort_input *input)
{
	return input->function->name;
}

static uint64_t srcline_of(const struct sort_input *input)
{
	return (uint64_t)input->level->file_name << 32 | input->level->line;
}

static const struct sort_key sort_keys[] = {
	{"comm", "Command", SORT_STRING, .value = comm_of},
	{"pid", "PID", SORT_ID, pid_of, .needs.origin_fields = ORIGIN_PID},
	{"tid", "TID", SORT_ID, tid_of, .needs.origin_fields = ORIGIN_TID},
	{"cpu", "CPU", SORT_ID, cpu_of, .needs.origin_fields = ORIGIN_CPU},
	{"dso", "Object", SORT_STRING, .value = dso_of},
	{"sym", "Symbol", SORT_STRING, symbol_of, .alias = "symbol"},
	{"srcline", "Line", SORT_SOURCE_LINE, srcline_of, .needs.locations.lines = true},
};

_Static_assert(ARRAY_SIZE(sort_keys) <= MAX_SORT_KEYS, "a sort order must have room for every key");

const char *sort_key_names(const char *prefix)
{
	static struct buffer text;

	text.size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++)
		text_format(&text, "%s%s", i ? ", " : prefix, sort_keys[i].name);
	return buffer_string(&text);
}

static const struct sort_key *find_key(struct span name)
{
	for (const struct sort_key *key = sort_keys; key < sort_keys + ARRAY_SIZE(sort_keys);
	     key++) {
		if (span_equal(name, span_of_string(key->name)) ||
		    (key->alias && span_equal(name, span_of_string(key->alias))))
			return key;
	}
	return NULL;
}

const char *sort_order_parse(struct sort_order *order, const char *list)
{
	order->count = 0;
	for (const char *item = list;; item++) {
		size_t length = strcspn(item, ","), position = 0;
		const struct sort_key *key = find_key(span_of(item, length));

		if (!key)
			return sort_key_names("expected a comma-separated list of ");
		while (position < order->count && order->keys[position] != key)
			position++;
		if (position == order->count)
			order->keys[order->count++] = key;
		item += length;
		if (!*item)
			return NULL;
	}
}
