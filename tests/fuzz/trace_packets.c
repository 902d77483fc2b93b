/* One payload, read as Arm SPE, as s390 cpumsf and as HiSilicon PTT. */
#include <stdlib.h>

#include "auxtrace/cpumsf_page.h"
#include "auxtrace/ptt_entry.h"
#include "auxtrace/spe_packet.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_spe(struct span payload)
{
	struct cursor packets = cursor_over(payload), records = packets;
	struct spe_packet packet;
	struct spe_record record;
	size_t packet_count = 0, record_count = 0;

	while (spe_packet_next(&packets, &packet))
		packet_count++;
	while (spe_record_next(&records, &record) != SPE_FINISHED)
		record_count++;
	if (record_count > packet_count || packet_count > payload.size || cursor_left(&records))
		abort();
}

static void read_cpumsf(struct span payload)
{
	struct cpumsf_page page;
	struct cpumsf_entry entry;

	for (struct cursor trace = cursor_over(payload); cursor_left(&trace);) {
		if (!cpumsf_page_next(&trace, "IBM,2964,702", &page))
			continue;
		(void)cpumsf_page_time(&page);
		while (cpumsf_entry_next(&page, &entry)) {
			if (entry.offset + page.basic_size + page.diagnostic_size >
			    CPUMSF_TRAILER_OFFSET)
				abort();
		}
	}
}

static void read_ptt(struct span payload)
{
	struct cursor trace = cursor_over(payload);
	struct ptt_entry entry;
	bool is_long = ptt_is_long(payload);
	size_t count = 0;

	while (ptt_entry_next(&trace, is_long, &entry))
		count++;
	if (count != payload.size / (is_long ? 32 : 16))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_spe(span_of(data, size));
	read_cpumsf(span_of(data, size));
	read_ptt(span_of(data, size));
	return 0;
}
