/*
 * A sample of a dense block that is left as indexes into its segment's tables.
 *
 * A few thousand addresses and call chains make up a segment's samples. So a command that adds
 * samples up does its work once for each table entry, and has no use for the samples' bytes.
 *
 * Only the usual sample becomes a reference: it has a time, an ip and a call chain, no other field
 * of variable size, and the host's byte order. Its chain is not deferred, and opens with the marker
 * of its cpumode and then the ip.
 *
 * References lie among the decoded records, and have 0 where a record has its size. Only that keeps
 * a stream's bytes from passing for one, so a reader must part the records just as the decoder did.
 * Whatever does not know references gets the sample from dense_reference_expand().
 */
#pragma once

#include "stream/dense/tables.h"
#include "stream/record.h"

struct dense_reference {
	uint32_t shape;
	uint16_t unused, no_size;
	uint32_t address, chain;
	uint64_t time, period;
	struct dense_tables *tables;
} __attribute__((packed, may_alias));

/* For the records of dense_decode(): NULL unless the one at `at` is a reference. */
static inline const struct dense_reference *dense_reference_at(const uint8_t *at,
							       const uint8_t *end)
{
	return at < end && !record_size_at(at) ? (const struct dense_reference *)at : NULL;
}

static inline struct decoded_shape *dense_shape_of(const struct dense_reference *reference)
{
	return &reference->tables->shapes.items[reference->shape];
}

static inline struct dense_address *dense_address_of(const struct dense_reference *reference)
{
	return &reference->tables->addresses.items[reference->address];
}

static inline const struct dense_chain *dense_chain_of(const struct dense_reference *reference)
{
	return &reference->tables->chains.items[reference->chain];
}

/* Returns the sample's end. It may write up to USUAL_STRING_SIZE bytes beyond that. */
ALWAYS_INLINE uint8_t *dense_write_sample(uint8_t *to, const struct dense_reference *reference)
{
	const struct dense_form *form = &dense_shape_of(reference)->shape.form;
	const struct dense_string chain = dense_chain_of(reference)->string;
	const uint64_t ip = dense_address_of(reference)->value;

	memcpy(to, form->head, DENSE_HEAD_MAX);
	record_set_size(to, (uint16_t)(form->head_size + chain.size));
	store_u64(to + form->time_at, reference->time);
	if (form->period_at)
		store_u64(to + form->period_at, reference->period);
	store_u64(to + form->ip_at, ip);
	return dense_copy_chain(to + form->head_size, reference->tables, chain, ip);
}

/* Writes the sample into `scratch`, in place of what that held. */
static inline struct span dense_reference_expand(const struct dense_reference *reference,
						 struct buffer *scratch)
{
	uint8_t *sample = buffer_reserve(scratch, UINT16_MAX + USUAL_STRING_SIZE);

	return span_of(sample, (size_t)(dense_write_sample(sample, reference) - sample));
}
