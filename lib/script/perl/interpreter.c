/* Starting Perl, loading the script, and ending both. */
#include "script/perl/private.h"

#include "base/diag.h"

static struct perl *loading; /* xs_init() has no parameter for it */

void boot_DynaLoader(pTHX_ CV *cv);

static void xs_init(pTHX)
{
	newXS("DynaLoader::boot_DynaLoader", boot_DynaLoader, __FILE__);
	perl_define_modules(loading);
}

static void flush(struct perl *perl)
{
	dTHXa(perl->interpreter);
	IO *handle = GvIO(gv_fetchpvs("STDOUT", GV_ADD, SVt_PVIO));
	PerlIO *out = handle ? IoOFP(handle) : NULL;

	if (!out || (PerlIO_flush(out) == 0 && !PerlIO_error(out)))
		return;
	diag_fail("cannot write the script's output: %s", strerror(errno));
	perl->script.ended = true;
	/* Or Perl would try again as it ends, and complain in its own way. */
	PerlIO_close(out);
	IoOFP(handle) = IoIFP(handle) = NULL;
}

/* Perl has already printed the message of a `die`. */
static void end_script(struct perl *perl)
{
	dTHXa(perl->interpreter);

	perl->script.ended = true;
	perl->died = !(PL_exit_flags & PERL_EXIT_EXPECTED);
	flush(perl);
	if (perl->died)
		diag_fail("the script stopped on the error above");
}

void perl_protect(struct perl *perl, CV *function)
{
	dTHXa(perl->interpreter);
	dJMPENV;
	const I32 scopes = PL_scopestack_ix;
	int jumped;

	JMPENV_PUSH(jumped);
	if (jumped) {
		while (PL_scopestack_ix > scopes)
			LEAVE;
	} else if (function) {
		call_sv((SV *)function, G_VOID | G_DISCARD);
	} else {
		PERL_ASYNC_CHECK();
	}
	FREETMPS;
	JMPENV_POP;
	if (unlikely(jumped))
		end_script(perl);
}

struct script *perl_load(const char *path, char *const *arguments)
{
	/* These come before the script's `use lib`, which would find perf's modules. */
	static char *const options[] = {"pscript", "-mPerf::Trace::Core", "-mPerf::Trace::Util",
					"-mPerf::Trace::Context", "--"};
	struct perl *perl = loading = memory_new(struct perl);

	perl->script.engine = &perl_engine;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		vector_push(&perl->argv, options[i]);
	vector_push(&perl->argv, (char *)path);
	for (; *arguments; arguments++)
		vector_push(&perl->argv, *arguments);

	int argc = (int)perl->argv.count;

	vector_push(&perl->argv, NULL);
	PERL_SYS_INIT3(&argc, &perl->argv.items, &environ);
	perl->interpreter = perl_alloc();

	dTHXa(perl->interpreter);

	perl_construct(perl->interpreter);
	PL_origalen = 1; /* an assignment to $0 must not write to argv */
	PL_exit_flags |= PERL_EXIT_DESTRUCT_END;
	/* After `exit 0` these return 0 too, and only the flag tells. */
	if (perl_parse(perl->interpreter, xs_init, argc, perl->argv.items, NULL) ||
	    PL_exit_flags & PERL_EXIT_EXPECTED || perl_run(perl->interpreter) ||
	    PL_exit_flags & PERL_EXIT_EXPECTED)
		end_script(perl);
	return &perl->script;
}

void perl_idle(struct script *script)
{
	perl_protect(perl_of(script), NULL);
	flush(perl_of(script));
}

int perl_close(struct script *script)
{
	struct perl *perl = perl_of(script);
	dTHXa(perl->interpreter);

	flush(perl);
	/* $? is the exit status in END blocks, but so far it is that of the script's last child. */
	if (!script->ended)
		STATUS_ALL_SUCCESS;

	int status = perl_destruct(perl->interpreter) & 0xff;

	perl_free(perl->interpreter);
	PERL_SYS_TERM();
	if (perl->died)
		status = 0;
	map_free(&perl->globs);
	buffer_free(&perl->scratch);
	vector_free(&perl->argv);
	free(perl);
	return status;
}
