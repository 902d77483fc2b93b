/* The margin of error against published quantiles and against seeded simulations. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "report/significance.h"
#include "report/spread.h"

#define TRIALS 4000

struct workload {
	unsigned samples;
	double chance;        /* that a sample is in the part */
	uint64_t part_period; /* the other samples have 1 */
};

static struct share draw(const struct workload *workload, unsigned short seed[3])
{
	struct share share = {0};

	for (unsigned i = 0; i < workload->samples; i++) {
		bool inside = erand48(seed) < workload->chance;
		uint64_t period = inside ? workload->part_period : 1;
		struct weight weight = {1, period, (double)(period * period), period};

		weight_add(&share.whole, weight);
		if (inside)
			weight_add(&share.part, weight);
	}
	return share;
}

static unsigned count_alarms(struct workload before, struct workload after, unsigned trials)
{
	unsigned short seed[3] = {1, 2, 3};
	double critical_value = critical_value_for(1);
	unsigned alarms = 0;

	for (unsigned i = 0; i < trials; i++) {
		struct share a = draw(&before, seed), b = draw(&after, seed);
		double growth = percent_of(b.part.period, b.whole.period) -
				percent_of(a.part.period, a.whole.period);

		alarms += growth > margin_of_error(a, b, critical_value);
	}
	return alarms;
}

static void critical_values_are_normal_quantiles(void **state)
{
	(void)state;
	assert_float_equal(critical_value_for(1), 3.0902, 1e-4);
	assert_float_equal(critical_value_for(2), 3.2905, 1e-4);
	assert_float_equal(critical_value_for(10), 3.7190, 1e-4);
}

static void critical_values_of_runs_are_student_quantiles(void **state)
{
	(void)state;
	assert_float_equal(student_critical_value(3, 1), 31.821, 1e-3);
	assert_float_equal(student_critical_value(4, 1), 6.965, 1e-3);
	assert_float_equal(student_critical_value(7, 2), 4.032, 1e-3);
	assert_float_equal(student_critical_value(10, 1), 2.896, 1e-3);
}

static void equal_workloads_seldom_alarm(void **state)
{
	static const struct workload pairs[][2] = {
		{{5, 0.5, 1}, {5, 0.5, 1}},         {{300, 0.25, 1}, {300, 0.25, 1}},
		{{500, 0.02, 1}, {20, 0.02, 1}},    {{20, 0.9, 1}, {500, 0.9, 1}},
		{{300, 0.05, 20}, {300, 0.05, 20}}, {{300, 0.01, 500}, {300, 0.01, 500}},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		assert_in_range(count_alarms(pairs[i][0], pairs[i][1], TRIALS), 0,
				3 * SIGNIFICANCE_LEVEL * TRIALS);
}

static void a_real_growth_alarms(void **state)
{
	(void)state;
	assert_int_equal(count_alarms((struct workload){1000, 0.25, 1},
				      (struct workload){1000, 0.40, 1}, 500),
			 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_are_normal_quantiles),
		cmocka_unit_test(critical_values_of_runs_are_student_quantiles),
		cmocka_unit_test(equal_workloads_seldom_alarm),
		cmocka_unit_test(a_real_growth_alarms),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
