#include "cli/names.h"

const struct cli_option *cli_name_options(struct resolver_options *options)
{
	const struct cli_option table[] = {
		{0, "symfs", "DIR", cli_string, &options->symfs, "look for binaries under DIR"},
		{0, "kallsyms", "FILE", cli_string, &options->kallsyms,
		 "take kernel names from this kallsyms file"},
		{'k', "vmlinux", "FILE", cli_string, &options->vmlinux,
		 "take kernel names from this kernel image"},
		CLI_GUEST_OPTIONS(options->guests),
		{0, "buildid-dir", "DIR", cli_string, &options->buildid_dir,
		 "perf's build-id cache (default ~/.debug)"},
		{0, "debuginfod", NULL, cli_flag, &options->debuginfod,
		 "fetch missing files from the servers in DEBUGINFOD_URLS"},
		{0, "no-demangle", NULL, cli_flag, &options->no_demangle,
		 "keep C++ and Rust names mangled"},
		{0},
	};
	static struct cli_option kept[ARRAY_SIZE(table)];

	return memcpy(kept, table, sizeof(table));
}
