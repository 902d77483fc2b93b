/*
 * How much a mean can differ between two sets of repeated runs by chance alone, judged by how much
 * the runs of each set differ among themselves. This is Student's one-sided test with pooled
 * variance. It complements significance.h, which knows only the error of sampling.
 */
#pragma once

#include "base/common.h"

/* Higher than SIGNIFICANCE_LEVEL, at which a handful of runs could show almost nothing. */
#define SPREAD_LEVEL 0.01

/* One measure over the runs of one side. A zeroed series is empty. */
struct series {
	size_t count;
	double mean, squares; /* `squares` is the sum of the squared distances from the mean */
	double least, most;
};

void series_add(struct series *series, double value);
/* How many standard errors make the margin, for this many runs on both sides together. */
double student_critical_value(size_t runs, size_t tests);
/* In the unit of the values; 0 if each side has only one run. */
double spread_margin(const struct series *a, const struct series *b, double critical_value);
/*
 * How far every run of `b` lies above every run of `a`, if there are so many that chance does not
 * explain such an order; else 0. One run that was disturbed widens the margin, but not this.
 */
double certain_growth(const struct series *a, const struct series *b);
