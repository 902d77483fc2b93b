/*
 * The options that say where names come from, the same in every command that resolves them.
 */
#pragma once

#include "cli/options.h"
#include "sym/resolver.h"

/* A table for cli_command.more_options that fills in `options`. Only one exists at a time. */
const struct cli_option *cli_name_options(struct resolver_options *options);
