#include "report/sort_keys.h"

#include "aggregate/payloads.h"
#include "base/parse.h"
#include "base/text.h"
#include "stream/labels.h"

struct frame_values {
	uint64_t comm, pid, tid, cpu, dso, sym, srcline, host, machine, cgroup, addr, buildid,
		syscall;
};

#define LABEL_PREFIX "label:"
#define VALUE(member) .offset = offsetof(struct frame_values, member)

static const struct sort_key sort_keys[] = {
	{"comm", "Command", SORT_STRING, VALUE(comm)},
	{"pid", "PID", SORT_ID, VALUE(pid), .needs.origin_fields = ORIGIN_PID},
	{"tid", "TID", SORT_ID, VALUE(tid), .needs.origin_fields = ORIGIN_TID},
	{"cpu", "CPU", SORT_ID, VALUE(cpu), .needs.origin_fields = ORIGIN_CPU},
	{"dso", "Object", SORT_STRING, VALUE(dso), .of_frame = true},
	{"sym", "Symbol", SORT_STRING, VALUE(sym), .of_frame = true, .alias = "symbol"},
	{"srcline", "Line", SORT_SOURCE_LINE, VALUE(srcline), .of_frame = true,
	 .needs.locations.lines = true},
	{"addr", "Address", SORT_STRING, VALUE(addr), .of_frame = true,
	 .needs.locations = {.addresses = true, .instructions = true}},
	{"host", "Host", SORT_STRING, VALUE(host), .needs.origin_fields = ORIGIN_HOST},
	{"machine", "Machine", SORT_STRING, VALUE(machine), .needs.origin_fields = ORIGIN_MACHINE},
	{"cgroup", "Cgroup", SORT_STRING, VALUE(cgroup), .needs.origin_fields = ORIGIN_CGROUP},
	{"buildid", "Build id", SORT_STRING, VALUE(buildid), .of_frame = true},
	{"syscall", "System call", SORT_STRING, VALUE(syscall)},
	{TRACE_KEY, "Trace", SORT_STRING, .of_payload = true},
};

_Static_assert(ARRAY_SIZE(sort_keys) <= MAX_SORT_KEYS, "a sort order must have room for every key");
_Static_assert(MAX_SORT_KEYS <= MAX_PAYLOAD_KEYS, "every key may be of the payload");

void sort_order_values(const struct sort_order *order, const struct locations *locations,
		       const struct sample_origin *origin, const struct profile_frame *frame,
		       uint64_t *values)
{
	const struct function *function = function_at(locations, frame->function);
	const struct frame_values all = {
		.comm = origin->comm,
		.pid = (uint64_t)origin->pid,
		.tid = (uint64_t)origin->tid,
		.cpu = (uint64_t)origin->cpu,
		.dso = dso_at(locations, function->dso)->name,
		.sym = function->name,
		.srcline = (uint64_t)frame->file_name << 32 | frame->line,
		.addr = frame->address,
		.host = origin->host,
		.machine = origin->machine,
		.cgroup = origin->cgroup,
		.buildid = dso_at(locations, function->dso)->build_id_text,
		.syscall = origin->syscall,
	};

	for (size_t i = 0; i < order->count; i++) {
		const struct sort_key *key = order->keys[i];

		if (key->label)
			values[i] = label_value(locations, origin->labels, key->label);
		else if (key->of_payload)
			values[i] = label_value(locations, origin->payload, key->name);
		else
			memcpy(&values[i], (const char *)&all + key->offset, sizeof(*values));
	}
}

size_t sort_order_position(const struct sort_order *order, const char *name)
{
	size_t position = 0;

	while (position < order->count && strcmp(order->keys[position]->name, name) != 0)
		position++;
	return position;
}

size_t sort_order_unnamed_thread(const struct sort_order *order)
{
	size_t tid = sort_order_position(order, "tid");

	if (sort_order_position(order, "comm") < order->count)
		return order->count;
	return tid < order->count ? tid : sort_order_position(order, "pid");
}

void sort_order_describe_origin(const struct sort_order *order, const struct locations *locations,
				const struct sample_origin *origin, struct buffer *out)
{
	uint64_t values[MAX_SORT_KEYS];

	sort_order_values(order, locations, origin, &(struct profile_frame){0}, values);
	if (sort_order_unnamed_thread(order) < order->count)
		buffer_put_string(out, string_at(locations, origin->comm));
	for (size_t i = 0; i < order->count; i++) {
		const struct sort_key *key = order->keys[i];

		if (key->of_frame)
			continue;
		buffer_put_string(out, out->size ? " " : "");
		if (key->type == SORT_STRING)
			buffer_put_string(out, string_at(locations, (uint32_t)values[i]));
		else
			text_format(out, "%s %lld", key->name, (long long)values[i]);
	}
}

const char *sort_key_names(const char *prefix)
{
	static struct buffer text;

	text.size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(sort_keys); i++)
		text_format(&text, "%s%s", i ? ", " : prefix, sort_keys[i].name);
	buffer_put_string(&text, ", " LABEL_PREFIX "KEY, " FIELD_KEY_PREFIX "NAME");
	return buffer_string(&text);
}

/* Whether `name` is the prefix and then some of those characters. */
static bool has_form(struct span name, const char *prefix, const char *characters)
{
	size_t length = strlen(prefix);

	return name.size > length && !memcmp(name.data, prefix, length) &&
	       strspn((const char *)name.data + length, characters) == name.size - length;
}

/* There is a key for each label or field that the user names. It lasts as long as the program. */
static const struct sort_key *named_key(struct span name)
{
	static struct sort_key keys[MAX_SORT_KEYS - ARRAY_SIZE(sort_keys)];
	bool is_label = has_form(name, LABEL_PREFIX, LABEL_KEY_CHARACTERS);

	if (!is_label && !has_form(name, FIELD_KEY_PREFIX, LABEL_KEY_CHARACTERS "[]"))
		return NULL;
	for (struct sort_key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		if (!key->name) {
			const char *text = memory_copy(name), *title = strchr(text, ':') + 1;

			*key = (struct sort_key){text,
						 title,
						 SORT_STRING,
						 .label = is_label ? title : NULL,
						 .of_payload = !is_label,
						 .needs.origin_fields =
							 is_label ? ORIGIN_LABELS : 0};
		}
		if (span_equal(name, span_of_string(key->name)))
			return key;
	}
	return NULL;
}

static const struct sort_key *find_key(struct span name)
{
	for (const struct sort_key *key = sort_keys; key < sort_keys + ARRAY_SIZE(sort_keys);
	     key++) {
		if (span_equal(name, span_of_string(key->name)) ||
		    (key->alias && span_equal(name, span_of_string(key->alias))))
			return key;
	}
	return named_key(name);
}

static void add_key(struct sort_order *order, const struct sort_key *key)
{
	if (sort_order_position(order, key->name) == order->count)
		order->keys[order->count++] = key;
}

const char *sort_order_parse(struct sort_order *order, const char *list)
{
	order->count = 0;
	for (const char *item = list;; item++) {
		size_t length = strcspn(item, ",");
		const struct sort_key *key = find_key(trim_item(span_of(item, length)));

		if (!key)
			return sort_key_names("expected a comma-separated list of ");
		add_key(order, key);
		item += length;
		if (!*item)
			break;
	}
	/* An address means something only within its object. */
	if (sort_order_position(order, "addr") < order->count) {
		add_key(order, find_key(span_of_string("dso")));
		add_key(order, find_key(span_of_string("sym")));
	}
	return NULL;
}
