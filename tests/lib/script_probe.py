"""A script for perf and pscript alike that prints everything its handlers get.

What may rightly differ is left out: the choice among aliases of one address, the bounds that perf
guesses for a symbol, the third member of each of `values`, which perf may leave unset, and the keys
that only a newer perf has.
"""
import os
import sys

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

import Core  # noqa: E402
import perf_trace_context as trace  # noqa: E402

define_flag_field, define_flag_value = Core.define_flag_field, Core.define_flag_value
NAMED = sys.argv[1] if len(sys.argv) > 1 else None


def frames(callchain):
    return [frame if NAMED and frame.get("dso", "").endswith(NAMED) else frame["ip"]
            for frame in callchain]


def cleaned(event):
    event = dict(event, sample=dict(event["sample"]), callchain=frames(event["callchain"]))
    for key in "id", "stream_id", "ins_lat":
        event["sample"].pop(key, None)
    if "values" in event["sample"]:
        event["sample"]["values"] = [(value[0], value[1]) for value in event["sample"]["values"]]
    for key in [key for key in event["sample"] if key.startswith(("addr_d", "addr_sym"))]:
        del event["sample"][key]
    if not (NAMED and event.get("dso", "").endswith(NAMED)):
        for key in "symbol", "symoff", "dso", "dso_bid", "dso_map_start", "dso_map_end":
            event.pop(key, None)
    return event


def trace_begin():
    print("begin")


def trace_end():
    print("end")


def process_event(event):
    print("sample", cleaned(event))


def sched__sched_switch(name, context, cpu, secs, nsecs, pid, comm, callchain, *fields):
    print(name, cpu, secs, nsecs, pid, comm, frames(callchain), fields,
          Core.flag_str(name, "prev_state", fields[3]))


def raw_syscalls__sys_exit(name, context, cpu, secs, nsecs, pid, comm, chain, number, ret, event):
    print(name, number, ret, cleaned(event), trace.common_pc(context),
          trace.common_flags(context), trace.common_lock_depth(context))


def trace_unhandled(name, context, fields, event):
    print(name, dict(fields, common_callchain=frames(fields["common_callchain"])), cleaned(event))


def echo(name):
    globals()[name] = lambda *arguments: print(name, arguments)


for handler in ("context_switch", "throttle", "unthrottle", "auxtrace_error", "stat__interval",
                "stat__faults", "stat__task-clock", "stat__cpu-clock_u", "stat__page-faults"):
    echo(handler)
