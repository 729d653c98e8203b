"""traza print: its formats, its ways to choose events, and --follow."""

import csv
import fcntl
import io
import os
import pty
import random
import re
import select
import shutil
import signal
import struct
import termios
import time

import pytest

import handmade
import harness
from handmade import START, TICK, numbers, packet, packets, tick

RICH = ("db:query", """
    s32 _rows; string _sql; traza_bool _ok; f64 _ratio; f32 _load;
    enum : u8 { idle, busy = 1 ... 5, odd = 5 } _state;
    traza_length _key_length; traza_byte _key[_key_length];
    struct { u8 _x; struct { u8 _y; } _list[2]; } _at;
    enum : u8 { number, word } _tag; variant <_tag> { u8 number; string word; } _either;
""")


def query(time, rows=-7, sql=b"SELECT 1", ratio=0.1, state=1, either=b"\0\x09"):
    return (time, 1, struct.pack("<i", rows) + sql + b"\0" +
            struct.pack("<?dfBH2s3B", True, ratio, 1.1, state, 2, b"\x00\xfe", 3, 4, rows & 7) +
            either)


def write(tmp_path, *events, **options):
    return handmade.write(tmp_path / "t", {"s": [packet(events, pid=7, tid=8, **options)]},
                          [TICK, RICH])


@pytest.mark.parametrize("flags", [
    [], ["--clock-gmt"], ["--clock-date"], ["--clock-seconds"], ["--clock-cycles"], ["--no-delta"],
    ["--clock-cycles", "--no-delta"], ["--clock-seconds", "--clock-date"],
    ["--clock-date", "--clock-gmt"],
], ids=" ".join)
def test_text_is_babeltraces(traza, tmp_path, flags):
    traza.env["TZ"] = "XST-5:30"
    trace = write(tmp_path, tick(0), query(99_999_999, sql=bytes(range(1, 256))), tick(10**8 * 2),
                  query(5 * 10**13, state=5, either=b"\1hi\0"), query(5 * 10**13, state=9))
    assert traza.same_as_babeltrace(trace, *flags).count(b"\n") == 5


def test_equal_times_go_in_babeltraces_order(traza, tmp_path):
    generator = random.Random(1)
    streams = {f"s{generator.random()}": packets(sorted(generator.choices(range(40), k=90)), 7, id)
               for id in range(9)}
    assert traza.same_as_babeltrace(handmade.write(tmp_path / "t", streams)).count(b"\n") == 810


def test_many_batches_come_out_in_order(traza, tmp_path):
    trace = handmade.ticks(tmp_path / "t", count=60_000, streams=5, size=333, step=77_777)
    assert traza.same_as_babeltrace(trace).count(b"\n") == 60_000


def test_events_larger_than_any_buffer(traza, tmp_path):
    sizes = [5, 3_000_000, 70_000, 1, 200_000]
    trace = write(tmp_path, *(query(at, sql=b"x" * size) for at, size in enumerate(sizes)))
    assert [len(event["fields"]["sql"]) for event in traza.events(trace)] == sizes


def test_json(traza, tmp_path):
    trace = write(tmp_path, query(5, sql=b'"\\\n\x1b\xff\xc2\x9b\xc3\xa9', state=5))
    assert traza.events(trace) == [{
        "ts": START + 5, "time": "2026-03-01T14:03:27.000000005Z", "name": "db:query",
        "pid": 7, "tid": 8, "comm": "app",
        "fields": {"rows": -7, "sql": '"\\\n\x1b\ufffd\x9bé', "ok": True, "ratio": 0.1, "load": 1.1,
                   "state": {"value": 5, "labels": ["busy", "odd"]}, "key": "00fe",
                   "at": {"x": 3, "list": [{"y": 4}, {"y": 1}]},
                   "tag": {"value": 0, "labels": ["number"]}, "either": 9}}]
    assert traza("print", "--json", trace).stdout == traza("print", "--format=json", trace).stdout


def test_json_has_only_finite_numbers(traza, tmp_path):
    values = [float("nan"), float("inf"), -float("inf"), 1e300, 3.0]
    trace = write(tmp_path, *(query(at, ratio=value) for at, value in enumerate(values)))
    assert [event["fields"]["ratio"] for event in traza.events(trace)] == \
        ["NaN", "Infinity", "-Infinity", 1e300, 3.0]


def sheet(traza, *words):
    output = traza("print", "--format", "csv", *words, text=False).stdout.decode()
    return list(csv.DictReader(io.StringIO(output, newline=""), strict=True))


def test_csv_has_a_column_for_each_field(traza, tmp_path):
    trace = write(tmp_path, tick(1), query(5, sql=b'a,"b"\nc'))
    first, second = sheet(traza, trace)
    assert (first["n"], first["rows"]) == ("1", "")
    assert second == {
        "ts": str(START + 5), "time": "2026-03-01T14:03:27.000000005Z", "name": "db:query",
        "pid": "7", "tid": "8", "comm": "app", "cpu": "", "n": "", "rows": "-7",
        "sql": 'a,"b"\nc', "ok": "true", "ratio": "0.1", "load": "1.1", "state": "busy",
        "key": "00fe", "at": '{"x":3,"list":[{"y":4},{"y":1}]}', "tag": "number", "either": "9"}
    assert "rows" not in sheet(traza, "-e", "app:tick", trace)[0]


def test_csv_of_too_many_fields_keeps_them_in_one_column(traza, tmp_path):
    classes = [TICK] + [(f"e{i}", f"u8 _f{i};") for i in range(120)]
    trace = handmade.write(tmp_path / "t", {"s": packets([4], 1)}, classes)
    assert sheet(traza, trace)[0]["fields"] == '{"n":4}'


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_csv_cells_are_no_formulas(traza, tmp_path, text):
    row, = sheet(traza, write(tmp_path, query(1, sql=text.encode()), comm=text.encode()))
    assert row["sql"] == row["comm"] == "'" + text


def on_terminal(traza, *words):
    ours, theirs = pty.openpty()
    process = traza.start(*words, stdout=theirs, env={"NO_COLOR": "1"})
    os.close(theirs)
    assert process.wait(20) == 0
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536)


@pytest.mark.parametrize("words", [["print"], ["print", "--json"], ["print", "--format=csv"],
                                   ["stats"]], ids=" ".join)
def test_no_control_sequence_reaches_a_terminal(traza, tmp_path, words):
    evil = b"\x1b[2J\xc2\x9b\x9b\x07"
    trace = handmade.write(tmp_path / "t", {"s": [packet([(1, 0, evil + b"\0")], comm=evil)]},
                           [("\\033[2Jname", "string _s;")], hostname="\\033]0;host")
    shown = on_terminal(traza, *words, trace)
    assert b"[2Jname" in shown and not set(shown) & {0x1b, 0x9b, 0x07}


@pytest.mark.parametrize("words, expected", [
    (["-e", "db:*"], [2, 3, 4]),
    (["-x", "db:query"], [1]),
    (["--filter", "rows > 100"], [3, 4]),
    (["--filter", "!(rows > 100)"], [2]),
    (["-e", "app:tick", "-e", "db:query", "--filter", 'sql == "DEL*"'], [1, 4]),
    (["--filter", "at.list[1].y == 2 && at.x == 3"], [4]),
    (["--filter", "at.list[2].y >= 0"], []),
    (["--filter", "key[1] == 0xfe && ok && ratio < 0.2"], [2, 3, 4]),
    (["--filter", 'state == "odd"'], [3]),
    (["--filter", 'ratio == 0.1 && load > 1 && tid == 8 && comm == "app" && rows < 0'], [2]),
    (["--filter", 'either == "hi"'], [3]),
    (["--filter", "either.number == 9"], [2, 4]),
    (["--filter", '$tid == 8 && $pid == 7 && $comm == "a*" && $level == 6'], [1, 2, 3, 4]),
    (["-e", "db:query", "-n", "2"], [2, 3]),
    (["-n", "0"], []),
], ids=str)
def test_selection(traza, tmp_path, words, expected):
    trace = write(tmp_path, tick(1), query(2), query(3, rows=101, state=5, either=b"\1hi\0"),
                  query(4, rows=202, sql=b"DELETE"))
    assert [event["ts"] - START for event in traza.events(*words, trace)] == expected
    assert traza.stats(*words, trace)["events"] == len(expected)
    assert traza("print", *words, trace).stderr == ""


@pytest.mark.parametrize("command", ["print", "stats"])
def test_names_that_match_nothing_get_the_nearest(traza, tmp_path, command):
    trace = write(tmp_path, query(1))
    assert "db:query" in traza(command, "-e", "db:qeury", trace).stderr
    assert "rows" in traza(command, "--filter", "rwos > 1", trace).stderr


@pytest.mark.parametrize("words", [
    ["16:03:29.5"], ["[16:03:29.500000000]"], ["14:03:29.5Z"], ["14:03:29.5", "--clock-gmt"],
    ["2026-03-01 16:03:29.5"], ["2026-03-01T14:03:29.500000000Z"], ["2026-03-01T15:03:29.5+01:00"],
    ["1772373809.5"], ["1772373809500000000"], ["+2.5s"], ["+2500ms"], ["-2s"],
    ["00000000002500000000", "--clock-cycles"],
], ids=" ".join)
def test_time_forms(traza, tmp_path, words):
    traza.env["TZ"] = "XST-2"
    trace = handmade.ticks(tmp_path / "t", count=10, streams=2, size=2, step=5 * 10**8)
    assert numbers(traza("print", trace, "--begin", *words).stdout)[0] == 25 * 10**8
    assert numbers(traza("print", trace, "--end", *words).stdout)[-1] == 25 * 10**8


def test_a_time_of_day_after_midnight(traza, tmp_path):
    hour = 3600 * 10**9
    trace = handmade.ticks(tmp_path / "t", count=14, streams=1, step=hour)
    assert numbers(traza("print", trace, "--begin", "02:00").stdout) == [12 * hour, 13 * hour]
    assert len(numbers(traza("print", trace, "--begin", "14:00").stdout)) == 14


def test_wrong_ranges(traza, tmp_path):
    trace = handmade.ticks(tmp_path / "t")
    assert "--begin: 'noon' is not a time" in traza("print", "--begin=noon", trace, status=2).stderr
    assert "is after --end" in traza("print", "--begin=+2s", "--end=+1s", trace, status=2).stderr
    assert "goes from 2026-03-01 14:03:27.0" in traza("print", "--begin=+1h", trace).stderr


def test_any_range_is_a_slice_of_the_whole(traza, tmp_path):
    generator = random.Random(2)
    times = [sorted(generator.choices(range(9000), k=6000)) for _ in range(3)]
    trace = handmade.write(tmp_path / "t", {f"s{id}": packets(times[id], 3 + 20 * id, id)
                                            for id in range(3)})
    whole = sorted(sum(times, []))
    for _ in range(25):
        begin = generator.randrange(9000)
        words = ["--begin", START + begin, "--end", START + begin + 40, trace]
        expected = [n for n in whole if begin <= n <= begin + 40]
        assert numbers(traza("print", *words).stdout) == expected
        assert traza.stats(*words)["events"] == len(expected)


def test_losses_go_to_standard_error(traza, tmp_path):
    trace = handmade.write(tmp_path / "t", {"s": [
        packet([tick(1)]), packet([tick(5)], number=1, discarded=1200),
        packet([tick(9)], number=4, discarded=1200)]})
    result = traza("print", trace)
    assert numbers(result.stdout) == [1, 5, 9]
    assert ("1,200 events were lost between [14:03:27.000000001] and [14:03:27.000000005]"
            in result.stderr)
    assert "2 packets were lost" in result.stderr
    assert "1,200" not in traza("print", "--begin=+5ns", trace).stderr


@pytest.mark.parametrize("command", ["print", "stats"])
def test_output_file(traza, tmp_path, command):
    trace = handmade.ticks(tmp_path / "t")
    assert traza(command, "-o", "out", trace).stdout == ""
    assert (tmp_path / "out").read_text() == traza(command, trace).stdout
    assert "--force" in traza(command, "-o", "out", "-n1", trace, status=1).stderr
    assert (tmp_path / "out").read_text() == traza(command, trace).stdout
    traza(command, "-o", "out", "--force", "-n1", trace)
    assert (tmp_path / "out").read_text() == traza(command, "-n1", trace).stdout
    assert "No space left" in traza(command, "-o", "/dev/full", trace, status=1).stderr
    traza(command, "-o", "never", "absent", status=1)
    assert not (tmp_path / "never").exists()


def test_a_closed_pipe_is_no_error(traza, tmp_path):
    reader = traza.start("print", handmade.ticks(tmp_path / "t", count=60_000, size=500))
    reader.stdout.readline()
    reader.stdout.close()
    assert (reader.wait(20), reader.stderr.read()) == (0, "")


@pytest.fixture
def recording(tmp_path):
    """A trace whose recorder seems alive, and the descriptor that makes it so."""
    trace = handmade.write(tmp_path / "t", {"a": packets([1, 2], 2)}, recording="active")
    lock = os.open(trace, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    yield trace, lock
    os.close(lock)


def append(path, content):
    with open(path, "ab") as file:
        file.write(content)


def replace_metadata(trace, *classes, **env):
    (trace / ".new").write_text(handmade.metadata(classes, **env))
    (trace / ".new").rename(trace / "metadata")


def test_a_write_in_progress_is_no_damage(traza, recording):
    trace, _ = recording
    append(trace / "a", packets([3, 4], 2, first=1)[0][:-1])
    (trace / "b").write_bytes(packets([5], 1, stream=1)[0][:20])
    result = traza("print", trace)
    assert (numbers(result.stdout), result.stderr) == ([1, 2, 3], "")


def test_follow_takes_new_packets_files_and_classes(traza, recording):
    trace, lock = recording
    reader = traza.start("print", "--follow", trace)
    assert numbers(reader.stdout.readline() + reader.stdout.readline()) == [1, 2]
    second = packets([3, 4], 2, first=1)[0]
    append(trace / "a", second[:-1])
    later = ("app:later", "u8 _n;")
    replace_metadata(trace, TICK, later, recording="active")
    append(trace / "b", packet([(2, 1, b"\x2a")], stream=1))
    assert "app:later: " in reader.stdout.readline()
    append(trace / "a", second[-1:])
    replace_metadata(trace, TICK, later)
    fcntl.flock(lock, fcntl.LOCK_UN)
    assert numbers(reader.stdout.read()) == [3, 4]
    assert (reader.wait(), reader.stderr.read()) == (0, "")


def test_follow_waits_for_events_that_are_saved_late(traza, recording):
    trace, _ = recording
    reader = traza.start("print", "--follow", "-n", "4", trace)
    assert numbers(reader.stdout.readline() + reader.stdout.readline()) == [1, 2]
    now = time.time_ns() - START
    append(trace / "a", packet([tick(now, 4)], number=1))
    time.sleep(0.25)
    append(trace / "b", packet([tick(now - 1, 3)], stream=1))
    assert numbers(reader.stdout.read()) == [3, 4]


def test_follow_ends_with_its_reader_or_a_finished_trace(traza, recording, tmp_path):
    assert len(numbers(traza("print", "-f", handmade.ticks(tmp_path / "done")).stdout)) == 300
    reader = traza.start("print", "--follow", recording[0])
    reader.stdout.readline()
    reader.stdout.close()
    assert reader.wait(20) == 0


def test_follow_waits_for_a_recording_that_is_just_starting(traza, tmp_path):
    reader = traza.start("print", "--follow", "t")
    time.sleep(0.2)
    handmade.ticks(tmp_path / "new", count=3).rename(tmp_path / "t")
    assert (numbers(reader.stdout.read()), reader.wait()) == ([0, 1000, 2000], 0)


def test_follow_gives_its_closing_warnings_on_ctrl_c(traza, recording):
    reader = traza.start("print", "--follow", "-e", "app:tick", "-e", "app:tock", recording[0],
                         preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    reader.stdout.readline()
    reader.send_signal(signal.SIGINT)
    assert reader.wait(20) == -signal.SIGINT
    assert "app:tock" in reader.stderr.read()


def test_follow_prefers_a_starting_recording_to_the_last_one(traza, tmp_path):
    handmade.ticks(tmp_path / "trace-20260301-140327", count=1)
    new = handmade.ticks(tmp_path / "new", count=3)
    reader = traza.start("print", "--follow")
    time.sleep(0.2)
    new.rename(tmp_path / "trace-20260301-140328")
    assert numbers(reader.stdout.read()) == [0, 1000, 2000]


@pytest.mark.parametrize("next_piece, warning", [(2, ""), (3, "up to 2 events are missing")])
def test_follow_lets_go_of_removed_pieces(traza, tmp_path, next_piece, warning):
    def piece(number, streams, **env):
        folder = handmade.write(tmp_path / "new/user", streams, **env)
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock, folder.parent.rename(tmp_path / f"t/piece-{number:06}") / "user"

    (tmp_path / "t").mkdir()
    os.close(piece(1, {"a": packets([1, 2], 2)})[0])
    lock, newest = piece(next_piece, {"a": packets([3], 1, stream=1)}, recording="active")
    reader = traza.start("print", "--follow", "t")
    assert numbers("".join(reader.stdout.readline() for _ in range(3))) == [1, 2, 3]
    shutil.rmtree(tmp_path / "t/piece-000001")
    append(newest / "removed-pieces",
           packet([], 9, begin=0, end=0) + packet([], 9, 1, begin=0, end=3, discarded=2))
    append(newest / "a", packets([4], 1, stream=1, first=1)[0])
    assert numbers(reader.stdout.readline()) == [4]
    held = harness.run(["find", f"/proc/{reader.pid}/fd", "-lname", "*piece-000001*"], None)
    assert held.stdout == ""
    replace_metadata(newest, TICK)
    os.close(lock)
    said = reader.stderr.read()
    assert warning in said and said.count("\n") == bool(warning)


@pytest.mark.parametrize("words, lines", [(["print"], 1), (["stats", "--format", "csv"], 3)])
def test_a_name_cannot_command_a_terminal(traza, tmp_path, words, lines):
    trace = handmade.write(tmp_path / "t", {"s": packets([1], 1)},
                           [(r"a\033[2J\n[14:03:28] b", "u64 _n;")])
    ours, theirs = pty.openpty()
    traza(*words, trace, stdout=theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert rb"a\x1b[2J" in shown and shown.count(b"\n") == lines


def test_labels_of_a_large_enumeration(traza, tmp_path):
    labels = ", ".join(f'"L{n}" = {n * 3 - 1} ... {n * 3}' for n in range(500, -500, -1))
    values = [-1500, -1498, -2, -1, 0, 1, 2, 1500, 1501]
    events = [(at, 0, struct.pack("<ii", value, value)) for at, value in enumerate(values)]
    trace = handmade.write(tmp_path / "t", {"s": [packet(events)]}, [
        ("e", f"enum : s32 {{ {labels} }} _v; enum : s32 {{ {labels}, all = -9 ... 9 }} _w;")])
    for value, event in zip(values, traza.events(trace), strict=True):
        own = [f"L{(value + 1) // 3}"] if value % 3 != 1 and -1498 <= value <= 1500 else []
        assert event["fields"]["v"]["labels"] == own
        assert event["fields"]["w"]["labels"] == own + ["all"] * (abs(value) < 10)


def test_few_bytes_that_print_as_much_text_take_little_memory(traza, tmp_path):
    events = [tick(time, 20_000) for time in range(1000)]
    trace = handmade.write(tmp_path / "t", {"s": [packet(events)]},
                           [("e", "u64 _n; struct { } _a[_n];")])
    reader = traza.start("print", trace, text=False)
    lines = [reader.stdout.readline() for _ in range(30)]
    assert all(b"(+0.000000001)" in line and b"[19999] = { } ] }" in line for line in lines[1:])
    with open(f"/proc/{reader.pid}/status") as status:
        peak_kib = int(status.read().partition("VmHWM:")[2].split()[0])
    assert peak_kib < 100_000  # The text is 290 MB.


def test_a_long_job_shows_progress_on_a_terminal(traza, tmp_path):
    trace = handmade.ticks(tmp_path / "t", count=60_000, size=500)
    os.mkfifo(tmp_path / "slow")
    ours, theirs = pty.openpty()
    reader = traza.start("print", "-o", "slow", trace, stderr=theirs, env={"TERM": "xterm"},
                         preexec_fn=lambda: fcntl.ioctl(theirs, termios.TIOCSCTTY, 0))
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal, open(tmp_path / "slow") as output:
        assert select.select([terminal], [], [], 20)[0]
        assert re.search(rb"Reading: \d+%", terminal.read(999))
        assert len(output.readlines()) == 60_000
        assert reader.wait(20) == 0
