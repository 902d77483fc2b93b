/* The parsers of option arguments that cli/options.h declares. */
#include <errno.h>
#include <sched.h>

#include "base/parse.h"
#include "base/workers.h"
#include "cli/options.h"

const char *cli_flag(void *target, const char *argument)
{
	(void)argument;
	*(bool *)target = true;
	return NULL;
}

const char *cli_clear(void *target, const char *argument)
{
	(void)argument;
	*(bool *)target = false;
	return NULL;
}

const char *cli_string(void *target, const char *argument)
{
	*(const char **)target = argument;
	return NULL;
}

const char *cli_append(void *target, const char *argument)
{
	vector_push((cli_list *)target, (char *)argument);
	return NULL;
}

const char *cli_number(void *target, const char *argument)
{
	if (parse_number(argument, target))
		return NULL;
	return errno == ERANGE ? "the number is too large" : "expected a whole number";
}

const char *cli_threads(void *target, const char *argument)
{
	uint64_t count;
	cpu_set_t cpus;

	if (cli_number(&count, argument) || count > MOST_THREADS)
		return "give a number from 1 to 256, or 0 for one thread per CPU";
	if (!count && sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		count = min_u64(CPU_COUNT(&cpus), MOST_THREADS);
	*(unsigned *)target = (unsigned)count;
	return NULL;
}

const char *cli_size(void *target, const char *argument)
{
	return parse_size(argument, target) ? NULL : "expected a size, such as 512K, 64M or 2G";
}

const char *cli_duration(void *target, const char *argument)
{
	return parse_duration(argument, target) ? NULL
						: "expected a duration, such as 500ms, 10s or 5m";
}

const char *cli_real(void *target, const char *argument)
{
	return parse_real(argument, target) ? NULL : "expected a number that is not negative";
}
