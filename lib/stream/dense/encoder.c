#include "stream/dense/encoder.h"

#include <endian.h>

#include "stream/sample.h"

/* The parts of a record. The spans follow its head in this order, and cover the rest of it. */
struct record_parts {
	struct dense_form form;
	struct span counters, tail;
	struct words chain;
	struct span payload;
};

ALWAYS_INLINE void put_bits(struct columns *columns, uint64_t bits, unsigned count)
{
	struct buffer *buffer = &columns->buffers[COLUMN_BITS];
	uint64_t word = columns->bits | bits << columns->bit_count;

	count += columns->bit_count;
	store_u64(buffer_reserve(buffer, 8), htole64(word));
	buffer->size += count / 8;
	columns->bits = word >> (count & ~7u);
	columns->bit_count = count % 8;
}

ALWAYS_INLINE void put_number(struct columns *columns, enum dense_column column, uint64_t number)
{
	uint64_t magnitude = number_magnitude(number);
	unsigned symbol = (unsigned)(number >> 63) * SYMBOL_NEGATIVE;

	if (unlikely(magnitude > UINT32_MAX)) {
		symbol += SYMBOL_WIDE;
		put_bits(columns, (uint32_t)magnitude, 32);
		put_bits(columns, magnitude >> 32, 32);
	} else {
		unsigned low_bits = 61 - __builtin_clzll(magnitude | 4);

		symbol += 4 * low_bits + (magnitude >> low_bits);
		put_bits(columns, magnitude & ((1ULL << low_bits) - 1), low_bits);
	}
	buffer_put_byte(&columns->buffers[column], symbol);
}

static void put_bytes(struct columns *columns, struct span bytes)
{
	buffer_put_varint(&columns->buffers[COLUMN_LENGTH], bytes.size);
	buffer_put_span(&columns->buffers[COLUMN_BYTES], bytes);
}

/* The reader has checked the lengths. A sample that still fails here is kept verbatim. */
static bool split_variable(const struct record *record, struct record_parts *parts)
{
	const struct event *event = record->event;
	struct cursor rest = record_body(record);

	cursor_skip(&rest, parts->form.head_size - RECORD_HEADER_SIZE);
	if (event_has(event, PERF_SAMPLE_READ)) {
		const uint8_t *start = rest.at;

		read_values_parse(&rest, event->attr.read_format);
		parts->counters = span_of(start, rest.at - start);
		parts->form.parts |= PART_COUNTERS;
	}
	if (event_has(event, PERF_SAMPLE_CALLCHAIN)) {
		parts->chain.count = cursor_u64(&rest);
		parts->chain.data = cursor_array(&rest, parts->chain.count, 8).data;
		parts->form.parts |= PART_CHAIN;
	}
	if (event_has(event, PERF_SAMPLE_RAW)) {
		parts->payload = cursor_bytes(&rest, cursor_u32(&rest));
		parts->form.parts |= PART_PAYLOAD;
	}
	parts->tail = cursor_rest(&rest);
	if (parts->tail.size)
		parts->form.parts |= PART_TAIL;
	return !rest.failed;
}

/* Context switches are the only other very frequent records, and differ only in their time. */
static bool is_switch(const struct record *record)
{
	return (record->type == PERF_RECORD_SWITCH ||
		record->type == PERF_RECORD_SWITCH_CPU_WIDE) &&
	       record->size <= DENSE_HEAD_MAX && record->event->layout.trailer_time &&
	       record->event->layout.trailer_size <= record->size - RECORD_HEADER_SIZE;
}

ALWAYS_INLINE bool split_record(const struct record *record, struct record_parts *parts)
{
	const struct sample_layout *layout = &record->event->layout;
	struct dense_form *form = &parts->form;

	if (likely(record->type == PERF_RECORD_SAMPLE && record->size >= layout->fixed_size)) {
		form->head_size = layout->fixed_size;
		form->time_at = layout->time;
		form->period_at = layout->period;
		form->addr_at = layout->addr;
		form->ip_at = layout->ip;
	} else if (is_switch(record) && record->size % 8 == 0) {
		form->head_size = record->size;
		form->time_at = record->size - layout->trailer_time;
		form->period_at = form->addr_at = form->ip_at = 0;
	} else {
		return false;
	}
	form->parts = 0;
	for (size_t at = 0; at < form->head_size; at += 8)
		store_u64(form->head + at, load_u64(record->data + at));
	/* An absent field's offset is that of the header, which is restored last. */
	store_u64(form->head + form->time_at, 0);
	store_u64(form->head + form->period_at, 0);
	store_u64(form->head + form->addr_at, 0);
	store_u64(form->head + form->ip_at, 0);
	store_u64(form->head, load_u64(record->data) & htole64(UINT64_MAX >> 16));
	return record->size == form->head_size || split_variable(record, parts);
}

ALWAYS_INLINE bool forms_are_equal(const struct dense_form *a, const struct dense_form *b)
{
	uint64_t difference = 0;

	for (size_t at = 0; at < b->head_size; at += 8)
		difference |= load_u64(a->head + at) ^ load_u64(b->head + at);
	return !difference && memcmp(a, b, DENSE_FORM_PREFIX_SIZE) == 0;
}

static uint64_t expected_step(const struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	bool is_clock =
		attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;

	if (record->type != PERF_RECORD_SAMPLE || !attr->sample_period)
		return 0;
	if (attr->freq && (is_clock || attr->type != PERF_TYPE_SOFTWARE) &&
	    attr->type != PERF_TYPE_TRACEPOINT)
		return NS_PER_SECOND / attr->sample_freq;
	return is_clock ? attr->sample_period : 0;
}

static uint64_t thread_of(const struct record *record)
{
	const struct sample_layout *layout = &record->event->layout;
	size_t offset = record->type == PERF_RECORD_SAMPLE ? layout->tid
							   : record->size - layout->trailer_size;

	return layout->tid ? load_u64(record->data + offset) : 0;
}

static void define_shape(struct columns *columns, const struct record *record, struct span form)
{
	struct column_tables *tables = &columns->tables;
	struct buffer *out = &columns->buffers[COLUMN_NEW_SHAPES];
	size_t clock_count = tables->clock_times.count;
	uint64_t thread = thread_of(record), known = map_get_number(&tables->clocks, thread);
	struct dense_shape shape = {.step = expected_step(record),
				    .clock = known ? known - 1 : clock_count};

	memcpy(&shape.form, form.data, form.size);
	vector_push(&tables->shapes, shape);
	vector_extend(&tables->clock_times, shape.clock + 1);
	map_put_number(&tables->clocks, thread, shape.clock + 1);
	buffer_put_span(out, form);
	buffer_put_varint(out, shape.step);
	buffer_put_varint(out, clock_count - shape.clock);
}

/* Each add_ function returns its control bit. This one leaves the shape in `tables.shape`. */
ALWAYS_INLINE unsigned add_shape(struct columns *columns, const struct record *record,
				 const struct dense_form *form)
{
	struct column_tables *tables = &columns->tables;
	size_t count = tables->shapes.count;

	if (likely(count)) {
		uint32_t guess = tables->shapes.items[tables->shape].next_shape;

		if (forms_are_equal(&tables->shapes.items[guess].form, form)) {
			tables->shape = guess;
			return 0;
		}
	}

	struct span key = span_of(form, DENSE_FORM_PREFIX_SIZE + form->head_size);
	uint32_t index = intern_add(&tables->forms, key);

	put_number(columns, COLUMN_SHAPE, index < count ? index : REFERENCE_NEW);
	if (index == count)
		define_shape(columns, record, key);
	tables->shapes.items[tables->shape].next_shape = index;
	tables->shape = index;
	return CONTROL_OTHER_SHAPE;
}

ALWAYS_INLINE unsigned add_time(struct columns *columns, const struct dense_shape *shape,
				uint64_t time)
{
	struct column_tables *tables = &columns->tables;
	uint64_t *clock = &tables->clock_times.items[shape->clock];
	uint64_t from_clock = time - *clock - shape->step, from_previous = time - tables->time;
	/* Changing the base costs bits too, so it must save a few. */
	bool use_previous = number_magnitude(from_previous) < number_magnitude(from_clock) / 8;

	put_number(columns, COLUMN_TIME, use_previous ? from_previous : from_clock);
	tables->time = *clock = time;
	return use_previous ? CONTROL_TIME_FROM_PREVIOUS : 0;
}

ALWAYS_INLINE void put_change(struct columns *columns, enum dense_column column, uint64_t *latest,
			      uint64_t value)
{
	put_number(columns, column, value - *latest);
	*latest = value;
}

static uint32_t define_address(struct columns *columns, enum dense_column column, uint64_t address)
{
	struct column_tables *tables = &columns->tables;
	uint64_t page = address >> DENSE_PAGE_BITS, known = map_get_number(&tables->pages, page);

	put_number(columns, column, REFERENCE_NEW);
	put_number(columns, COLUMN_PAGE, known ? known - 1 : REFERENCE_NEW);
	if (!known) {
		buffer_put_varint(&columns->buffers[COLUMN_NEW_PAGES], page);
		map_put_number(&tables->pages, page, tables->pages.count + 1);
	}
	put_bits(columns, address & ((1 << DENSE_PAGE_BITS) - 1), DENSE_PAGE_BITS);
	vector_push(&tables->address_guesses, (struct address_guesses){0});
	map_put_number(&tables->addresses, address, tables->address_guesses.count);
	return tables->address_guesses.count - 1;
}

ALWAYS_INLINE unsigned add_ip(struct columns *columns, struct dense_shape *shape, uint64_t ip)
{
	uint64_t known = map_get_number(&columns->tables.addresses, ip);

	if (!known) {
		shape->ip = define_address(columns, COLUMN_IP, ip);
		return CONTROL_OTHER_IP;
	}
	if (known - 1 == shape->ip)
		return 0;
	shape->ip = known - 1;
	put_number(columns, COLUMN_IP, shape->ip);
	return CONTROL_OTHER_IP;
}

static void define_chain(struct columns *columns, struct words chain, uint32_t callee)
{
	struct column_tables *tables = &columns->tables;
	uint32_t previous = 0;

	buffer_put_varint(&columns->buffers[COLUMN_LENGTH], chain.count);
	for (size_t i = 0; i < chain.count; i++) {
		uint64_t known = map_get_number(&tables->addresses, words_at(chain, i));
		uint32_t frame = known - 1;

		if (i == 2)
			previous = callee;
		if (!known)
			frame = define_address(columns, COLUMN_FRAME, words_at(chain, i));
		else if (frame == tables->address_guesses.items[previous].caller)
			put_number(columns, COLUMN_FRAME, REFERENCE_GUESSED);
		else
			put_number(columns, COLUMN_FRAME, frame);
		tables->address_guesses.items[previous].caller = frame;
		previous = frame;
	}
}

/* A chain's second entry is normally the ip. XORed with it, many samples share a chain. */
ALWAYS_INLINE unsigned add_chain(struct columns *columns, const struct dense_shape *shape,
				 struct words chain, uint64_t ip)
{
	struct column_tables *tables = &columns->tables;
	size_t count = tables->chains.keys.count, size = 8 * chain.count;
	uint8_t *copy = memcpy(buffer_reserve(&columns->chain, size), chain.data, size);

	if (chain.count > 1)
		store_u64(copy + 8, words_at(chain, 1) ^ ip);

	uint32_t index = intern_add(&tables->chains, span_of(copy, size));
	uint32_t guess =
		tables->address_guesses.count ? tables->address_guesses.items[shape->ip].chain : 0;

	if (index < count && index == guess)
		return 0;
	put_number(columns, COLUMN_CHAIN, index < count ? index : REFERENCE_NEW);
	if (index == count)
		define_chain(columns, (struct words){copy, chain.count}, shape->ip);
	if (tables->address_guesses.count)
		tables->address_guesses.items[shape->ip].chain = index;
	return CONTROL_OTHER_CHAIN;
}

ALWAYS_INLINE unsigned add_payload(struct columns *columns, struct dense_shape *shape,
				   struct span payload)
{
	struct column_tables *tables = &columns->tables;
	size_t count = tables->payloads.keys.count;

	if (likely(count)) {
		uint32_t guess = tables->next_payloads.items[shape->payload];

		if (span_equal(tables->payloads.keys.items[guess], payload)) {
			shape->payload = guess;
			return 0;
		}
	}

	uint32_t index = intern_add(&tables->payloads, payload);

	put_number(columns, COLUMN_PAYLOAD, index < count ? index : REFERENCE_NEW);
	if (index == count) {
		put_bytes(columns, payload);
		vector_push(&tables->next_payloads, 0);
	}
	tables->next_payloads.items[shape->payload] = index;
	shape->payload = index;
	return CONTROL_OTHER_PAYLOAD;
}

ALWAYS_INLINE unsigned add_shaped(struct columns *columns, const struct record *record,
				  const struct record_parts *parts)
{
	const struct dense_form *form = &parts->form;
	unsigned control = add_shape(columns, record, form);
	struct dense_shape *shape = &columns->tables.shapes.items[columns->tables.shape];
	const uint8_t *head = record->data;
	uint64_t ip = form->ip_at ? load_u64(head + form->ip_at) : 0;

	if (form->time_at)
		control |= add_time(columns, shape, load_u64(head + form->time_at));
	if (form->period_at)
		put_change(columns, COLUMN_PERIOD, &shape->period,
			   load_u64(head + form->period_at));
	if (form->addr_at)
		put_change(columns, COLUMN_ADDR, &shape->addr, load_u64(head + form->addr_at));
	if (form->ip_at)
		control |= add_ip(columns, shape, ip);
	if (form->parts & PART_COUNTERS)
		put_bytes(columns, parts->counters);
	if (form->parts & PART_CHAIN)
		control |= add_chain(columns, shape, parts->chain, ip);
	if (form->parts & PART_PAYLOAD)
		control |= add_payload(columns, shape, parts->payload);
	if (form->parts & PART_TAIL)
		put_bytes(columns, parts->tail);
	return control;
}

void columns_add(struct columns *columns, const struct record *record)
{
	struct record_parts parts;
	unsigned control = CONTROL_VERBATIM;

	if (likely(record->event && split_record(record, &parts)))
		control = add_shaped(columns, record, &parts);
	else
		buffer_put_span(&columns->buffers[COLUMN_VERBATIM], record_bytes(record));
	buffer_put_byte(&columns->buffers[COLUMN_CONTROL], control);
}

void columns_end_block(struct columns *columns)
{
	put_bits(columns, 0, -columns->bit_count % 8);
}

size_t columns_table_size(const struct columns *columns)
{
	const struct column_tables *tables = &columns->tables;

	return max_u64(max_u64(tables->shapes.count, tables->addresses.count),
		       max_u64(tables->chains.keys.count, tables->payloads.keys.count));
}

void columns_start_segment(struct columns *columns)
{
	struct column_tables *tables = &columns->tables;

	intern_free(&tables->forms);
	intern_free(&tables->chains);
	intern_free(&tables->payloads);
	map_clear(&tables->clocks);
	map_clear(&tables->pages);
	map_clear(&tables->addresses);
	tables->shapes.count = tables->clock_times.count = 0;
	tables->address_guesses.count = tables->next_payloads.count = 0;
	tables->time = tables->shape = 0;
}

void columns_free(struct columns *columns)
{
	struct column_tables *tables = &columns->tables;

	columns_start_segment(columns);
	map_free(&tables->clocks);
	map_free(&tables->pages);
	map_free(&tables->addresses);
	vector_free(&tables->shapes);
	vector_free(&tables->clock_times);
	vector_free(&tables->address_guesses);
	vector_free(&tables->next_payloads);
	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		buffer_free(&columns->buffers[i]);
	buffer_free(&columns->chain);
}
