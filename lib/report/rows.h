/*
 * An event's stacks added up by sort keys.
 *
 * A sample counts toward the self weight of its innermost frame's row, and once toward the total
 * weight of every row that any of its frames falls in, however deep the recursion.
 */
#pragma once

#include "aggregate/profile.h"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYM,
	SORT_SRCLINE,
	SORT_KEY_COUNT
};

struct sort_keys {
	size_t count;
	enum sort_key keys[SORT_KEY_COUNT];
};

/* Takes a list such as "comm,dso". Returns NULL, or what is wrong with it. */
const char *sort_keys_parse(struct sort_keys *keys, const char *list);
bool sort_keys_have(const struct sort_keys *keys, enum sort_key key);
const char *sort_key_name(enum sort_key key);
const char *sort_key_title(enum sort_key key);

enum side {
	SIDE_INPUT,
	SIDE_BASELINE
};

struct row {
	/* By position among the keys: a string, a number, or a file's name above its line. */
	const uint64_t *values;
	struct weight self[2], total[2]; /* by side */
	size_t last_stack;               /* that counted toward `total`, plus one */
};

struct rows {
	struct sort_keys keys; /* set by the caller; the rest starts zeroed */
	VECTOR(struct row) list;
	struct intern numbers;
	size_t stacks_seen;
};

void rows_add(struct rows *rows, const struct profile *profile, const struct profile_event *event,
	      enum side side);
void rows_free(struct rows *rows);

/* The two halves of rows_add(), for a caller that works out its own values. */
struct row *rows_find(struct rows *rows, const uint64_t *values, size_t count);
/* Counts the current stack, which is the one since `stacks_seen` was last increased. */
void rows_count(const struct rows *rows, struct row *row, enum side side, struct weight weight,
		bool is_self);
