/*
 * The code locations of a profile, as in pprof. A location is a copy of a resolver's place with
 * only the details that an output needs: without lines and addresses, a whole function is one
 * location. So locations outlive their session, and are equal across inputs whenever their names
 * are.
 *
 * Strings, dsos, functions and locations are each numbered from 0 and never move. String 0 is
 * "[unknown]". All strings are untrusted text.
 */
#pragma once

#include "base/intern.h"
#include "sym/resolver.h"

#define STRING_UNKNOWN 0

struct location_options {
	bool lines;         /* tell source lines apart */
	bool start_lines;   /* with `lines`: keep each function's first line too */
	bool addresses;     /* tell addresses apart */
	bool instructions;  /* with `addresses`: even unnamed ones; see aggregate/function_code.h */
	bool split_unknown; /* see LOOKUP_SPLIT_UNKNOWN */
	bool join_clones;   /* count f.cold, f.isra.0 and the like as f, since builds differ in them
			     */
};

/* The first three members are strings' numbers. */
struct profile_dso {
	uint32_t path, name, build_id_text;
	struct build_id build_id;
	bool in_kernel;
};

struct function {
	uint32_t name, dso;
	uint16_t inlined, unnamed; /* flags, so wide that the key has no padding */
};

/* A function and a line in it. `file` is a path and `file_name` its basename, as strings' numbers.
 */
struct profile_frame {
	uint32_t function, file, file_name, line;
	uint32_t start_line; /* of the function, or 0 */
	uint32_t address;    /* with `instructions`: the location's, as a string's number */
};

struct location {
	uint64_t address;       /* as in struct frame; 0 unless addresses are told apart */
	uint64_t symbol_offset; /* 0 without `instructions` */
	uint32_t dso, frame_count;
	struct profile_frame frames[]; /* innermost first; all but the last are inlined */
};

/* Strings' numbers. */
struct profile_label {
	uint32_t key, value;
};

struct locations {
	struct location_options options;
	struct intern strings, dsos, functions, table;
	struct intern label_sets; /* of streams and payloads, as arrays of struct profile_label */
	struct intern aliases;    /* the symbols' other names, and their names without a version */
	VECTOR(uint32_t) aliased; /* by alias: the string of the name that is shown */
	struct buffer scratch;
};

void locations_init(struct locations *locations, struct location_options options);
void locations_free(struct locations *locations);
uint32_t locations_add_string(struct locations *locations, const char *text);
/* The string under which a function is shown, given any of its names; or INTERN_ABSENT. */
uint32_t locations_find_name(const struct locations *locations, const char *name);
/* The string that the label set has for that key, or STRING_UNKNOWN. */
uint32_t label_value(const struct locations *locations, uint32_t set, const char *key);
/* A location that is no code, such as [blocked]. */
uint32_t locations_add_pseudo_frame(struct locations *locations, const char *name);

/* The location of each place that was seen. Place ids belong to one session, and so does a cache.
 */
struct location_cache {
	struct locations *locations;  /* set by the caller; the rest starts zeroed */
	VECTOR(uint32_t) by_place[2]; /* the location plus one, without and with inline frames */
	struct map by_symbol;         /* the dso's id in the high half, then the same */
};

uint32_t location_cache_add(struct location_cache *cache, const struct frame *frame,
			    bool expand_inlines);
void location_cache_free(struct location_cache *cache);

#define NO_LOCATION UINT32_MAX

/* The place's location if it has one yet, or else NO_LOCATION. Not for the option `addresses`. */
static inline uint32_t location_cache_peek(const struct location_cache *cache, uint32_t place_id,
					   bool expand_inlines)
{
	return likely(place_id < cache->by_place[expand_inlines].count)
		       ? cache->by_place[expand_inlines].items[place_id] - 1
		       : NO_LOCATION;
}

/* Without `expand_inlines`, the location has just the place's symbol, at the innermost line. */
static inline uint32_t location_of(struct location_cache *cache, const struct frame *frame,
				   bool expand_inlines)
{
	uint32_t location = location_cache_peek(cache, frame->place->id, expand_inlines);

	return likely(location != NO_LOCATION && !cache->locations->options.addresses)
		       ? location
		       : location_cache_add(cache, frame, expand_inlines);
}

static inline const char *string_at(const struct locations *locations, uint32_t number)
{
	return intern_text(&locations->strings, number);
}

static inline const struct profile_dso *dso_at(const struct locations *locations, uint32_t number)
{
	return (const struct profile_dso *)locations->dsos.keys.items[number].data;
}

static inline const struct profile_label *label_set_at(const struct locations *locations,
						       uint32_t number, size_t *count)
{
	*count = locations->label_sets.keys.items[number].size / sizeof(struct profile_label);
	return (const struct profile_label *)locations->label_sets.keys.items[number].data;
}

static inline const struct function *function_at(const struct locations *locations, uint32_t number)
{
	return (const struct function *)locations->functions.keys.items[number].data;
}

static inline const struct location *location_at(const struct locations *locations, uint32_t number)
{
	return (const struct location *)locations->table.keys.items[number].data;
}

/* The line of the instruction itself, in whichever function was inlined there. */
static inline struct source_line place_innermost_line(const struct place *place)
{
	return place->inline_count ? place->inlines[0].source : place->source;
}
