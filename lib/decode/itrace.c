#include "decode/itrace.h"

#include "auxtrace/info.h"
#include "base/parse.h"

#define DEFAULT_PERIOD_NS 100000
#define DEFAULT_CHAIN_SIZE 16
#define DEFAULT_BRANCH_STACK_SIZE 64
#define LONGEST_PERIOD (1ULL << 40)

static const char *scan_period(const char **text, struct itrace *itrace)
{
	static const struct {
		const char *name;
		enum period_unit unit;
		uint64_t factor;
	} units[] = {{"ms", PERIOD_NANOSECONDS, NS_PER_MS}, {"us", PERIOD_NANOSECONDS, 1000},
		     {"ns", PERIOD_NANOSECONDS, 1},         {"t", PERIOD_TICKS, 1},
		     {"i", PERIOD_INSTRUCTIONS, 1},         {"", PERIOD_NANOSECONDS, 1}};
	uint64_t count;
	size_t i = 0;

	if (**text < '0' || **text > '9')
		return NULL;
	if (!scan_decimal(text, LONGEST_PERIOD, &count))
		return "the period is too long";
	while (strncmp(*text, units[i].name, strlen(units[i].name)) != 0)
		i++;
	*text += strlen(units[i].name);
	/* A period of 0 means as often as possible, whatever its unit. */
	itrace->unit = count ? units[i].unit : PERIOD_INSTRUCTIONS;
	itrace->period = max_u64(count * units[i].factor, 1);
	return NULL;
}

static const char *scan_size(const char **text, uint64_t *size)
{
	if (**text >= '0' && **text <= '9' &&
	    (!scan_decimal(text, ITRACE_LONGEST_STACK, size) || !*size))
		return "the number after g, G, l or L must be from 1 to 1024";
	return NULL;
}

static const char *scan_error_flags(const char **text, struct itrace *itrace)
{
	for (; **text == '-' || **text == '+'; *text += 2) {
		char flag = (*text)[1];

		if (flag != 'o' && flag != 'l')
			return "e takes only -o (no overflows) and -l (no lost data)";
		if (**text == '-')
			itrace->hidden_errors |=
				1U << (flag == 'o' ? TRACE_ERROR_OVERFLOW : TRACE_ERROR_LOST);
	}
	return NULL;
}

static const char *scan_letter(const char **text, char letter, struct itrace *itrace)
{
	switch (letter) {
	case 'i':
	case 'y':
		return scan_period(text, itrace);
	case 'g':
	case 'G':
		return scan_size(text, &itrace->chain_size);
	case 'l':
	case 'L':
		return scan_size(text, &itrace->branch_stack_size);
	case 'e':
		return scan_error_flags(text, itrace);
	case 's':
		return scan_decimal(text, UINT64_MAX, &itrace->skip)
			       ? NULL
			       : "s needs the number of samples to skip";
	case 'q':
		itrace->quick++;
		return NULL;
	case 'o':
		return "o: PEBS samples inside Intel PT are not supported";
	case 'I':
		return "I: Intel PT's event trace is not supported";
	case 'd':
		return "d: there is no debug log; pdump -D shows the packets";
	default:
		return strchr("bcrxwpfmtaMZT", letter)
			       ? NULL
			       : "the letters are i y b c r g l G L e x w p q s Z T f m t a M";
	}
}

const char *itrace_parse(void *target, const char *text)
{
	struct itrace *itrace = target;

	*itrace = (struct itrace){.given = *text,
				  .period = DEFAULT_PERIOD_NS,
				  .chain_size = DEFAULT_CHAIN_SIZE,
				  .branch_stack_size = DEFAULT_BRANCH_STACK_SIZE};
	while (*text) {
		char letter = *text++;

		if (letter == ',' || letter == ' ')
			continue;

		const char *problem = scan_letter(&text, letter, itrace);

		if (problem)
			return problem;
		itrace->letters |= itrace_bit(letter);
	}
	if (itrace_has(itrace, 'c') || itrace_has(itrace, 'r'))
		itrace->letters |= itrace_bit('b');
	return NULL;
}
