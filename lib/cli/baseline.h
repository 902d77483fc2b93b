/* --baseline, for every command that compares recordings. */
#pragma once

#include "base/strlist.h"
#include "cli/options.h"

/* Adds to a strlist: a file, a folder, or what a glob that the shell did not expand matches. */
cli_parser cli_baseline;
/* Refuses standard input on both sides, and warns of operands that look meant for the baseline. */
void cli_check_baseline(const strlist *baseline, const struct cli_arguments *arguments);
