"""The reports on other tracers' traces, beside what lttng-analyses and perf say of them."""

import collections
import json
import re
import shutil

import pytest

from harness import need, run
from reporting import REPORTS, needs_tracing, report, row, rows

CASES = ["tracevizlab/simple-kernel", "tracevizlab/wget-first"]


@pytest.fixture
def analyse(corpus, tmp_path):
    """Runs one of lttng-analyses, and gives its tables as (class, rows)."""
    def analyse(case, command, *flags):
        # It wants a folder of this name, and knows softirqs only by their names before 2.7.
        copy = tmp_path / "kernel"
        shutil.copytree(corpus / case, copy, dirs_exist_ok=True)
        metadata = copy / "metadata"
        metadata.write_bytes(re.sub(rb'"irq_(softirq_\w+";)', rb'"\1    ', metadata.read_bytes()))
        output = run([need(f"lttng-{command}-mi"), "--skip-validation", *flags, copy]).stdout
        return [(table["class"], table["data"]) for table in json.loads(output)["results"]]
    return analyse


def figures(cells):
    """The count, minimum, total and maximum in a row of lttng-analyses."""
    count, least, mean, most = (cell["value"] for cell in cells[1:5])
    return count, least, round(mean * count), most


def our_figures(table_row, count="count"):
    return table_row[count], table_row["min_ns"], table_row["total_ns"], table_row["max_ns"]


def first_on_a_cpu(traza, trace):
    switches = traza.events("-e", "sched_switch", trace)
    return set({event["cpu"]: event["fields"]["prev_tid"] for event in reversed(switches)}.values())


@pytest.mark.parametrize("case", CASES)
def test_system_calls_agree_with_lttng_analyses(traza, corpus, analyse, case):
    theirs = {int(re.search(r"TID: (\d+)", kind["title"])[1]): data
              for kind, data in analyse(case, "syscallstats") if kind != "total"}
    ours = {each["tid"]: each for each in report(traza, "syscalls", corpus / case)["threads"]}
    # It drops the call that a thread is in when it is first seen; Traza times that one too. And it
    # times the return from a signal handler, which other tracers give no end.
    signalled = {tid for tid, data in theirs.items()
                 if any(cells[0]["name"] == "unknown" for cells in data)}
    compared = set(theirs) - first_on_a_cpu(traza, corpus / case) - signalled
    assert len(compared) > 15
    for tid in compared:
        counts, least, totals, most = zip(*map(figures, theirs[tid]))
        assert our_figures(ours[tid], "timed") == (sum(counts), min(least), sum(totals), max(most))

    tid = max(compared, key=lambda tid: len(theirs[tid]))
    found = report(traza, "syscalls", "--tid", str(tid), corpus / case)
    for cells in theirs[tid]:
        name = cells[0]["name"]
        assert our_figures(row(found["calls"], call=name), "timed") == figures(cells)
        # Its count of each result is one too high.
        errors = {error: int(count) - 1
                  for error, count in re.findall(r"'(E\w+)': (\d+)", cells[-1]["value"])}
        assert dict(rows(found["errors"], "error", "count", call=name)) == errors


@pytest.mark.parametrize("case", CASES)
def test_wake_up_latency_agrees_with_lttng_analyses(traza, corpus, analyse, case):
    theirs = dict(analyse(case, "schedstats", "--per-tid"))["per_tid_stats"]
    ours = report(traza, "sched", corpus / case)["wakeups"]
    differing = [cells[0]["tid"] for cells in theirs
                 if our_figures(row(ours, tid=cells[0]["tid"])) != figures(cells)]
    assert len(theirs) > 50 and differing == []


@pytest.mark.parametrize("case", CASES)
def test_interrupts_agree_with_lttng_analyses(traza, corpus, analyse, case):
    theirs = dict(analyse(case, "irqstats"))
    ours = report(traza, "irq", corpus / case)
    for kind in "hard", "soft":
        assert {each["number"]: our_figures(each) for each in ours[kind]} == \
            {cells[0]["nr"]: figures(cells) for cells in theirs[f"{kind}-stats"]}
    assert {each["number"]: our_figures(each) for each in ours["raises"]} == \
        {cells[0]["nr"]: figures(cells[5:]) for cells in theirs["soft-stats"]}


def test_io_agrees_with_lttng_analyses(traza, corpus, analyse):
    ours = report(traza, "io", corpus / CASES[0])
    disk, = dict(analyse(CASES[0], "iolatencystats"))["disk-latency-stats"]
    counts, least, totals, most = zip(*map(our_figures, ours["devices"]))
    assert {each["device"] for each in ours["devices"]} == {disk[0]["name"]}
    assert (sum(counts), min(least), sum(totals), max(most)) == figures(disk)

    read = collections.Counter()
    for each in ours["files"]:
        read[each["file"]] += each["read_bytes"]
    files = next(data for kind, data in analyse(CASES[0], "iousagetop", "--limit", "1000")
                 if "Per-file" in str(kind) and "[read]" in str(kind))
    # It names sockets and pipes in its own way, and has a row for each owner of a device.
    theirs = {cells[0]["path"]: cells[1]["value"] for cells in files
              if re.match("/(usr|etc)/", cells[0]["path"])}
    assert len(theirs) > 5 and theirs == {path: read[path] for path in theirs}


def test_cpu_time_agrees_with_lttng_analyses(traza, corpus, analyse):
    theirs = dict(analyse(CASES[1], "cputop", "--limit", "30"))["per-process"]
    ours = report(traza, "cpu", corpus / CASES[1])
    # It takes a thread to have run since the trace began if it was first seen leaving a CPU.
    guessed = first_on_a_cpu(traza, corpus / CASES[1])
    compared = [cells for cells in theirs if cells[0]["tid"] not in guessed]
    assert len(compared) > 20
    for cells in compared:
        assert row(ours["threads"], tid=cells[0]["tid"])["share"] == \
            pytest.approx(cells[-1]["value"], rel=1e-3)


@pytest.mark.parametrize("case, reports", [
    ("lttng-ref-traces/16-cores-rt", REPORTS), ("tracevizlab/yum", REPORTS),
    ("tracevizlab/cat-kern-ust", REPORTS), ("tracecompass/perf-taskset2", ["cpu", "sched"]),
    ("tracecompass/flipping-endianness", ["cpu", "sched", "irq"]),
    ("babeltrace/ctf1-succeed-lttng-tracefile-rotation", ["cpu", "sched"])])
def test_the_reports_on_the_corpus_count_what_it_holds(traza, corpus, case, reports):
    found = {name: report(traza, name, corpus / case) for name in reports}
    counts = traza.stats(corpus / case)["by_event"]

    def about(pattern):
        return pytest.approx(sum(count for name, count in counts.items()
                                 if re.fullmatch(pattern, name)), rel=0.1)

    def total(table, key="count"):
        return sum(each[key] for each in table)

    cpu = found["cpu"]
    assert total(cpu["threads"], "cpu_ns") == total(cpu["processes"], "cpu_ns") > 0
    assert total(cpu["threads"], "cpu_ns") <= total(cpu["cpus"], "cpu_ns")
    if not found["sched"]["lost_packets"]:
        assert total(found["sched"]["wakeups"]) == about("(sched:)?sched_wakeup(_new)?")
    if "syscalls" in found:
        assert total(found["syscalls"]["calls"]) == about("syscall_entry_.*")
    if "irq" in found:
        assert total(found["irq"]["hard"]) == about("(irq_handler|x86_irq_vectors_.*)_entry")
        assert total(found["irq"]["soft"]) == about("irq_softirq_entry")


@needs_tracing
@pytest.mark.parametrize("events", [
    "raw_syscalls:*,sched:sched_switch", "syscalls:sys_*_write,syscalls:sys_*_clock_nanosleep",
    "raw_syscalls:*,syscalls:sys_*_write"])
def test_a_trace_that_perf_made(traza, events):
    perf = need("perf")
    traza.run("unshare", "--mount", "sh", "-ec", f"""
        mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
        {perf} record -q -B -N --no-bpf-event -e '{events}' -o perf.data -- sh -c \
            'sleep 0.05; exec dd if=/dev/zero of=/dev/null bs=3 count=100 status=none'""")
    traza.run(perf, "data", "convert", "--to-ctf", "trace")
    calls = report(traza, "syscalls", "trace")["calls"]
    assert rows(calls, "count", "timed", call="write") == [(100, 100)]
    assert row(calls, call="clock_nanosleep")["max_ns"] >= 50e6
    assert rows(report(traza, "io", "trace")["files"], "written_bytes", file="fd 1") == [(300,)]
    if "sched" in events:
        cpu = report(traza, "cpu", "trace")
        assert "perf sees them only with -a" in " ".join(cpu["notes"])
        assert row(cpu["threads"], name="sleep")["blocked_ns"] >= 49e6
        assert {each["name"] for each in cpu["threads"]} <= {"sleep", "sh", "dd", "?"}
