#include "store/query.h"

#include <inttypes.h>

#include "base/diag.h"
#include "base/text.h"
#include "store/row_binary.h"

/* Far longer than a commit takes, and than the shards' clocks differ. */
#define SETTLING_SECONDS 30

/* A query under way. The conditions are SQL, for after WHERE. */
struct asking {
	struct store *store;
	const struct query *query;
	struct answer *answer;
	uint64_t since, last; /* both included */
	struct buffer pieces; /* the condition on `pieces` */
	struct buffer chosen; /* that on the uploads that count */
};

typedef VECTOR(uint64_t) id_list;

static bool well_formed(struct asking *asking, bool parsed)
{
	return parsed || connection_bad_response(&asking->store->connection);
}

/* Appends the condition that the column is one of `rows`, which are names, that the list holds. */
static bool put_matching(struct asking *asking, struct buffer *sql, const char *column,
			 const struct name_list *list, struct cursor rows)
{
	size_t count = 0;

	text_format(sql, " AND %s IN (SELECT arrayJoin([", column);
	while (cursor_left(&rows)) {
		struct span name = row_span(&rows);

		if (names_hold(list, name)) {
			buffer_put_string(sql, count++ ? "," : "");
			sql_put_string(sql, name);
		}
	}
	buffer_put_string(sql, count ? "]) AS listed)" : "'']) AS listed) AND 0");
	return well_formed(asking, !rows.failed);
}

/* Narrows a condition on the table to the names in the list, if one was given. */
static bool narrow(struct asking *asking, struct buffer *condition, enum store_table table,
		   const char *column, const struct name_list *list)
{
	struct cursor rows;

	if (!names_given(list))
		return true;
	sql_put(asking->store, "SELECT DISTINCT %s FROM %s WHERE %s", column,
		asking->store->whole[table], buffer_string(condition));
	return store_select(asking->store, &rows) &&
	       put_matching(asking, condition, column, list, rows);
}

/*
 * A SELECT may look at `samples` before it looks at `pieces`, and so see a commit without all of
 * its rows. So it takes only those commits that are old or that an earlier request saw.
 */
static bool leave_out_later_commits(struct asking *asking)
{
	struct store *store = asking->store;
	uint32_t settled = store->now - SETTLING_SECONDS;
	id_list recent = {0};
	struct cursor rows;

	sql_put(store, "SELECT upload FROM %s WHERE %s AND stored >= toDateTime(%u)",
		store->whole[PIECES], buffer_string(&asking->pieces), settled);
	if (!store_select(store, &rows))
		return false;
	while (cursor_left(&rows))
		vector_push(&recent, cursor_u64(&rows));
	text_format(&asking->pieces, " AND (stored < toDateTime(%u)", settled);
	if (recent.count) {
		buffer_put_string(&asking->pieces, " OR upload IN ");
		sql_put_ids(&asking->pieces, recent.items, recent.count);
	}
	buffer_put_byte(&asking->pieces, ')');
	vector_free(&recent);
	return well_formed(asking, !rows.failed);
}

static bool choose_uploads(struct asking *asking)
{
	struct buffer *sql = &asking->pieces;

	text_format(sql,
		    "day >= toDate(%" PRIu64 ") AND last_ns >= %" PRIu64
		    " AND first_ns <= %" PRIu64,
		    (uint64_t)(asking->since / NS_PER_DAY), asking->since, asking->last);
	vector_for_each(label, &asking->query->labels) {
		buffer_put_string(sql, " AND arrayExists((k, v) -> k = ");
		sql_put_string(sql, span_of_string(label->key));
		buffer_put_string(sql, " AND v = ");
		sql_put_string(sql, span_of_string(label->value));
		buffer_put_string(sql, ", labels.key, labels.value)");
	}
	if (!narrow(asking, sql, PIECES, "host", &asking->query->hosts) ||
	    !leave_out_later_commits(asking))
		return false;
	text_format(&asking->chosen,
		    "upload IN (SELECT min(upload) FROM %s WHERE %s GROUP BY host, piece)",
		    asking->store->local[PIECES], buffer_string(sql));
	return true;
}

static bool ask_for_sources(struct asking *asking)
{
	struct cursor rows;

	if (!choose_uploads(asking))
		return false;
	sql_put(asking->store,
		"SELECT " SOURCE_COLUMNS
		" FROM %s ARRAY JOIN events AS e, arrayEnumerate(events.name) AS position "
		"WHERE day >= toDate(%" PRIu64 ") AND %s GROUP BY " SOURCE_KEYS
		" ORDER BY host, label_set, min(position), e.name",
		asking->store->whole[PIECES], (uint64_t)(asking->since / NS_PER_DAY),
		buffer_string(&asking->chosen));
	return store_select(asking->store, &rows) &&
	       well_formed(asking, answer_parse_sources(asking->answer, rows));
}

/* Drops the sources of other events than the chosen ones. */
static bool choose_events(struct asking *asking)
{
	struct answer *answer = asking->answer;
	struct stream_header header = {0};
	struct selector selector;
	struct event event = {0};
	size_t kept = 0;

	selector_init(&selector, &asking->query->select);
	vector_push(&header.events, &event);
	vector_for_each(source, &answer->sources) {
		event.name = (char *)source->event;
		event.attr.type = source->type;
		selector_begin_stream(&selector);
		if (selector_matches_event(&selector, &event))
			answer->sources.items[kept++] = *source;
		else
			labels_free(&source->labels);
		selector_end_stream(&selector, &header);
	}
	answer->sources.count = kept;
	selector_report(&selector, true);
	selector_free(&selector);
	vector_free(&header.events);
	return diag_status() == STATUS_OK;
}

static void put_sample_condition(struct asking *asking, struct buffer *sql)
{
	const struct answer *answer = asking->answer;
	struct intern events = {0}, label_sets = {0};
	id_list ids = {0};

	text_format(sql,
		    "day >= toDate(%" PRIu64 ") AND day <= toDate(%" PRIu64
		    ") AND hour >= toDateTime(%" PRIu64 ") AND hour <= toDateTime(%" PRIu64 ")",
		    (uint64_t)(asking->since / NS_PER_DAY), (uint64_t)(asking->last / NS_PER_DAY),
		    (uint64_t)(asking->since / NS_PER_HOUR * 3600),
		    (uint64_t)(asking->last / NS_PER_SECOND));
	if (time_range_given(&asking->query->select.when))
		text_format(sql, " AND time_ns >= %" PRIu64 " AND time_ns <= %" PRIu64,
			    asking->since, asking->last);
	vector_for_each(source, &answer->sources) {
		intern_add(&events, span_of_string(source->event));
		if (intern_add(&label_sets, span_of(&source->label_set, sizeof(uint64_t))) ==
		    ids.count)
			vector_push(&ids, source->label_set);
	}
	/* This one only lets the server use its index. */
	if (asking->query->labels.count || names_given(&asking->query->hosts)) {
		buffer_put_string(sql, " AND label_set IN ");
		sql_put_ids(sql, ids.items, ids.count);
	}
	if (names_given(&asking->query->select.events)) {
		vector_for_each(name, &events.keys) {
			buffer_put_string(sql, name == events.keys.items ? " AND event IN (" : ",");
			sql_put_string(sql, *name);
		}
		buffer_put_byte(sql, ')');
	}
	intern_free(&events);
	intern_free(&label_sets);
	vector_free(&ids);
}

/* Buckets are aligned to the local clock, as those of preport --every are. */
static uint64_t bucket_offset(const struct asking *asking)
{
	int64_t every = (int64_t)asking->query->every;

	return (uint64_t)((local_time_offset(asking->since) % every + every) % every);
}

static int compare_sums(const void *first, const void *second)
{
	const struct stored_sum *a = first, *b = second;
	const uint64_t keys[][2] = {{a->label_set, b->label_set},
				    {a->time, b->time},
				    {(uint32_t)a->tid, (uint32_t)b->tid},
				    {a->stack, b->stack}};
	int order = a->host == b->host ? 0 : strcmp(a->host, b->host);

	for (size_t i = 0; !order && i < ARRAY_SIZE(keys); i++)
		order = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
	return order;
}

/*
 * Readers take a stream's duration from its samples, so one sum of the last bucket moves to the end
 * of the pieces. It is the last of its stream, which therefore stays in order.
 */
static void mark_the_end(struct asking *asking)
{
	uint64_t every = asking->query->every;
	struct stored_sum *last = NULL;

	vector_for_each(sum, &asking->answer->sums) {
		if (!last || sum->time >= last->time)
			last = sum;
	}
	if (last && (!every || (last->time + bucket_offset(asking)) / every ==
				       (asking->last + bucket_offset(asking)) / every))
		last->time = asking->last;
}

static bool ask_for_sums(struct asking *asking)
{
	const struct query *query = asking->query;
	struct store *store = asking->store;
	struct buffer condition = {0};
	struct cursor rows;

	put_sample_condition(asking, &condition);

	bool narrowed = narrow(asking, &condition, SAMPLES, "comm", &query->select.comms);

	sql_put(store, "SELECT %s, %s, ", query->by_host ? "host" : "''",
		query->by_labels ? "label_set" : "toUInt64(0)");
	if (query->every)
		sql_put(store, "min(time_ns)");
	else
		sql_put(store, "toUInt64(%" PRIu64 ")", asking->since);
	sql_put(store, ", %s, " SUM_COLUMNS " FROM %s WHERE %s AND %s GROUP BY stack%s%s%s",
		query->by_thread ? "pid, tid" : "toInt32(0) AS no_pid, toInt32(0) AS no_tid",
		store->whole[SAMPLES], buffer_string(&condition), buffer_string(&asking->chosen),
		query->by_host ? ", host" : "", query->by_labels ? ", label_set" : "",
		query->by_thread ? ", pid, tid" : "");
	if (query->every)
		sql_put(store, ", intDiv(time_ns + %" PRIu64 ", %" PRIu64 ")",
			bucket_offset(asking), query->every);
	buffer_free(&condition);
	if (!narrowed || !store_select(store, &rows) ||
	    !well_formed(asking, answer_parse_sums(asking->answer, rows)))
		return false;
	vector_sort(&asking->answer->sums, compare_sums);
	mark_the_end(asking);
	return true;
}

/* Gets the stacks or frames whose ids are the keys of `wanted`, which it frees. */
static bool look_up(struct asking *asking, enum store_table table, struct map *wanted)
{
	struct answer *answer = asking->answer;
	struct buffer rows = {0};
	id_list ids = {0};

	map_for_each(slot, wanted)
		vector_push(&ids, slot->key);

	bool found =
		store_select_by_id(asking->store, table,
				   table == STACKS ? STACK_COLUMNS : FRAME_COLUMNS,
				   asking->since / NS_PER_DAY, asking->last / NS_PER_DAY, ids.items,
				   ids.count, &rows) &&
		well_formed(asking, (table == STACKS ? answer_parse_stacks : answer_parse_frames)(
					    answer, rows_over(buffer_span(&rows))));

	for (size_t i = 0; found && i < ids.count; i++) {
		found = map_get(table == STACKS ? &answer->stacks : &answer->frames, ids.items[i]);
		if (!found)
			diag_fail(
				"%s: rows of the table %s are missing, as when only some shards have expired a day; "
				"run pexport --expire on all, or choose a later --since",
				asking->store->connection.url, store_table_names[table]);
	}
	buffer_free(&rows);
	vector_free(&ids);
	map_free(wanted);
	return found;
}

static bool ask_for_stacks(struct asking *asking)
{
	struct map wanted = {0};

	vector_for_each(sum, &asking->answer->sums)
		map_put_number(&wanted, sum->stack, true);
	if (!look_up(asking, STACKS, &wanted))
		return false;
	map_for_each(slot, &asking->answer->stacks) {
		const struct stored_stack *stack = map_slot_pointer(slot);

		for (size_t i = 0; i < stack->depth; i++)
			map_put_number(&wanted, stack->frames[i], true);
	}
	return look_up(asking, FRAMES, &wanted);
}

/* From here on, only the time that the chosen pieces cover matters. */
static void narrow_time(struct asking *asking)
{
	struct time_span span = {0};
	uint64_t every = asking->query->every;
	bool is_too_fine = false;

	vector_for_each(source, &asking->answer->sources) {
		time_span_add(&span, source->span.first);
		time_span_add(&span, source->span.last);
		is_too_fine |= source->interval && every % source->interval;
	}
	asking->since = max_u64(asking->since, span.first);
	asking->last = min_u64(asking->last, span.last);
	if (is_too_fine)
		diag_warn(
			"--every is not a multiple of the interval over which samples were added up, so its buckets are uneven");
}

static bool ask(struct store *store, const struct query *query, struct answer *answer,
		bool for_samples)
{
	const struct time_range *when = &query->select.when;
	struct asking asking = {
		store, query, answer,
		.since = min_u64(max_u64(when->since, NS_PER_DAY), LATEST_STORED_TIME),
		.last = min_u64(when->until_text ? max_u64(when->until, 1) - 1 : UINT64_MAX,
				LATEST_STORED_TIME)};
	bool answered = ask_for_sources(&asking) && choose_events(&asking);

	if (answered && for_samples && answer->sources.count) {
		narrow_time(&asking);
		answered = ask_for_sums(&asking) && ask_for_stacks(&asking);
	}
	buffer_free(&asking.pieces);
	buffer_free(&asking.chosen);
	return answered;
}

bool query_sources(struct store *store, const struct query *query, struct answer *answer)
{
	return ask(store, query, answer, false);
}

bool query_samples(struct store *store, const struct query *query, struct answer *answer)
{
	return ask(store, query, answer, true);
}

void query_free(struct query *query)
{
	selection_free(&query->select);
	names_free(&query->hosts);
	labels_free(&query->labels);
}
