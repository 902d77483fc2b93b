#include "report/spread.h"

#include <math.h>

/* Welford's method, which keeps its precision when the values are large and close. */
void series_add(struct series *series, double value)
{
	double distance = value - series->mean;

	series->least = series->count ? fmin(series->least, value) : value;
	series->most = series->count ? fmax(series->most, value) : value;
	series->mean += distance / (double)++series->count;
	series->squares += distance * (value - series->mean);
}

/* The upper tail of Student's distribution, which is a finite sum for whole degrees of freedom. */
static double student_tail(double t, size_t degrees)
{
	double angle = atan(t / sqrt((double)degrees)), cosine = cos(angle);
	double term = degrees % 2 ? cosine : 1, sum = 0;

	for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
	}
	return (1 - (degrees % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum)) / 2;
}

double student_critical_value(size_t runs, size_t tests)
{
	double tail = SPREAD_LEVEL / (double)max_u64(tests, 1), low = 0, high = 1e9;

	if (runs <= 2)
		return 0;
	while (high - low > 1e-6) {
		double middle = (low + high) / 2;

		if (student_tail(middle, runs - 2) > tail)
			low = middle;
		else
			high = middle;
	}
	return high;
}

double spread_margin(const struct series *a, const struct series *b, double critical_value)
{
	if (!a->count || !b->count || a->count + b->count <= 2)
		return 0;

	double variance = (a->squares + b->squares) / (double)(a->count + b->count - 2);

	return critical_value * sqrt(variance * (1 / (double)a->count + 1 / (double)b->count));
}

double certain_growth(const struct series *a, const struct series *b)
{
	double chance = 1;

	for (size_t i = 1; i <= a->count; i++)
		chance *= (double)i / (double)(b->count + i);
	return chance <= SPREAD_LEVEL ? fmax(b->least - a->most, 0) : 0;
}
