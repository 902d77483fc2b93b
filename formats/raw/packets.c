#include "formats/raw/packets.h"

#include <endian.h>
#include <inttypes.h>

#include "auxtrace/cpumsf_page.h"
#include "auxtrace/ptt_entry.h"
#include "auxtrace/spe_packet.h"
#include "base/diag.h"
#include "base/library.h"
#include "base/text.h"
#include "stream/feature.h"

#define BYTES_PER_LINE 16
#define BTS_PREDICTED 0x10

void *packet_library_function(const char *library, const char *name)
{
	void *function = library_function(library, name);

	if (!function)
		diag_repeated("cannot show the packets of hardware trace: %s", library_error());
	return function;
}

void packet_dump_bytes(struct output *output, struct span payload, size_t start, size_t end,
		       const char *name)
{
	struct buffer *out = &output->buffer;

	for (; start < end; start += BYTES_PER_LINE) {
		size_t size = min_u64(end - start, BYTES_PER_LINE);

		output_flush_if_full(output);
		buffer_put_string(out, ".  ");
		text_hex_zeros(out, start, 8);
		buffer_put_string(out, ": ");
		for (size_t i = 0; i < size; i++) {
			buffer_put_byte(out, ' ');
			text_hex_zeros(out, payload.data[start + i], 2);
		}
		buffer_fill(out, ' ', 3 * (BYTES_PER_LINE - size) + 1);
		buffer_put_string(out, name);
		if (start + size < end)
			buffer_put_byte(out, '\n');
	}
}

static void dump_bts(struct output *output, struct span payload)
{
	text_format(&output->buffer, ".\n. ... Intel BTS data: size %zu bytes\n", payload.size);
	for (struct cursor trace = cursor_over(payload); cursor_left(&trace);) {
		size_t start = payload.size - cursor_left(&trace);
		uint64_t from = le64toh(cursor_u64(&trace)), to = le64toh(cursor_u64(&trace));
		bool predicted = le64toh(cursor_u64(&trace)) & BTS_PREDICTED;

		text_format(&output->buffer, ".  %08zx:  ", start);
		if (trace.failed)
			buffer_put_string(&output->buffer, "Bad packet!\n");
		else
			text_format(&output->buffer, "%" PRIx64 " -> %" PRIx64 " %s\n", from, to,
				    predicted ? "pred" : "miss");
		output_flush_if_full(output);
	}
}

static void put_spe_address(const struct spe_packet *packet, struct buffer *out)
{
	static const char *const names[] = {"PC", "TGT", "VA", "PA", "PBT"};
	uint64_t payload = packet->payload;
	unsigned index = packet->index;

	if (index >= SPE_ADDRESSES)
		text_format(out, "ADDRESS 0x%" PRIx64 " (%u)", payload, index);
	else if (index == SPE_ADDRESS_VIRTUAL)
		text_format(out, "VA 0x%" PRIx64, payload);
	else if (index == SPE_ADDRESS_PHYSICAL)
		text_format(out, "PA 0x%" PRIx64 " ns=%d ch=%d pat=%x", spe_address_bits(payload),
			    (int)(payload >> 63), (int)(payload >> 62 & 1),
			    (unsigned)(payload >> 56 & 15));
	else
		text_format(out, "%s 0x%" PRIx64 " el%u ns=%d", names[index],
			    spe_address_bits(payload), spe_exception_level(payload),
			    (int)(payload >> 63));
}

static void put_spe_operation(unsigned class, unsigned bits, struct buffer *out)
{
	if (class == SPE_CLASS_BRANCH && bits < 4)
		text_format(out, "B%s%s", bits & SPE_CONDITIONAL ? " COND" : "",
			    bits & SPE_INDIRECT ? " IND" : "");
	else if (class == SPE_CLASS_LOAD_STORE)
		text_format(out, bits < 2 ? "%s GP-REG" : "%s subclass 0x%x",
			    bits & SPE_STORE ? "ST" : "LD", bits);
	else if (class == SPE_CLASS_OTHER && bits < 2)
		text_format(out, "OTHER %s", bits ? "COND-SELECT" : "INSN-OTHER");
	else
		text_format(out, "OPERATION class %u subclass 0x%x", class, bits);
}

static void put_spe_events(uint64_t events, struct buffer *out)
{
	static const char *const names[64] = {"EXCEPTION-GEN",
					      "RETIRED",
					      "L1D-ACCESS",
					      "L1D-REFILL",
					      "TLB-ACCESS",
					      "TLB-REFILL",
					      "NOT-TAKEN",
					      "MISPRED",
					      "LLC-ACCESS",
					      "LLC-REFILL",
					      "REMOTE-ACCESS",
					      "ALIGNMENT",
					      [17] = "SVE-PARTIAL-PRED",
					      "SVE-EMPTY-PRED"};

	buffer_put_string(out, "EV");
	for (; events; events &= events - 1) {
		int bit = __builtin_ctzll(events);

		if (names[bit])
			text_format(out, " %s", names[bit]);
		else
			text_format(out, " BIT-%d", bit);
	}
}

static void put_spe_packet(const struct spe_packet *packet, struct buffer *out)
{
	static const char *const counters[] = {"TOT", "ISSUE", "XLAT"};

	if (packet->type == SPE_ADDRESS)
		put_spe_address(packet, out);
	else if (packet->type == SPE_OPERATION)
		put_spe_operation(packet->index, (unsigned)packet->payload, out);
	else if (packet->type == SPE_EVENTS)
		put_spe_events(packet->payload, out);
	else if (packet->type == SPE_COUNTER)
		text_format(out, "LAT %" PRIu64 " %s", packet->payload,
			    packet->index < SPE_COUNTERS ? counters[packet->index] : "OTHER");
	else if (packet->type == SPE_CONTEXT)
		text_format(out, "CONTEXT 0x%" PRIx64 " el%u", packet->payload, packet->index + 1);
	else if (packet->type == SPE_TIMESTAMP || packet->type == SPE_DATA_SOURCE)
		text_format(out, "%s %" PRIu64,
			    packet->type == SPE_TIMESTAMP ? "TS" : "DATA-SOURCE", packet->payload);
	else if (packet->type != SPE_PAD)
		buffer_put_string(out, packet->type == SPE_END ? "END" : "Bad packet!");
}

static void dump_spe(struct output *output, struct span payload)
{
	struct cursor trace = cursor_over(payload);
	struct spe_packet packet;

	text_format(&output->buffer, ".\n. ... ARM SPE data: size %#zx bytes\n", payload.size);
	for (size_t start = 0, end; spe_packet_next(&trace, &packet); start = end) {
		end = payload.size - cursor_left(&trace);
		packet_dump_bytes(output, payload, start, end, packet.type == SPE_PAD ? "PAD" : "");
		put_spe_packet(&packet, &output->buffer);
		buffer_put_byte(&output->buffer, '\n');
	}
}

static void dump_cpumsf_page(struct cpumsf_page *page, size_t start, struct buffer *out)
{
	for (struct cpumsf_entry entry; cpumsf_entry_next(page, &entry);)
		text_format(out,
			    "    [%#08zx] Basic   Def:%04x Inst:%#04x %c%c%c%c AS:%d ASN:%#04x "
			    "IA:%#018" PRIx64 "\n\t\tCL:%d HPP:%#018" PRIx64 " GPP:%#018" PRIx64
			    "\n"
			    "    [%#08zx] Diag    Def:%04x\n",
			    start + entry.offset, entry.format, entry.instructions,
			    entry.translating ? 'T' : ' ', entry.waiting ? 'W' : ' ',
			    entry.user_mode ? 'P' : ' ', entry.invalid ? 'I' : ' ',
			    entry.address_space, entry.primary_asn, entry.ip, entry.level,
			    entry.host_parameter, entry.guest_parameter,
			    start + entry.offset + page->basic_size, entry.diagnostic_format);
	text_format(out,
		    "    [%#08zx] Trailer %c%c%c bsdes:%u dsdes:%u Overflow:%" PRIu64
		    " Time:%#" PRIx64 "\n\t\tC:%d TOD:%#" PRIx64 "\n",
		    start + CPUMSF_TRAILER_OFFSET, page->full ? 'F' : ' ', page->alert ? 'A' : ' ',
		    page->long_timestamp ? 'T' : ' ', page->basic_size, page->diagnostic_size,
		    page->lost, page->timestamp, page->has_clock_base, page->clock_base);
}

static void dump_cpumsf(struct output *output, const struct stream_header *header,
			struct span payload)
{
	struct cursor trace = cursor_over(payload),
		      feature = cursor_over(header->features[FEATURE_CPUID]);
	char *cpuid = memory_copy(feature_read_string(&feature));
	struct cpumsf_page page;

	text_format(&output->buffer, ".\n. ... s390 AUX data: size %zu bytes\n", payload.size);
	for (size_t start = 0; cursor_left(&trace); start += CPUMSF_PAGE_SIZE) {
		if (cpumsf_page_next(&trace, cpuid, &page))
			dump_cpumsf_page(&page, start, &output->buffer);
		else
			text_format(&output->buffer, "    [%#08zx] Bad page!\n", start);
		output_flush_if_full(output);
	}
	free(cpuid);
}

static void put_ptt_word(struct output *output, struct span payload, size_t start, const char *name)
{
	packet_dump_bytes(output, payload, start, start + sizeof(uint32_t), name);
	buffer_put_byte(&output->buffer, '\n');
}

static void dump_ptt(struct output *output, struct span payload)
{
	static const char *const words[] = {NULL,         "Prefix",     "Header DW0", "Header DW1",
					    "Header DW2", "Header DW3", NULL,         "Time"};
	struct cursor trace = cursor_over(payload);
	bool is_long = ptt_is_long(payload);
	struct ptt_entry entry;
	size_t start = 0;

	text_format(&output->buffer, ".\n. ... HISI PTT data: size %zu bytes\n", payload.size);
	for (; ptt_entry_next(&trace, is_long, &entry);
	     start = payload.size - cursor_left(&trace)) {
		if (!is_long) {
			packet_dump_bytes(output, payload, start, start + sizeof(uint32_t), "");
			text_format(&output->buffer,
				    "Format %x Type %x T9 %x T8 %x TH %x SO %x Length %x Time %x\n",
				    entry.format, entry.type, entry.t9, entry.t8, entry.th,
				    entry.so, entry.length, entry.time);
		}
		for (size_t i = 1; i < (is_long ? 8 : 4); i++) {
			if (words[is_long ? i : i + 2])
				put_ptt_word(output, payload, start + i * sizeof(uint32_t),
					     words[is_long ? i : i + 2]);
		}
	}
	if (start < payload.size)
		text_format(&output->buffer, ".  %08zx:  Bad packet!\n", start);
}

void packet_dump_take(struct packet_dump *dump, const struct stream_header *header,
		      const struct step *step)
{
	const struct record *record = &step->record;
	uint32_t kind = dump->info.kind;

	if (record->type == RECORD_AUXTRACE_INFO) {
		packet_dump_end_stream(dump);
		if (!auxtrace_info_parse(record, &dump->info))
			packet_dump_end_stream(dump);
	} else if (kind == AUXTRACE_CORESIGHT) {
		coresight_dump_take(dump, step);
	} else if (record->type != RECORD_AUXTRACE) {
		return;
	} else if (kind == AUXTRACE_INTEL_PT) {
		pt_dump_payload(dump->output, record->payload);
	} else if (kind == AUXTRACE_INTEL_BTS) {
		dump_bts(dump->output, record->payload);
	} else if (kind == AUXTRACE_ARM_SPE) {
		dump_spe(dump->output, record->payload);
	} else if (kind == AUXTRACE_S390_CPUMSF) {
		dump_cpumsf(dump->output, header, record->payload);
	} else if (kind == AUXTRACE_HISI_PTT) {
		dump_ptt(dump->output, record->payload);
	}
}

void packet_dump_end_stream(struct packet_dump *dump)
{
	coresight_dump_end(dump);
	auxtrace_info_free(&dump->info);
	dump->info = (struct auxtrace_info){0};
}
