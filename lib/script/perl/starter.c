/* The starter script's text in Perl. */
#include "script/starter.h"

#include "base/text.h"

static const char head[] =
	"# Handlers for the events of a recording. Run them with: pscript THIS_FILE.pl RECORDING\n"
	"# See pscript(1) for the other handlers and for the helper modules.\n"
	"use strict;\n"
	"use warnings;\n"
	"\n"
	"# Only perf script needs this.\n"
	"use lib \"$ENV{PERF_EXEC_PATH}/scripts/perl/Perf-Trace-Util/lib\";\n"
	"\n"
	"use Perf::Trace::Context;\n"
	"use Perf::Trace::Core;\n"
	"use Perf::Trace::Util;\n"
	"\n"
	"sub trace_begin {\n"
	"    print \"in trace_begin\\n\";\n"
	"}\n"
	"\n"
	"sub trace_end {\n"
	"    print \"in trace_end\\n\";\n"
	"}\n";

static const char sample_handler[] =
	"\n"
	"sub process_event {\n"
	"    my ($record, $attr, $sample, $raw) = @_;\n"
	"    my ($type, undef, $config) = unpack 'L L Q', $attr;\n"
	"    return if $type == 2;    # a tracepoint, which has a handler of its own\n"
	"    my ($ip, $pid, $tid, $time, $addr, $id, $stream_id, $period) = unpack 'Q l l Q5', $sample;\n"
	"    show(\"type $type config $config\", int($time / 1e9), $time % 1e9, $tid, '', [],\n"
	"        period => $period, ip => sprintf('%#x', $ip));\n"
	"}\n";

static const char interval_handler[] = "\n"
				       "sub stat__interval {\n"
				       "    my ($time) = @_;\n"
				       "    printf \"end of interval at %.9f\\n\", $time / 1e9;\n"
				       "}\n";

static const char tail[] =
	"\n"
	"sub trace_unhandled {\n"
	"    my ($event_name, $context, $common_cpu, $common_secs, $common_nsecs, $common_pid,\n"
	"        $common_comm, $common_callchain) = @_;\n"
	"    show($event_name, $common_secs, $common_nsecs, $common_pid, $common_comm, $common_callchain);\n"
	"}\n"
	"\n"
	"sub show {\n"
	"    my ($event_name, $secs, $nsecs, $tid, $comm, $callchain, @fields) = @_;\n"
	"    my @values;\n"
	"    while (my ($name, $value) = splice @fields, 0, 2) {\n"
	"        push @values, \"$name=\" . ($value // '');\n"
	"    }\n"
	"    printf \"%-28s %6u.%09u %8d %-16s %s\\n\", $event_name, $secs, $nsecs, $tid, $comm,\n"
	"        join ', ', @values;\n"
	"    for my $frame (@$callchain) {\n"
	"        printf \"\\t%16x %s (%s)\\n\", $frame->{ip}, $frame->{sym}{name} // '[unknown]',\n"
	"            $frame->{dso} // '[unknown]';\n"
	"    }\n"
	"}\n";

static void put_field(struct buffer *out, const struct trace_field *field, const char *parameter,
		      const char *namer)
{
	text_format(out, "        '%s' => ", field->name);
	if (namer)
		text_format(out, "%s($event_name, '%s', $%s) || $%s,\n", namer, field->name,
			    parameter, parameter);
	else if (field->kind == FIELD_POINTER)
		text_format(out, "sprintf('%%#x', $%s),\n", parameter);
	else
		text_format(out, "$%s,\n", parameter);
}

static void put_tracepoint_handler(struct buffer *out, const char *name, const char *parameters,
				   const char *fields)
{
	text_format(out,
		    "\nsub %s {\n"
		    "    my ($event_name, $context, $common_cpu, $common_secs, $common_nsecs, "
		    "$common_pid, $common_comm,\n%s) = @_;\n"
		    "    show($event_name, $common_secs, $common_nsecs, $common_pid, $common_comm, "
		    "$common_callchain,\n%s    );\n}\n",
		    name, parameters, fields);
}

static void put_stat_handler(struct buffer *out, const char *name)
{
	text_format(out,
		    "\nsub %s {\n"
		    "    my ($cpu, $thread, $time, $value, $enabled, $running) = @_;\n"
		    "    print \"%s cpu=$cpu thread=$thread value=$value\\n\";\n}\n",
		    name, name);
}

const struct starter_language perl_starter = {
	.head = head,
	.sample_handler = sample_handler,
	.interval_handler = interval_handler,
	.tail = tail,
	.reserved = "_ a b ",
	.sigil = "$",
	.put_field = put_field,
	.put_tracepoint_handler = put_tracepoint_handler,
	.put_stat_handler = put_stat_handler,
};
