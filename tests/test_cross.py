"""Another architecture's build beside this machine's own. scripts/cross runs these."""

import csv
import hashlib
import re
import subprocess

import pytest

import harness
import locking
from recording import PROGRAMS, wait_until
from test_header import TYPES
from test_probes import PROBED, STOPS, assert_stopped_everywhere

NATIVE = harness.ROOT / "build"
HAS_COUNTER = harness.MACHINE not in ("arm", "mips64el")
MONOTONIC = {"TRAZA_CLOCK": "monotonic"}
READINGS = [["print"], ["print", "--format=json"], ["print", "--format=csv"], ["stats", "--json"],
            ["list", "--json"], ["latency", "pairs:outer", "--json"]]
NESTED = """
#include <pthread.h>
#include <stdlib.h>
static pthread_mutex_t *mutex;
__attribute__((noipa)) int inner(void)
{
    return !pthread_mutex_init(mutex = malloc(64), 0);
}
__attribute__((noipa)) int outer(int n)
{
    volatile char room[n];
    room[0] = 1;
    return inner() + room[0];
}
int main(void) { return outer(99) - 2 + pthread_mutex_lock(mutex) + pthread_mutex_unlock(mutex); }
"""


@pytest.fixture
def native(traza):
    """Runs this machine's own traza."""
    return lambda *words, **options: traza.run(NATIVE / "src/cli/traza", *words, **options)


@pytest.fixture(scope="module")
def their_program(build_once):
    return build_once(PROGRAMS / "types.c")


@pytest.fixture(scope="module")
def our_program(build_once):
    return build_once(PROGRAMS / "types.c", compiler="cc", link=None,
                      flags=[NATIVE / "src/tracer/libtraza.a"])


def assert_has_every_type(traza, trace):
    assert [(event["name"], list(event["fields"].values())) for event in traza.events(trace)] == \
        [(name, values) for name, _, values in TYPES]


def assert_read_alike(traza, native, trace):
    assert_has_every_type(traza, trace)
    for words in READINGS:
        assert traza(*words, trace).stdout == native(*words, trace).stdout != ""


def test_their_trace_reads_the_same_here(traza, native, record, their_program):
    assert_read_alike(traza, native, record("--", their_program).path)


def test_our_trace_reads_the_same_there(traza, native, our_program):
    native("record", "-o", "trace", "--", our_program)
    assert_read_alike(traza, native, "trace")


def test_each_lists_the_programs_of_the_other(traza, native, their_program, our_program):
    for program in (their_program, our_program):
        assert traza("list", program).stdout == native("list", program).stdout
        assert "types:integers" in traza("list", program).stdout


def test_the_clock_is_the_cpus_counter_if_it_has_one(record, their_program):
    for env, counter in (({}, HAS_COUNTER), (MONOTONIC, False)):
        metadata = (record("--", their_program, env=env).path / "user/metadata").read_text()
        assert re.search(r"clock {\s+name = (\w+)", metadata)[1] == \
            ("counter" if counter else "monotonic")


def test_our_recorder_records_their_program(traza, native, their_program):
    native("record", "-o", "trace", "--", their_program, env=MONOTONIC)
    assert_has_every_type(traza, "trace")


def test_library_that_lacks_the_counter_is_reported(traza, our_program):
    result = traza("record", "-o", "trace", "--", our_program, status=None)
    assert re.search("1 process was not recorded.*TRAZA_CLOCK=monotonic", result.stderr)
    assert traza.events("trace") == []
    traza("record", "-o", "again", "--", our_program, env=MONOTONIC)
    assert_has_every_type(traza, "again")


def test_program_of_the_other_byte_order_runs_unrecorded(traza, native, their_program):
    result = native("record", "-o", "trace", "--", "sh", "-c", f"{their_program}; echo $?",
                    status=None)
    assert result.stdout.splitlines()[-1] == "0" and traza.events("trace") == []


def test_locks_are_counted_and_reported_alike(traza, native, locker):
    locks = locking.record(traza, locker, "storm")
    assert locks.static("busy_mutex")["acquired"] == locks.said["takes"] > 0
    assert traza("locks", "trace").stdout == native("locks", "trace").stdout
    assert "busy_mutex" in traza("locks", "trace").stdout


def test_stack_of_a_lock_reaches_main(traza, build):
    program = build(NESTED, link=None, flags=["-fasynchronous-unwind-tables"])
    locks = locking.record(traza, program)
    assert locks.names(locks.made_in("inner")["stack"])[:3] == ["inner", "outer", "main"]


def test_some_of_the_corpus(traza, corpus):
    """For --quick. test_corpus.py reads all of it."""
    with open(harness.SHARED / "corpus/expected.tsv", newline="") as table:
        cases = [case for case in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
                 if case["verdict"] == "read" and case["sha256"] != "-"
                 and 0 < int(case["events"]) < 20_000]
    for case in cases[::len(cases) // 40]:
        text = traza("print", "--clock-gmt", corpus / case["case"], text=False).stdout
        assert hashlib.sha256(text).hexdigest() == case["sha256"], case["case"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_gdb_stops_on_arm64_probes(traza, build, tmp_path, compiler):
    root = harness.BUILD / "debian"
    flags = [f"--target={harness.TRIPLET}", f"--sysroot={root}/root", "-fuse-ld=lld",
             f"--gcc-toolchain={root}/tools/usr"] * (compiler == "clang")
    program = build(PROBED, compiler=compiler, link="static",
                    flags=[*flags, "-static", "-ffunction-sections", "-Wl,--gc-sections"])
    socket = tmp_path / "gdb"
    emulator = traza.start_program(harness.need("qemu-aarch64"), "-g", socket, program,
                                   stderr=subprocess.DEVNULL)
    wait_until(socket.exists)
    commands = ["set debuginfod enabled off", f"target remote {socket}"]
    commands += [f"break -probe-stap db:{name}" for name, _, _ in STOPS]
    for _, values, _ in STOPS:
        commands += ["continue", "echo <<", f"printf {values}", r"echo >>\n"]
    result = traza.run(harness.need("gdb-multiarch"), "-batch", "-nx", program,
                       *(word for command in [*commands, "continue"] for word in ("-ex", command)))
    assert_stopped_everywhere(result.stdout + emulator.communicate(timeout=harness.TIMEOUT)[0])
