/* Prints the type, config and config1 that libpfm4 gives each event. Usage: pfm_encode NAME... */
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>

int main(int argc, char **argv)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	for (int i = 1; i < argc; i++) {
		struct perf_event_attr attr = {.size = sizeof(attr)};
		pfm_perf_encode_arg_t argument = {.attr = &attr, .size = sizeof(argument)};

		if (pfm_get_os_event_encoding(argv[i], PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					      &argument) != PFM_SUCCESS)
			return 1;
		printf("%u %#" PRIx64 " %#" PRIx64 "\n", attr.type, (uint64_t)attr.config,
		       (uint64_t)attr.config1);
	}
	return 0;
}
