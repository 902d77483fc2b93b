#include "stream/branch_text.h"

#include <inttypes.h>

#include "base/text.h"

#define TRANSACTION_COLUMN 18
#define EDGES (BRANCH_FLAG_TRACE_BEGIN | BRANCH_FLAG_TRACE_END)

enum synthesized_event {
	PTWRITE,
	MWAIT,
	PWRE,
	EXSTOP,
	PWRX,
	CBR,
	PSB
};

static const char *kind_name(uint32_t flags)
{
	switch (flags ^ BRANCH_FLAG_BRANCH) {
	case 0:
		return "jmp";
	case BRANCH_FLAG_CONDITIONAL:
		return "jcc";
	case BRANCH_FLAG_CALL:
		return "call";
	case BRANCH_FLAG_RETURN:
		return "return";
	case BRANCH_FLAG_CALL | BRANCH_FLAG_INTERRUPT:
		return "int";
	case BRANCH_FLAG_RETURN | BRANCH_FLAG_INTERRUPT:
		return "iret";
	case BRANCH_FLAG_CALL | BRANCH_FLAG_SYSCALLRET:
		return "syscall";
	case BRANCH_FLAG_RETURN | BRANCH_FLAG_SYSCALLRET:
		return "sysret";
	case BRANCH_FLAG_ASYNC:
		return "async";
	case BRANCH_FLAG_CALL | BRANCH_FLAG_ASYNC | BRANCH_FLAG_INTERRUPT:
		return "hw int";
	case BRANCH_FLAG_TX_ABORT:
		return "tx abrt";
	case BRANCH_FLAG_TRACE_BEGIN:
		return "tr strt";
	case BRANCH_FLAG_TRACE_END:
		return "tr end";
	case BRANCH_FLAG_CALL | BRANCH_FLAG_VMENTRY:
		return "vmentry";
	case BRANCH_FLAG_CALL | BRANCH_FLAG_VMEXIT:
		return "vmexit";
	default:
		return NULL;
	}
}

void branch_flags_letters(uint32_t flags, struct buffer *out)
{
	for (const char *letter = "bcrosyiABExgh"; *letter; letter++, flags >>= 1) {
		if (flags & 1)
			buffer_put_byte(out, *letter);
	}
}

void branch_flags_describe(uint32_t flags, struct buffer *out)
{
	uint32_t kind = flags & ~BRANCH_FLAG_IN_TX;
	const char *name = kind_name(kind);
	size_t start = out->size;

	if (!name && (kind & EDGES) != EDGES && (name = kind_name(kind & ~EDGES)))
		buffer_put_string(out, kind & BRANCH_FLAG_TRACE_BEGIN ? "tr strt " : "tr end  ");
	if (!name) {
		branch_flags_letters(flags, out);
		return;
	}
	buffer_put_string(out, name);
	if (flags & BRANCH_FLAG_IN_TX) {
		buffer_fill(out, ' ', TRANSACTION_COLUMN - (out->size - start));
		buffer_put_string(out, "(x)");
	}
}

void synthesized_describe(const struct event *event, struct span raw, struct buffer *out)
{
	struct cursor fields = cursor_over(raw);
	uint32_t first = cursor_u32(&fields);
	struct cursor rest = fields;
	uint64_t payload = event->attr.config == EXSTOP ? 0 : cursor_u64(&fields);
	unsigned low = (unsigned)payload, ratio = first & 255, base = first >> 16 & 255;

	switch (fields.failed ? UINT64_MAX : event->attr.config) {
	case PTWRITE:
		text_format(out, " IP: %u payload: %#" PRIx64 " ", first & 1, payload);
		break;
	case MWAIT:
		text_format(out, " hints: %#x extensions: %#x ", low & 255,
			    (unsigned)(payload >> 32 & 3));
		break;
	case PWRE:
		text_format(out, " hw: %u cstate: %u sub-cstate: %u ", low >> 7 & 1, low >> 12 & 15,
			    low >> 8 & 15);
		break;
	case EXSTOP:
		text_format(out, " IP: %u ", first & 1);
		break;
	case PWRX:
		text_format(out, " deepest cstate: %u last cstate: %u wake reason: %#x ", low & 15,
			    low >> 4 & 15, low >> 8 & 15);
		break;
	case CBR:
		text_format(out, " cbr: %2u freq: %4u MHz ", ratio,
			    (cursor_u32(&rest) + 500) / 1000);
		if (base)
			text_format(out, "(%3u%%) ", (200 * ratio + base) / (2 * base));
		break;
	case PSB:
		text_format(out, " psb offs: %#" PRIx64, payload);
		break;
	default:
		break;
	}
}
