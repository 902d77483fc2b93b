#include "decode/pt_blocks.h"

#include <intel-pt.h>

#define MOST_INSTRUCTIONS 128
#define START_IP 0x1000

static int read_code(uint8_t *to, size_t size, const struct pt_asid *space, uint64_t ip,
		     void *context)
{
	struct cursor code = cursor_over(*(const struct span *)context);

	(void)space;
	cursor_skip(&code, ip - START_IP);

	struct span bytes = cursor_bytes(&code, min_u64(size, cursor_left(&code)));

	memcpy(to, bytes.data, bytes.size);
	return bytes.size ? (int)bytes.size : -pte_nomap;
}

/* libipt decodes instructions only while it follows a trace, so it gets one that just starts. */
static struct pt_insn_decoder *start_decoder(uint8_t trace[64], unsigned bits, struct span *code)
{
	const struct pt_packet packets[] = {
		{.type = ppt_psb},
		{.type = ppt_mode,
		 .payload.mode = {pt_mol_exec,
				  .bits.exec = {.csl = bits == 64, .csd = bits == 32}}},
		{.type = ppt_fup, .payload.ip = {pt_ipc_sext_48, START_IP}},
		{.type = ppt_psbend},
		{.type = ppt_tnt_8, .payload.tnt = {.bit_size = 1}}};
	struct pt_config config = {.size = sizeof(config), .begin = trace, .end = trace + 64};
	struct pt_encoder *encoder = pt_alloc_encoder(&config);

	if (!encoder)
		memory_exhausted();
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		(void)pt_enc_next(encoder, &packets[i]);
	pt_free_encoder(encoder);

	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);

	if (!decoder)
		memory_exhausted();
	(void)pt_image_set_callback(pt_insn_get_image(decoder), read_code, code);
	return decoder;
}

/* Fills in the offsets and the count, and returns the class of the last instruction. */
static enum pt_insn_class read_instructions(struct span code, unsigned bits, uint16_t *offsets,
					    uint16_t *count)
{
	uint8_t trace[64] = {0};
	struct pt_insn_decoder *decoder = start_decoder(trace, bits, &code);
	enum pt_insn_class class = ptic_other;
	int status = pt_insn_sync_set(decoder, 0);

	while (status >= 0 && class == ptic_other && *count < MOST_INSTRUCTIONS) {
		struct pt_insn insn = {0};
		struct pt_event event;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		/* A branch fails for lack of trace, but only after it has been decoded. */
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass == ptic_error || !insn.size)
			break;
		class = insn.iclass;
		offsets[*count + 1] = offsets[*count] + insn.size;
		++*count;
	}
	pt_insn_free_decoder(decoder);
	return class;
}

static void classify(struct basic_block *block, enum pt_insn_class class, unsigned bits)
{
	uint16_t last = block->offsets[block->count - 1];
	struct x86_branch *branch = &block->branch;

	if (class == ptic_other || class == ptic_ptwrite) {
		block->end = class == ptic_other ? BLOCK_FALLS_THROUGH : BLOCK_PTWRITE;
		return;
	}
	if (!x86_branch_parse(span_of(block->code + last, block->size - last), bits, branch))
		*branch = (struct x86_branch){.flags = FLOW_JUMP};
	if (!branch->is_relative)
		block->end = BLOCK_INDIRECT;
	else
		block->end = branch->flags == FLOW_CONDITIONAL ? BLOCK_CONDITIONAL : BLOCK_DIRECT;
}

const struct basic_block *pt_blocks_decode(struct pt_blocks *blocks, const struct flow *flow,
					   uint64_t ip, unsigned bits)
{
	struct span code = decoding_code(flow->flows->decoding, flow->process, ip);
	struct map *by_code = &blocks->by_code[bits / 32];
	struct basic_block *block = map_get(by_code, (uintptr_t)code.data);
	uint16_t offsets[MOST_INSTRUCTIONS + 1], count = 0;

	if (!code.size || (block && block->size > code.size))
		return NULL;
	if (block)
		return block;
	offsets[0] = 0;

	enum pt_insn_class class = read_instructions(code, bits, offsets, &count);
	size_t offsets_size = (count + 1) * sizeof(*offsets);

	if (!count)
		return NULL;
	block = arena_zeroed(&blocks->storage, sizeof(*block) + offsets_size);
	block->code = code.data;
	block->count = count;
	block->size = offsets[count];
	memcpy(block->offsets, offsets, offsets_size);
	classify(block, class, bits);
	map_put(by_code, (uintptr_t)code.data, block);
	return block;
}

void pt_blocks_free(struct pt_blocks *blocks)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks->by_code); i++)
		map_free(&blocks->by_code[i]);
	arena_free(&blocks->storage);
}
