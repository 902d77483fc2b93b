/*
 * How much a share can differ between two recordings of the same program by chance alone.
 *
 * This is a one-sided test of two proportions, with samples taken as independent draws. Samples
 * are weighted by their periods, so the effective sample size falls as the periods vary more.
 */
#pragma once

#include "aggregate/profile.h"

/* The chance that noise alone exceeds the margin in any of the shares that are tested together. */
#define SIGNIFICANCE_LEVEL 0.001

/* A part of one recording's weight. */
struct share {
	struct weight part, whole;
};

/* How many standard errors make the margin, when this many shares are tested. */
double critical_value_for(size_t tests);
/* In percentage points. */
double margin_of_error(struct share a, struct share b, double critical_value);
/* The same for the parts' periods rather than their shares, each multiplied by its scale. */
double margin_of_amounts(struct share a, double scale_a, struct share b, double scale_b,
			 double critical_value);
