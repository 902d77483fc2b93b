/* The Perf::Trace modules, which are built into the command. */
#include "script/perl/private.h"

#include "base/embed.h"

EMBED_FILE(perl_core_source, "lib/script/perl/Core.pm");
EMBED_FILE(perl_util_source, "lib/script/perl/Util.pm");
EMBED_FILE(perl_context_source, "lib/script/perl/Context.pm");

static const struct script *script; /* there is one in a process */

/* A hook in @INC: see `require` in perlfunc(1). */
static XSPROTO(find_module)
{
	static const struct {
		const char *file, *source;
	} modules[] = {{"Perf/Trace/Core.pm", perl_core_source},
		       {"Perf/Trace/Util.pm", perl_util_source},
		       {"Perf/Trace/Context.pm", perl_context_source}};
	dXSARGS;

	(void)cv;
	for (size_t i = 0; items == 2 && i < ARRAY_SIZE(modules); i++) {
		if (strcmp(SvPV_nolen(ST(1)), modules[i].file) == 0) {
			ST(0) = sv_2mortal(newRV_noinc(newSVpv(modules[i].source, 0)));
			XSRETURN(1);
		}
	}
	XSRETURN_EMPTY;
}

static XSPROTO(common_field)
{
	dXSARGS;

	if (items != 1)
		croak_xs_usage(cv, "name");
	XSRETURN_IV(script_common_field(script, SvPV_nolen(ST(0))));
}

void perl_define_modules(struct perl *perl)
{
	dTHXa(perl->interpreter);
	AV *search_path = get_av("INC", GV_ADD);

	script = &perl->script;
	newXS("Perf::Trace::Context::_field", common_field, __FILE__);
	av_unshift(search_path, 1);
	av_store(search_path, 0, newRV_noinc((SV *)newXS(NULL, find_module, __FILE__)));
}
