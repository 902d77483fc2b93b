/*
 * Growable arrays of any type: `VECTOR(int) numbers = {0};`.
 *
 * A zeroed vector is empty. Growing moves the items, so pointers into a vector last only until
 * the next push. The macros evaluate the vector argument more than once.
 */
#pragma once

#include "base/memory.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a type or a declared name cannot be in parentheses */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define vector_for_each(item, vector)                                                              \
	for (__typeof__((vector)->items + 0) item = (vector)->items;                               \
	     item && item < (vector)->items + (vector)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define vector_reserve(vector, wanted)                                                             \
	((void)((wanted) > (vector)->capacity &&                                                   \
		((vector)->items = vector_grow((vector)->items, &(vector)->capacity, (wanted),     \
					       sizeof(*(vector)->items)))))

/* Variadic so that a compound literal may be pushed. */
#define vector_push(vector, ...)                                                                   \
	do {                                                                                       \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__);                              \
		vector_reserve(vector, (vector)->count + 1);                                       \
		(vector)->items[(vector)->count++] = pushed_;                                      \
	} while (0)

/* Lengthens the vector to at least `wanted` items; the new ones are zeroed. */
#define vector_extend(vector, wanted)                                                              \
	do {                                                                                       \
		size_t wanted_ = (wanted);                                                         \
		if (unlikely(wanted_ > (vector)->count)) {                                         \
			vector_reserve(vector, wanted_);                                           \
			memset((vector)->items + (vector)->count, 0,                               \
			       (wanted_ - (vector)->count) * sizeof(*(vector)->items));            \
			(vector)->count = wanted_;                                                 \
		}                                                                                  \
	} while (0)

#define vector_sort(vector, compare)                                                               \
	do {                                                                                       \
		if ((vector)->count > 1)                                                           \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items),          \
			      compare);                                                            \
	} while (0)

#define vector_free(vector)                                                                        \
	(free((void *)(vector)->items), (vector)->items = NULL,                                    \
	 (vector)->count = (vector)->capacity = 0)
