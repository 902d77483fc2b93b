/* The body of one record, read as each of the records that describe hardware trace. */
#include "auxtrace/info.h"
#include "stream/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const struct auxtrace_error *error)
{
	struct buffer bytes = {0};
	struct auxtrace_error again;

	encode_auxtrace_error(&bytes, error);

	struct record record = record_view(buffer_span(&bytes));

	if (!auxtrace_error_parse(&record, &again) || again.ip != error->ip ||
	    again.time != error->time || again.tid != error->tid || again.code != error->code)
		abort();
	buffer_free(&bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < RECORD_HEADER_SIZE)
		return 0;

	struct record record = record_view(span_of(data, size));
	struct auxtrace_info info = {0};
	struct auxtrace_record trace;
	struct auxtrace_error error;
	struct time_conv conv;

	if (auxtrace_info_parse(&record, &info))
		(void)time_conv_apply(&info.time, size);
	if (info.etms.count > size / (6 * sizeof(uint64_t)))
		abort();
	auxtrace_info_free(&info);
	if (time_conv_parse(&record, &conv))
		(void)time_conv_apply(&conv, UINT64_MAX);
	(void)auxtrace_parse(&record, &trace);
	if (auxtrace_error_parse(&record, &error))
		check_round_trip(&error);
	return 0;
}
