#include "report/significance.h"

#include <math.h>

/* Applies the Bonferroni correction, then finds the normal quantile by bisection. */
double critical_value_for(size_t tests)
{
	double tail = SIGNIFICANCE_LEVEL / (double)max_u64(tests, 1), low = 0, high = 16;

	while (high - low > 1e-9) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) / 2 > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* Kish's effective sample size, divided by the real one. It is 1 if all periods are equal. */
static double efficiency_of(struct weight weight)
{
	return (double)weight.period * (double)weight.period /
	       (weight.period_squares * (double)weight.samples);
}

static double fraction_of(struct share share)
{
	return (double)share.part.period / (double)share.whole.period;
}

/* The variance of a ratio of sums. It exceeds the pooled one if the part has the long periods. */
static double ratio_variance(struct share share)
{
	double p = fraction_of(share), whole = (double)share.whole.period;
	double inside = share.part.period_squares, outside = share.whole.period_squares - inside;

	return (inside * (1 - p) * (1 - p) + outside * p * p) / (whole * whole);
}

double margin_of_error(struct share a, struct share b, double critical_value)
{
	if (!a.whole.period || !b.whole.period)
		return 100;

	/* Assume the worse efficiency for both: the other may have missed long periods by luck. */
	double efficiency = fmin(efficiency_of(a.whole), efficiency_of(b.whole));
	double draws_a = efficiency * (double)a.whole.samples;
	double draws_b = efficiency * (double)b.whole.samples;
	double pooled = (fraction_of(a) * draws_a + fraction_of(b) * draws_b) / (draws_a + draws_b);
	double step = 1 / draws_a + 1 / draws_b;
	double variance = fmax(pooled * (1 - pooled) * step, ratio_variance(a) + ratio_variance(b));

	/* Half a step is Yates's correction: a share moves by whole samples. */
	return 100 * (critical_value * sqrt(fmax(variance, 0)) + step / 2);
}

/* The samples that fall in a part are counted as a Poisson process would give them. */
double margin_of_amounts(struct share a, double scale_a, struct share b, double scale_b,
			 double critical_value)
{
	double step_a = scale_a * a.whole.period_squares / (double)a.whole.period;
	double step_b = scale_b * b.whole.period_squares / (double)b.whole.period;
	double amounts = scale_a * (double)a.part.period + scale_b * (double)b.part.period;
	double variance = fmax(amounts / 2 * (step_a + step_b),
			       scale_a * scale_a * a.part.period_squares +
				       scale_b * scale_b * b.part.period_squares);

	return critical_value * sqrt(variance) + (step_a + step_b) / 2;
}
