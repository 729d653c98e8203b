"""A damaged trace gives every whole event, one warning with file and offset, and status 3."""

import os
import random
import re
import struct

import pytest

import handmade
from handmade import HEAD, SIZE_AT, TICK_BYTES, numbers, packet, packets, tick

PACKET_BYTES = HEAD.size + 10 * TICK_BYTES
TIMES = list(range(1, 51))


def read_damaged(traza, tmp_path, content, **options):
    """Returns the events of one damaged stream, and the warning's offset and cause."""
    trace = handmade.write(tmp_path / "t", {"chan_0": [content]}, **options)
    result = traza("print", trace, status=3)
    warning = re.fullmatch(r"traza: warning: .*/chan_0: byte (\d+): (.*)\n", result.stderr)
    assert warning, result.stderr
    counted = traza("stats", "--json", trace, status=3)
    assert counted.stderr == result.stderr
    assert f'"events":{len(result.stdout.splitlines())},' in counted.stdout
    return result.stdout, int(warning[1]), warning[2]


def test_a_stream_cut_anywhere(traza, tmp_path):
    content = b"".join(packets(TIMES[:20], 10))
    for size in [*range(1, len(content), 13), len(content) - 1]:
        if size == PACKET_BYTES:
            continue
        whole, rest = divmod(size, PACKET_BYTES)
        count = whole * 10 + max(0, rest - HEAD.size) // TICK_BYTES
        text, offset, _ = read_damaged(traza, tmp_path, content[:size])
        assert numbers(text) == TIMES[:count]
        assert offset == (size if rest >= HEAD.size else whole * PACKET_BYTES)


@pytest.mark.parametrize("junk", [b"\r\n* booting ***\r\n", bytes(70_000), b"\xc1\x1f\xfc\xc1" * 9],
                         ids=["text", "zeros", "magic"])
@pytest.mark.parametrize("before", [0, 2, 5])
def test_junk_between_packets(traza, tmp_path, junk, before):
    content = packets(TIMES, 10)
    content.insert(before, junk)
    text, offset, _ = read_damaged(traza, tmp_path, b"".join(content))
    assert (numbers(text), offset) == (TIMES, before * PACKET_BYTES)


@pytest.mark.parametrize("change", [
    lambda content, at: content[:at] + b"\xee" * 20 + content[at + 20:],
    lambda content, at: content[:at] + b"\xee" * 21 + content[at:],
    lambda content, at: content[:at] + b"\xee" + content[at + 30:],
], ids=["overwritten", "inserted", "dropped"])
def test_junk_inside_a_packet_costs_only_the_rest_of_it(traza, tmp_path, change):
    at = PACKET_BYTES + HEAD.size + 4 * TICK_BYTES
    text, offset, cause = read_damaged(traza, tmp_path, change(b"".join(packets(TIMES, 10)), at))
    assert (numbers(text), offset) == (TIMES[:14] + TIMES[20:], at)
    assert cause == "no event class has the id 238"


def test_zeros_inside_a_packet_are_not_taken_for_events(traza, tmp_path):
    content = bytearray(b"".join(packets(TIMES, 10)))
    at = PACKET_BYTES + HEAD.size + 4 * TICK_BYTES
    content[at:at + 2 * TICK_BYTES] = bytes(2 * TICK_BYTES)
    text, offset, _ = read_damaged(traza, tmp_path, content)
    assert (numbers(text), offset) == (TIMES[:14] + TIMES[20:], at)


def test_zeros_are_not_taken_for_short_timestamps_that_wrapped(traza, tmp_path):
    def short(time):
        return struct.pack("<BIQ", 0, time % 2**32, time)

    times = [2**31 + 1, 2**32, 2**32 + 5, 2**33 + 1]
    body = b"".join(map(short, times)) + bytes(13 * 8) + short(2**34 - 1)
    head = bytearray(packet([], begin=0, end=2**40))
    struct.pack_into("<QQ", head, SIZE_AT, *[(HEAD.size + len(body)) * 8] * 2)
    trace = handmade.write(tmp_path / "t", {"s": [head, body]})
    stamp = "integer { size = 32; align = 8; map = clock.c.value; } timestamp;"
    (trace / "metadata").write_text(handmade.metadata().replace("stamp timestamp;", stamp))
    result = traza("print", trace, status=3)
    assert numbers(result.stdout) == times
    assert f"byte {HEAD.size + 13 * 4}: there are zeros" in result.stderr


@pytest.mark.parametrize("bits, kept", [(1 << 62, True), (0, False), (8, False), (12_345, False)])
def test_a_wrong_packet_size(traza, tmp_path, bits, kept):
    content = bytearray(b"".join(packets(TIMES, 10)))
    struct.pack_into("<Q", content, PACKET_BYTES + SIZE_AT, bits)
    text, _, _ = read_damaged(traza, tmp_path, content)
    assert numbers(text) == (TIMES if kept else TIMES[:10] + TIMES[20:])


@pytest.mark.parametrize("content, expected, offset", [
    ([packet([tick(5), tick(9), tick(7), tick(11)])], [5, 9, 7, 11], HEAD.size + 2 * TICK_BYTES),
    ([packet([tick(8), tick(9)]), packet([tick(3)], number=1)], [8, 9, 3],
     2 * HEAD.size + 2 * TICK_BYTES),
], ids=["in a packet", "between packets"])
def test_time_running_backward_keeps_every_event(traza, tmp_path, content, expected, offset):
    text, where, cause = read_damaged(traza, tmp_path, b"".join(content))
    assert (numbers(text), where) == (expected, offset)
    assert cause.startswith("time runs backward by")


def test_threads_that_share_a_stream_agree_on_where_time_ran_backward(traza, tmp_path):
    content = packets(range(1, 200_001), 2000)
    content[60], content[61] = content[61], content[60]
    content = [bytearray(one) for one in content]
    for number, one in enumerate(content):
        struct.pack_into("<Q", one, SIZE_AT - 8, number)
    text, offset, _ = read_damaged(traza, tmp_path, b"".join(content))
    assert sorted(numbers(text)) == list(range(1, 200_001))
    assert offset == 61 * len(content[0]) + HEAD.size


def test_a_first_header_that_is_junk_does_not_make_a_stream_a_stray_file(traza, tmp_path):
    trace = handmade.ticks(tmp_path / "t", count=20, streams=2)
    (trace / "chan_1").write_bytes(b"junk" + (trace / "chan_1").read_bytes()[4:])
    result = traza("print", trace, status=3)
    assert len(numbers(result.stdout)) == 10 and "chan_1: byte 0: " in result.stderr


def test_a_file_that_shrinks_while_it_is_read(traza, tmp_path):
    trace = handmade.write(tmp_path / "t", {"chan_0": packets(range(300_000), 1000)})
    reader = traza.start("print", trace)
    first = reader.stdout.readline()  # It now waits on a full pipe, far from the end.
    size = 250 * (HEAD.size + 1000 * TICK_BYTES) + HEAD.size + 7 * TICK_BYTES + 3
    os.truncate(trace / "chan_0", size)
    assert numbers(first + reader.stdout.read()) == list(range(250_007))
    assert reader.wait() == 3
    assert re.fullmatch(rf".*chan_0: byte {size}: the file shrank .*\n", reader.stderr.read())


@pytest.mark.parametrize("fields", [
    "u64 _n; u8 _a[_n];", "u64 _n; string _a[_n];", "u64 _n; struct { } _a[_n];",
    "u64 _n; struct { struct { } _b[60000]; } _a[_n];",
    "u64 _n; integer { size = 8; encoding = UTF8; } _a[_n];",
])
@pytest.mark.parametrize("length", [60_000, 1 << 31, (1 << 64) - 1])
def test_a_huge_length_takes_no_time_or_memory(traza, tmp_path, fields, length):
    if fields == "u64 _n; struct { } _a[_n];" and length == 60_000:
        length += 10_000
    content = packet([tick(1, 0), tick(2, length)])
    text, offset, cause = read_damaged(traza, tmp_path, content, classes=[("e", fields)])
    assert (text.count("\n"), offset) == (1, HEAD.size + TICK_BYTES)
    assert "event 'e': field '" in cause


def test_random_damage_never_loses_an_untouched_packet(traza, tmp_path):
    generator = random.Random(3)
    content = packets(list(range(1, 201)), 10)
    for _ in range(60):
        hit = generator.randrange(len(content))
        start = generator.randrange(PACKET_BYTES)
        junk = generator.randbytes(generator.randrange(1, 60))
        broken = content[hit][:start] + junk + content[hit][start + generator.randrange(60):]
        trace = handmade.write(tmp_path / "t", {"s": [*content[:hit], broken, *content[hit + 1:]]})
        result = traza("print", trace, status=None, timeout=10)
        assert result.returncode in (0, 3)
        assert {n for n in range(1, 201) if (n - 1) // 10 != hit} <= set(numbers(result.stdout))


def test_a_dead_recorder_is_told_of(traza, tmp_path):
    trace = handmade.write(tmp_path / "t", {"chan_0": packets(TIMES, 10)}, recording="active")
    assert "did not finish" in traza("print", trace).stderr


@pytest.mark.parametrize("env, content", [
    (dict(tracer_name="lttng-ust", tracer_major=2, tracer_minor=10),
     [packet([tick(1), tick(6)], end=4), packet([tick(8)], number=1, begin=7)]),
    (dict(tracer_name="lttng-ust", tracer_major=2, tracer_minor=13),
     [packet([tick(1), tick(6)], end=0), packet([tick(8)], number=1, end=0)]),
    (dict(tracer_name="barectf", tracer_major=2, tracer_minor=3),
     [packet([tick(1)], end=6), packet([tick(6), tick(8)], number=1, begin=7)]),
], ids=["event after packet", "lttng-crash", "event before packet"])
def test_known_faults_of_producers_are_no_damage(traza, tmp_path, env, content):
    trace = handmade.write(tmp_path / "t", {"chan_0": content}, **env)
    assert numbers(traza("print", trace).stdout) == [1, 6, 8]
    assert numbers(traza("print", "--begin=+5ns", "--end=+5ns", trace).stdout) == [6]


@pytest.mark.parametrize("offset, junk, missing, cause", [
    (handmade.SIZE_AT + 16, b"\x9c" * 8, 0, "count of lost events"),
    (handmade.HEAD.size, bytes(handmade.TICK_BYTES), 10, "zeros in place of events"),
])
def test_print_and_stats_agree_on_junk(traza, tmp_path, offset, junk, missing, cause):
    content = handmade.packets(range(1, 31), 10)
    content[1] = content[1][:offset] + junk + content[1][offset + len(junk):]
    trace = handmade.write(tmp_path / "t", {"s": content})
    result = traza("print", trace, status=3)
    stats = traza.stats(trace, status=3)
    assert result.stderr.count("\n") == 1 and cause in result.stderr
    assert (result.stdout.count("\n"), stats["events"], stats["lost"]) == (30 - missing,) * 2 + (0,)


def test_an_event_of_zeros_may_open_a_packet_that_begins_at_zero(traza, tmp_path):
    trace = handmade.write(tmp_path / "t", {"s": handmade.packets([7, 8, 0, 1], 2)})
    result = traza("print", trace, status=3)
    assert handmade.numbers(result.stdout) == [7, 8, 0, 1] and "backward" in result.stderr
    assert traza.stats(trace, status=3)["events"] == 4


@pytest.mark.parametrize("junk", [b"*** Booting Zephyr OS ***\r\n", b"\xff", bytes(700)])
@pytest.mark.parametrize("places", [[0], [150], [295], [40, 200]])
def test_junk_in_a_serial_capture(traza, tmp_path, junk, places):
    values = list(range(1000, 301_000, 1000))
    content = junk.join(handmade.packetless(values[start:end])
                        for start, end in zip([0] + places, places + [300]))
    trace = handmade.write_packetless(tmp_path / "t", content)
    result = traza("print", trace, status=3)
    assert result.stderr.count("\n") == 1 and f"byte {places[0] * 9}:" in result.stderr
    assert handmade.numbers(result.stdout) == values
    clean = handmade.write_packetless(tmp_path / "clean", handmade.packetless(values))
    assert result.stdout == traza("print", clean).stdout
    assert traza.stats(trace, status=3)["events"] == 300
