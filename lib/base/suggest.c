#include "base/suggest.h"

#include <ctype.h>

#include "base/buffer.h"
#include "base/diag.h"

#define LONGEST_NAME 127
#define FAR SIZE_MAX

static bool alike(char a, char b)
{
	return tolower((unsigned char)(a == '_' ? '-' : a)) ==
	       tolower((unsigned char)(b == '_' ? '-' : b));
}

/* Insertions, deletions, changes and swaps of neighbours; FAR if there are more than `limit`. */
static size_t edit_distance(const char *a, const char *b, size_t limit)
{
	size_t a_size = strlen(a), b_size = strlen(b);
	size_t rows[3][LONGEST_NAME + 1] = {{0}};

	if (b_size > LONGEST_NAME || a_size > b_size + limit || b_size > a_size + limit)
		return FAR;
	for (size_t j = 0; j <= b_size; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_size; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_size; j++) {
			row[j] = min_u64(min_u64(row[j - 1], above[j]) + 1,
					 above[j - 1] + !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				row[j] = min_u64(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_size % 3][b_size] <= limit ? rows[a_size % 3][b_size] : FAR;
}

static const char *without_prefix(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

/* A typo ranks first, then a wrong or missing subsystem, then a part of the name. */
static size_t distance_to(const char *wanted, const char *name)
{
	const char *stem = without_prefix(wanted);
	size_t limit = min_u64(1 + strlen(stem) / 4, 4);
	size_t whole = edit_distance(wanted, name, limit);
	size_t of_stem = edit_distance(stem, without_prefix(name), limit);

	if (whole != FAR || of_stem != FAR)
		return min_u64(whole, of_stem == FAR ? FAR : of_stem + 1);
	if (strlen(stem) < 3 || !strcasestr(name, stem))
		return FAR;
	return limit + 2 + (strncmp(name, wanted, (size_t)(stem - wanted)) != 0);
}

void suggest_add(struct suggestions *suggestions, const char *name)
{
	struct suggestion *best = suggestions->best;
	size_t distance = distance_to(suggestions->wanted, name), place = 0;

	for (; place < suggestions->count && best[place].distance <= distance; place++) {
		if (!strcmp(best[place].name, name))
			return;
	}
	if (distance == FAR || place == MAX_SUGGESTIONS)
		return;
	if (suggestions->count == MAX_SUGGESTIONS)
		free(best[--suggestions->count].name);
	memmove(best + place + 1, best + place, (suggestions->count++ - place) * sizeof(*best));
	best[place] = (struct suggestion){string_copy(name), distance};
}

void suggest_add_all(struct suggestions *suggestions, strlist names)
{
	vector_for_each(name, &names)
		suggest_add(suggestions, *name);
	strlist_free(&names);
}

void suggest_report(struct suggestions *suggestions, const char *event, const char *problem,
		    const char *advice)
{
	struct buffer ending = {0};

	/* Drop those that are much further off than the best. */
	while (suggestions->count && suggestions->best[suggestions->count - 1].distance >
					     suggestions->best[0].distance + 1)
		free(suggestions->best[--suggestions->count].name);
	for (size_t i = 0; i < suggestions->count; i++) {
		buffer_put_string(&ending, !i                           ? "did you mean "
					   : i + 1 < suggestions->count ? ", "
									: " or ");
		buffer_put_string(&ending, suggestions->best[i].name);
		free(suggestions->best[i].name);
	}
	buffer_put_string(&ending, suggestions->count ? "?" : advice);
	suggestions->count = 0;
	diag_fail("%s: %s; %s", event, problem, buffer_string(&ending));
	buffer_free(&ending);
}
