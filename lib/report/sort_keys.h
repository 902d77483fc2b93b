/*
 * The keys of --sort. A key takes one 64-bit value from a frame or from its sample's origin, so it
 * can show only what the profile has kept. lib/README.md has the steps to add one.
 */
#pragma once

#include "aggregate/profile.h"

#define MAX_SORT_KEYS 32

enum sort_value_type {
	SORT_STRING,     /* the number of one of the profile's strings */
	SORT_ID,         /* a signed number */
	SORT_SOURCE_LINE /* a file name's string in the high half, and a line in the low half */
};

struct sort_key {
	const char *name;  /* in --sort and in JSON */
	const char *title; /* of its column */
	enum sort_value_type type;
	size_t offset; /* in struct frame_values */
	struct profile_options needs;
	const char *alias; /* or NULL */
	const char *label; /* the label whose value it takes, or NULL */
	bool of_payload;   /* `name` is a key of aggregate/payloads.h */
	bool of_frame;     /* rather than of the whole sample */
};

/* The user's choice, without repeats. */
struct sort_order {
	size_t count;
	const struct sort_key *keys[MAX_SORT_KEYS];
};

/* Takes a list such as "comm,dso". Returns NULL, or what is wrong with it. */
const char *sort_order_parse(struct sort_order *order, const char *list);
/* Fills in the value of each chosen key for one frame of a sample. */
void sort_order_values(const struct sort_order *order, const struct locations *locations,
		       const struct sample_origin *origin, const struct profile_frame *frame,
		       uint64_t *values);
/* The index of the key with that name, or `order->count`. */
size_t sort_order_position(const struct sort_order *order, const char *name);
/* The index of tid or else pid, if the order has no comm to name it; or `order->count`. */
size_t sort_order_unnamed_thread(const struct sort_order *order);
/* Appends the values of the keys that are not of a frame, as in "postgres tid 812". */
void sort_order_describe_origin(const struct sort_order *order, const struct locations *locations,
				const struct sample_origin *origin, struct buffer *out);
/* `prefix` and then the names of all keys, for --help. Valid until the next call. */
const char *sort_key_names(const char *prefix);
