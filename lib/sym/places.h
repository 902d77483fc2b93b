/*
 * The dsos and places that a resolver has handed out, and the text that they point to.
 *
 * They outlive the streams. A later stream may name an address differently, so each stream starts
 * with no places; but a look-up that gives the same names as before gets the same place back, and
 * memory does not grow with the number of streams.
 */
#pragma once

#include "base/intern.h"
#include "sym/lookup.h"
#include "sym/place_cache.h"

/* The answer for an address depends on the lookup flags and on whether it is a return address. */
#define LOOKUP_VARIANTS 32

static inline unsigned lookup_variant(unsigned flags, bool is_return)
{
	return flags << 1 | is_return;
}

/* Most variants are never asked for, so each is allocated on first use. */
struct place_caches {
	struct place_cache *variants[LOOKUP_VARIANTS];
};

static inline struct place_cache *place_cache_of(struct place_caches *caches, unsigned variant)
{
	if (unlikely(!caches->variants[variant]))
		caches->variants[variant] = memory_new(struct place_cache);
	return caches->variants[variant];
}

struct dso_state {
	struct dso dso;
	struct place *unknown;
	struct map *places; /* for each variant, the latest for each address or function; or NULL */
	const char *reason; /* why frames stayed unknown, if any did */
	bool is_jit;
	int32_t jit_pid;
};

struct places {
	bool no_demangle;
	VECTOR(const struct place *) by_id;
	struct arena storage;
	struct intern text;
	struct map demangled; /* from a raw name, by pointer, to its copy in `text` */
	struct map aliases;   /* from a hash of their raw names' pointers to a place's `aliases` */
	struct intern dso_keys;
	VECTOR(struct dso_state *) by_key;
	struct map jit_dsos; /* by pid */
	VECTOR(struct dso_state *) dsos;
	struct buffer scratch;
	struct inline_frame frames[DEEPEST_INLINING];
};

/* Makes dso 0. */
void places_init(struct places *places, bool no_demangle);
void places_free(struct places *places);
/* A copy that lasts as long as `places`. Equal texts give one pointer. */
const char *places_keep(struct places *places, const char *text);
/* The one dso with these members; `id` is ignored and the strings are copied. */
struct dso_state *places_dso(struct places *places, const struct dso *wanted);
/* The dso of a pid's JIT code. There may be one for every pid, so it is kept small. */
struct dso_state *places_jit_dso(struct places *places, int32_t pid);
/* With LOOKUP_FUNCTIONS, the place stands for the whole function or inlined call at the address. */
const struct place *places_make(struct places *places, struct dso_state *dso,
				const struct lookup_result *result, uint64_t address,
				unsigned variant);
void place_caches_free(struct place_caches *caches);
/* Whether any cache had the address. */
bool place_caches_remove(struct place_caches *caches, uint64_t address, bool is_return);
/* Keeps the dso's first reason for a missing symbol, for places_report(). */
void places_keep_reason(struct dso_state *dso, const struct lookup_result *result);
/* Takes over the dsos of later streams, and their reasons. */
void places_merge_reasons(struct places *places, const struct places *later);
/* Says for each dso why frames stayed unknown. JIT dsos with one reason share a line. */
void places_report(const struct places *places);
