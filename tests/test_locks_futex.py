"""traza locks by the kernel's futex events: -p, --futex, and programs that take no library."""

import json
import os
import shutil
import signal

import pytest

import harness
from kernel_recording import need_kernel
from recording import PROGRAMS, suspend, wait_until

SOURCE = PROGRAMS / "futex/contend.c"


@pytest.fixture(autouse=True)
def privileged():
    need_kernel()


@pytest.fixture(scope="session")
def contend(build_once):
    return build_once(SOURCE, name="contend", link=None, flags=["-g", "-fomit-frame-pointer"])


class Subject:
    def __init__(self, traza, *argv):
        self.traza = traza
        self.process = traza.start_program(*argv, stdin=-1)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "ready\n"

    def do(self, step):
        """The nanoseconds that it waited."""
        print(step, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def watch(self, *words):
        watcher = self.traza.start("locks", "-p", self.pid, "--json", *words)
        assert "Watching" in watcher.stderr.readline()
        return watcher


def report_of(watcher):
    watcher.send_signal(signal.SIGINT)
    stdout, stderr = watcher.communicate(timeout=harness.TIMEOUT)
    assert watcher.returncode == 0, stderr
    return json.loads(stdout)


def check_planted(report, waited):
    lock = report["locks"][0]
    assert (report["source"], report["lost"]) == ("futex", 0)
    assert lock["name"].startswith("ledger") and lock["kind"] == "mutex"
    assert (lock["contended"], lock["acquired"], lock["hold_ns"]) == (5, None, None)
    assert 0.9 * waited < lock["wait_ns"] <= waited
    assert lock["waiters"][0]["stack"][:2] == ["add_entry", "clerk"]
    assert lock["holders"][0]["stack"][:3] == ["audit", "contend", "main"]
    assert lock["holders"][0]["wait_ns"] == lock["wait_ns"]
    assert any(idle["name"].startswith("work_to_do") for idle in report["conditions"])


def test_a_running_process_and_its_later_threads(traza, contend):
    subject = Subject(traza, contend)
    watcher = subject.watch("--save", "kept")
    waited = subject.do("contend")
    report = report_of(watcher)
    check_planted(report, waited)
    assert {(lock["kind"], lock["name"].split(" (")[0]) for lock in report["locks"]} == \
        {("mutex", "ledger.lock"), ("rwlock", "catalog"), ("mutex", "idle_lock"),
         ("mutex", "first used in add_entry")}
    assert json.loads(traza("locks", "--json", "kept").stdout) == report
    traza.run(harness.need("babeltrace2"), "kept")
    assert subject.do("contend") > 0


def test_every_process_of_the_system(traza, contend, guest):
    result = guest.run("""
        mkfifo orders answers stuck told notes
        ./contend < orders > answers &
        exec 3> orders 4< answers
        ./contend < stuck > told &
        stuck=$!
        exec 5> stuck 6< told
        echo deadlock >&5
        read ready <&4; read ready <&6; read ready <&6
        traza locks -a --save all > text 2> notes &
        watcher=$!
        exec 7< notes
        read watching <&7; echo "$watching" >&2
        echo fork >&3
        read waited <&4
        kill -INT $watcher; wait $watcher
        kill -9 $stuck
        echo $waited $stuck""", files=[contend])
    waited, stuck = map(int, result.stdout.split())
    report = json.loads(traza("locks", "--json", result.folder / "all").stdout)
    lock, = (lock for lock in report["locks"] if lock["name"] == "ledger.lock")
    assert (report["lost"], lock["contended"]) == (0, 5) and report["processes"] >= 3
    assert 0.5 * waited < lock["wait_ns"] <= waited
    assert lock["waiters"][0]["stack"][:2] == ["add_entry", "clerk"]
    text = (result.folder / "text").read_text()
    assert text.startswith("Deadlock: 2 threads") and f"pid {stuck})" in text
    assert f"in thread {lock['worst']['tid']} of process {lock['worst']['pid']}." in text


def test_a_later_child_and_the_end_of_the_process(traza, contend):
    subject = Subject(traza, contend)
    watcher = subject.watch()
    waited = subject.do("fork")
    subject.process.stdin.close()
    report = json.loads(watcher.communicate(timeout=harness.TIMEOUT)[0])
    check_planted(report, waited)
    assert report["processes"] == 2


def test_a_deadlock_that_began_before(traza, contend, tmp_path):
    copy = shutil.copy(contend, tmp_path)
    subject = Subject(traza, copy)
    subject.do("deadlock")
    os.unlink(copy)
    text = traza("locks", "-p", subject.pid, "--duration", "300ms").stdout
    assert text.startswith("Deadlock: 2 threads") and text.count("in take_both (contend.c:") == 2
    assert "holds the mutex left" in text and "holds the mutex right" in text
    assert "It does not see spinning" in text


def test_lost_samples_are_counted(traza, contend):
    subject = Subject(traza, contend)
    watcher = subject.watch("--buffer", "1k")
    suspend(watcher.pid)
    subject.do("flood")
    watcher.send_signal(signal.SIGCONT)
    assert 500 < report_of(watcher)["lost"] < 2000


def run_planted(traza, *words, status=7):
    result = traza("locks", "--json", "-o", "report", *words, input="contend\n", status=status)
    report = json.loads((traza.folder / "report").read_text())
    return report, int(result.stdout.split()[-1]), result.stderr


def test_a_static_command_needs_no_option(traza, build):
    report, waited, stderr = run_planted(traza, "--", build(SOURCE, link=None, flags=["-static"]))
    assert "statically linked" in stderr
    check_planted(report, waited)


def test_a_stripped_static_command_still_has_its_lock_first(traza, build):
    report, waited, _ = run_planted(traza, "--", build(SOURCE, link=None, flags=["-static", "-s"]))
    assert report["locks"][0]["contended"] == 5 and report["locks"][0]["wait_ns"] > 0.9 * waited
    assert sum(lock["wait_ns"] for lock in report["locks"]) < 2 * waited


def test_a_setgid_command(traza, contend, tmp_path):
    program = shutil.copy(contend, tmp_path)
    os.chown(program, 0, 65534)
    os.chmod(program, 0o2755)
    watcher = traza.start("locks", "--json", "-o", "report", "--", program, stdin=-1)
    assert watcher.stdout.readline() == "ready\n"
    # The events are opened after such a program has started: two for each CPU, beside the rings.
    wait_until(lambda: harness.run(["ls", "-l", f"/proc/{watcher.pid}/fd"], status=None)
               .stdout.count("perf_event") >= 3 * os.cpu_count())
    stdout, _ = watcher.communicate("contend\n", harness.TIMEOUT)
    check_planted(json.loads((tmp_path / "report").read_text()), int(stdout))


def test_a_rust_command(traza, tmp_path):
    harness.run([harness.need("/usr/bin/rustc"), "-g", "-Copt-level=1", "-o", tmp_path / "rusty",
                 PROGRAMS / "futex/contend.rs"])
    report, waited, _ = run_planted(traza, "--futex", "--", "./rusty", status=0)
    lock = report["locks"][0]
    assert lock["name"] == "contend::LEDGER" and 0.9 * waited < lock["wait_ns"] <= waited
    assert lock["waiters"][0]["stack"][0] == "contend::add_entry"
    assert lock["holders"][0]["stack"][0] == "contend::audit"
    assert "contend::WORK" in [idle["name"] for idle in report["conditions"]]


@pytest.mark.parametrize("words, status, message", [
    (["-p", "0"], 2, "needs the number of a process"),
    (["-p", "2147483647"], 1, "there is no process"),
    (["-p", "1", "trace"], 2, "name one thing"),
    (["-a", "trace"], 2, "name one thing"),
    (["--futex", "trace"], 2, "--futex is for a recording"),
    (["--futex", "--order", "--", "true"], None, "--order needs the preloaded library"),
    (["--futex", "--", "./absent"], 127, "absent"),
])
def test_refusals(traza, words, status, message):
    assert message in traza("locks", *words, status=status).stderr


def test_without_privilege_the_cure_is_named(traza):
    result = traza.run(harness.need("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups",
                       traza.path, "locks", "--futex", "--", "true", status=125)
    assert "sudo" in result.stderr
