/*
 * The keys of --sort. To add one, give it a row in sort_keys.c and a line in man/preport.1. If the
 * profile lacks its value, also collect that: see struct sample_origin in aggregate/profile.h.
 */
#pragma once

#include "aggregate/profile.h"

#define MAX_SORT_KEYS 32

enum sort_value_type {
	SORT_STRING,     /* the number of one of the profile's strings */
	SORT_ID,         /* a signed number */
	SORT_SOURCE_LINE /* a file name's string in the high half, and a line in the low half */
};

/* One frame of a sample, from which a key takes its value. */
struct sort_input {
	const struct sample_origin *origin;
	const struct profile_dso *dso;
	const struct function *function;
	const struct level *level;
};

struct sort_key {
	const char *name;  /* in --sort and in JSON */
	const char *title; /* of its column */
	enum sort_value_type type;
	uint64_t (*value)(const struct sort_input *input);
	struct profile_options needs;
	const char *alias; /* or NULL */
};

/* The user's choice, without repeats. */
struct sort_order {
	size_t count;
	const struct sort_key *keys[MAX_SORT_KEYS];
};

/* Takes a list such as "comm,dso". Returns NULL, or what is wrong with it. */
const char *sort_order_parse(struct sort_order *order, const char *list);
/* `prefix` and then the names of all keys, for --help. Valid until the next call. */
const char *sort_key_names(const char *prefix);
