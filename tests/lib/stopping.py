"""Sends signals to process groups, as a terminal or a supervisor does."""
import contextlib
import glob
import json
import os
import signal
import subprocess
import time

# Each reads a stream, and comes with a command that prints a line for each sample of its result.
SAMPLES = "pdump -q -G -F tid"
READERS = [
    ("pz -o out", f"{SAMPLES} out"),
    ("pz --dense | pz -d >out", f"{SAMPLES} out"),
    ("pdecode -q -o out", f"{SAMPLES} out"),
    ("psort -o out", f"{SAMPLES} out"),
    ("pinject --unwind --symbols | pz -o out", f"{SAMPLES} out"),
    ("pfilter --pid 1-2147483647 | psort | pconv -o out", f"{SAMPLES} out"),
    ("psplit -z --time 20ms --exec 'cp {} copies' -o pieces/p", f"{SAMPLES} copies/*"),
    ("pdump -G -F tid >out", "cat out"),
    ("pdump --format json -o out", """grep '"type":"sample"' out || [ $? = 1 ]"""),
    ("pcheck --json >out", "seq $(jq .samples out)"),
    ("preport --json -o out", "seq $(jq -s '[.[].events[].samples] | add // 0' out)"),
    ("pscript count.py >out", "seq $(cat out)"),
]
SCRIPT = """count = 0
def process_event(sample):
    global count
    count += 1
def trace_end():
    print(count)
"""


def default_signals():
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2:
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def job(line, **options):
    """Runs a shell line as a process group. The shell itself outlasts the signals."""
    shell = subprocess.Popen(["bash", "-c", f"trap : INT TERM HUP USR2; {line}"],
                             start_new_session=True, preexec_fn=default_signals, **options)
    try:
        yield shell
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def takes_signals(pid):
    with open(f"/proc/{pid}/status") as lines:
        status = dict(line.rstrip("\n").split(":\t", 1) for line in lines if ":\t" in line)
    taken = int(status["SigCgt"], 16) | int(status["SigBlk"], 16) | int(status["SigIgn"], 16)
    return status["Name"] != "bash" and taken >> signal.SIGUSR2 - 1 & 1


def wait_for_stages(shell, count):
    """No program can catch a signal that comes before it has started."""
    def ready():
        with open(f"/proc/{shell.pid}/task/{shell.pid}/children") as children:
            pids = children.read().split()
        return len(pids) == count and all(map(takes_signals, pids))
    wait_until(ready)


def prepare(folder):
    """Makes a folder for one run, with an older result for it to replace."""
    os.makedirs(f"{folder}/copies")
    for name, text in ("count.py", SCRIPT), ("out", "older\n"):
        with open(f"{folder}/{name}", "w") as file:
            file.write(text)


def count_lines(line, folder):
    return subprocess.check_output(["bash", "-c", line], cwd=folder).count(b"\n")


def stop_recording(folder, reader, random):
    """Stops `pcap-record | READER` at a random moment. Returns the number of samples."""
    stages, counter = reader
    number = random.choice([signal.SIGINT, signal.SIGTERM])
    prepare(folder)
    line = ("pcap-record -q -g -e cpu-clock -- sh -c 'while :; do :; done'"
            f" | env --ignore-signal tee kept | {stages}; echo ${{PIPESTATUS[*]:1}} >statuses")
    with job(line, cwd=folder) as shell:
        wait_for_stages(shell, stages.count("|") + 3)
        time.sleep(random.random() ** 2 * 0.15)
        os.killpg(shell.pid, number)
        shell.wait(30)
    with open(f"{folder}/statuses") as statuses:
        assert set(statuses.read().split()) == {"0"}, (folder, stages, number)
    kept = json.loads(subprocess.check_output(["pcheck", "-q", "--json", f"{folder}/kept"]))
    assert count_lines(counter, folder) == kept["samples"], (folder, stages, number)
    assert not glob.glob(f"{folder}/out.*")
    return kept["samples"]
