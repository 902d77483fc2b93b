/* The dictionary that describes a sample, with perf's keys in perf's order. */
#include "script/python/private.h"

#include "base/text.h"
#include "stream/branch_text.h"

#define FLAGS_WIDTH 21
#define REGISTER_NAME_WIDTH 5

/* The dictionary keys for one address's dso and symbol. */
struct symbol_keys {
	PyObject *dso, *build_id, *map_start, *map_end, *symbol, *offset;
};

static PyObject *take_scratch(struct python *python)
{
	return must(PyUnicode_DecodeUTF8(buffer_string(&python->scratch),
					 (Py_ssize_t)python->scratch.size, "replace"));
}

static PyObject *frame_value(struct python *python, const struct frame *frame, const char *function,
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
		dict_put(symbol, KEY("name"), lasting_text_value(python, function));
		dict_put(entry, KEY("sym"), symbol);
		dict_put(entry, KEY("sym_off"), unsigned_value(place->symbol_offset));
	}
	if (function && line.file) {
		const char *slash = strrchr(line.file, '/');

		python->scratch.size = 0;
		text_escaped(&python->scratch, span_of_string(slash ? slash + 1 : line.file));
		buffer_put_byte(&python->scratch, ':');
		text_decimal(&python->scratch, line.line, 0);
		dict_put(entry, KEY("sym_srcline"), take_scratch(python));
	}
	if (place->dso->id)
		dict_put(entry, KEY("dso"), lasting_text_value(python, place->dso->path));
	return entry;
}

PyObject *callchain_value(struct python *python)
{
	const script_frames *frames = script_callchain(&python->script);
	PyObject *list = must(PyList_New(0));

	vector_for_each(entry, frames)
		list_push(list, frame_value(python, entry->frame, entry->function, entry->line));
	return list;
}

static PyObject *build_id_value(struct python *python, const struct frame *frame)
{
	uintptr_t key = (uintptr_t)&frame->place->dso->build_id;
	PyObject *value = map_get(&python->strings, key);

	if (unlikely(!value)) {
		struct build_id id = script_build_id(&python->script, frame);
		char text[BUILD_ID_TEXT_SIZE];

		value = must(PyUnicode_FromString(build_id_text(&id, text)));
		map_put(&python->strings, key, value);
	}
	return share(value);
}

static void put_symbol(struct python *python, PyObject *dict, const struct symbol_keys *keys,
		       struct frame frame)
{
	const struct dso *dso = frame.place->dso;
	const struct mapping *mapping = script_mapping(&python->script, &frame);

	if (dso->id) {
		dict_put(dict, keys->dso, lasting_text_value(python, dso->path));
		dict_put(dict, keys->build_id, build_id_value(python, &frame));
		dict_put(dict, keys->map_start, unsigned_value(mapping ? mapping->start : 0));
		dict_put(dict, keys->map_end, unsigned_value(mapping ? mapping->end : 0));
	}
	if (frame.place->symbol) {
		dict_put(dict, keys->symbol, lasting_text_value(python, frame.place->symbol));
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

static void put_data_source(struct python *python, PyObject *dict, uint64_t source)
{
	if (!python->data_source_text || source != python->data_source) {
		python->scratch.size = 0;
		field_names_data_source(source, &python->scratch);
		Py_XSETREF(python->data_source_text, take_scratch(python));
		python->data_source = source;
	}
	dict_put(dict, KEY("datasrc"), unsigned_value(source));
	dict_put(dict, KEY("datasrc_decode"), share(python->data_source_text));
}

static void put_branch_info(struct python *python, PyObject *dict, struct branch_info info)
{
	if (info.flags) {
		python->scratch.size = 0;
		branch_flags_letters(info.flags, &python->scratch);
		dict_put(dict, KEY("flags"), take_scratch(python));
		python->scratch.size = 0;
		branch_flags_describe(info.flags, &python->scratch);
		buffer_fill(&python->scratch, ' ',
			    FLAGS_WIDTH - min_u64(python->scratch.size, FLAGS_WIDTH));
		dict_put(dict, KEY("flags_disp"), take_scratch(python));
	}
	if (info.instructions && info.cycles) {
		dict_put(dict, KEY("insn_cnt"), unsigned_value(info.instructions));
		dict_put(dict, KEY("cyc_cnt"), unsigned_value(info.cycles));
	}
}

static PyObject *scalars_value(struct python *python, struct span counters)
{
	const struct event *event = python->script.step->record.event;
	const struct sample *sample = &python->script.step->sample;
	PyObject *dict = must(PyDict_New());
	struct script_extras extras = script_extras(&python->script);

	dict_put(dict, KEY("id"), unsigned_value(sample->id));
	dict_put(dict, KEY("stream_id"), unsigned_value(sample->stream_id));
	dict_put(dict, KEY("pid"), signed_value(sample->pid));
	dict_put(dict, KEY("tid"), signed_value(sample->tid));
	dict_put(dict, KEY("cpu"), unsigned_value((uint32_t)sample->cpu));
	dict_put(dict, KEY("ip"), unsigned_value(sample->ip));
	dict_put(dict, KEY("time"), unsigned_value(sample->time));
	dict_put(dict, KEY("period"), unsigned_value(sample->period));
	dict_put(dict, KEY("phys_addr"), unsigned_value(extras.phys_addr));
	dict_put(dict, KEY("addr"), unsigned_value(sample->addr));
	put_counters(dict, event, counters);
	dict_put(dict, KEY("weight"), unsigned_value(extras.weight));
	dict_put(dict, KEY("ins_lat"), unsigned_value(extras.ins_lat));
	dict_put(dict, KEY("transaction"), unsigned_value(extras.transaction));
	put_data_source(python, dict, extras.data_src);
	dict_put(dict, KEY("cpumode"), unsigned_value(sample->cpumode));
	put_branch_info(python, dict, extras.branch);
	if (extras.addr_has_symbol) {
		struct symbol_keys keys = {KEY("addr_dso"),           KEY("addr_dso_bid"),
					   KEY("addr_dso_map_start"), KEY("addr_dso_map_end"),
					   KEY("addr_symbol"),        KEY("addr_symoff")};

		dict_put(dict, KEY("addr_correlates_sym"), share(Py_True));
		put_symbol(python, dict, &keys,
			   session_frame_at(python->script.session, sample->addr, 0));
	}
	return dict;
}

/* NAME+0xOFFSET */
static PyObject *branch_end_value(struct python *python, const struct place *place)
{
	if (!place->symbol)
		return share(KEY("[unknown]"));
	python->scratch.size = 0;
	text_escaped(&python->scratch, span_of_string(place->symbol));
	buffer_put_string(&python->scratch, "+0x");
	text_hex(&python->scratch, place->symbol_offset, 0);
	return take_scratch(python);
}

static void push_branch(struct python *python, struct branch branch, PyObject *plain,
			PyObject *named)
{
	struct frame from = session_frame_at(python->script.session, branch.from, 0);
	struct frame to = session_frame_at(python->script.session, branch.to, 0);
	PyObject *entry = must(PyDict_New());

	dict_put(entry, KEY("from"), unsigned_value(branch.from));
	dict_put(entry, KEY("to"), unsigned_value(branch.to));
	dict_put(entry, KEY("mispred"), PyBool_FromLong(branch.mispredicted));
	dict_put(entry, KEY("predicted"), PyBool_FromLong(branch.predicted));
	dict_put(entry, KEY("in_tx"), PyBool_FromLong(branch.in_transaction));
	dict_put(entry, KEY("abort"), PyBool_FromLong(branch.aborted));
	dict_put(entry, KEY("cycles"), unsigned_value(branch.cycles));
	dict_put(entry, KEY("from_dsoname"), lasting_text_value(python, from.place->dso->path));
	dict_put(entry, KEY("to_dsoname"), lasting_text_value(python, to.place->dso->path));
	list_push(plain, entry);

	entry = must(PyDict_New());
	dict_put(entry, KEY("from"), branch_end_value(python, from.place));
	dict_put(entry, KEY("to"), branch_end_value(python, to.place));
	dict_put(entry, KEY("pred"),
		 lasting_text_value(python, branch.predicted      ? "P"
					    : branch.mispredicted ? "M"
								  : "-"));
	dict_put(entry, KEY("in_tx"),
		 lasting_text_value(python, branch.in_transaction ? "X" : "-"));
	dict_put(entry, KEY("abort"), lasting_text_value(python, branch.aborted ? "A" : "-"));
	list_push(named, entry);
}

static void put_branches(struct python *python, PyObject *dict, struct words branches)
{
	PyObject *plain = must(PyList_New(0)), *named = must(PyList_New(0));

	for (size_t i = 0; i < branches.count / WORDS_PER_BRANCH; i++)
		push_branch(python, branch_at(branches, i), plain, named);
	dict_put(dict, KEY("brstack"), plain);
	dict_put(dict, KEY("brstacksym"), named);
}

static PyObject *registers_value(struct python *python, const struct sample_regs *registers)
{
	const struct session *session = python->script.session;
	uint64_t mask = registers->mask;

	if (registers->values.count && python->register_names_stream != session->stream_number) {
		python->register_names_stream = session->stream_number;
		field_names_registers(session->header->arch, &python->register_names);
	}
	python->scratch.size = 0;
	for (size_t i = 0; i < registers->values.count && mask; i++, mask &= mask - 1) {
		const char *name = python->register_names.of[__builtin_ctzll(mask)];

		buffer_fill(&python->scratch, ' ',
			    REGISTER_NAME_WIDTH - min_u64(strlen(name), REGISTER_NAME_WIDTH));
		buffer_put_string(&python->scratch, name);
		buffer_put_string(&python->scratch, ":0x");
		text_hex(&python->scratch, words_at(registers->values, i), 0);
		buffer_put_byte(&python->scratch, ' ');
	}
	return take_scratch(python);
}

PyObject *sample_value(struct python *python, PyObject *callchain)
{
	static const struct sample_extras no_extras;
	const struct step *step = python->script.step;
	const struct sample_extras *extras =
		step->sample.has_extras ? &step->sample.extras : &no_extras;
	struct symbol_keys keys = {KEY("dso"),         KEY("dso_bid"), KEY("dso_map_start"),
				   KEY("dso_map_end"), KEY("symbol"),  KEY("symoff")};
	PyObject *dict = must(PyDict_New());

	dict_put(dict, KEY("ev_name"), lasting_text_value(python, python->script.event->name));
	dict_put(dict, KEY("attr"), bytes_value(buffer_span(&python->script.event->attr)));
	dict_put(dict, KEY("sample"), scalars_value(python, extras->read));
	dict_put(dict, KEY("raw_buf"), bytes_value(step->sample.raw));
	dict_put(dict, KEY("comm"), comm_value(python, step->thread));
	put_symbol(python, dict, &keys, session_ip_frame(python->script.session, 0));
	dict_put(dict, KEY("callchain"), callchain);
	put_branches(python, dict, extras->branches);
	dict_put(dict, KEY("iregs"), registers_value(python, &extras->intr_regs));
	dict_put(dict, KEY("uregs"), registers_value(python, &extras->user_regs));
	return dict;
}
