#include "report/rows.h"

#include <fnmatch.h>

#define KNOWN_ROW_BITS 12

static uint32_t find_row(struct rows *rows, struct span values)
{
	uint32_t number = intern_add(&rows->numbers, values);

	vector_extend(&rows->list, (size_t)number + 1);
	rows->list.items[number].values = (const uint64_t *)rows->numbers.keys.items[number].data;
	rows->list.items[number].number = number;
	return number;
}

static inline void add_to_row(struct rows *rows, uint32_t number, enum side side,
			      struct weight weight, bool is_innermost)
{
	struct row *row = &rows->list.items[number];

	if (is_innermost)
		weight_add(&row->self[side], weight);
	if (row->last_stack != rows->stacks_seen) {
		weight_add(&row->total[side], weight);
		row->cut_period[side] += rows->stack_is_cut ? weight.period : 0;
	}
	row->last_stack = rows->stacks_seen;
}

uint32_t rows_add_frame(struct rows *rows, struct span values, enum side side, struct weight weight,
			bool is_innermost)
{
	uint32_t number = find_row(rows, values);

	add_to_row(rows, number, side, weight, is_innermost);
	return number;
}

/* The same frames recur in most stacks, so their rows are cached. */
struct known_row {
	const struct profile_frame *frame;
	uint32_t origin, number;
};

static inline uint32_t row_of_frame(struct rows *rows, uint32_t origin,
				    const struct profile_frame *frame)
{
	uint64_t key = (uintptr_t)frame + ((uint64_t)origin << 40);
	struct known_row *known = &rows->known[slot_of_key(key, KNOWN_ROW_BITS)];
	uint64_t values[MAX_SORT_KEYS];

	if (known->frame == frame && known->origin == origin)
		return known->number;
	sort_order_values(rows->order, &rows->profile->locations, origin_at(rows->profile, origin),
			  frame, values);
	*known = (struct known_row){
		frame, origin,
		find_row(rows, span_of(values, rows->order->count * sizeof(*values)))};
	return known->number;
}

/* 0 for the kernel, 1 for a system library or no known file, 2 for the program. */
static int distance_from_kernel(const struct locations *locations,
				const struct profile_frame *frame)
{
	static const char *const libraries[] = {"libc.so*",   "libc-[0-9]*", "libpthread[.-]*",
						"librt[.-]*", "ld-*.so*",    "libstdc++*",
						"libc++*",    "\\[vdso*",    "\\[unknown]"};
	const struct profile_dso *dso =
		dso_at(locations, function_at(locations, frame->function)->dso);

	for (size_t i = 0; !dso->in_kernel && i < ARRAY_SIZE(libraries); i++) {
		if (!fnmatch(libraries[i], string_at(locations, dso->name), 0))
			return 1;
	}
	return dso->in_kernel ? 0 : 2;
}

uint32_t rows_add_caller(struct rows *rows, const struct profile_event *event, size_t number)
{
	const struct locations *locations = &rows->profile->locations;
	const struct sample_origin *origin =
		origin_at(rows->profile, stack_at(event, number)->origin);
	const struct profile_frame *caller = NULL;
	frame_list frames = {0};
	uint64_t values[MAX_SORT_KEYS];
	int farthest = -1;

	stack_frames(rows->profile, event, number, &frames);
	/* The innermost frame of a wait only names its state. */
	for (size_t i = origin->state != THREAD_RUNNING; i < frames.count && farthest < 2; i++) {
		int distance = distance_from_kernel(locations, frames.items[i]);

		if (distance > farthest) {
			farthest = distance;
			caller = frames.items[i];
		}
	}
	vector_free(&frames);
	sort_order_values(rows->order, locations, origin, caller, values);
	rows->stacks_seen++;
	return rows_add_frame(rows, span_of(values, rows->order->count * sizeof(*values)),
			      SIDE_INPUT, event->weights.items[number], true);
}

void rows_add(struct rows *rows, const struct profile_event *event, enum side side)
{
	rows_add_range(rows, event, side, 0, event->weights.count);
}

void rows_add_range(struct rows *rows, const struct profile_event *event, enum side side,
		    size_t first, size_t end)
{
	const struct locations *locations = &rows->profile->locations;
	frame_list frames = {0};

	if (!rows->known)
		rows->known = memory_zeroed(1 << KNOWN_ROW_BITS, sizeof(*rows->known));
	for (size_t number = first; number < end; number++) {
		uint32_t origin = stack_at(event, number)->origin;
		struct weight weight = event->weights.items[number];
		bool is_innermost = true;

		stack_frames(rows->profile, event, number, &frames);
		rows->stacks_seen++;
		rows->stack_is_cut = stack_at(event, number)->cut;
		rows->cut_period[side] += rows->stack_is_cut ? weight.period : 0;
		for (size_t i = 0; i < frames.count; i++) {
			if (rows->skips_inlined &&
			    function_at(locations, frames.items[i]->function)->inlined)
				continue;
			add_to_row(rows, row_of_frame(rows, origin, frames.items[i]), side, weight,
				   is_innermost);
			is_innermost = false;
		}
	}
	vector_free(&frames);
}

static int compare_values(const struct locations *locations, enum sort_value_type type, uint64_t a,
			  uint64_t b)
{
	unsigned shift = type == SORT_SOURCE_LINE ? 32 : 0;

	if (type != SORT_ID && a >> shift != b >> shift)
		return strcmp(string_at(locations, (uint32_t)(a >> shift)),
			      string_at(locations, (uint32_t)(b >> shift)));
	return (a > b) - (a < b);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct rows *rows = context;
	int result = 0;

	if (a->rank != b->rank)
		return a->rank < b->rank ? 1 : -1;
	if (a->second_rank != b->second_rank)
		return a->second_rank < b->second_rank ? 1 : -1;
	for (size_t i = 0; !result && i < rows->order->count; i++)
		result = compare_values(&rows->profile->locations, rows->order->keys[i]->type,
					a->values[i], b->values[i]);
	return result;
}

void rows_sort(struct rows *rows)
{
	if (rows->list.count)
		qsort_r(rows->list.items, rows->list.count, sizeof(struct row), compare_rows, rows);
}

void rows_put_keys(const struct rows *rows, const struct row *row, struct table *table)
{
	const struct locations *locations = &rows->profile->locations;

	for (size_t i = 0; i < rows->order->count; i++) {
		const struct sort_key *key = rows->order->keys[i];
		uint64_t value = row->values[i];
		struct cell cell = {key->name, key->title, CELL_NAME, .count = value};

		if (key->type == SORT_ID)
			cell.kind = CELL_ID;
		else if (key->type == SORT_SOURCE_LINE)
			cell.text = table_source_line(table, locations, (uint32_t)(value >> 32),
						      (uint32_t)value);
		else
			cell.text = string_at(locations, (uint32_t)value);
		vector_push(&table->cells, cell);
	}
	table->row_count++;
}

void rows_free(struct rows *rows)
{
	vector_free(&rows->list);
	intern_free(&rows->numbers);
	free(rows->known);
	rows->known = NULL;
}
