/*
 * The registers of a CoreSight trace unit, as OpenCSD takes them. Nothing here calls the library,
 * so a command may use it without linking that. Include it only with HAVE_OPENCSD.
 */
#pragma once

#ifdef HAVE_OPENCSD
#include <opencsd/c_api/opencsd_c_api.h>

#include "auxtrace/info.h"

struct etm_config {
	const char *name; /* of the decoder */
	ocsd_trace_protocol_t protocol;
	union {
		ocsd_etmv3_cfg v3;
		ocsd_ptm_cfg ptm;
		ocsd_etmv4_cfg v4;
		ocsd_ete_cfg ete;
	} registers;
};

/* `id` is the trace id, which an AUX_OUTPUT_HW_ID record may have changed. */
static inline struct etm_config etm_config_of(const struct etm_info *etm, uint8_t id)
{
	const uint32_t *r = etm->registers;

	if (etm->protocol == ETM_ETE)
		return (struct etm_config){
			OCSD_BUILTIN_DCD_ETE,
			OCSD_PROTOCOL_ETE,
			{.ete = {r[TRCIDR0], r[TRCIDR1], r[TRCIDR2], r[TRCIDR8], r[TRCDEVARCH],
				 r[TRCCONFIGR], id, ARCH_AA64, profile_CortexA}}};
	/* From ETMv4.4 on, a core may have the branches of Armv8.3 and later. */
	if (etm->protocol == ETM_V4)
		return (struct etm_config){
			OCSD_BUILTIN_DCD_ETMV4I,
			OCSD_PROTOCOL_ETMV4I,
			{.v4 = {.reg_idr0 = r[TRCIDR0],
				.reg_idr1 = r[TRCIDR1],
				.reg_idr2 = r[TRCIDR2],
				.reg_idr8 = r[TRCIDR8],
				.reg_configr = r[TRCCONFIGR],
				.reg_traceidr = id,
				.arch_ver = (r[TRCIDR1] >> 4 & 0xf) >= 4 ? ARCH_AA64 : ARCH_V8,
				.core_prof = profile_CortexA}}};
	/* ETMIDR gives PTM the major version 3, and ETMv3 the version 2. */
	if ((r[ETMIDR] >> 8 & 0xf) == 3)
		return (struct etm_config){
			OCSD_BUILTIN_DCD_PTM,
			OCSD_PROTOCOL_PTM,
			{.ptm = {r[ETMIDR], r[ETMCR], r[ETMCCER], id, ARCH_V7, profile_CortexA}}};
	return (struct etm_config){
		OCSD_BUILTIN_DCD_ETMV3,
		OCSD_PROTOCOL_ETMV3,
		{.v3 = {r[ETMIDR], r[ETMCR], r[ETMCCER], id, ARCH_V7, profile_CortexA}}};
}
#endif
