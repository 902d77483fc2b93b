/*
 * How far apart two recordings of the same program may put one share by chance alone.
 *
 * This is a one-sided test of two proportions, with samples taken as independent draws. Samples
 * weigh their period, so a recording is worth fewer draws the more its periods vary.
 */
#pragma once

#include "aggregate/profile.h"

/* The chance that noise alone passes the bound, for any of the shares tested together. */
#define NOISE_RISK 0.001

/* A part of one recording's weight. */
struct share {
	struct weight part, whole;
};

/* How many standard errors make the bound, when this many shares are tested. */
double noise_critical_value(size_t tests);
/* In percentage points. */
double noise_bound(struct share a, struct share b, double critical_value);
