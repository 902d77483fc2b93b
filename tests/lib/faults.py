"""Runs pexport through a proxy on loopback that spoils one of its requests."""
import os
import random
import socket
import subprocess
from urllib.parse import urlsplit

import fleet

COMMIT = 7  # the last request for one small piece; the one before inserts its samples


def read_request(client):
    stream = client.makefile("rb")
    head, size = b"", 0
    while not head.endswith(b"\r\n\r\n"):
        line = stream.readline()
        head += line
        if line.lower().startswith(b"content-length:"):
            size = int(line.split()[1])
    return head[:-2] + b"Connection: close\r\n\r\n" + stream.read(size)


def deliver(url, request):
    with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as server:
        server.sendall(request)
        server.shutdown(socket.SHUT_WR)
        return server.makefile("rb").read()


def export(url, arguments, number, fault):
    """Request `number` goes to `fault(request, process)`, which returns the response.
    Returns pexport's status, or None if it sent too few requests."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy.settimeout(0.01)
        process = subprocess.Popen(
            ["pexport", "-q", "--url", f"http://127.0.0.1:{proxy.getsockname()[1]}", *arguments])
        seen = 0
        while process.poll() is None:
            try:
                client = proxy.accept()[0]
            except socket.timeout:
                continue
            with client:
                request = read_request(client)
                response = fault(request, process) if seen == number else deliver(url, request)
                if response:
                    client.sendall(response)
            seen += 1
    return process.returncode if seen > number else None


def stored(url, database):
    text = subprocess.check_output(f"pquery -q --url {url} --database {database} | "
                                   "pdump -q --format json 2>/dev/null | "
                                   "jq -s 'map(.samples) | add // 0'", shell=True)
    return int(text)


def spoil_each_request(url, database, seed):
    """Stores a piece for each trial, and checks that it shows exactly when it is committed."""
    rng = random.Random(seed)

    def retry():
        subprocess.run(["pexport", "-q", "--url", url, *arguments], check=True)

    def cut(request, _):
        deliver(url, request[:rng.randrange(request.index(b"\r\n\r\n") + 4, len(request))])

    def kill(request, process):
        deliver(url, request)
        process.kill()

    def overtake(request, _):
        retry()
        return deliver(url, request)

    faults = cut, kill, overtake
    trials = [(number, rng.choice(faults)) for number in range(COMMIT - 1)]
    trials += [(number, fault) for number in (COMMIT - 1, COMMIT) for fault in faults]
    for count, (number, fault) in enumerate(trials):
        # A build of its own, so that its frames and stacks have to be sent too.
        path = f"pieces/{count}"
        fleet.piece(path, rng.random(), f"host{count}", fleet.START + 60, 20, version=count + 1)
        arguments = ["--database", database, path]
        status = export(url, arguments, number, fault)
        assert status == {cut: 1, kill: -9, overtake: 0}[fault], (number, fault, status)
        if number >= COMMIT - 1:
            committed = fault is overtake or (number, fault) == (COMMIT, kill)
            assert stored(url, database) == 20 * (count + committed), (number, fault)
        retry()


def stop_shard(url, arguments, number):
    """Kills the second shard just before that request, and leaves it down."""
    home = os.environ["SHARDS"] + "/2/"

    def stop(request, _):
        open(home + "down", "w").close()
        with open(home + "pid") as pid:
            os.kill(int(pid.read()), 9)
        return deliver(url, request)

    return export(url, arguments, number, stop)
