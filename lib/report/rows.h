/*
 * An event's stacks added up by sort keys, like perf's hist entries.
 *
 * A sample adds to the self weight of its innermost frame's row. It also adds to the total weight
 * of each of its frames' rows, but only once per row, so recursion is not counted twice.
 */
#pragma once

#include "report/sort_keys.h"
#include "report/table.h"

enum side {
	SIDE_INPUT,
	SIDE_BASELINE
};

struct row {
	const uint64_t *values;          /* one for each sort key */
	struct weight self[2], total[2]; /* by side */
	uint64_t cut_period[2];          /* the part of `total` that is from cut stacks */
	uint32_t number;                 /* its index until the rows are sorted */
	size_t last_stack;               /* `stacks_seen` when `total` was last added to */
	double rank, second_rank;        /* set by the view, for rows_sort() */
};

/* The caller sets the first three members. The rest starts zeroed. */
struct rows {
	const struct profile *profile;
	const struct sort_order *order;
	bool skips_inlined; /* inline frames count toward the function that holds them */
	VECTOR(struct row) list;
	struct intern numbers;
	struct known_row *known;
	size_t stacks_seen;
	bool stack_is_cut;
	uint64_t cut_period[2]; /* of all cut stacks, by side */
};

void rows_add(struct rows *rows, const struct profile_event *event, enum side side);
/* The same for the stacks with numbers from `first` up to `end`. */
void rows_add_range(struct rows *rows, const struct profile_event *event, enum side side,
		    size_t first, size_t end);
/*
 * Adds a stack to one row only: that of its innermost frame outside the kernel and the C and C++
 * libraries, which is where a program chose to wait or call. Returns the row's number.
 */
uint32_t rows_add_caller(struct rows *rows, const struct profile_event *event, size_t number);
/*
 * For a view with values of its own: adds a frame, and returns its row's number. Increase
 * `stacks_seen` before each stack.
 */
uint32_t rows_add_frame(struct rows *rows, struct span values, enum side side, struct weight weight,
			bool is_innermost);
/* Highest rank first; ties go by the keys' values. Nothing can be added afterwards. */
void rows_sort(struct rows *rows);
/* Adds a cell for each sort key, and ends the table's row. */
void rows_put_keys(const struct rows *rows, const struct row *row, struct table *table);
void rows_free(struct rows *rows);
