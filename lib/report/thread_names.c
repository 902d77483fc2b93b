#include "report/thread_names.h"

struct thread_names thread_names_find(const struct profile *profile,
				      const struct profile_event *event,
				      const struct sort_order *order)
{
	struct thread_names names = {.key = sort_order_unnamed_thread(order)};
	struct sort_order by_name;
	struct rows rows = {.profile = profile, .order = &by_name};

	if (names.key == order->count)
		return names;
	(void)sort_order_parse(&by_name, "comm");
	by_name.keys[by_name.count++] = order->keys[names.key];
	rows_add(&rows, event, SIDE_INPUT);
	vector_for_each(row, &rows.list)
		row->rank = -(double)row->self->samples;
	rows_sort(&rows);
	vector_for_each(row, &rows.list)
		map_put(&names.by_id, row->values[1],
			string_at(&profile->locations, (uint32_t)row->values[0]));
	rows_free(&rows);
	return names;
}

void thread_names_put(const struct thread_names *names, const struct row *row, bool is_shown,
		      struct table *table)
{
	if (names->by_id.count)
		table_name(table, "comm", is_shown ? "Command" : NULL,
			   map_get(&names->by_id, row->values[names->key]));
}

void thread_names_free(struct thread_names *names)
{
	map_free(&names->by_id);
}
