"""Every event is an SDT probe: debuggers and other tracers see it, with or without a recording."""

import os
import re

import pytest

import harness
from recording import needs_root, process_status

pytestmark = pytest.mark.skipif(os.uname().machine != "x86_64", reason="probes are for x86-64")

PROBED = r"""
#include <stdio.h>
#include <traza.h>

static inline void work(int id)
{
    traza_scope(db, commit, id);
    traza_printf(db, retry, "attempt %d", id);
}

int main(int argc, char **argv)
{
    printf("enabled %d %d\n", traza_enabled(db, query), traza_enabled(db, idle));
    fflush(stdout);
    traza_event(db, query, (id, -argc), (sql, argv ? "SELECT 1" : ""), (large, ~0ULL));
    traza_event(db, idle);
    work(7);
    traza_begin(db, job, (id, 8));
    traza_end(db, job, (id, 8), (status, 200));
    traza_event(db, wide, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13);
    for (int n = 0; n < 100; n++)
        traza_event(db, row, n);
}
"""

STOPS = [
    ("query", '"%d %s %lu", $_probe_arg0, $_probe_arg1, $_probe_arg2', f"-1 SELECT 1 {2**64 - 1}"),
    ("commit_begin", '"%d", $_probe_arg0', "7"),
    ("retry", '"%s", $_probe_arg0', "attempt 7"),
    ("commit_end", '"%d", $_probe_argc', "0"),
    ("job_begin", '"%d", $_probe_arg0', "8"),
    ("job_end", '"%d", $_probe_arg1', "200"),
    ("wide", '"%d %d", $_probe_argc, $_probe_arg11', "12 12"),
]
CAP_SYS_ADMIN = 21
GC = ["-ffunction-sections", "-Wl,--gc-sections"]


def debug(program):
    commands = ["set debuginfod enabled off"]
    commands += [f"break -probe-stap db:{name}" for name, _, _ in STOPS]
    for number, (_, values, _) in enumerate(STOPS):
        commands += ["continue" if number else "run", "echo <<", f"printf {values}", r"echo >>\n"]
    return [harness.need("gdb"), "-batch", "-nx",
            *(word for command in [*commands, "continue"] for word in ("-ex", command)), program]


def assert_stopped_everywhere(output, idle=0):
    assert re.findall("<<(.*)>>", output) == [shown for _, _, shown in STOPS], output
    assert f"enabled 1 {idle}" in output and "exited normally" in output


@pytest.mark.parametrize("options, env", [
    (dict(), {}),
    (dict(compiler="clang", flags=["-O0", "-fuse-ld=lld", *GC]), {}),
    (dict(language="c++", flags=["-fuse-ld=gold", *GC]), {"TRAZA_DISABLE": "1"}),
    (dict(link="static", flags=["-static", "-s", "-flto", "-masm=intel"]), {}),
], ids=["gcc", "clang", "disabled", "stripped"])
def test_gdb_stops_on_probes_and_reads_their_fields(traza, build, options, env):
    assert_stopped_everywhere(traza.run(*debug(build(PROBED, **options)), env=env).stdout)


@pytest.mark.parametrize("selector, count", [("*", 108), ("db:idle", 1)])
def test_gdb_and_a_recording_each_get_their_own(record, build, selector, count):
    trace = record("-e", selector, "--", *debug(build(PROBED)))
    assert_stopped_everywhere(trace.stdout, idle=1)
    assert trace.counts() == (count, 0)


def test_backtrace_from_the_end_of_a_scope_reaches_the_program(traza, build):
    output = traza.run(harness.need("gdb"), "-batch", "-nx", "-ex", "set debuginfod enabled off",
                       "-ex", "break -probe-stap db:commit_end", "-ex", "run", "-ex", "backtrace",
                       build(PROBED, flags=["-g"])).stdout
    assert re.search(r"^#\d .* main \(", output, re.MULTILINE), output


@needs_root
def test_bpftrace_sees_every_hit(traza, build):
    if not int(process_status("self")["CapEff"], 16) >> CAP_SYS_ADMIN & 1:
        pytest.skip("bpftrace needs CAP_SYS_ADMIN")
    program = build(PROBED)
    script = (f"usdt:{program}:db:row {{ @hits = count(); @sum = sum(arg0) }}"
              f"usdt:{program}:db:query {{ @sql[str(arg1)] = count() }}")
    result = traza.run(harness.need("bpftrace"), "-c", program, "-e", script)
    assert {"@hits: 100", "@sum: 4950", "@sql[SELECT 1]: 1"} <= set(result.stdout.splitlines())
