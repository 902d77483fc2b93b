/* A library to preload: the call of ZSTD_compressStream2() numbered $FAIL_AT fails. */
#include <dlfcn.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

size_t ZSTD_compressStream2(ZSTD_CCtx *context, ZSTD_outBuffer *out, ZSTD_inBuffer *in,
			    ZSTD_EndDirective directive)
{
	static long calls;
	__typeof__(ZSTD_compressStream2) *real = dlsym(RTLD_NEXT, "ZSTD_compressStream2");
	const char *failing = getenv("FAIL_AT");

	if (failing && ++calls == strtol(failing, NULL, 10))
		return -(size_t)ZSTD_error_GENERIC;
	return real(context, out, in, directive);
}
