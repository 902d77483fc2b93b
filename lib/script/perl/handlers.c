/* Finds and calls the script's functions. */
#include "script/perl/private.h"

#include "base/text.h"
#include "script/handler_names.h"
#include "stream/branch.h"

/* The start of perf 6.1's struct perf_sample, which process_event gets as bytes. */
struct packed_sample {
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time, addr, id, stream_id, period, weight, transaction, insn_cnt, cyc_cnt;
	int32_t cpu;
	uint32_t raw_size;
	uint64_t data_src, phys_addr;
};

/* A recording chooses the name, so it must not reach a module's functions or the script's own. */
static bool may_be_handler(struct perl *perl, const char *name)
{
	dTHXa(perl->interpreter);
	size_t length = identifier_length(name);

	if (!name[length])
		return true;
	if (!length || strncmp(name + length, "::", 2) != 0 || strncmp(name, "main::", 6) == 0 ||
	    name[length + 2 + identifier_length(name + length + 2)])
		return false;
	perl->scratch.size = 0;
	text_format(&perl->scratch, "%.*s.pm", (int)length, name);
	return !hv_exists(get_hv("INC", GV_ADD), buffer_string(&perl->scratch),
			  (I32)perl->scratch.size);
}

static struct script_handler *find(struct script *script, const char *name)
{
	struct perl *perl = perl_of(script);
	dTHXa(perl->interpreter);
	SV *glob = map_get(&perl->globs, (uintptr_t)name);

	if (unlikely(!glob)) {
		glob = &PL_sv_undef;
		if (may_be_handler(perl, name))
			glob = SvREFCNT_inc(gv_fetchpv(name, GV_ADDMULTI, SVt_PVCV));
		map_put(&perl->globs, (uintptr_t)name, glob);
	}

	CV *function = glob && isGV_with_GP(glob) ? GvCV((GV *)glob) : NULL;

	return function && !CvISXSUB(function) && CvROOT(function)
		       ? (struct script_handler *)function
		       : NULL;
}

static SV *bytes_value(pTHX_ struct span bytes)
{
	return newSVpvn(bytes.size ? (const char *)bytes.data : "", bytes.size);
}

static SV *text_value(struct perl *perl, struct span text)
{
	dTHXa(perl->interpreter);

	perl->scratch.size = 0;
	text_escaped(&perl->scratch, text);
	return bytes_value(aTHX_ buffer_span(&perl->scratch));
}

static SV *frame_value(struct perl *perl, const struct script_frame *entry)
{
	dTHXa(perl->interpreter);
	const struct place *place = entry->frame->place;
	HV *frame = newHV();

	hv_stores(frame, "ip", newSVuv(entry->frame->ip));
	if (entry->function) {
		HV *symbol = newHV();
		uint64_t start = entry->frame->address - place->symbol_offset;

		hv_stores(symbol, "start", newSVuv(start));
		hv_stores(symbol, "end", newSVuv(start + place->symbol_size));
		hv_stores(symbol, "binding", newSVuv(place->symbol_binding));
		hv_stores(symbol, "name", text_value(perl, span_of_string(entry->function)));
		hv_stores(frame, "sym", newRV_noinc((SV *)symbol));
	}
	if (place->dso->id)
		hv_stores(frame, "dso", text_value(perl, span_of_string(place->dso->path)));
	return newRV_noinc((SV *)frame);
}

static SV *callchain_value(struct perl *perl)
{
	dTHXa(perl->interpreter);
	const script_frames *frames = script_callchain(&perl->script);
	AV *callchain = newAV();

	vector_for_each(frame, frames)
		av_push(callchain, frame_value(perl, frame));
	return newRV_noinc((SV *)callchain);
}

static SV *argument_value(struct perl *perl, const struct argument *argument)
{
	dTHXa(perl->interpreter);

	switch (argument->type) {
	case ARGUMENT_SIGNED:
		return newSViv((IV)argument->number);
	case ARGUMENT_UNSIGNED:
	case ARGUMENT_BOOL:
		return newSVuv(argument->number);
	case ARGUMENT_NAME:
		return text_value(perl, span_of_string(argument->name));
	case ARGUMENT_TEXT:
		return text_value(perl, argument->bytes);
	case ARGUMENT_BYTES:
		return bytes_value(aTHX_ argument->bytes);
	case ARGUMENT_CONTEXT:
		return newSViv(1); /* any value will do, as there is one current sample */
	case ARGUMENT_COMM:
		return text_value(perl, span_of_string(perl->script.step->thread->comm));
	case ARGUMENT_CALLCHAIN:
		return callchain_value(perl);
	default:
		return newSV(0);
	}
}

/* A Perl function takes any number of arguments, so none is left out. */
static void call(struct script *script, struct script_handler *handler,
		 const struct argument *arguments, size_t count, size_t optional)
{
	struct perl *perl = perl_of(script);
	dTHXa(perl->interpreter);
	dSP;

	(void)optional;
	PUSHMARK(SP);
	EXTEND(SP, (SSize_t)count);
	for (size_t i = 0; i < count; i++)
		mPUSHs(argument_value(perl, &arguments[i]));
	PUTBACK;
	perl_protect(perl, (CV *)handler);
}

static void call_tracepoint(struct script *script, struct script_handler *handler,
			    const struct argument *arguments, size_t count)
{
	call(script, handler, arguments, count, 0);
}

static void call_process_event(struct script *script, struct script_handler *handler)
{
	const struct step *step = script->step;
	const struct sample *sample = &step->sample;
	struct script_extras extras = script_extras(script);
	const struct packed_sample packed = {
		.ip = sample->ip,
		.pid = sample->pid,
		.tid = sample->tid,
		.time = sample->time,
		.addr = sample->addr,
		.id = sample->id,
		.stream_id = sample->stream_id,
		.period = sample->period,
		.weight = extras.weight,
		.transaction = extras.transaction,
		.insn_cnt = extras.branch.instructions,
		.cyc_cnt = extras.branch.cycles,
		.cpu = sample->cpu,
		.raw_size = (uint32_t)sample->raw.size,
		.data_src = extras.data_src,
		.phys_addr = extras.phys_addr,
	};
	const struct argument arguments[] = {
		{ARGUMENT_BYTES, .bytes = record_bytes(&step->record)},
		{ARGUMENT_BYTES, .bytes = buffer_span(&script->event->attr)},
		{ARGUMENT_BYTES, .bytes = span_of(&packed, sizeof(packed))},
		{ARGUMENT_BYTES, .bytes = sample->raw},
	};

	call(script, handler, arguments, ARRAY_SIZE(arguments), 0);
}

/* As in perf, the script's own names are called: it has them from Perf::Trace::Core. */
static void define_labels(struct script *script, const char *trace_name,
			  const struct trace_labels *labels)
{
	bool flags = labels->delimiter;
	struct argument arguments[4] = {{ARGUMENT_NAME, .name = trace_name},
					{ARGUMENT_NAME, .name = labels->field->name},
					{ARGUMENT_NAME, .name = labels->delimiter}};

	script_call(script, flags ? "define_flag_field" : "define_symbolic_field", arguments,
		    2 + flags, 0);
	for (size_t i = 0; i < labels->count; i++) {
		arguments[2] = unsigned_argument(labels->items[i].value);
		arguments[3] = (struct argument){ARGUMENT_TEXT, .bytes = labels->items[i].name};
		script_call(script, flags ? "define_flag_value" : "define_symbolic_value",
			    arguments, 4, 0);
	}
}

const struct script_engine perl_engine = {
	.separator = "::",
	.arrays_are_scalars = true,
	.process_event_gets_all = true,
	.load = perl_load,
	.close = perl_close,
	.starter = &perl_starter,
	.find = find,
	.call = call,
	.call_process_event = call_process_event,
	.call_tracepoint = call_tracepoint,
	.call_unhandled = call_tracepoint,
	.define_labels = define_labels,
	.idle = perl_idle,
};
