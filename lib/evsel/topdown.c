#include "evsel/topdown.h"

/* The event number is the low byte, and the unit mask the next. */
#define EVENT_AND_UMASK 0xffff
#define SLOTS 0x0400
#define FIRST_METRIC 0x8000
#define LAST_METRIC 0x8700
#define MEM_LOADS_AUX 0x8203

/* Other CPUs use the same numbers for other events, so the PMU must know the name too. */
static bool pmu_offers(const struct evlist *list, const struct evsel *evsel, const char *name)
{
	struct pmu_alias alias;

	vector_for_each(pmu, pmus_core(&list->sources->pmus)) {
		if ((*pmu)->type == evsel->attr.type && pmu_alias(*pmu, name, &alias)) {
			pmu_alias_free(&alias);
			return true;
		}
	}
	return false;
}

static bool is_named(const struct evlist *list, size_t index, uint64_t code, const char *name)
{
	const struct evsel *evsel = &list->evsels.items[index];

	return (evsel->attr.config & EVENT_AND_UMASK) == code && pmu_offers(list, evsel, name);
}

static bool is_slots(const struct evlist *list, size_t index)
{
	return is_named(list, index, SLOTS, "slots");
}

static bool is_metric(const struct evlist *list, size_t index)
{
	const struct evsel *evsel = &list->evsels.items[index];
	uint64_t code = evsel->attr.config & EVENT_AND_UMASK;

	return !(code & 0xff) && code >= FIRST_METRIC && code <= LAST_METRIC &&
	       pmu_offers(list, evsel, "slots");
}

size_t group_sampler(const struct evlist *list, size_t leader)
{
	if (!is_slots(list, leader) && !is_named(list, leader, MEM_LOADS_AUX, "mem-loads-aux"))
		return leader;
	for (size_t i = leader + 1; i < list->evsels.count && evlist_is_member(list, i); i++) {
		if (!is_metric(list, i))
			return i;
	}
	return leader;
}

static size_t append_slots(struct evlist *list, size_t metric)
{
	struct evsel *slots = evlist_duplicate(list, metric);

	slots->attr.config = SLOTS;
	slots->name = "slots";
	slots->unit = NULL;
	slots->scale = 0;
	return list->evsels.count - 1;
}

/* A metric in a group needs the slots of that group. One outside takes any. */
static size_t find_slots(struct evlist *list, size_t first, size_t metric)
{
	const struct evsel *evsels = list->evsels.items;
	int group = evsels[metric].leader;

	for (size_t i = first; i < list->evsels.count; i++) {
		if ((group < 0 || evsels[i].leader == group) && is_slots(list, i))
			return i;
	}
	return append_slots(list, metric);
}

/* Appends copies of the group that `member` is in, or of `member` alone, with slots first. */
static void append_group(struct evlist *list, size_t first, size_t end, size_t member)
{
	int group = list->evsels.items[member].leader;
	size_t leader = list->evsels.count;

	for (int slots = 1; slots >= 0; slots--) {
		for (size_t i = first; i < end; i++) {
			bool belongs =
				group < 0 ? i == member : list->evsels.items[i].leader == group;

			if (belongs && is_slots(list, i) == slots)
				evlist_duplicate(list, i)->leader = group < 0 ? -1 : (int)leader;
		}
	}
	/* Some modifiers count only on the leader. */
	for (size_t i = leader + 1; i < list->evsels.count; i++) {
		struct evsel *to = &list->evsels.items[leader], *from = &list->evsels.items[i];

		to->attr.pinned |= from->attr.pinned;
		to->attr.exclusive |= from->attr.exclusive;
		to->config->reads_values |= from->config->reads_values;
		from->attr.pinned = from->attr.exclusive = 0;
	}
}

static bool starts_group(const struct evlist *list, size_t first, size_t index)
{
	int group = list->evsels.items[index].leader;

	for (size_t i = first; group >= 0 && i < index; i++) {
		if (list->evsels.items[i].leader == group)
			return false;
	}
	return true;
}

/* Until the events are copied into their new order, `leader` only tells groups apart. */
void topdown_regroup(struct evlist *list, size_t first)
{
	bool any = false;

	for (size_t i = first; i < list->evsels.count; i++) {
		if (!is_metric(list, i))
			continue;

		size_t index = find_slots(list, first, i);
		struct evsel *slots = &list->evsels.items[index];

		if (slots->leader < 0)
			slots->leader = (int)index;
		list->evsels.items[i].leader = slots->leader;
		any = true;
	}
	if (!any)
		return;

	size_t end = list->evsels.count;

	for (size_t i = first; i < end; i++) {
		if (starts_group(list, first, i))
			append_group(list, first, end, i);
	}
	evlist_remove(list, first, end);
}
