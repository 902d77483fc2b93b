/*
 * The dsos and places that a resolver has handed out, and the text that they point to.
 *
 * They outlive the streams. A later stream may name an address differently, so each stream starts
 * with no places; but a look-up that gives the same names as before gets the same place back, and
 * memory does not grow with the number of streams.
 */
#pragma once

#include "base/intern.h"
#include "sym/range_cache.h"
#include "sym/lookup.h"

/* The answer for an address depends on the lookup flags and on whether it is a return address. */
#define LOOKUP_VARIANTS 16

static inline unsigned lookup_variant(unsigned flags, bool is_return)
{
	return flags << 1 | is_return;
}

/* One binary's places for one variant. */
struct place_cache {
	struct map by_address;
	struct extents by_range; /* only with LOOKUP_FUNCTIONS */
};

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
	struct place *nameless;
	struct place_caches earlier;
	struct map functions; /* the places that stand for a whole function or inlined call */
	const char *reason;   /* why frames stayed unknown, if any did */
};

struct places {
	bool no_demangle;
	uint32_t count;
	struct arena storage;
	struct intern text;
	struct map readable; /* a source's name to its demangled copy in `text`, by pointer */
	struct intern module_keys;
	VECTOR(struct dso_state *) dsos;
	struct buffer scratch;
	struct inline_frame frames[DEEPEST_INLINING];
};

/* Makes dso 0. */
void places_init(struct places *places, bool no_demangle);
void places_free(struct places *places);
/* A copy that lasts. Equal texts give one pointer. */
const char *places_keep(struct places *places, const char *text);
/* The one dso with these members; `id` is ignored and the strings are copied. */
struct dso_state *places_dso(struct places *places, const struct dso *wanted);
/* The place for these names, as far as `detail` asks: `like` if that is it, else a new one. */
const struct place *places_make(struct places *places, struct dso_state *dso,
				const struct names *names, struct detail detail,
				const struct place *like);
/* The one place for all of the function, or the inlined call, that `names` puts `address` in. */
const struct place *places_make_function(struct places *places, struct dso_state *dso,
					 const struct names *names, uint64_t address);
/* Moves a stream's places to the dso, for later look-ups to reuse. */
void places_retire(struct dso_state *dso, struct place_caches *caches);
/* Says for each dso why frames stayed unknown. */
void places_report(const struct places *places);
