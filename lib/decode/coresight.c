/*
 * Arm CoreSight, through OpenCSD.
 *
 * Each span that an AUX record announces is decoded whole and afresh, at that record's time. A span
 * in frames mixes the trace of every CPU that shares its sink, so there is one decode tree for each
 * sink, with a decoder for each trace id. Trace without frames has a tree for each CPU.
 */
#include <opencsd/c_api/opencsd_c_api.h>

#include "auxtrace/etm_config.h"
#include "base/diag.h"
#include "decode/coresight_flow.h"

#define TRACE_IDS 128
#define CONFIG_TIMESTAMP (1ULL << 28)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): LeakSanitizer's names */
void __lsan_disable(void) __attribute__((weak));
void __lsan_enable(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct tree {
	dcd_tree_handle_t handle;
	VECTOR(struct etm_flow *) cpus;
	struct etm_flow *by_id[TRACE_IDS];
	ocsd_trc_index_t index;
};

struct coresight {
	struct flows flows;
	bool has_timestamps;
	struct map trees;
};

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
			  uint8_t id, uint32_t size, uint8_t *to)
{
	const struct etm_flow *cpu = ((const struct tree *)context)->by_id[id % TRACE_IDS];

	(void)space;
	if (!cpu)
		return 0;

	struct decoding *decoding = cpu->flow.flows->decoding;
	struct span code = decoding_code(
		decoding, machine_find_process(decoding->machine, cpu->task.pid), address);

	if (code.size)
		memcpy(to, code.data, min_u64(size, code.size));
	return (uint32_t)min_u64(size, code.size);
}

static ocsd_datapath_resp_t take_element(const void *context, ocsd_trc_index_t index, uint8_t id,
					 const ocsd_generic_trace_elem *element)
{
	struct etm_flow *cpu = ((const struct tree *)context)->by_id[id % TRACE_IDS];

	(void)index;
	if (cpu)
		etm_flow_take(cpu, element);
	return OCSD_RESP_CONT;
}

/* OpenCSD 1.3 never frees the 32 bytes that this takes, which would fail the sanitizer builds. */
static bool set_output(struct tree *tree)
{
	if (__lsan_disable)
		__lsan_disable();

	bool done = ocsd_dt_set_gen_elem_outfn(tree->handle, take_element, tree) == OCSD_OK;

	if (__lsan_enable)
		__lsan_enable();
	return done;
}

static bool create_decoder(dcd_tree_handle_t handle, const struct etm_info *etm, uint8_t id)
{
	struct etm_config config = etm_config_of(etm, id);

	return ocsd_dt_create_decoder(handle, config.name, OCSD_CREATE_FLG_FULL_DECODER,
				      &config.registers, &id) == OCSD_OK;
}

static uint64_t hardware_id(const struct decoding *decoding, const struct etm_info *etm)
{
	return map_get_number(&decoding->hardware_ids, (uint32_t)etm->cpu);
}

static uint32_t sink_of(const struct decoding *decoding, const struct etm_info *etm)
{
	return (uint32_t)(hardware_id(decoding, etm) >> 8);
}

static void add_cpu(struct decoding *decoding, struct tree *tree, const struct etm_info *etm,
		    uint8_t id)
{
	struct coresight *shared = decoding->shared;

	if (tree->by_id[id] || !OCSD_IS_VALID_CS_SRC_ID(id))
		return;
	if (!create_decoder(tree->handle, etm, id)) {
		diag_fail("%s: OpenCSD cannot decode the trace of CPU %d as it is configured",
			  decoding->header->input, etm->cpu);
		return;
	}

	struct etm_flow *cpu = tree->by_id[id] = memory_new(struct etm_flow);

	flow_init(&cpu->flow, &shared->flows, etm->cpu);
	cpu->etm = etm;
	cpu->has_timestamps = shared->has_timestamps;
	vector_push(&tree->cpus, cpu);
}

static struct tree *create_tree(struct decoding *decoding, const struct etm_info *own,
				bool unframed)
{
	struct tree *tree = memory_new(struct tree);

	tree->handle =
		ocsd_create_dcd_tree(unframed ? OCSD_TRC_SRC_SINGLE : OCSD_TRC_SRC_FRAME_FORMATTED,
				     OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!tree->handle)
		memory_exhausted();
	if (unframed) /* any id will do, and the CPU need not have one */
		add_cpu(decoding, tree, own, 1);
	vector_for_each(etm, &decoding->info.etms) {
		uint64_t id = decoding->hardware_ids.count ? hardware_id(decoding, etm)
							   : etm->registers[TRCTRACEIDR];

		if (!unframed && sink_of(decoding, etm) == sink_of(decoding, own))
			add_cpu(decoding, tree, etm, id % TRACE_IDS);
	}
	if (!set_output(tree) ||
	    ocsd_dt_add_callback_trcid_mem_acc(tree->handle, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					       read_code, tree) != OCSD_OK)
		memory_exhausted();
	return tree;
}

/* A thread's ring does not say which CPU wrote it, so the first one that traced stands in. */
static struct tree *tree_of(struct decoding *decoding, const struct trace_ring *ring)
{
	struct coresight *shared = decoding->shared;
	const struct etm_info *own = decoding->info.etms.items;

	vector_for_each(etm, &decoding->info.etms) {
		if (etm->cpu == ring->cpu ||
		    (own->cpu != ring->cpu && !hardware_id(decoding, own) &&
		     hardware_id(decoding, etm)))
			own = etm;
	}

	uint64_t key = ring->unframed ? 1ULL << 32 | (uint32_t)own->cpu : sink_of(decoding, own);

	if (!map_get(&shared->trees, key))
		map_put(&shared->trees, key, create_tree(decoding, own, ring->unframed));
	return map_get(&shared->trees, key);
}

static void restart(struct tree *tree)
{
	(void)ocsd_dt_process_data(tree->handle, OCSD_OP_EOT, 0, 0, NULL, NULL);
	vector_for_each(cpu, &tree->cpus)
		etm_flow_flush(*cpu, true);
	(void)ocsd_dt_process_data(tree->handle, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

static void decode_window(struct decoding *decoding, struct tree *tree, struct trace_ring *ring)
{
	size_t unit = ring->unframed ? 1 : OCSD_DFRMTR_FRAME_SIZE;

	for (size_t size; (size = (ring->window.size - ring->at) / unit * unit);) {
		uint32_t used = 0;
		ocsd_datapath_resp_t response =
			ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, tree->index,
					     (uint32_t)size, ring->window.data + ring->at, &used);

		used = (uint32_t)min_u64(max_u64(used / unit, 1) * unit, size);
		ring->at += used;
		tree->index += used;
		if (OCSD_DATA_RESP_IS_FATAL(response)) {
			restart(tree);
			decoding_ring_error(decoding, TRACE_ERROR_BAD_PACKET, ring);
		}
	}
}

static void run(struct decoding *decoding, struct trace_ring *ring, uint64_t limit)
{
	struct tree *tree = tree_of(decoding, ring);

	(void)limit;
	ring->time = decoding->record_time;
	vector_for_each(each, &tree->cpus) {
		struct etm_flow *cpu = *each;

		cpu->task = ring->cpu < 0 ? decoding_ring_task(decoding, ring)
					  : decoding_task_on(decoding, cpu->etm->cpu);
		flow_set_task(&cpu->flow, cpu->task);
		if (decoding->samples_have_time)
			flow_set_time(&cpu->flow, decoding->record_time);
	}
	for (enum ring_status status;
	     (status = trace_ring_read(&decoding->rings, ring)) != RING_WAIT;) {
		if (status == RING_MORE) {
			decode_window(decoding, tree, ring);
			continue;
		}
		restart(tree);
		if (status != RING_LOST)
			continue;
		decoding_ring_error(decoding, TRACE_ERROR_LOST, ring);
		vector_for_each(cpu, &tree->cpus)
			flow_gap(&(*cpu)->flow);
	}
	restart(tree);
}

static bool begin(struct decoding *decoding)
{
	bool has_kernel_time = true;

	if (!decoding->info.etms.count) {
		diag_fail("%s: the CoreSight trace describes no CPU", decoding->header->input);
		return false;
	}

	struct coresight *shared = decoding->shared = memory_new(struct coresight);

	vector_for_each(etm, &decoding->info.etms)
		has_kernel_time &= etm->has_kernel_time;
	decoding->samples_have_time =
		decoding_records_have_time(decoding) && !itrace_has(&decoding->itrace, 'Z');
	shared->has_timestamps = decoding->samples_have_time && decoding->time_conv.mult &&
				 decoding->traced->attr.config & CONFIG_TIMESTAMP &&
				 (has_kernel_time || itrace_has(&decoding->itrace, 'T'));
	decoding->synth.out_of_order = shared->has_timestamps;
	flows_init(&shared->flows, decoding);
	return true;
}

static void end(struct decoding *decoding)
{
	struct coresight *shared = decoding->shared;

	map_for_each(slot, &shared->trees) {
		struct tree *tree = map_slot_pointer(slot);

		ocsd_destroy_dcd_tree(tree->handle);
		vector_for_each(cpu, &tree->cpus) {
			etm_flow_free(*cpu);
			free(*cpu);
		}
		vector_free(&tree->cpus);
	}
	map_free_with_values(&shared->trees);
	flows_free(&shared->flows);
}

const struct decoder coresight_decoder = {.letters = "iybcrglesZT",
					  .default_itrace = "i10000ig128e",
					  .begin = begin,
					  .run = run,
					  .thread_exited = flows_thread_exited,
					  .end = end};
