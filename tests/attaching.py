"""Fixtures for recordings that run in the background, and for the services that they attach to."""

import json
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

import harness
from recording import SUBJECT, SUBJECT_FLAGS, Talk, process_status, wait_until


class Service(Talk):
    """`subject serve`. Its pid is the one that it knows itself by."""

    def __init__(self, process):
        super().__init__(process)
        self.expect("serving")
        self.pid = int(*self.do("pid"))

    def do(self, *steps):
        """Returns the lines that the steps say."""
        self.send(*steps)
        return list(iter(self.hear, "done"))

    def send(self, *steps):
        os.write(self.process.stdin.fileno(), " ".join(map(str, steps)).encode() + b"\n")


def is_running(pid):
    try:
        status = process_status(pid)
    except OSError:
        return False
    return status["State"][0] != "Z" or status["Threads"] != "1"


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid))


def roles(trace):
    return trace.fields("app:self", "role")


class Operator:
    """Runs services and recordings. Each recording's trace is in a folder of its name."""

    def __init__(self, record, subject):
        self.record = record
        self.traza = record.traza
        self.subject = subject

    def service(self, *steps, serve="serve", **options):
        return Service(self.record.talk(self.subject, *steps, serve, **options).process)

    def start(self, name, *words, whole=True, **options):
        result = self.traza("start", name, "-o", name, "--buffer", "256k", *words, **options)
        trace = self.record.trace(name, whole)
        trace.stderr = result.stderr
        return trace

    def stop(self, name, **options):
        return json.loads(self.traza("stop", "--json", name, **options).stdout)

    def statuses(self, *names):
        return json.loads(self.traza("status", "--json", *names).stdout)["recordings"]

    def status(self, name):
        return self.statuses(name)[0]

    def recorder(self, name):
        """Its pid, without asking it."""
        with open(self.traza.runtime / f"{name}.recording") as entry:
            return json.loads(entry.readline())["facts"]["pid"]

    def leftovers(self):
        return sorted(path.name for path in self.traza.runtime.iterdir() if path.name != "gate")


@pytest.fixture
def sanitizer_reports(traza):
    """A recorder in the background has no standard error, so its reports go to files."""
    with tempfile.TemporaryDirectory(prefix="traza-reports-") as name:
        Path(name).chmod(0o777)
        for variable in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            traza.env[variable] += f":log_path={name}/report"
        yield
        if harness.SANITIZED:
            time.sleep(0.1)  # Leaks are looked for after the reply to stop.
        assert [path.read_text() for path in Path(name).iterdir()] == []


@pytest.fixture
def operator(record, subject, sanitizer_reports):
    operator = Operator(record, subject)
    yield operator
    for entry in record.traza.runtime.glob("*.recording"):
        pid = operator.recorder(entry.stem)
        if is_running(pid) and process_status(pid)["Name"] == "traza":
            os.kill(pid, signal.SIGCONT)
        record.traza("stop", entry.stem, status=None)


class Machine:
    """PID and mount namespaces, with a /proc and a /dev/shm that hold only what a test starts.

    Nothing in it has TRAZA_RUNTIME_DIR. Every user may write in its folder.
    """

    def __init__(self, traza, folder, programs):
        self.outer = traza
        self.folder = folder
        self.path = programs / "traza"
        self.subject = programs / "subject"
        first = Talk(traza.start_program(
            harness.need("unshare"), "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
            "sh", "-ec", "mount -t tmpfs -o mode=1777 none /dev/shm; echo ready; exec sleep 600"))
        first.expect("ready")
        self.init = int(Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text())
        self.shared_memory = Path(f"/proc/{self.init}/root/dev/shm")

    def words(self, *argv, user=0):
        return [harness.need("nsenter"), f"--target={self.init}", "--mount", "--pid",
                f"--setuid={user}", f"--setgid={user}", "env", f"--chdir={self.folder}",
                "--unset=TRAZA_RUNTIME_DIR", *argv]

    def run(self, *argv, user=0, **options):
        return self.outer.run(*self.words(*argv, user=user), **options)

    def traza(self, *words, **options):
        return self.run(self.path, *words, **options)

    def start(self, name, *words, **options):
        return self.traza("start", name, "-o", name, "--buffer", "256k", *words, **options)

    def stop(self, name, **options):
        return json.loads(self.traza("stop", "--json", name, **options).stdout)

    def service(self, *steps, user=0, wrapper=()):
        """With a wrapper, it gets the pid that it has in this machine, and not inside that."""
        words = self.words(*wrapper, self.subject, *steps, "serve", user=user)
        service = Service(self.outer.start_program(*words, stdin=-1))
        pid = service.process.pid
        while children := Path(f"/proc/{pid}/task/{pid}/children").read_text():
            pid = int(children)
        depth = len(process_status(self.init)["NSpid"].split())
        service.pid = int(process_status(pid)["NSpid"].split()[depth - 1])
        service.outer_pid = pid
        return service

    def roles(self, name):
        events = self.outer.events("-e", "app:self,userspace:event", self.folder / name)
        return [event["fields"].get("role") or event["fields"]["text"] for event in events]

    def leftovers(self):
        return [path.name for path in self.shared_memory.glob("*/*") if path.name != "gate"]


@pytest.fixture(scope="session")
def public_programs(build_once):
    """traza and the subject, where every user can run them."""
    with tempfile.TemporaryDirectory(prefix="traza-programs-") as name:
        Path(name).chmod(0o755)
        shutil.copy(harness.TRAZA, name)
        shutil.copy(build_once(SUBJECT[0], name="subject", link="static",
                               flags=[*SUBJECT[1:], *SUBJECT_FLAGS, "-O0"]), name)
        yield Path(name)


@pytest.fixture
def machine(traza, public_programs, sanitizer_reports):
    probe = [harness.need("unshare"), "--mount", "--pid", "--fork", "--mount-proc", "true"]
    if os.geteuid() != 0 or harness.run(probe, status=None).returncode:
        pytest.skip("only root can make namespaces with several users in them")
    with tempfile.TemporaryDirectory(prefix="traza-machine-") as name:
        Path(name).chmod(0o777)
        machine = Machine(traza, Path(name), public_programs)
        yield machine
        os.kill(machine.init, signal.SIGKILL)
