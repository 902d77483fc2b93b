#include "stream/read/unwrap.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd_errors.h>

#include "base/memory.h"
#include "stream/bounds.h"

#define GZIP_WINDOW_BITS (15 + 16) /* the 16 asks zlib for gzip framing */

struct unwrapper {
	struct source_decoder decoder;
	enum wrapper wrapper;
	z_stream gzip;
	ZSTD_DCtx *zstd;
	bool between_members, may_hold_output;
	const char *problem;
};

bool zstd_frame_starts(struct span bytes)
{
	uint32_t magic = cursor_u32(
		&(struct cursor){bytes.data, bytes.data + bytes.size, HOST_IS_BIG_ENDIAN, false});

	return magic == ZSTD_MAGICNUMBER ||
	       (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

enum wrapper wrapper_at(struct span bytes)
{
	if (bytes.size < WRAPPER_SIGNATURE_SIZE)
		return WRAPPER_NONE;
	if (memcmp(bytes.data, "\x1f\x8b\x08", 3) == 0)
		return WRAPPER_GZIP;
	return zstd_frame_starts(bytes) ? WRAPPER_ZSTD : WRAPPER_NONE;
}

ZSTD_DCtx *zstd_decoder_create(void)
{
	ZSTD_DCtx *decoder = ZSTD_createDCtx();

	if (!decoder)
		memory_exhausted();
	(void)ZSTD_DCtx_setParameter(decoder, ZSTD_d_windowLogMax, LIMIT_ZSTD_WINDOW_LOG);
	return decoder;
}

bool zstd_refused(struct source *source, size_t error)
{
	if (ZSTD_getErrorCode(error) == ZSTD_error_memory_allocation)
		memory_exhausted();
	if (ZSTD_getErrorCode(error) != ZSTD_error_frameParameter_windowTooLarge)
		return false;
	source_refuse(source,
		      "its zstd window is over the limit of %d MiB (near byte %llu); "
		      "compress it with a smaller --long",
		      1 << (LIMIT_ZSTD_WINDOW_LOG - 20), (unsigned long long)source_offset(source));
	return true;
}

static void destroy(struct source_decoder *decoder)
{
	struct unwrapper *unwrapper = container_of(decoder, struct unwrapper, decoder);

	if (unwrapper->wrapper == WRAPPER_ZSTD)
		ZSTD_freeDCtx(unwrapper->zstd);
	else
		(void)inflateEnd(&unwrapper->gzip);
	free(unwrapper);
}

static size_t step_gzip(struct unwrapper *unwrapper, struct source *from, uint8_t *to, size_t room)
{
	z_stream *gzip = &unwrapper->gzip;

	gzip->next_in = from->at;
	gzip->avail_in = (uInt)source_available(from);
	gzip->next_out = to;
	gzip->avail_out = (uInt)room;

	int result = inflate(gzip, Z_SYNC_FLUSH);
	size_t produced = room - gzip->avail_out;

	from->at = gzip->next_in;
	unwrapper->between_members = result == Z_STREAM_END;
	if (result == Z_STREAM_END)
		(void)inflateReset(gzip);
	else if (result != Z_OK && result != Z_BUF_ERROR)
		unwrapper->problem = gzip->msg ? gzip->msg : "bad data";
	return produced;
}

static size_t step_zstd(struct unwrapper *unwrapper, struct source *from, uint8_t *to, size_t room)
{
	ZSTD_inBuffer in = {from->at, source_available(from), 0};
	ZSTD_outBuffer out = {to, room, 0};
	size_t result = ZSTD_decompressStream(unwrapper->zstd, &out, &in);

	from->at += in.pos;
	unwrapper->between_members = result == 0;
	if (ZSTD_isError(result)) {
		(void)zstd_refused(from, result);
		unwrapper->problem = ZSTD_getErrorName(result);
	}
	return out.pos;
}

static size_t decode(struct source_decoder *decoder, struct source *from, uint8_t *to, size_t room)
{
	struct unwrapper *unwrapper = container_of(decoder, struct unwrapper, decoder);
	size_t produced = 0;

	while (!produced && !unwrapper->problem) {
		if (unwrapper->between_members) {
			(void)source_need(from, WRAPPER_SIGNATURE_SIZE);
			if (wrapper_at(source_view(from)) != unwrapper->wrapper)
				return 0;
		} else if (!unwrapper->may_hold_output && !source_need(from, 1)) {
			unwrapper->problem = "cut short";
			break;
		}
		produced = (unwrapper->zstd ? step_zstd : step_gzip)(unwrapper, from, to, room);
		unwrapper->may_hold_output = produced == room;
	}
	if (!produced) {
		source_damaged(
			from,
			"the %s wrapper is damaged: %s (at byte %llu); the rest cannot be read",
			unwrapper->zstd ? "zstd" : "gzip", unwrapper->problem,
			(unsigned long long)source_offset(from));
		from->at = from->end;
		from->ended = true;
	}
	return produced;
}

struct source_decoder *unwrapper_create(enum wrapper wrapper)
{
	struct unwrapper *unwrapper = memory_new(struct unwrapper);

	unwrapper->decoder = (struct source_decoder){decode, destroy};
	unwrapper->wrapper = wrapper;
	if (wrapper == WRAPPER_ZSTD)
		unwrapper->zstd = zstd_decoder_create();
	else if (inflateInit2(&unwrapper->gzip, GZIP_WINDOW_BITS) != Z_OK)
		memory_exhausted();
	return &unwrapper->decoder;
}
