"""Streams with clock and label notes, written from perfpipe-stream(5) and not by our own code."""
import perfstream as ps

SECOND = 10**9
BOOTED = 1000 * SECOND  # the first sample's time


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def note(number, contents):
    return ps.record(ps.EVENT_UPDATE, ps.words(0x7065726670690000 + number, 0) + contents
                     + bytes(-len(contents) % 8))


def clock(time, unix_seconds):
    return note(6, b"\1\0" + varint(time) + varint(unix_seconds * SECOND))


def labels(**pairs):
    return note(7, b"\1" + varint(len(pairs)) + "".join(
        f"{key}\0{value}\0" for key, value in pairs.items()).encode())


def stream(start, seconds, step=None, host="alpha", **pairs):
    """A sample each second from `start`. `step` is (after how many seconds, by how many)."""
    event = ps.Event(ps.IP | ps.TID | ps.TIME | ps.PERIOD)
    records = [event.attr(), ps.feature(3, ps.feature_string(host)), clock(BOOTED, start),
               labels(**pairs), event.comm(7, "spin")]
    for second in range(seconds):
        time = BOOTED + second * SECOND
        if step and second == step[0]:
            records.append(clock(time, start + second + step[1]))
        records.append(event.sample(pid=7, time=time, ip=0x1000, period=SECOND // 2))
    return [*records, ps.ROUND]
