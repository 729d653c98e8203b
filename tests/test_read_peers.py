"""Fresh traces from perf and LTTng read as Babeltrace reads them."""

import pytest

import harness
from bench.lttng import Lttng

PROGRAMS = harness.ROOT / "bench/programs"


def test_perf_data_convert(traza):
    busy = "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done"
    recorded = traza.run(harness.need("perf"), "record", "--no-buildid", "--no-bpf-event", "-g",
                         "-o", "perf.data", "-e", "cpu-clock:u", "--", "sh", "-c", busy,
                         status=None)
    if recorded.returncode != 0:
        pytest.skip(f"perf cannot record here: {recorded.stderr}")
    assert "perf data convert" in traza("print", "perf.data", status=1).stderr
    traza.run("perf", "data", "convert", "--all", "--to-ctf=t")
    lines = traza.same_as_babeltrace("t").count(b"\n")
    samples = traza.events("-e", "cpu-clock*", "t")
    assert 10 < len(samples) <= lines == traza.stats("t")["events"]
    assert all(sample["tid"] == sample["fields"]["perf_tid"] for sample in samples)


@pytest.fixture(scope="module")
def lttng(build_once):
    """A session daemon, and a program that it can trace."""
    harness.need("lttng-sessiond")
    program = build_once(PROGRAMS / "emit.c", link=None,
                         flags=["-DWITH_LTTNG", f"-I{PROGRAMS}", "-llttng-ust", "-ldl"])
    with Lttng() as daemon:
        yield daemon, daemon.adopt(program)


def test_lttng_with_contexts_rotation_and_an_index(traza, lttng):
    daemon, program = lttng
    channel = ["--subbuf-size=16k", "--num-subbuf=4", "--blocking-timeout=inf"]
    with daemon.session("bench:*", channel, ["vpid", "vtid", "procname"]) as trace:
        daemon.run(program, "string", "2", "1", "10000", "0")
        daemon.command("rotate")
        daemon.run(program, "numbers", "1", "1", "20000", "0")
    assert traza.same_as_babeltrace(trace).count(b"\n") == 40_000
    stats = traza.stats(trace)
    assert (stats["by_event"], stats["lost"]) == ({"bench:numbers": 20_000,
                                                   "bench:string": 20_000}, 0)
    events = traza.events(trace)
    assert len({event["tid"] for event in events}) == 3
    assert {event["comm"] for event in events} == {"app"}
    later = [event for event in events if event["ts"] >= events[31_000]["ts"]]
    assert traza.events("--begin", events[31_000]["time"], trace) == later


def test_lttng_losses_add_up(traza, lttng):
    daemon, program = lttng
    with daemon.session("bench:*", ["--subbuf-size=4k", "--num-subbuf=2"]) as trace:
        daemon.run(program, "numbers", "1", "1", "300000", "0")
    stats = traza.stats(trace)
    assert stats["lost"] > 0 and stats["events"] + stats["lost"] == 300_000
