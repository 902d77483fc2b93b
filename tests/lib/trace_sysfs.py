#!/usr/bin/env python3
"""usage: trace_sysfs.py FOLDER PMU...

Makes up a sysfs tree, for $SYSFS_PATH, in which the named hardware-trace PMUs exist.
"""
import os
import sys
from pathlib import Path


def terms(word, **bits):
    return {f"format/{name}": f"{word}:{place}" for name, place in bits.items()}


def coresight_registers(cpu):
    registers = {"trcidr/trcidr0": 0x28000EA1, "trcidr/trcidr1": 0x4100F422,
                 "trcidr/trcidr2": 0x20001088, "trcidr/trcidr8": 0, "mgmt/trcauthstatus": 0x8C}
    return {f"cpu{cpu}/{name}": hex(value) for name, value in registers.items()}


CPUS = range(os.cpu_count())
PMUS = {
    "intel_pt": {
        "type": 40, "max_nonturbo_ratio": 37, "tsc_art_ratio": "308:2", "nr_addr_filters": 2,
        "caps/mtc": 1, "caps/mtc_periods": "249", "caps/psb_cyc": 1, "caps/psb_periods": "3f",
        "caps/cycle_thresholds": "3fff", "caps/topa_multiple_entries": 1,
        **terms("config", pt=0, cyc=1, pwr_evt=4, fup_on_ptw=5, mtc=9, tsc=10, noretcomp=11,
                ptw=12, branch=13, mtc_period="14-17", cyc_thresh="19-22", psb_period="24-27")},
    "intel_bts": {"type": 41},
    "arm_spe_0": {
        "type": 42, "cpumask": f"0-{CPUS[-1]}", "caps/min_interval": 1024,
        **terms("config", ts_enable=0, pa_enable=1, pct_enable=2, jitter=16, branch_filter=32,
                load_filter=33, store_filter=34),
        **terms("config1", event_filter="0-63"), **terms("config2", min_latency="0-11")},
    "cs_etm": {
        "type": 43, "nr_addr_filters": 4, "sinks/tmc_etr0": "0xb07b5fc1",
        **terms("config", cycacc=12, contextid=14, contextid2=15, timestamp=28, retstack=29),
        **{name: value for cpu in CPUS for name, value in coresight_registers(cpu).items()}},
    "cpum_sf": {
        "type": 44, "events/SF_CYCLES_BASIC_DIAG": "event=0xbd000",
        **terms("config", event="0-63")},
    "hisi_ptt0_2": {
        "type": 45, "cpumask": 0,
        **terms("config", filter="0-19", direction="20-23", type="24-31", format="32-35")},
}

if __name__ == "__main__":
    root = Path(sys.argv[1])
    files = {name: Path("/sys", name).read_text().strip()
             for name in ("devices/system/cpu/online", "devices/system/cpu/possible")}
    for pmu in sys.argv[2:]:
        for name, value in PMUS[pmu].items():
            files[f"bus/event_source/devices/{pmu}/{name}"] = value
    for name, value in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
