#include "stream/dense/expand.h"

#include <endian.h>

#include "stream/dense/reference.h"
#include "stream/sample.h"

#define CHAIN_MAX (UINT16_MAX / 8)
/* A record's size is checked after it is built, so this fits one with every part at its largest. */
#define RECORD_ROOM (DENSE_HEAD_MAX + 4 * (UINT16_MAX + (size_t)16) + USUAL_STRING_SIZE)

/* What a byte of a column says of its number. */
struct symbol {
	uint64_t high; /* the number if its low bits are 0 */
	uint32_t mask, low_bits;
};

struct expansion {
	struct dense_tables *tables;
	struct cursor columns[COLUMN_COUNT];
	size_t bit, bit_count;
	size_t bytes_saved; /* by references */
	bool swap, failed;
	struct symbol symbols[256];
};

ALWAYS_INLINE uint64_t in_record_order(const struct expansion *state, uint64_t word)
{
	return unlikely(state->swap) ? __builtin_bswap64(word) : word;
}

/* This may pass the end of the bits, by less than DENSE_BITS_SLACK between two bits_remain(). */
ALWAYS_INLINE uint64_t next_bits(struct expansion *state, unsigned count)
{
	uint64_t word = le64toh(load_u64(state->columns[COLUMN_BITS].at + state->bit / 8));

	word >>= state->bit % 8;
	state->bit += count;
	return word;
}

/* The block fails if not. */
ALWAYS_INLINE bool bits_remain(struct expansion *state)
{
	if (likely(state->bit <= state->bit_count))
		return true;
	state->bit = 0;
	state->failed = true;
	return false;
}

static uint64_t read_wide(struct expansion *state, unsigned byte)
{
	uint64_t low = (uint32_t)next_bits(state, 32);

	state->failed |= byte % SYMBOL_NEGATIVE != SYMBOL_WIDE;
	return (low | next_bits(state, 32) << 32) ^ -(uint64_t)(byte / SYMBOL_NEGATIVE);
}

static void tabulate_symbols(struct expansion *state)
{
	for (unsigned byte = 0; byte < ARRAY_SIZE(state->symbols); byte++) {
		unsigned symbol = byte % SYMBOL_NEGATIVE, low_bits = symbol_low_bits(symbol);

		state->symbols[byte] =
			(struct symbol){.high = (uint64_t)(symbol - 4 * low_bits) << low_bits ^
						-(uint64_t)(byte / SYMBOL_NEGATIVE),
					.mask = (1U << low_bits) - 1,
					.low_bits = symbol < SYMBOL_WIDE ? low_bits : 64};
	}
}

ALWAYS_INLINE uint64_t read_number(struct expansion *state, enum dense_column column)
{
	unsigned byte = cursor_u8(&state->columns[column]);
	const struct symbol *symbol = &state->symbols[byte];

	if (unlikely(symbol->low_bits == 64))
		return read_wide(state, byte);
	return symbol->high ^ (next_bits(state, symbol->low_bits) & symbol->mask);
}

/* Whether `index` names an entry of a table that has `count`; the block fails if not. */
ALWAYS_INLINE bool exists(struct expansion *state, uint64_t index, size_t count)
{
	if (likely(index < count && index < DENSE_TABLE_MAX))
		return true;
	state->failed = true;
	return false;
}

static size_t read_length(struct expansion *state, size_t limit)
{
	uint64_t length = cursor_varint(&state->columns[COLUMN_LENGTH]);

	state->failed |= length > limit;
	return state->failed ? 0 : length;
}

static bool hole_fits(const struct dense_form *form, unsigned offset)
{
	return !offset || (offset >= RECORD_HEADER_SIZE && offset + 8 <= form->head_size);
}

static bool form_is_valid(const struct dense_form *form)
{
	return form->head_size >= RECORD_HEADER_SIZE && form->head_size <= DENSE_HEAD_MAX &&
	       form->parts <= PART_ALL && hole_fits(form, form->time_at) &&
	       hole_fits(form, form->period_at) && hole_fits(form, form->addr_at) &&
	       hole_fits(form, form->ip_at);
}

/* The cpumode of its records if they may become references, or else 0. */
static unsigned cpumode_of_form(const struct dense_form *form)
{
	struct record head = record_view(span_of(form->head, form->head_size));
	unsigned cpumode = record_cpumode(&head);

	return head.type == PERF_RECORD_SAMPLE && form->parts == PART_CHAIN && form->time_at &&
			       form->ip_at && !form->addr_at &&
			       (cpumode == PERF_RECORD_MISC_KERNEL ||
				cpumode == PERF_RECORD_MISC_USER)
		       ? cpumode
		       : 0;
}

/* Likewise for the records that have this chain. Its second word is 0 where they have their ip. */
static unsigned cpumode_of_chain(struct words chain)
{
	if (chain.count < 2 || words_at(chain, 1) || callchain_is_deferred(chain))
		return 0;
	return words_at(chain, 0) == (uint64_t)PERF_CONTEXT_USER     ? PERF_RECORD_MISC_USER
	       : words_at(chain, 0) == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
								     : 0;
}

/* Each define_ function returns the index of the entry that it added, or an invalid index. */
static uint64_t define_shape(struct expansion *state)
{
	struct dense_tables *tables = state->tables;
	struct cursor *column = &state->columns[COLUMN_NEW_SHAPES];
	struct span prefix = cursor_bytes(column, DENSE_FORM_PREFIX_SIZE);
	struct dense_shape shape = {0};

	memcpy(&shape.form, prefix.data, prefix.size);
	if (!form_is_valid(&shape.form))
		return REFERENCE_NEW;

	struct span head = cursor_bytes(column, shape.form.head_size);

	memcpy(shape.form.head, head.data, head.size);
	shape.step = cursor_varint(column);

	uint64_t age = cursor_varint(column);

	if (column->failed || age > tables->clocks.count)
		return REFERENCE_NEW;
	shape.clock = tables->clocks.count - age;
	vector_extend(&tables->clocks, shape.clock + 1);
	vector_push(&tables->shapes,
		    (struct decoded_shape){
			    shape, .cpumode = state->swap ? 0 : cpumode_of_form(&shape.form)});
	return tables->shapes.count - 1;
}

static uint64_t define_address(struct expansion *state)
{
	struct dense_tables *tables = state->tables;
	uint64_t page = read_number(state, COLUMN_PAGE);

	if (page == REFERENCE_NEW) {
		page = tables->pages.count;
		vector_push(&tables->pages, cursor_varint(&state->columns[COLUMN_NEW_PAGES]));
	}
	if (!exists(state, page, tables->pages.count))
		return REFERENCE_NEW;
	vector_push(&tables->addresses,
		    (struct dense_address){.value = tables->pages.items[page] << DENSE_PAGE_BITS |
						    next_bits(state, DENSE_PAGE_BITS) %
							    (1 << DENSE_PAGE_BITS)});
	return tables->addresses.count - 1;
}

/* `callee` is the sample's ip as an address entry, which guesses the third frame. */
static uint64_t define_chain(struct expansion *state, uint32_t callee)
{
	struct dense_tables *tables = state->tables;
	size_t count = read_length(state, CHAIN_MAX);
	struct dense_chain chain = {
		.string = {.offset = tables->strings.size, .size = 8 + 8 * count}};
	uint32_t previous = 0;

	buffer_put_u64(&tables->strings, in_record_order(state, count));
	for (size_t i = 0; i < count; i++) {
		uint64_t frame = read_number(state, COLUMN_FRAME);

		if (i == 2)
			previous = callee;
		if (frame == REFERENCE_NEW)
			frame = define_address(state);
		else if (frame == REFERENCE_GUESSED && previous < tables->addresses.count)
			frame = tables->addresses.items[previous].caller;
		if (!bits_remain(state) || !exists(state, frame, tables->addresses.count))
			return REFERENCE_NEW;
		tables->addresses.items[previous].caller = frame;
		previous = frame;
		buffer_put_u64(&tables->strings,
			       in_record_order(state, tables->addresses.items[frame].value));
	}
	(void)buffer_reserve(&tables->strings, USUAL_STRING_SIZE);

	struct words words = {tables->strings.data + chain.string.offset + 8, count};

	if (tables->makes_references && (chain.cpumode = cpumode_of_chain(words)))
		chain.callers = callchain_fingerprint(words, 1);
	vector_push(&tables->chains, chain);
	return tables->chains.count - 1;
}

static struct span read_bytes(struct expansion *state)
{
	return cursor_bytes(&state->columns[COLUMN_BYTES], read_length(state, UINT16_MAX));
}

static uint64_t define_payload(struct expansion *state)
{
	struct dense_tables *tables = state->tables;
	struct span bytes = read_bytes(state);
	struct dense_payload payload = {
		.string = {.offset = tables->strings.size, .size = 4 + bytes.size}};

	buffer_put_u32(&tables->strings, state->swap ? __builtin_bswap32(bytes.size) : bytes.size);
	buffer_put_span(&tables->strings, bytes);
	(void)buffer_reserve(&tables->strings, USUAL_STRING_SIZE);
	vector_push(&tables->payloads, payload);
	return tables->payloads.count - 1;
}

ALWAYS_INLINE struct decoded_shape *read_shape(struct expansion *state, unsigned control)
{
	struct dense_tables *tables = state->tables;
	uint64_t index;

	if (control & CONTROL_OTHER_SHAPE) {
		index = read_number(state, COLUMN_SHAPE);
		if (index == REFERENCE_NEW)
			index = define_shape(state);
		if (!exists(state, index, tables->shapes.count))
			return NULL;
		tables->shapes.items[tables->shape].shape.next_shape = index;
	} else {
		if (!exists(state, tables->shape, tables->shapes.count))
			return NULL;
		index = tables->shapes.items[tables->shape].shape.next_shape;
	}
	tables->shape = index;
	return &tables->shapes.items[index];
}

ALWAYS_INLINE uint64_t read_time(struct expansion *state, const struct dense_shape *shape,
				 unsigned control)
{
	struct dense_tables *tables = state->tables;
	uint64_t *clock = &tables->clocks.items[shape->clock];
	uint64_t base = control & CONTROL_TIME_FROM_PREVIOUS ? tables->time : *clock + shape->step;

	return tables->time = *clock = base + read_number(state, COLUMN_TIME);
}

ALWAYS_INLINE uint64_t read_ip(struct expansion *state, struct dense_shape *shape, unsigned control)
{
	struct dense_tables *tables = state->tables;
	uint64_t index = shape->ip;

	if (control & CONTROL_OTHER_IP) {
		index = read_number(state, COLUMN_IP);
		if (index == REFERENCE_NEW)
			index = define_address(state);
	}
	if (!exists(state, index, tables->addresses.count))
		return 0;
	shape->ip = index;
	return tables->addresses.items[index].value;
}

ALWAYS_INLINE uint8_t *copy_span(uint8_t *to, struct span bytes)
{
	return mempcpy(to, bytes.data, bytes.size);
}

/* The index of the chain; after a failure, an invalid one. */
ALWAYS_INLINE uint64_t read_chain(struct expansion *state, const struct dense_shape *shape,
				  unsigned control)
{
	struct dense_tables *tables = state->tables;
	uint64_t index = 0;

	if (control & CONTROL_OTHER_CHAIN) {
		index = read_number(state, COLUMN_CHAIN);
		if (index == REFERENCE_NEW)
			index = define_chain(state, shape->ip);
	} else if (tables->addresses.count) {
		index = tables->addresses.items[shape->ip].chain;
	}
	if (!exists(state, index, tables->chains.count))
		return REFERENCE_NEW;
	if (tables->addresses.count)
		tables->addresses.items[shape->ip].chain = index;
	return index;
}

ALWAYS_INLINE uint8_t *write_payload(struct expansion *state, struct dense_shape *shape,
				     unsigned control, uint8_t *to)
{
	struct dense_tables *tables = state->tables;
	uint64_t index;

	if (control & CONTROL_OTHER_PAYLOAD) {
		index = read_number(state, COLUMN_PAYLOAD);
		if (index == REFERENCE_NEW)
			index = define_payload(state);
		if (!exists(state, index, tables->payloads.count))
			return to;
		tables->payloads.items[shape->payload].next = index;
	} else {
		if (!exists(state, shape->payload, tables->payloads.count))
			return to;
		index = tables->payloads.items[shape->payload].next;
	}
	shape->payload = index;
	return dense_copy_string(to, tables, tables->payloads.items[index].string);
}

/* For a shape that has a cpumode: writes a reference if it may, and otherwise the sample. */
ALWAYS_INLINE uint8_t *write_usual_sample(struct expansion *state, struct decoded_shape *decoded,
					  unsigned control, uint8_t *record)
{
	struct dense_tables *tables = state->tables;
	struct dense_shape *shape = &decoded->shape;
	const uint64_t time = read_time(state, shape, control);

	if (shape->form.period_at)
		shape->period += read_number(state, COLUMN_PERIOD);

	const uint64_t ip = read_ip(state, shape, control),
		       index = read_chain(state, shape, control);

	if (unlikely(state->failed))
		return record;

	const struct dense_chain *chain = &tables->chains.items[index];
	const size_t size = shape->form.head_size + (size_t)chain->string.size;
	struct dense_reference *reference = (void *)record;

	/* It is built in place, as a copy would wait for the narrow stores to its source. */
	*reference = (struct dense_reference){.shape = tables->shape,
					      .address = shape->ip,
					      .chain = index,
					      .time = time,
					      .period = shape->period,
					      .tables = tables};
	if (unlikely(size > UINT16_MAX))
		state->failed = true;
	if (chain->cpumode != decoded->cpumode || unlikely(callchain_is_marker(ip))) {
		const struct dense_reference copy = *reference;

		return dense_write_sample(record, &copy);
	}
	state->bytes_saved += size - sizeof(*reference);
	return record + sizeof(*reference);
}

ALWAYS_INLINE uint8_t *write_shaped(struct expansion *state, unsigned control, uint8_t *record)
{
	struct decoded_shape *decoded = read_shape(state, control);

	if (unlikely(!decoded))
		return record;
	if (decoded->cpumode)
		return write_usual_sample(state, decoded, control, record);

	struct dense_shape *shape = &decoded->shape;
	const struct dense_form *form = &shape->form;
	uint8_t *at = record + form->head_size;
	uint64_t ip = 0;

	memcpy(record, form->head, DENSE_HEAD_MAX);
	if (form->time_at)
		store_u64(record + form->time_at,
			  in_record_order(state, read_time(state, shape, control)));
	if (form->period_at) {
		shape->period += read_number(state, COLUMN_PERIOD);
		store_u64(record + form->period_at, in_record_order(state, shape->period));
	}
	if (form->addr_at) {
		shape->addr += read_number(state, COLUMN_ADDR);
		store_u64(record + form->addr_at, in_record_order(state, shape->addr));
	}
	if (form->ip_at) {
		ip = in_record_order(state, read_ip(state, shape, control));
		store_u64(record + form->ip_at, ip);
	}
	if (form->parts & PART_COUNTERS)
		at = copy_span(at, read_bytes(state));
	if (form->parts & PART_CHAIN) {
		uint64_t index = read_chain(state, shape, control);

		if (likely(index != REFERENCE_NEW))
			at = dense_copy_chain(at, state->tables,
					      state->tables->chains.items[index].string, ip);
	}
	if (form->parts & PART_PAYLOAD)
		at = write_payload(state, shape, control, at);
	if (form->parts & PART_TAIL)
		at = copy_span(at, read_bytes(state));

	size_t size = at - record;

	if (unlikely(size > UINT16_MAX))
		state->failed = true;
	store_u16(record + 6, unlikely(state->swap) ? __builtin_bswap16(size) : size);
	return at;
}

static uint8_t *write_verbatim(struct expansion *state, unsigned control, uint8_t *record)
{
	struct cursor *column = &state->columns[COLUMN_VERBATIM];
	struct cursor header = *column;

	cursor_skip(&header, 6);

	struct span bytes = cursor_bytes(column, cursor_u16(&header));

	state->failed |= control != CONTROL_VERBATIM || bytes.size < RECORD_HEADER_SIZE;
	return copy_span(record, bytes);
}

static bool columns_are_used_up(const struct expansion *state)
{
	for (unsigned i = COLUMN_SHAPE; i < COLUMN_COUNT; i++) {
		if (state->columns[i].failed || cursor_left(&state->columns[i]))
			return false;
	}
	return state->bit_count - state->bit < 8;
}

bool dense_expand(struct dense_tables *tables, const struct span columns[COLUMN_COUNT], bool swap,
		  size_t size, struct buffer *out)
{
	struct expansion state = {
		.tables = tables, .bit_count = 8 * columns[COLUMN_BITS].size, .swap = swap};
	struct span controls = columns[COLUMN_CONTROL];
	uint8_t *at = buffer_reserve(out, size + RECORD_ROOM), *end = at + size;

	for (unsigned i = 0; i < COLUMN_COUNT; i++)
		state.columns[i] = cursor_swapped(columns[i], swap);
	tabulate_symbols(&state);
	for (size_t i = 0; i < controls.size; i++) {
		if (likely(controls.data[i] < CONTROL_VERBATIM))
			at = write_shaped(&state, controls.data[i], at);
		else
			at = write_verbatim(&state, controls.data[i], at);
		if (unlikely(!bits_remain(&state) || state.failed || at + state.bytes_saved > end))
			return false;
	}
	out->size = size - state.bytes_saved;
	return at + state.bytes_saved == end && columns_are_used_up(&state);
}
