/*
 * Intel PT. libipt parses the packets, and pt_walk.c follows the code along them.
 *
 * libipt's own flow decoders need a ring's whole trace in memory and its code in named files, and
 * they do not count cycles.
 */
#include "base/diag.h"
#include "decode/pt_clock.h"
#include "decode/pt_walk.h"

#define PSB_SIZE 16
#define EXTENDED_OPCODE_SIZE 2
#define CONFIG_EVENT_TRACE (1ULL << 31)
#define TYPE_SYNTHESIZED 0x80000000
#define FLOW_PACKETS                                                                               \
	(1 << ppt_psb | 1 << ppt_ovf | 1 << ppt_fup | 1 << ppt_tip | 1 << ppt_tip_pge |            \
	 1 << ppt_tip_pgd | 1 << ppt_tnt_8 | 1 << ppt_tnt_64)

/* The events whose samples have RAW data in perf's layout. The numbers are their configs. */
enum extra {
	EXTRA_PTWRITE,
	EXTRA_MWAIT,
	EXTRA_PWRE,
	EXTRA_EXSTOP,
	EXTRA_PWRX,
	EXTRA_CBR,
	EXTRA_PSB,
	EXTRAS
};

/* What the next FUP packet gives the address of. */
enum fup_use {
	FUP_INTERRUPT,
	FUP_ABORT,
	FUP_TRANSACTION,
	FUP_PTWRITE,
	FUP_EXSTOP,
	FUP_RESUME,
};

struct pt_shared {
	struct flows flows;
	const struct event *extras[EXTRAS];
	bool saw_guest;
	struct pt_blocks blocks;
};

struct pt {
	struct pt_walk walk;
	struct pt_clock clock;
	struct pt_shared *shared;
	struct trace_ring *ring;
	struct pt_packet_decoder *packets; /* over the ring's window, or NULL */
	unsigned quick;
	bool synced, in_psb, in_guest;
	bool may_defer; /* the last TNT packet was full, so the next TIP may belong within it */
	uint64_t last_ip;
	unsigned next_bits; /* the mode from the next IP packet on */
	enum fup_use fup_use;
	uint32_t async_flags; /* of a branch whose FUP has come but not its TIP, or 0 */
	uint64_t fup_ip;
	uint64_t psb_offset, ptwrite_value;
	uint8_t sampled_ratio;
};

static void sample_extra(struct pt *pt, enum extra which, uint64_t ip, uint32_t first,
			 uint64_t rest)
{
	uint8_t raw[sizeof(first) + sizeof(rest)];

	store_u32(raw, first);
	store_u64(raw + sizeof(first), rest);
	flow_sample_raw(&pt->walk.flow, pt->shared->extras[which], ip,
			span_of(raw, which == EXTRA_EXSTOP ? sizeof(first) : sizeof(raw)));
}

static uint64_t known_ip(const struct pt *pt)
{
	return pt->walk.has_ip ? pt->walk.ip : 0;
}

static void sample_frequency(struct pt *pt, uint64_t ip)
{
	const struct auxtrace_info *info = &pt->shared->flows.decoding->info;
	uint32_t ratio = pt->clock.core_bus_ratio, nominal = info->pt.max_non_turbo_ratio;
	uint32_t words[2] = {0};

	if (ratio == pt->sampled_ratio)
		return;
	pt->sampled_ratio = (uint8_t)ratio;
	if (nominal && info->time.mult) /* in kHz */
		words[0] = (uint32_t)((NS_PER_MS << info->time.shift) / info->time.mult / nominal *
				      ratio);
	sample_extra(pt, EXTRA_CBR, ip, ratio | nominal << 16, load_u64(words));
}

/* The samples of power events hold the packet's payload as it is. */
static void sample_power(struct pt *pt, enum extra which, const struct pt_packet *packet)
{
	const uint8_t *bytes = pt->ring->window.data + pt->ring->at;
	uint64_t payload = 0;

	for (size_t i = packet->size; i-- > EXTENDED_OPCODE_SIZE;)
		payload = payload << 8 | bytes[i];
	sample_extra(pt, which, known_ip(pt), 0, payload);
}

/* 0 if the packet has no address. */
static uint64_t read_ip(struct pt *pt, const struct pt_packet_ip *packet)
{
	uint64_t kept = 0, ip = packet->ip;

	switch (packet->ipc) {
	case pt_ipc_suppressed:
		return 0;
	case pt_ipc_update_16:
		kept = UINT64_MAX << 16;
		break;
	case pt_ipc_update_32:
		kept = UINT64_MAX << 32;
		break;
	case pt_ipc_update_48:
		kept = UINT64_MAX << 48;
		break;
	case pt_ipc_sext_48:
		ip |= ip >> 47 & 1 ? UINT64_MAX << 48 : 0;
		break;
	case pt_ipc_full:
		break;
	}
	return pt->last_ip = (pt->last_ip & kept) | ip;
}

/* Without the code, each address in a packet is all that is known of the instructions. */
static void sample_quickly(struct pt *pt, uint64_t ip)
{
	if (ip && !pt->in_guest && (pt->quick == 1 || (pt->quick && pt->in_psb)))
		flow_sample(&pt->walk.flow, FLOW_INSTRUCTIONS, &(struct insn){.ip = ip}, 0);
}

/* Starts to follow the code at `ip`, unless the code is still missing. */
static void resume(struct pt *pt, uint64_t ip)
{
	struct pt_walk *walk = &pt->walk;

	walk->bits = pt->next_bits;
	if (ip && !pt->quick && !pt->in_guest &&
	    (!walk->lacks_code || pt_blocks_find(walk->blocks, &walk->flow, ip, walk->bits)))
		pt_walk_start(walk, ip);
}

/* The TIP or TIP.PGD that completes a FUP. */
static void take_async(struct pt *pt, uint32_t flags, uint64_t target)
{
	struct insn insn = {.ip = pt->fup_ip, .flags = flags};

	pt->async_flags = 0;
	if (!pt->walk.has_ip && (pt->quick != 1 || pt->in_guest))
		return;
	if (flags & BRANCH_FLAG_TX_ABORT)
		flow_sample(&pt->walk.flow, FLOW_TRANSACTIONS, &insn, target);
	flow_branch(&pt->walk.flow, &insn, target, insn.ip);
	pt->walk.ip = target;
}

static void take_tip(struct pt *pt, uint64_t ip)
{
	struct pt_walk *walk = &pt->walk;
	bool is_async = pt->async_flags;

	if (is_async)
		take_async(pt, pt->async_flags, ip);
	else if (ip)
		pt_walk_tip(walk, ip, pt->next_bits);
	else if (walk->has_ip)
		pt_walk_fail(walk, TRACE_ERROR_BAD_PACKET);
	walk->bits = pt->next_bits;
	if (!walk->has_ip && walk->lacks_code && (is_async || !pt->may_defer))
		resume(pt, ip);
}

static void take_enable(struct pt *pt, uint64_t ip)
{
	if (pt->walk.has_ip)
		pt_walk_fail(&pt->walk, TRACE_ERROR_MISMATCH);
	if (pt->quick == 1 && !pt->in_guest)
		flow_begin(&pt->walk.flow, ip);
	pt->walk.lacks_code = false;
	pt->async_flags = 0;
	resume(pt, ip);
}

static void take_disable(struct pt *pt, uint64_t ip)
{
	if (pt->async_flags)
		take_async(pt,
			   (pt->async_flags & (BRANCH_FLAG_ASYNC | BRANCH_FLAG_TX_ABORT)) |
				   FLOW_END,
			   0);
	else
		pt_walk_leave(&pt->walk, ip);
	pt->walk.has_ip = false;
}

/* The next packet of one of these types, without using it. At the window's end it is another. */
static struct pt_packet peek_packet(struct pt *pt, uint64_t types)
{
	struct pt_packet packet = {0};
	uint64_t offset = 0;

	(void)pt_pkt_get_offset(pt->packets, &offset);
	while (pt_pkt_next(pt->packets, &packet, sizeof(packet)) > 0 &&
	       !(1ULL << packet.type & types))
		;
	(void)pt_pkt_sync_set(pt->packets, offset);
	return packet;
}

static void take_fup(struct pt *pt, uint64_t ip)
{
	struct pt_walk *walk = &pt->walk;
	enum fup_use use = pt->fup_use;

	pt->fup_ip = ip;
	pt->fup_use = FUP_INTERRUPT;
	if (use == FUP_PTWRITE) {
		(void)pt_walk_past_ptwrite(walk);
		sample_extra(pt, EXTRA_PTWRITE, ip, 1, pt->ptwrite_value);
		return;
	}
	pt_walk_to(walk, ip);
	if (use == FUP_RESUME) {
		/* Some CPUs put a FUP into a PSB before tracing has begun (erratum BDM70). */
		if (!walk->has_ip && peek_packet(pt, FLOW_PACKETS).type != ppt_tip_pge)
			resume(pt, ip);
	} else if (use == FUP_EXSTOP) {
		sample_extra(pt, EXTRA_EXSTOP, ip, 1, 0);
	} else if (use == FUP_TRANSACTION) {
		walk->flow.sticky_flags ^= BRANCH_FLAG_IN_TX;
		flow_sample(&walk->flow, FLOW_TRANSACTIONS, &(struct insn){.ip = ip}, 0);
	} else if (use == FUP_ABORT) {
		walk->flow.sticky_flags = 0;
		pt->async_flags = FLOW_JUMP | BRANCH_FLAG_TX_ABORT;
	} else if (use == FUP_INTERRUPT) {
		pt->async_flags = FLOW_INTERRUPT;
	}
}

static void take_ip_packet(struct pt *pt, const struct pt_packet *packet)
{
	uint64_t ip = read_ip(pt, &packet->payload.ip);

	if (pt->in_psb && packet->type == ppt_fup) {
		pt->fup_ip = ip;
		return;
	}
	if (packet->type == ppt_tip)
		take_tip(pt, ip);
	else if (packet->type == ppt_tip_pge)
		take_enable(pt, ip);
	else if (packet->type == ppt_tip_pgd)
		take_disable(pt, ip);
	else
		take_fup(pt, ip);
	if (packet->type != ppt_fup)
		pt->fup_use = FUP_INTERRUPT;
	if (packet->type != ppt_tip_pgd)
		sample_quickly(pt, ip);
}

/* The code up to the address in a PSB's FUP ran before the PSB, so it keeps the earlier time. */
static void take_psb(struct pt *pt)
{
	const struct trace_ring *ring = pt->ring;
	struct pt_packet next = peek_packet(pt, FLOW_PACKETS | 1 << ppt_psbend);

	pt->in_psb = true;
	pt->last_ip = pt->fup_ip = 0;
	pt->psb_offset = ring->end_offset - (ring->window.size - ring->at);
	if (next.type == ppt_fup && next.payload.ip.ipc != pt_ipc_suppressed)
		pt_walk_to(&pt->walk, read_ip(pt, &next.payload.ip));
}

/* The packets after a PSB come in any order, so its FUP counts only now that the time is known. */
static void take_psb_end(struct pt *pt)
{
	sample_extra(pt, EXTRA_PSB, pt->fup_ip, 0, pt->psb_offset);
	sample_frequency(pt, pt->fup_ip);
	if (pt->in_psb && pt->fup_ip) {
		pt->fup_use = FUP_RESUME;
		take_fup(pt, pt->fup_ip);
		sample_quickly(pt, pt->fup_ip);
	}
	pt->in_psb = false;
}

static void take_mode(struct pt *pt, const struct pt_packet_mode *mode)
{
	uint32_t flags = mode->bits.tsx.intx ? BRANCH_FLAG_IN_TX : 0;

	if (mode->leaf == pt_mol_exec) {
		pt->next_bits = mode->bits.exec.csl ? 64 : mode->bits.exec.csd ? 32 : 16;
	} else if (pt->in_psb) {
		pt->walk.flow.sticky_flags = flags;
	} else {
		/* The change comes at the FUP's address. Until then, the opposite state holds. */
		pt->walk.flow.sticky_flags = flags ^ BRANCH_FLAG_IN_TX;
		pt->fup_use = mode->bits.tsx.abrt ? FUP_ABORT : FUP_TRANSACTION;
	}
}

static void take_timing(struct pt *pt, const struct pt_packet *packet)
{
	const struct decoding *decoding = pt->shared->flows.decoding;

	if (packet->type == ppt_cyc)
		pt->walk.flow.cycles += packet->payload.cyc.value;
	pt_clock_apply(&pt->clock, packet, pt->ring->reference);
	if (decoding->follows_time && pt->clock.tsc) {
		pt->ring->time = time_conv_apply(&decoding->info.time, pt->clock.tsc);
		flow_set_time(&pt->walk.flow, pt->ring->time);
	}
	if (packet->type == ppt_cbr && !pt->in_psb)
		sample_frequency(pt, known_ip(pt));
}

static void take_paging(struct pt *pt, bool in_guest)
{
	if (in_guest && !pt->in_guest)
		pt_walk_fail(&pt->walk, TRACE_ERROR_NO_CODE);
	pt->in_guest = in_guest;
	pt->shared->saw_guest |= in_guest;
}

/* What was said before a gap no longer holds. */
static void forget(struct pt *pt, enum fup_use next_fup)
{
	pt_walk_lose(&pt->walk);
	pt->last_ip = 0;
	pt->async_flags = 0;
	pt->in_psb = false;
	pt->fup_use = next_fup;
	pt->sampled_ratio = 0;
}

static void take_packet(struct pt *pt, const struct pt_packet *packet)
{
	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		pt->may_defer =
			packet->payload.tnt.bit_size == (packet->type == ppt_tnt_8 ? 6 : 47);
		pt_walk_tnt(&pt->walk, packet->payload.tnt.payload, packet->payload.tnt.bit_size);
		break;
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
	case ppt_fup:
		take_ip_packet(pt, packet);
		break;
	case ppt_tsc:
	case ppt_tma:
	case ppt_mtc:
	case ppt_cyc:
	case ppt_cbr:
		take_timing(pt, packet);
		break;
	case ppt_psb:
		take_psb(pt);
		break;
	case ppt_psbend:
		take_psb_end(pt);
		break;
	case ppt_mode:
		take_mode(pt, &packet->payload.mode);
		break;
	case ppt_pip:
		take_paging(pt, packet->payload.pip.nr);
		break;
	case ppt_ovf:
		pt_walk_fail(&pt->walk, TRACE_ERROR_OVERFLOW);
		forget(pt, FUP_RESUME);
		break;
	case ppt_ptw:
		pt->ptwrite_value = packet->payload.ptw.payload;
		if (packet->payload.ptw.ip)
			pt->fup_use = FUP_PTWRITE;
		else
			sample_extra(pt, EXTRA_PTWRITE, pt_walk_past_ptwrite(&pt->walk), 0,
				     pt->ptwrite_value);
		break;
	case ppt_exstop:
		if (packet->payload.exstop.ip)
			pt->fup_use = FUP_EXSTOP;
		else
			sample_extra(pt, EXTRA_EXSTOP, known_ip(pt), 0, 0);
		break;
	case ppt_mwait:
		sample_power(pt, EXTRA_MWAIT, packet);
		break;
	case ppt_pwre:
		sample_power(pt, EXTRA_PWRE, packet);
		break;
	case ppt_pwrx:
		sample_power(pt, EXTRA_PWRX, packet);
		break;
	default:
		break;
	}
}

static void drop_packet_decoder(struct pt *pt)
{
	pt_pkt_free_decoder(pt->packets);
	pt->packets = NULL;
}

static void lose_sync(struct pt *pt)
{
	forget(pt, FUP_INTERRUPT);
	drop_packet_decoder(pt);
	pt->synced = false;
}

/* False if the window has nothing to decode. */
static bool open_window(struct pt *pt)
{
	static const char psb[] =
		"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";
	struct trace_ring *ring = pt->ring;
	struct cursor unused = trace_ring_unused(ring);

	if (!pt->synced) {
		const uint8_t *found = memmem(unused.at, cursor_left(&unused), psb, PSB_SIZE);

		pt->synced = found;
		/* The window may end within a PSB. */
		ring->at += found ? (size_t)(found - unused.at)
				  : cursor_left(&unused) - min_u64(cursor_left(&unused), PSB_SIZE);
	}
	if (!pt->synced || !cursor_left(&unused))
		return false;
	pt->packets = pt_pkt_alloc_decoder(
		&(struct pt_config){.size = sizeof(struct pt_config),
				    .begin = ring->window.data,
				    .end = ring->window.data + ring->window.size});
	if (!pt->packets)
		memory_exhausted();
	return pt_pkt_sync_set(pt->packets, ring->at) >= 0;
}

/* False once the window is used up. */
static inline bool decode_packet(struct pt *pt)
{
	struct pt_packet packet;

	if (unlikely(!pt->packets) && !open_window(pt))
		return false;

	int size = pt_pkt_next(pt->packets, &packet, sizeof(packet));

	if (likely(size > 0)) {
		take_packet(pt, &packet);
		pt->ring->at += (size_t)size;
	} else if (size != -pte_eos) {
		pt_walk_fail(&pt->walk, TRACE_ERROR_BAD_PACKET);
		lose_sync(pt);
		pt->ring->at++;
	}
	return size != -pte_eos;
}

static struct pt *create_ring_state(struct decoding *decoding, struct trace_ring *ring)
{
	struct pt *pt = memory_new(struct pt);
	uint64_t mask = decoding->info.pt.mtc_period_mask;

	pt->shared = decoding->shared;
	pt->ring = ring;
	pt->quick = decoding->itrace.quick;
	pt->walk.blocks = &pt->shared->blocks;
	pt->walk.bits = pt->next_bits = 64;
	pt->clock.info = &decoding->info.pt;
	if (mask)
		pt->clock.mtc_period =
			((decoding->traced->attr.config & mask) >> __builtin_ctzll(mask)) % 16;
	flow_init(&pt->walk.flow, &pt->shared->flows, ring->cpu);
	return pt;
}

static void run(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	if (!ring->decoder)
		ring->decoder = create_ring_state(decoding, ring);

	struct pt *pt = ring->decoder;

	flow_set_task(&pt->walk.flow, decoding_ring_task(decoding, ring));
	while (ring->time <= limit) {
		if (likely(decode_packet(pt)))
			continue;
		drop_packet_decoder(pt);

		enum ring_status status = trace_ring_read(&decoding->rings, ring);

		if (status == RING_WAIT)
			return;
		if (status == RING_LOST)
			pt_walk_fail(&pt->walk, TRACE_ERROR_LOST);
		if (status != RING_MORE)
			lose_sync(pt);
	}
}

static const char *unsupported_feature(const struct decoding *decoding)
{
	vector_for_each(event, &decoding->header->events) {
		if ((*event)->attr.aux_output)
			return "PEBS samples (aux-output)";
	}
	if (decoding->info.pt.has_event_trace && decoding->traced->attr.config & CONFIG_EVENT_TRACE)
		return "event trace (the term event)";
	return NULL;
}

static bool begin(struct decoding *decoding)
{
	static const char *const names[EXTRAS] = {"ptwrite", "mwait", "pwre", "exstop",
						  "pwrx",    "cbr",   "psb"};
	const char *unsupported = unsupported_feature(decoding);

	if (unsupported) {
		diag_fail("%s: this Intel PT trace holds %s, which pdecode cannot decode; record "
			  "without that, or use perf script",
			  decoding->header->input, unsupported);
		return false;
	}

	struct pt_shared *shared = decoding->shared = memory_new(struct pt_shared);

	decoding->follows_time = decoding->samples_have_time =
		decoding->info.time.mult &&
		decoding->traced->attr.config & decoding->info.pt.tsc_mask &&
		decoding_records_have_time(decoding) && !itrace_has(&decoding->itrace, 'Z');
	flows_init(&shared->flows, decoding);
	for (size_t i = 0; i < EXTRAS; i++) {
		struct perf_event_attr attr =
			decoding_attr(decoding, TYPE_SYNTHESIZED, i, PERF_SAMPLE_RAW);

		if (itrace_has(&decoding->itrace, i == EXTRA_PTWRITE ? 'w' : 'p'))
			shared->extras[i] = synth_add_event(&decoding->synth, &attr, names[i]);
	}
	return true;
}

static void end(struct decoding *decoding)
{
	struct pt_shared *shared = decoding->shared;

	vector_for_each(ring, &decoding->rings.all) {
		if ((*ring)->decoder)
			drop_packet_decoder((*ring)->decoder);
	}
	if (shared->saw_guest)
		diag_alert(
			"%s: the trace of virtual machines is left out; pdecode cannot decode it",
			decoding->header->input);
	pt_blocks_free(&shared->blocks);
	flows_free(&shared->flows);
}

const struct decoder pt_decoder = {.letters = "iybcrglGLexwpqsZ",
				   .default_itrace = "i10usg128e",
				   .begin = begin,
				   .run = run,
				   .amend_sample = flows_amend_sample,
				   .thread_exited = flows_thread_exited,
				   .end = end};
