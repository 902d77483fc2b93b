/*
 * The options that say where names come from, the same in every command that resolves them.
 */
#pragma once

#include "cli/options.h"
#include "sym/resolver.h"

/* The rows for a struct guest_options, which the recorder has too. */
/* clang-format off */
#define CLI_GUEST_OPTIONS(guests) \
	{0, "guestmount", "DIR", cli_string, &(guests).mount, \
	 "find each guest's files under DIR/PID"}, \
	{0, "guestkallsyms", "FILE", cli_string, &(guests).kallsyms, \
	 "a copy of the guest's /proc/kallsyms"}, \
	{0, "guestmodules", "FILE", cli_string, &(guests).modules, \
	 "a copy of the guest's /proc/modules"}, \
	{0, "guestvmlinux", "FILE", cli_string, &(guests).vmlinux, "the guest's kernel image"}
/* clang-format on */

/* A table for cli_command.more_options that fills in `options`. Only one exists at a time. */
const struct cli_option *cli_name_options(struct resolver_options *options);
