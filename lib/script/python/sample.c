/* The dictionary that describes a sample, with perf's keys in perf's order. */
#include "script/python/private.h"

#include "base/text.h"
#include "sym/object.h"

#define DATA_SRC_NONE 0x5080021 /* "not available" in each of its first five parts */
#define REGISTER_NAME_WIDTH 5

/* The keys for the names of one address. */
struct name_keys {
	PyObject *dso, *build_id, *map_start, *map_end, *symbol, *offset;
};

static PyObject *take_scratch(struct script *script)
{
	return must(PyUnicode_DecodeUTF8(buffer_string(&script->scratch),
					 (Py_ssize_t)script->scratch.size, "replace"));
}

static PyObject *frame_value(struct script *script, const struct frame *frame, const char *function,
			     struct source_line line)
{
	const struct place *place = frame->place;
	PyObject *entry = must(PyDict_New());

	dict_put(entry, KEY("ip"), unsigned_value(frame->ip));
	if (function) {
		PyObject *symbol = must(PyDict_New());
		uint64_t start = frame->address - place->symbol_offset;

		dict_put(symbol, KEY("start"), unsigned_value(start));
		dict_put(symbol, KEY("end"), unsigned_value(start + place->symbol_size));
		dict_put(symbol, KEY("binding"), unsigned_value(place->symbol_binding));
		dict_put(symbol, KEY("name"), lasting_text_value(script, function));
		dict_put(entry, KEY("sym"), symbol);
		dict_put(entry, KEY("sym_off"), unsigned_value(place->symbol_offset));
	}
	if (function && line.file) {
		const char *slash = strrchr(line.file, '/');

		script->scratch.size = 0;
		text_escaped(&script->scratch, span_of_string(slash ? slash + 1 : line.file));
		buffer_put_byte(&script->scratch, ':');
		text_decimal(&script->scratch, line.line, 0);
		dict_put(entry, KEY("sym_srcline"), take_scratch(script));
	}
	if (place->dso->id)
		dict_put(entry, KEY("dso"), lasting_text_value(script, place->dso->path));
	return entry;
}

void resolve_lines(struct script *script)
{
	if (!script->resolves_lines)
		resolver_want(script->session->resolver, true, true);
	script->resolves_lines = true;
}

/* As in perf, only frames that came from a stack dump are expanded into inline frames. */
PyObject *callchain_value(struct script *script)
{
	const struct event *event = script->sample_step->record.event;
	PyObject *list = must(PyList_New(0));

	if (!event_has_stacks(event))
		return list;

	bool expands = script->expands_inlines && event_has(event, PERF_SAMPLE_STACK_USER);

	if (expands)
		resolve_lines(script);

	const struct stack *stack = session_stack(script->session, 0);

	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = &stack->frames[i];
		const struct place *place = frame->place;
		bool unwound = expands && i >= stack->kernel_count;

		for (size_t j = 0; unwound && j < place->inline_count; j++)
			list_push(list, frame_value(script, frame, place->inlines[j].function,
						    place->inlines[j].source));
		list_push(list, frame_value(script, frame, place->symbol,
					    unwound ? place->source : (struct source_line){0}));
	}
	return list;
}

/* Empty unless the recording has it or the file can be shown to be the mapped one. */
static PyObject *build_id_value(struct script *script, const struct dso *dso,
				const struct mapping *mapping)
{
	PyObject *value = map_get(&script->strings, (uintptr_t)&dso->build_id);

	if (unlikely(!value)) {
		struct build_id id = dso->build_id;
		char text[BUILD_ID_TEXT_SIZE];

		if (!id.size && mapping)
			id = resolver_build_id(script->session->resolver,
					       script->sample_step->thread->process,
					       mapping->binary);
		value = must(PyUnicode_FromString(build_id_text(&id, text)));
		map_put(&script->strings, (uintptr_t)&dso->build_id, value);
	}
	return share(value);
}

static void put_names(struct script *script, PyObject *dict, const struct name_keys *keys,
		      struct frame frame)
{
	const struct dso *dso = frame.place->dso;
	const struct mapping *mapping = machine_mapping(
		script->session->machine, script->sample_step->thread->process,
		dso->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, frame.ip);

	if (dso->id) {
		dict_put(dict, keys->dso, lasting_text_value(script, dso->path));
		dict_put(dict, keys->build_id, build_id_value(script, dso, mapping));
		dict_put(dict, keys->map_start, unsigned_value(mapping ? mapping->start : 0));
		dict_put(dict, keys->map_end, unsigned_value(mapping ? mapping->end : 0));
	}
	if (frame.place->symbol) {
		dict_put(dict, keys->symbol, lasting_text_value(script, frame.place->symbol));
		dict_put(dict, keys->offset, unsigned_value(frame.place->symbol_offset));
	}
}

static PyObject *counter_value(struct read_value counter)
{
	return must(Py_BuildValue("NNN", unsigned_value(counter.id), unsigned_value(counter.value),
				  unsigned_value(counter.lost)));
}

/* perf gives these for every event, as zeros if its samples read nothing. */
static void put_counters(PyObject *dict, const struct event *event, struct span bytes)
{
	uint64_t format = event->attr.read_format;
	struct cursor cursor = cursor_over(bytes);
	struct read_values values =
		bytes.size ? read_values_parse(&cursor, format) : (struct read_values){0};

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		dict_put(dict, KEY("time_enabled"), unsigned_value(values.time_enabled));
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		dict_put(dict, KEY("time_running"), unsigned_value(values.time_running));

	PyObject *list = must(PyList_New(0));

	for (size_t i = 0; i < values.count; i++)
		list_push(list, counter_value(read_values_at(&values, i)));
	if (!bytes.size && !(format & PERF_FORMAT_GROUP))
		list_push(list, counter_value((struct read_value){0}));
	dict_put(dict, KEY("values"), list);
}

static bool is_page_fault(const struct event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_PAGE_FAULTS ||
		event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
		event->attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static void put_data_source(struct script *script, PyObject *dict, uint64_t source)
{
	if (!script->data_source_text || source != script->data_source) {
		script->scratch.size = 0;
		decode_data_source(source, &script->scratch);
		Py_XSETREF(script->data_source_text, take_scratch(script));
		script->data_source = source;
	}
	dict_put(dict, KEY("datasrc"), unsigned_value(source));
	dict_put(dict, KEY("datasrc_decode"), share(script->data_source_text));
}

static PyObject *scalars_value(struct script *script, const struct sample_extras *extras)
{
	const struct event *event = script->sample_step->record.event;
	const struct sample *sample = &script->sample_step->sample;
	PyObject *dict = must(PyDict_New());
	bool has_weights = event_has(event, PERF_SAMPLE_WEIGHT_STRUCT);

	dict_put(dict, KEY("pid"), signed_value(sample->pid));
	dict_put(dict, KEY("tid"), signed_value(sample->tid));
	dict_put(dict, KEY("cpu"), unsigned_value((uint32_t)sample->cpu));
	dict_put(dict, KEY("ip"), unsigned_value(sample->ip));
	dict_put(dict, KEY("time"), unsigned_value(sample->time));
	dict_put(dict, KEY("period"), unsigned_value(sample->period));
	dict_put(dict, KEY("phys_addr"), unsigned_value(extras->phys_addr));
	dict_put(dict, KEY("addr"), unsigned_value(sample->addr));
	put_counters(dict, event, extras->read);
	dict_put(dict, KEY("weight"),
		 unsigned_value(has_weights ? (uint32_t)extras->weight : extras->weight));
	dict_put(dict, KEY("transaction"), unsigned_value(extras->transaction));
	put_data_source(script, dict,
			event_has(event, PERF_SAMPLE_DATA_SRC) ? extras->data_src : DATA_SRC_NONE);
	dict_put(dict, KEY("cpumode"), unsigned_value(sample->cpumode));
	if (event_has(event, PERF_SAMPLE_ADDR) && is_page_fault(event)) {
		struct name_keys keys = {KEY("addr_dso"),           KEY("addr_dso_bid"),
					 KEY("addr_dso_map_start"), KEY("addr_dso_map_end"),
					 KEY("addr_symbol"),        KEY("addr_symoff")};

		dict_put(dict, KEY("addr_correlates_sym"), share(Py_True));
		put_names(script, dict, &keys, session_frame_at(script->session, sample->addr, 0));
	}
	return dict;
}

/* NAME+0xOFFSET */
static PyObject *branch_end_value(struct script *script, const struct place *place)
{
	if (!place->symbol)
		return share(KEY("[unknown]"));
	script->scratch.size = 0;
	text_escaped(&script->scratch, span_of_string(place->symbol));
	buffer_put_string(&script->scratch, "+0x");
	text_hex(&script->scratch, place->symbol_offset, 0);
	return take_scratch(script);
}

static void push_branch(struct script *script, struct branch branch, PyObject *plain,
			PyObject *named)
{
	struct frame from = session_frame_at(script->session, branch.from, 0);
	struct frame to = session_frame_at(script->session, branch.to, 0);
	PyObject *entry = must(PyDict_New());

	dict_put(entry, KEY("from"), unsigned_value(branch.from));
	dict_put(entry, KEY("to"), unsigned_value(branch.to));
	dict_put(entry, KEY("mispred"), PyBool_FromLong(branch.mispredicted));
	dict_put(entry, KEY("predicted"), PyBool_FromLong(branch.predicted));
	dict_put(entry, KEY("in_tx"), PyBool_FromLong(branch.in_transaction));
	dict_put(entry, KEY("abort"), PyBool_FromLong(branch.aborted));
	dict_put(entry, KEY("cycles"), unsigned_value(branch.cycles));
	dict_put(entry, KEY("from_dsoname"), lasting_text_value(script, from.place->dso->path));
	dict_put(entry, KEY("to_dsoname"), lasting_text_value(script, to.place->dso->path));
	list_push(plain, entry);

	entry = must(PyDict_New());
	dict_put(entry, KEY("from"), branch_end_value(script, from.place));
	dict_put(entry, KEY("to"), branch_end_value(script, to.place));
	dict_put(entry, KEY("pred"),
		 lasting_text_value(script, branch.predicted      ? "P"
					    : branch.mispredicted ? "M"
								  : "-"));
	dict_put(entry, KEY("in_tx"),
		 lasting_text_value(script, branch.in_transaction ? "X" : "-"));
	dict_put(entry, KEY("abort"), lasting_text_value(script, branch.aborted ? "A" : "-"));
	list_push(named, entry);
}

static void put_branches(struct script *script, PyObject *dict, struct words branches)
{
	PyObject *plain = must(PyList_New(0)), *named = must(PyList_New(0));

	for (size_t i = 0; i < branches.count / WORDS_PER_BRANCH; i++)
		push_branch(script, decode_branch(branches, i), plain, named);
	dict_put(dict, KEY("brstack"), plain);
	dict_put(dict, KEY("brstacksym"), named);
}

static PyObject *registers_value(struct script *script, const struct sample_regs *registers)
{
	uint64_t mask = registers->mask;

	if (registers->values.count && !script->register_names) {
		script->register_names = memory_new(struct register_names);
		decode_register_names(script->session->header->arch, script->register_names);
	}
	script->scratch.size = 0;
	for (size_t i = 0; i < registers->values.count && mask; i++, mask &= mask - 1) {
		const char *name = script->register_names->of[__builtin_ctzll(mask)];

		buffer_fill(&script->scratch, ' ',
			    REGISTER_NAME_WIDTH - min_u64(strlen(name), REGISTER_NAME_WIDTH));
		buffer_put_string(&script->scratch, name);
		buffer_put_string(&script->scratch, ":0x");
		text_hex(&script->scratch, words_at(registers->values, i), 0);
		buffer_put_byte(&script->scratch, ' ');
	}
	return take_scratch(script);
}

PyObject *sample_value(struct script *script, const struct event_binding *binding,
		       PyObject *callchain)
{
	static const struct sample_extras no_extras;
	const struct step *step = script->sample_step;
	const struct sample_extras *extras =
		step->sample.has_extras ? &step->sample.extras : &no_extras;
	struct name_keys keys = {KEY("dso"),         KEY("dso_bid"), KEY("dso_map_start"),
				 KEY("dso_map_end"), KEY("symbol"),  KEY("symoff")};
	PyObject *dict = must(PyDict_New());

	dict_put(dict, KEY("ev_name"), share(binding->name));
	dict_put(dict, KEY("attr"), share(binding->attr));
	dict_put(dict, KEY("sample"), scalars_value(script, extras));
	dict_put(dict, KEY("raw_buf"), bytes_value(step->sample.raw));
	dict_put(dict, KEY("comm"), comm_value(script, step->thread));
	put_names(script, dict, &keys, session_ip_frame(script->session, 0));
	dict_put(dict, KEY("callchain"), callchain);
	put_branches(script, dict, extras->branches);
	dict_put(dict, KEY("iregs"), registers_value(script, &extras->intr_regs));
	dict_put(dict, KEY("uregs"), registers_value(script, &extras->user_regs));
	return dict;
}
