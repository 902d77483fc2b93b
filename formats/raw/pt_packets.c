/* The packets of Intel PT, through libipt's packet decoder. */
#include "base/diag.h"
#include "formats/raw/packets.h"

#ifdef HAVE_LIBIPT
#include <intel-pt.h>
#include <inttypes.h>

#include "base/text.h"

#define LOAD(name) ((__typeof__(name) *)packet_library_function("libipt.so.2", #name))

static const char *const names[] = {
	[ppt_psb] = "PSB",   [ppt_psbend] = "PSBEND",   [ppt_fup] = "FUP",
	[ppt_tip] = "TIP",   [ppt_tip_pge] = "TIP.PGE", [ppt_tip_pgd] = "TIP.PGD",
	[ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",      [ppt_mode] = "MODE",
	[ppt_pip] = "PIP",   [ppt_vmcs] = "VMCS",       [ppt_cbr] = "CBR",
	[ppt_tsc] = "TSC",   [ppt_tma] = "TMA",         [ppt_mtc] = "MTC",
	[ppt_cyc] = "CYC",   [ppt_stop] = "TraceSTOP",  [ppt_ovf] = "OVF",
	[ppt_mnt] = "MNT",   [ppt_exstop] = "EXSTOP",   [ppt_mwait] = "MWAIT",
	[ppt_pwre] = "PWRE", [ppt_pwrx] = "PWRX",       [ppt_ptw] = "PTWRITE",
	[ppt_pad] = "PAD"};

static void put_mode(const struct pt_packet_mode *mode, struct buffer *out)
{
	if (mode->leaf == pt_mol_tsx)
		text_format(out, ".TSX TXAbort:%d InTX:%d", mode->bits.tsx.abrt,
			    mode->bits.tsx.intx);
	else
		text_format(out, ".Exec %d",
			    mode->bits.exec.csl   ? 64
			    : mode->bits.exec.csd ? 32
						  : 16);
}

static void put_number(uint64_t number, struct buffer *out)
{
	buffer_put_string(out, " 0x");
	text_hex(out, number, 0);
}

static void put_fields(const struct pt_packet *packet, struct buffer *out)
{
	const __typeof__(packet->payload) *fields = &packet->payload;

	switch (packet->type) {
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		if (fields->ip.ipc == pt_ipc_suppressed)
			buffer_put_string(out, " no ip");
		else
			put_number(fields->ip.ip, out);
		break;
	case ppt_tnt_8:
	case ppt_tnt_64:
		buffer_put_byte(out, ' ');
		for (unsigned bit = fields->tnt.bit_size; bit--;)
			buffer_put_byte(out, fields->tnt.payload >> bit & 1 ? 'T' : 'N');
		text_format(out, " (%d)", fields->tnt.bit_size);
		break;
	case ppt_mode:
		put_mode(&fields->mode, out);
		break;
	case ppt_pip:
		/* perf shows the packet's field, which holds CR3 from bit 5 up. */
		text_format(out, " 0x%" PRIx64 " (NR=%d)", fields->pip.cr3 >> 5, fields->pip.nr);
		break;
	case ppt_tma:
		text_format(out, " CTC 0x%x FC 0x%x", fields->tma.ctc, fields->tma.fc);
		break;
	case ppt_cbr:
		put_number(fields->cbr.ratio, out);
		break;
	case ppt_mtc:
		put_number(fields->mtc.ctc, out);
		break;
	case ppt_tsc:
		put_number(fields->tsc.tsc, out);
		break;
	case ppt_cyc:
		put_number(fields->cyc.value, out);
		break;
	case ppt_vmcs:
		put_number(fields->vmcs.base, out);
		break;
	case ppt_mnt:
		put_number(fields->mnt.payload, out);
		break;
	case ppt_exstop:
		text_format(out, " IP:%d", fields->exstop.ip);
		break;
	case ppt_ptw:
		text_format(out, " 0x%" PRIx64 " IP:%d", fields->ptw.payload, fields->ptw.ip);
		break;
	case ppt_mwait:
		text_format(out, " Hints 0x%x Extensions 0x%x", fields->mwait.hints,
			    fields->mwait.ext);
		break;
	case ppt_pwre:
		text_format(out, " HW:%d CState:%d Sub-CState:%d", fields->pwre.hw,
			    fields->pwre.state, fields->pwre.sub_state);
		break;
	case ppt_pwrx:
		text_format(out, " Last CState:%d Deepest CState:%d Wake Reason 0x%x",
			    fields->pwrx.last, fields->pwrx.deepest,
			    fields->pwrx.interrupt | fields->pwrx.store << 2 |
				    fields->pwrx.autonomous << 3);
		break;
	default:
		break;
	}
}

void pt_dump_payload(struct output *output, struct span payload)
{
	__typeof__(pt_pkt_next) *next = payload.size ? LOAD(pt_pkt_next) : NULL;

	if (!next)
		return;

	__typeof__(pt_pkt_sync_set) *seek = LOAD(pt_pkt_sync_set);
	struct pt_packet_decoder *decoder = LOAD(pt_pkt_alloc_decoder)(
		&(struct pt_config){.size = sizeof(struct pt_config),
				    .begin = (uint8_t *)payload.data,
				    .end = (uint8_t *)payload.data + payload.size});

	text_format(&output->buffer, ".\n. ... Intel Processor Trace data: size %zu bytes\n",
		    payload.size);
	for (size_t start = 0, end; decoder && start < payload.size; start = end) {
		struct pt_packet packet;
		bool is_good = seek(decoder, start) >= 0 &&
			       next(decoder, &packet, sizeof(packet)) > 0 &&
			       packet.type < ARRAY_SIZE(names) && names[packet.type];

		end = start + (is_good ? packet.size : 1);
		/* As in perf, a line takes in the padding that follows, up to eight bytes. */
		while (is_good && end - start < 8 && end < payload.size && !payload.data[end])
			end++;
		packet_dump_bytes(output, payload, start, end,
				  is_good ? names[packet.type] : "Bad packet!");
		if (is_good)
			put_fields(&packet, &output->buffer);
		buffer_put_byte(&output->buffer, '\n');
	}
	LOAD(pt_pkt_free_decoder)(decoder);
}
#else
void pt_dump_payload(struct output *output, struct span payload)
{
	(void)output, (void)payload;
	diag_repeated("the packets of Intel PT are not shown: this pdump was built without libipt");
}
#endif
