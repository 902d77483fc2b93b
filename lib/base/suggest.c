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

/* A slip ranks first, then a wrong or missing subsystem, then a part of the name. */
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

void nearest_offer(struct nearest *nearest, const char *name)
{
	struct nearest_match *best = nearest->best;
	size_t distance = distance_to(nearest->wanted, name), place = 0;

	for (; place < nearest->count && best[place].distance <= distance; place++) {
		if (!strcmp(best[place].name, name))
			return;
	}
	if (distance == FAR || place == NEAREST_COUNT)
		return;
	if (nearest->count == NEAREST_COUNT)
		free(best[--nearest->count].name);
	memmove(best + place + 1, best + place, (nearest->count++ - place) * sizeof(*best));
	best[place] = (struct nearest_match){string_copy(name), distance};
}

void nearest_offer_all(struct nearest *nearest, name_list names)
{
	vector_for_each(name, &names)
		nearest_offer(nearest, *name);
	name_list_free(&names);
}

void nearest_report(struct nearest *nearest, const char *event, const char *problem,
		    const char *advice)
{
	struct buffer ending = {0};

	/* Next to a near miss, far ones only distract. */
	while (nearest->count &&
	       nearest->best[nearest->count - 1].distance > nearest->best[0].distance + 1)
		free(nearest->best[--nearest->count].name);
	for (size_t i = 0; i < nearest->count; i++) {
		buffer_put_string(&ending, !i                       ? "did you mean "
					   : i + 1 < nearest->count ? ", "
								    : " or ");
		buffer_put_string(&ending, nearest->best[i].name);
		free(nearest->best[i].name);
	}
	buffer_put_string(&ending, nearest->count ? "?" : advice);
	nearest->count = 0;
	diag_fail("%s: %s; %s", event, problem, buffer_string(&ending));
	buffer_free(&ending);
}
