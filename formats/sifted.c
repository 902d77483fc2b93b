#include "formats/sifted.h"

#include "select/sample_filter.h"

struct sifted {
	struct format format;
	struct format *inner;
	struct sieve *sieve;
};

static struct sifted *sifted_of(struct format *format)
{
	return container_of(format, struct sifted, format);
}

static void begin_stream(struct format *format)
{
	struct format *inner = sifted_of(format)->inner;

	if (inner->begin_stream)
		inner->begin_stream(inner);
}

static void end_stream(struct format *format)
{
	struct sifted *sifted = sifted_of(format);

	(void)sieve_end_stream(sifted->sieve);
	if (sifted->inner->end_stream)
		sifted->inner->end_stream(sifted->inner);
}

static void take_step(struct format *format, const struct step *step)
{
	struct sifted *sifted = sifted_of(format);

	if (step->record.type != PERF_RECORD_SAMPLE || sieve_matches(sifted->sieve, step))
		sifted->inner->step(sifted->inner, step);
}

static void finish(struct format *format)
{
	struct sifted *sifted = sifted_of(format);

	sifted->inner->finish(sifted->inner);
	sieve_destroy(sifted->sieve);
	free(sifted);
}

struct format *sifted_format_create(struct session *session, const struct criteria *criteria,
				    struct format *inner)
{
	struct sifted *sifted = memory_new(struct sifted);

	*sifted = (struct sifted){{begin_stream, end_stream, take_step, finish},
				  inner,
				  sieve_create(criteria, session)};
	return &sifted->format;
}
