"""Recording under load: every event is read or counted as lost, and its time is right."""

import collections
import os
import re
import signal
import time

import pytest

from recording import need_namespaces, process_status, suspend, wait_until

SMALL = ("--buffer", "256k")


def by_thread(trace):
    found = collections.defaultdict(list)
    for thread, n in zip(trace.column("app:flood", "thread"), trace.column("app:flood", "n")):
        found[thread].append(n)
    return found


@pytest.mark.parametrize("options", [(), SMALL], ids=["default", "small"])
def test_sixteen_flooding_threads_lose_nothing(record, subject, options):
    trace = record(*options, "--", subject, "flood", 16, 10_000)
    assert trace.counts() == (160_000, 0)
    assert by_thread(trace) == {thread: list(range(10_000)) for thread in range(16)}


def test_five_thousand_live_threads_on_four_mebibytes_lose_nothing(record, subject):
    trace = record("--buffer", "4M", "--", subject, "crowd", 5000, 4)
    assert trace.counts() == (20_000, 0)
    assert by_thread(trace) == {thread: [0, 1, 2, 3] for thread in range(5000)}
    assert len({(event["tid"], event["fields"]["thread"]) for event in trace.events()}) == 5000


def test_threads_that_die_with_a_chunk_do_not_use_up_the_buffer(record, subject):
    trace = record(*SMALL, "--full", "drop", "--", subject, "brief", 500)
    events = trace.events()
    assert (len(events), trace.stats()["lost"]) == (500, 0)
    assert all(event["tid"] == event["fields"]["tid"] for event in events)


def test_more_overlapping_streams_than_files_are_merged(record, subject):
    trace = record("--buffer", "200M", "--", subject, "crowd", 700, 3)
    assert by_thread(trace) == {thread: [0, 1, 2] for thread in range(700)}
    assert len({(event["tid"], event["fields"]["thread"]) for event in trace.events()}) == 700
    assert len(list((trace.path / "user").iterdir())) <= 513


def test_many_streams_need_few_descriptors(traza, record, subject):
    trace = record.trace()
    traza.run("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", traza.path, "record", "-o", trace.path,
              "--buffer", "200M", "--", subject, "crowd", 700, 3)
    assert trace.counts() == (2100, 0)


def test_read_and_lost_add_up_when_threads_drop(record, subject):
    trace = record(*SMALL, "--full", "drop", "--", subject, "flood", 8, 25_000)
    assert sum(trace.counts()) == 200_000
    assert all(seen == sorted(set(seen)) for seen in by_thread(trace).values())


@pytest.mark.parametrize("mode, cure", [("drop", "--full wait"), ("wait", "held up")])
def test_stopped_recorder_costs_events_but_never_hangs_the_program(record, subject, mode, cure):
    talk, trace = record.start(*SMALL, "--full", mode, "--", subject, "say", "ready", "hear",
                               "emit", 100_000, "say", "done", "hear")
    talk.expect("ready")
    suspend(talk.pid)
    talk.tell()
    talk.expect("done")
    talk.process.send_signal(signal.SIGCONT)
    talk.finish()
    read, lost = trace.counts()
    assert read + lost == 100_000 and read > 20_000 and lost > 50_000
    assert trace.column("app:tick", "n") == list(range(read))
    assert f"{lost:,} events were dropped" in talk.stderr and cure in talk.stderr
    assert f"{lost:,} lost" in talk.stderr


def test_writers_wait_again_once_a_stopped_recorder_resumes(traza, record, subject):
    talk, trace = record.start(*SMALL, "--", subject, "say", "ready", "hear", "emit", 50_000,
                               "say", "done", "hear", "flood", 1, 100_000)
    talk.expect("ready")
    suspend(talk.pid)
    talk.tell()
    talk.expect("done")
    talk.process.send_signal(signal.SIGCONT)
    wait_until(lambda: sum(trace.counts()) == 50_000)
    talk.finish()
    assert trace.stats()["by_event"]["app:flood"] == 100_000


def test_time_for_which_the_whole_job_is_suspended_loses_nothing(record, subject):
    talk, trace = record.start(*SMALL, "--", subject, "pid", "hear", "say", "go",
                               "emit", 100_000)
    pid = int(talk.hear())
    suspend(talk.pid)
    talk.tell()
    talk.expect("go")
    wait_until(lambda: process_status(pid)["State"].startswith("S"))
    suspend(pid)
    time.sleep(1.2)  # Longer than a writer's patience.
    os.killpg(talk.pid, signal.SIGCONT)
    talk.finish()
    assert trace.counts() == (100_000, 0)


def test_program_starts_and_records_while_the_recorder_is_stopped(record, subject):
    talk, trace = record.start("--", "sh", "-c", 'echo ready; read _; exec "$0" emit 9 say done',
                               subject)
    talk.expect("ready")
    suspend(talk.pid)
    talk.tell()
    talk.expect("done")
    talk.process.send_signal(signal.SIGCONT)
    talk.finish()
    assert trace.counts() == (9, 0)


def test_events_of_an_idle_program_reach_the_disk(record, subject):
    talk, trace = record.start("--", subject, "emit", 3, "say", "idle", "hear", "emit", 2)
    talk.expect("idle")
    wait_until(lambda: trace.counts() == (3, 0))
    talk.finish()
    assert trace.column("app:tick", "n") == [0, 1, 2, 3, 4]


def on_small_disk(traza, size, script, *words):
    return traza.run(*need_namespaces(), "--mount", "sh", "-c",
                     f"mkdir disk && mount -t tmpfs -o size={size} none disk && {{ {script}; }}",
                     "sh", traza.path, *words, status=None)


@pytest.mark.parametrize("steps, emitted", [
    (("flood", 4, 100_000), 400_000),
    (("emit", 200_000, "classes", 300), 200_300),
])
def test_full_disk_leaves_a_valid_trace_that_counts_the_loss(traza, record, subject, steps,
                                                             emitted):
    result = on_small_disk(traza, "600k", '"$@"; status=$?; cp -r disk/t t; exit $status',
                           "record", "-o", "disk/t", *SMALL, "--", subject, *steps)
    assert result.returncode == 125 and "No space left on device" in result.stderr
    trace = record.trace("t")
    read, lost = trace.counts()
    assert read + lost == emitted and read > 10_000 and lost > 0
    assert f"{lost:,} lost" in result.stderr
    assert "did not finish" not in traza("stats", "t").stderr


def test_disk_that_is_full_from_the_start_is_refused(traza, subject):
    result = on_small_disk(traza, "16k", 'cat /dev/zero >disk/junk; "$@"; echo $?; ls disk',
                           "record", "-o", "disk/t", "--", subject, "say", "ran")
    assert result.stdout.split() == ["125", "junk"]
    assert re.search("traza: .*No space left on device", result.stderr)


def test_limit_on_file_size_loses_events_but_kills_nobody(traza, record, subject):
    trace = record.trace()
    result = traza.run("prlimit", "--fsize=4000000", traza.path, "record", "-o", trace.path, *SMALL,
                       "--", subject, *["large", 30_000] * 200, status=None)
    read, lost = trace.counts()
    assert read + lost == 200 and result.returncode == (125 if lost else 0)


def test_more_classes_than_a_short_header_can_name(record, subject):
    events = record("--", subject, "classes", 600).events()
    assert [(event["name"], event["fields"]) for event in events] == \
        [(f"many:e{i}", {"i": i}) for i in range(600)]


def test_events_past_the_limit_on_classes_are_counted_as_lost(record, subject):
    trace = record("--", subject, "classes", 16_400)
    assert trace.counts() == (16_384, 16)
    assert "at most 16384 kinds of event" in trace.stderr.replace(",", "")


def test_largest_events_fit_the_smallest_buffer(record, subject):
    trace = record("--buffer", "1", "--", subject, *["large", 32_000] * 40)
    assert "the buffer is raised to" in trace.stderr
    assert [len(text) for text in trace.fields("app:large", "text")] == [32_000] * 40


def assert_times_are_right(trace, count):
    """The clock's rate is measured in 2 ms, so its error grows with time."""
    events = trace.events("-e", "app:moment,app:later")
    assert len(events) == 2 * count
    for moment, later in zip(events[::2], events[1::2]):
        slack = 50_000 + (moment["ts"] - events[0]["ts"]) // 2000
        assert moment["fields"]["ns"] - slack <= moment["ts"] <= later["fields"]["ns"] + slack


@pytest.mark.parametrize("clock", ["", "monotonic"])
def test_times_are_the_time_of_day_across_long_gaps(record, subject, clock):
    """The gaps go past 2^24 ticks of either clock, and past 2^32 of the counter."""
    gaps = [0, 1, 4, 7, 13, 17, 35, 100] + [2200] * (not clock)
    steps = [word for gap in gaps for word in ("sleep", gap, "moment")]
    trace = record("--", subject, *steps, env={"TRAZA_CLOCK": clock})
    assert_times_are_right(trace, len(gaps))
    assert not clock or "freq = 1000000000;" in (trace.path / "user/metadata").read_text()


def test_flood_on_the_monotonic_clock_loses_nothing(record, subject):
    trace = record(*SMALL, "--", subject, "flood", 4, 20_000, env={"TRAZA_CLOCK": "monotonic"})
    assert by_thread(trace) == {thread: list(range(20_000)) for thread in range(4)}
