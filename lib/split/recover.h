/*
 * Turns the drafts that killed runs of psplit left behind into pieces.
 *
 * The verified records of a draft are sealed anew, and the result replaces the draft before it gets
 * its name. So however this is interrupted, each sample is in exactly one file.
 */
#pragma once

#include "split/options.h"

void recover_drafts(const struct split_options *options);
