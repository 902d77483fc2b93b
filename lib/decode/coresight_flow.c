#include "decode/coresight_flow.h"

#define MOST_WAITING 16384
#define TRCCONFIGR_CONTEXT_ID (1 << 6)
#define TRCCONFIGR_VMID (1 << 7 | 1 << 15)
#define ETMV4_EXCEPTION_CALL 2
#define ETMV3_EXCEPTION_CALL 10

struct waiting_element {
	ocsd_generic_trace_elem element;
	struct task task;
};

static struct insn insn_at(const struct etm_flow *cpu, ocsd_isa isa, uint64_t ip)
{
	struct span code = decoding_code(cpu->flow.flows->decoding, cpu->flow.process, ip);
	/* A Thumb instruction has a second halfword if its top five bits are 11101 or more. */
	bool is_short = isa == ocsd_isa_thumb2 && code.size >= 2 && code.data[1] < 0xe8;

	return (struct insn){ip, 0, span_of(code.data, min_u64(code.size, is_short ? 2 : 4))};
}

static uint32_t branch_flags(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return 0;
	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return FLOW_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return FLOW_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return FLOW_RETURN | BRANCH_FLAG_INTERRUPT;
	default:
		return range->last_instr_cond ? FLOW_CONDITIONAL : FLOW_JUMP;
	}
}

static void arrive_at(struct etm_flow *cpu, uint64_t ip)
{
	if (cpu->running && cpu->last.flags)
		flow_branch(&cpu->flow, &cpu->last, ip, cpu->next);
	cpu->last.flags = 0;
}

static void end_trace(struct etm_flow *cpu)
{
	if (cpu->last.flags == FLOW_INTERRUPT)
		cpu->last.flags = BRANCH_FLAG_ASYNC;
	cpu->last.flags |= FLOW_END;
	arrive_at(cpu, 0);
	cpu->running = false;
}

static void take_range(struct etm_flow *cpu, const ocsd_generic_trace_elem *range)
{
	uint64_t ip = range->st_addr, passed = 0, count = range->num_instr_range;

	if (!cpu->running)
		flow_begin(&cpu->flow, ip);
	arrive_at(cpu, ip);
	cpu->running = true;
	cpu->lacks_code = false;
	cpu->next = range->en_addr;
	cpu->last = insn_at(cpu, range->isa, range->en_addr - range->last_instr_sz);
	cpu->last.flags = branch_flags(range);
	for (uint64_t left = count; flow_count(&cpu->flow, &left);) {
		for (; passed < count - left - 1; passed++)
			ip += range->isa == ocsd_isa_thumb2
				      ? insn_at(cpu, range->isa, ip).bytes.size
				      : 4;

		struct insn insn = left ? insn_at(cpu, range->isa, ip) : cpu->last;

		flow_sample_instruction(&cpu->flow, &insn);
	}
}

static void take_exception(struct etm_flow *cpu, const ocsd_generic_trace_elem *exception)
{
	uint32_t call = cpu->etm->protocol == ETM_V3 ? ETMV3_EXCEPTION_CALL : ETMV4_EXCEPTION_CALL;

	/* It came between a branch and its target, to which it will return. */
	if (cpu->last.flags && exception->excep_ret_addr) {
		arrive_at(cpu, exception->en_addr);
		cpu->last = (struct insn){.ip = cpu->next = exception->en_addr};
	} else if (cpu->last.flags) {
		end_trace(cpu);
	}
	cpu->last.flags = exception->exception_number == call ? FLOW_SYSCALL : FLOW_INTERRUPT;
}

static void take_gap(struct etm_flow *cpu, enum trace_error_code code, uint64_t ip)
{
	flow_error(&cpu->flow, code, ip);
	cpu->running = false;
}

static void apply(struct etm_flow *cpu, const ocsd_generic_trace_elem *element, struct task task)
{
	if (task.tid != cpu->flow.sample.tid) {
		end_trace(cpu);
		flow_set_task(&cpu->flow, task);
	}
	if (element->has_cc)
		cpu->flow.cycles += element->cycle_count;
	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(cpu, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(cpu, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		arrive_at(cpu, element->st_addr);
		if (!cpu->lacks_code)
			take_gap(cpu, TRACE_ERROR_NO_CODE, element->st_addr);
		cpu->lacks_code = true;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			take_gap(cpu, TRACE_ERROR_OVERFLOW, 0);
		end_trace(cpu);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (element->unsync_eot_info == UNSYNC_OVERFLOW)
			take_gap(cpu, TRACE_ERROR_OVERFLOW, 0);
		else if (element->unsync_eot_info == UNSYNC_BAD_PACKET)
			take_gap(cpu, TRACE_ERROR_BAD_PACKET, 0);
		end_trace(cpu);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		end_trace(cpu);
		break;
	default:
		break;
	}
}

static void apply_waiting(struct etm_flow *cpu)
{
	vector_for_each(waiting, &cpu->waiting)
		apply(cpu, &waiting->element, waiting->task);
	cpu->waiting.count = 0;
}

static void take_context(struct etm_flow *cpu, const ocsd_pe_context *context)
{
	const struct decoding *decoding = cpu->flow.flows->decoding;
	uint32_t config = cpu->etm->protocol == ETM_V3 ? TRCCONFIGR_CONTEXT_ID
						       : cpu->etm->registers[TRCCONFIGR];

	if (config & TRCCONFIGR_VMID && context->vmid_valid)
		cpu->task = decoding_task_of(decoding, (int32_t)context->vmid);
	else if (config & TRCCONFIGR_CONTEXT_ID && !(config & TRCCONFIGR_VMID) &&
		 context->ctxt_id_valid)
		cpu->task = decoding_task_of(decoding, (int32_t)context->context_id);
}

void etm_flow_take(struct etm_flow *cpu, const ocsd_generic_trace_elem *element)
{
	const struct decoding *decoding = cpu->flow.flows->decoding;

	if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
		take_context(cpu, &element->context);
	if (!cpu->has_timestamps) {
		apply(cpu, element, cpu->task);
		return;
	}
	vector_push(&cpu->waiting, (struct waiting_element){*element, cpu->task});
	if (element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP) {
		flow_set_time(&cpu->flow,
			      time_conv_apply(&decoding->time_conv, element->timestamp));
		apply_waiting(cpu);
	} else if (cpu->waiting.count == MOST_WAITING) {
		apply_waiting(cpu);
	}
}

void etm_flow_flush(struct etm_flow *cpu, bool ended)
{
	apply_waiting(cpu);
	if (ended)
		end_trace(cpu);
}

void etm_flow_free(struct etm_flow *cpu)
{
	vector_free(&cpu->waiting);
}
