/* The letters after an event or a group. */
#include "base/diag.h"
#include "evsel/terms.h"

#define MAX_PRECISION 3

static bool has(const char *letters, char letter)
{
	return strchr(letters, letter) != NULL;
}

/* Naming any privilege level leaves out those that are not named. */
static void apply_privilege(const char *letters, struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;

	if (!strpbrk(letters, "ukh"))
		return;
	if (!evsel->config->chose_privilege)
		attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = 1;
	evsel->config->chose_privilege = true;
	attr->exclude_user &= !has(letters, 'u');
	attr->exclude_kernel &= !has(letters, 'k');
	attr->exclude_hv &= !has(letters, 'h');
}

static void apply_guest(const char *letters, struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;

	if (!evsel->config->chose_guest) {
		attr->exclude_guest |= strpbrk(letters, "upGH") != NULL;
		attr->exclude_host = evsel->config->chose_guest = strpbrk(letters, "GH") != NULL;
	}
	attr->exclude_guest &= !has(letters, 'G');
	attr->exclude_host &= !has(letters, 'H');
}

bool modifiers_apply(const char *event, const char *letters, bool may_pin, struct evsel *evsel)
{
	struct perf_event_attr *attr = &evsel->attr;
	const char *unknown = letters + strspn(letters, MODIFIER_LETTERS);
	unsigned precision = attr->precise_ip;

	for (const char *letter = letters; *letter; letter++)
		precision += *letter == 'p';
	if (*unknown) {
		diag_fail("%s: unknown modifier %c; the modifiers are " MODIFIER_LETTERS, event,
			  *unknown);
		return false;
	}
	if (precision > MAX_PRECISION) {
		diag_fail("%s: too many p modifiers; the most precise is ppp", event);
		return false;
	}
	apply_privilege(letters, evsel);
	apply_guest(letters, evsel);
	evsel->config->max_precision |= has(letters, 'P');
	evsel->config->reads_values |= has(letters, 'S');
	evsel->config->weak_group |= has(letters, 'W');
	attr->precise_ip = precision;
	attr->exclude_idle |= has(letters, 'I');
	attr->pinned |= may_pin && has(letters, 'D');
	attr->exclusive |= may_pin && has(letters, 'e');
	return true;
}
