"""Attaching to this user's running programs: -p, -a and list -p."""

import json
import os
import signal
from pathlib import Path

import pytest

import harness
from attaching import is_running, roles
from recording import process_status, suspend, wait_until


def target(kind, service):
    return ["-p", service.pid] if kind == "-p" else ["-a"]


@pytest.mark.parametrize("kind", ["-p", "-a"])
def test_first_event_after_start_and_none_after_stop(operator, kind):
    service = operator.service("emit", 3)
    for cycle in range(3):
        trace = operator.start(f"r{cycle}", *target(kind, service))
        service.do("emit", 5)
        assert operator.stop(f"r{cycle}")["events"] == 5
        assert service.do("evaluate", "emit", 2) == ["never"]
        assert trace.column("app:tick", "n") == list(range(3 + 7 * cycle, 8 + 7 * cycle))
    assert operator.leftovers() == []


def test_target_is_not_signalled_traced_or_even_woken(traza, operator):
    def state():
        status = process_status(service.pid)
        return ([status[key] for key in ("Threads", "TracerPid", "SigCgt", "SigBlk", "SigPnd")],
                sorted(os.listdir(f"/proc/{service.pid}/fd")))

    service = operator.service()
    wait_until(lambda: process_status(service.pid)["State"][0] == "S")
    before, switches = state(), process_status(service.pid)["voluntary_ctxt_switches"]
    traza("list", "-p", service.pid)
    trace = operator.start("r", "-p", service.pid)
    for words in (["pause", "r"], ["resume", "r"], ["enable", "r", "app:*"], ["status"]):
        traza(*words)
    assert process_status(service.pid)["voluntary_ctxt_switches"] == switches
    service.do("emit", 1)
    assert state() == before
    operator.stop("r")
    assert trace.counts() == (1, 0)


def test_stopped_process_can_be_attached_to(operator):
    service = operator.service()
    suspend(service.pid)
    operator.start("r", "-p", service.pid)
    os.kill(service.pid, signal.SIGCONT)
    service.do("emit", 1)
    assert operator.stop("r")["events"] == 1


def test_later_children_are_recorded_but_not_earlier_ones(operator):
    service, stranger = operator.service(), operator.service()
    service.do("park", "earlier")
    trace = operator.start("r", "-p", service.pid)
    service.do("spawn", "spawned", "child", "clone", "child", "_Fork", "child", "fork", "detach",
               "daemon", "park", "later", "release")
    stranger.do("self", "stranger", "spawn", "stranger")
    operator.stop("r")
    assert roles(trace) == ["spawned", "child", "child", "child", "daemon", *["later"] * 3]
    assert all(event["pid"] == event["fields"]["pid"] for event in trace.events())


def test_child_from_just_before_the_start_is_not_a_later_one(operator):
    """Start times are in ticks of 10 ms, so some of these fall in the recording's first."""
    for attempt in range(8):
        service = operator.service()
        service.do("park", "earlier")
        operator.start(f"r{attempt}", "-p", service.pid, whole=False)
        service.do("release")
        assert operator.stop(f"r{attempt}")["events"] == 0


def test_target_stays_in_the_recording_across_exec(operator, subject):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid)
    service.send("self", "before", "exec", subject, "self", "after")
    service.finish()
    wait_until(lambda: operator.status("r")["state"] == "finished")
    assert roles(trace) == ["before", "after"]


def test_outsider_makes_no_system_call(traza, operator):
    service, outsider = operator.service(), operator.service()
    outsider.do("forbid-calls")
    operator.start("r", "-p", service.pid)
    for words in (["status"], ["pause", "r"], ["resume", "r"], ["stop", "r"]):
        traza(*words)
        assert outsider.do("emit", 100, "mix", "evaluate") == ["never"]


def test_all_takes_running_and_later_programs(traza, operator, subject):
    first, second = operator.service(), operator.service()
    trace = operator.start("r")
    first.do("self", "first")
    second.do("self", "second")
    traza.run(subject, "self", "later")
    assert operator.stop("r")["processes"] == 3
    assert roles(trace) == ["first", "second", "later"]


def test_process_that_is_still_loading_is_waited_for(traza, record, operator, subject):
    talk = record.talk("sh", "-c", 'read line; exec "$0" hear self loaded', subject)
    starting = traza.start("start", "r", "-o", "r", "-p", talk.pid)
    wait_until((traza.runtime / "r.sock").exists)
    talk.tell()
    if starting.wait():  # On a machine so busy that the second has passed.
        assert "process" in starting.stderr.read() and age(talk.pid) >= 0.99
        return
    talk.finish()
    operator.stop("r")
    assert roles(record.trace("r")) == ["loaded"]


def age(pid):
    start = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
    return float(Path("/proc/uptime").read_text().split()[0]) - start / os.sysconf("SC_CLK_TCK")


def test_process_whose_first_thread_has_left(traza, operator):
    service = operator.service(serve="serve-without-leader")
    wait_until(lambda: process_status(service.pid)["State"][0] == "Z")
    assert "app:tick" in traza("list", "-p", service.pid).stdout
    operator.start("r", "-p", service.pid)
    service.do("emit", 2)
    assert operator.stop("r")["events"] == 2


def test_process_with_another_runtime_folder(traza, operator):
    service = operator.service(env={"TRAZA_RUNTIME_DIR": str(traza.runtime / "other")})
    trace = operator.start("r", "-p", service.pid)
    service.do("emit", 2)
    traza("mark", "seen")
    operator.stop("r")
    assert trace.counts() == (3, 0) and os.listdir(traza.runtime / "other") == ["gate"]


def test_children_of_a_shell(record, operator, subject):
    shell = record.talk("sh", "-c", 'echo ready; read x; "$0" self run; echo ran; read x', subject)
    shell.expect("ready")
    trace = operator.start("r", "-p", shell.pid, "--children")
    shell.tell()
    shell.expect("ran")
    operator.stop("r")
    assert roles(trace) == ["run"]


def test_processes_that_cannot_be_recorded_are_told_apart(traza, record, operator):
    plain, zombie = record.talk("cat"), record.talk("true")
    inert = operator.service(env={"TRAZA_DISABLE": "1"})
    lost = operator.service(env={"TRAZA_RUNTIME_DIR": str(traza.runtime / "lost")})
    (traza.runtime / "lost/gate").unlink()
    threads = operator.service(serve="serve-without-leader")
    thread = next(tid for tid in os.listdir(f"/proc/{threads.pid}/task") if int(tid) != threads.pid)
    wait_until(lambda: not is_running(zombie.pid))
    for pid, words in ((plain.pid, "(cat) is not instrumented"), (inert.pid, "libtraza is inert"),
                       (lost.pid, "lost/gate, was deleted"), (zombie.pid, "has exited"),
                       (thread, f"its process is {threads.pid}"), (2**31 - 1, "no process")):
        assert words in traza("start", "r", "-p", pid, status=1).stderr
    assert operator.leftovers() == ["lost"] and not list(traza.folder.iterdir())
    assert "no process" in traza("list", "-p", 2**31 - 1, status=1).stderr


def test_list_shows_what_the_file_shows_even_once_it_is_deleted(traza, record, subject, tmp_path):
    def names(*words):
        listed = json.loads(traza("list", "--json", *words).stdout)
        return [event["name"] for event in listed["events"]]

    copy = tmp_path / "copy"
    traza.run("cp", subject, copy)
    talk = record.talk(copy, "say", "ready", "hear")
    talk.expect("ready")
    copy.unlink()
    assert names("-p", talk.pid) == names(subject) != []


@pytest.mark.parametrize("ending", ["interrupt", "exit", "stop"])
def test_foreground_recording(traza, record, operator, ending):
    service = operator.service()
    talk, trace = record.start("-p", service.pid, "-e", "app:tick,app:tikc")
    told = talk.process.stderr.readline()
    assert "app:tikc" in told and "Recording -p" in talk.process.stderr.readline()
    service.do("emit", 4)
    if ending == "interrupt":
        os.kill(talk.pid, signal.SIGINT)
    elif ending == "exit":
        service.finish()
    else:
        traza("stop", f"record-{talk.pid}")
    assert "Recorded 4 events" in talk.finish().stderr and "tikc" not in talk.stderr
    assert trace.counts() == (4, 0) and operator.leftovers() == []


def test_attached_service_is_never_held_up_and_its_losses_are_exact(operator):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid)
    suspend(operator.recorder("r"))
    service.do("emit", 100_000)
    os.kill(operator.recorder("r"), signal.SIGCONT)
    status = operator.stop("r")
    assert status["lost"] == 100_000 - status["events"] == status["dropped"] > 0
    assert trace.counts() == (status["events"], status["lost"])


def test_recordings_come_and_go_under_busy_threads(operator):
    service = operator.service()
    service.send("churn", 4)
    service.expect("churning")
    for cycle in range(12):
        trace = operator.start(f"r{cycle}", "-p", service.pid, whole=cycle == 11)
        wait_until(lambda: operator.status(f"r{cycle}")["events"] > 0)
        status = operator.stop(f"r{cycle}")
        assert trace.counts() == (status["events"], status["lost"])
    service.tell()
    service.expect("done")


def test_thread_inside_a_scope_at_start_and_stop(operator):
    service = operator.service()
    first = operator.start("first", "-p", service.pid)
    service.send("hear-in-scope")
    service.expect("inside")
    operator.stop("first")
    second = operator.start("second", "-p", service.pid)
    service.tell()
    service.expect("done")
    service.do("emit", 1)
    operator.stop("second")
    assert [event["name"] for event in first.events()] == ["app:waiting_begin"]
    assert second.events()[-1]["name"] == "app:tick"


def test_hundreds_of_recordings_leave_the_target_no_larger(traza, operator):
    def size():
        service.do("emit", 1)
        status, maps = process_status(service.pid), Path(f"/proc/{service.pid}/maps").read_text()
        assert "pool-" not in maps
        return maps.count("\n"), int(status["VmSize"].split()[0]), int(status["VmRSS"].split()[0])

    def cycles(count):
        for cycle in range(count):
            traza("start", "r", "-o", "r", "--force", "-p", service.pid, "--buffer",
                  f"{256 << cycle % 3}k", "--filter", f"n >= {cycle % 2}")
            service.do("emit", 2000, "mix", "kinds")
            assert operator.stop("r")["events"] >= 2000

    service = operator.service()
    cycles(12)
    before = size()
    cycles(20 if harness.SANITIZED else 200)
    after = size()
    assert after[0] <= before[0] + 2 and after[1] <= before[1] + 128 and after[2] <= before[2] + 128
    assert operator.leftovers() == []
