#include "report/rows.h"

static const struct {
	const char *name, *title;
} key_texts[] = {
	[SORT_COMM] = {"comm", "Command"},    [SORT_PID] = {"pid", "PID"},
	[SORT_TID] = {"tid", "TID"},          [SORT_CPU] = {"cpu", "CPU"},
	[SORT_DSO] = {"dso", "Object"},       [SORT_SYM] = {"sym", "Symbol"},
	[SORT_SRCLINE] = {"srcline", "Line"},
};

const char *sort_key_name(enum sort_key key)
{
	return key_texts[key].name;
}

const char *sort_key_title(enum sort_key key)
{
	return key_texts[key].title;
}

bool sort_keys_have(const struct sort_keys *keys, enum sort_key key)
{
	for (size_t i = 0; i < keys->count; i++) {
		if (keys->keys[i] == key)
			return true;
	}
	return false;
}

static enum sort_key key_named(struct span name)
{
	enum sort_key key = 0;

	if (span_equal(name, span_of_string("symbol")))
		return SORT_SYM;
	while (key < SORT_KEY_COUNT && !span_equal(name, span_of_string(key_texts[key].name)))
		key++;
	return key;
}

const char *sort_keys_parse(struct sort_keys *keys, const char *list)
{
	keys->count = 0;
	for (const char *item = list;; item++) {
		size_t length = strcspn(item, ",");
		enum sort_key key = key_named(span_of(item, length));

		if (key == SORT_KEY_COUNT)
			return "expected some of comm, pid, tid, cpu, dso, sym and srcline, with commas between";
		if (!sort_keys_have(keys, key))
			keys->keys[keys->count++] = key;
		item += length;
		if (!*item)
			return NULL;
	}
}

static uint64_t value_of(enum sort_key key, const struct locations *locations,
			 const struct context *context, const struct level *level)
{
	const struct function *function = function_at(locations, level->function);

	switch (key) {
	case SORT_COMM:
		return context->comm;
	case SORT_PID:
		return (uint64_t)(int64_t)context->pid;
	case SORT_TID:
		return (uint64_t)(int64_t)context->tid;
	case SORT_CPU:
		return (uint64_t)(int64_t)context->cpu;
	case SORT_DSO:
		return dso_at(locations, function->dso)->name;
	case SORT_SYM:
		return function->name;
	default:
		return (uint64_t)level->file_name << 32 | level->line;
	}
}

struct row *rows_find(struct rows *rows, const uint64_t *values, size_t count)
{
	uint32_t number = intern_add(&rows->numbers, span_of(values, count * sizeof(*values)));

	if (number == rows->list.count)
		vector_push(
			&rows->list,
			(struct row){
				.values = (const uint64_t *)rows->numbers.keys.items[number].data});
	return &rows->list.items[number];
}

void rows_count(const struct rows *rows, struct row *row, enum side side, struct weight weight,
		bool is_self)
{
	if (is_self)
		weight_add(&row->self[side], weight);
	if (row->last_stack != rows->stacks_seen)
		weight_add(&row->total[side], weight);
	row->last_stack = rows->stacks_seen;
}

void rows_add(struct rows *rows, const struct profile *profile, const struct profile_event *event,
	      enum side side)
{
	level_list levels = {0};
	uint64_t values[SORT_KEY_COUNT];

	for (size_t number = 0; number < event->weights.count; number++) {
		const struct context *context =
			context_at(profile, stack_at(event, number)->context);

		stack_levels(profile, event, number, &levels);
		rows->stacks_seen++;
		for (size_t i = 0; i < levels.count; i++) {
			for (size_t key = 0; key < rows->keys.count; key++)
				values[key] = value_of(rows->keys.keys[key], &profile->locations,
						       context, levels.items[i]);
			rows_count(rows, rows_find(rows, values, rows->keys.count), side,
				   event->weights.items[number], i == 0);
		}
	}
	vector_free(&levels);
}

void rows_free(struct rows *rows)
{
	vector_free(&rows->list);
	intern_free(&rows->numbers);
}
