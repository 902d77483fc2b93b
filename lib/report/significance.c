#include "report/significance.h"

#include <math.h>

/* Bonferroni's split of the risk, and the normal quantile for it by bisection. */
double noise_critical_value(size_t tests)
{
	double tail = NOISE_RISK / (double)max_u64(tests, 1), low = 0, high = 16;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* The draws that a sample is worth, by Kish's effective sample size: 1 if periods are equal. */
static double evenness_of(struct weight weight)
{
	return (double)weight.period * (double)weight.period /
	       (weight.period_squares * (double)weight.samples);
}

static double fraction_of(struct share share)
{
	return (double)share.part.period / (double)share.whole.period;
}

/* The variance of a ratio of sums, which is the larger where the part has the heavy samples. */
static double ratio_variance(struct share share)
{
	double p = fraction_of(share), whole = (double)share.whole.period;
	double inside = share.part.period_squares, outside = share.whole.period_squares - inside;

	return (inside * (1 - p) * (1 - p) + outside * p * p) / (whole * whole);
}

double noise_bound(struct share a, struct share b, double critical_value)
{
	if (!a.whole.period || !b.whole.period)
		return 100;

	/* If the two are alike, the more even one has only happened to miss the heavy samples. */
	double evenness = fmin(evenness_of(a.whole), evenness_of(b.whole));
	double draws_a = evenness * (double)a.whole.samples;
	double draws_b = evenness * (double)b.whole.samples;
	double pooled = (fraction_of(a) * draws_a + fraction_of(b) * draws_b) / (draws_a + draws_b);
	double step = 1 / draws_a + 1 / draws_b;
	double variance = fmax(pooled * (1 - pooled) * step, ratio_variance(a) + ratio_variance(b));

	/* Half a step is Yates's correction: a share moves by whole samples. */
	return 100 * (critical_value * sqrt(fmax(variance, 0)) + step / 2);
}
