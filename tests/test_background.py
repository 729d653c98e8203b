"""start, stop, pause, resume, enable, disable, status, mark and doctor."""

import json
import os
import pty
import random
import signal
from pathlib import Path

import pytest

import harness
from attaching import is_running, kill, roles
from recording import suspend, wait_until

NAMES = ["db:query", "db:row", "net:send"]
MIX = [(name, n) for n in range(4) for name in NAMES]


def mixed(trace):
    return [(event["name"], event["fields"]["n"]) for event in trace.events("-e", "db:*,net:*")]


def by_channel(status, key="events"):
    return {channel["name"]: channel[key] for channel in status["channels"]}


def test_several_recordings_each_have_their_own_rules(traza, operator):
    service = operator.service()
    every = operator.start("every", "-p", service.pid)
    db = operator.start("db", "-e", "db:*", "-x", "db:row")
    large = operator.start("large", "-p", service.pid, "--filter", "n > 2", "--flight")
    service.do("mix")
    traza("pause", "every", "large")
    service.do("mix")
    traza("resume", "every", "large")
    traza("stop", "db")
    service.do("mix")
    traza("stop", "every", "large")
    assert mixed(every) == MIX * 2 and mixed(large) == MIX[9:] * 2
    assert mixed(db) == MIX[::3] * 2 and operator.leftovers() == []


def test_ninth_recording_counts_its_process_once(traza, operator):
    service = operator.service()
    for number in range(9):
        operator.start(f"r{number}", "-p", service.pid, whole=False)
        service.do("emit", 1)
    for command in "pause", "resume":
        traza(command, "r0")
        service.do("emit", 1)
    assert "1 process was not recorded" in traza("stop", "r8").stderr
    service.do("emit", 1)
    assert operator.stop("r7")["events"] == 5


def test_paused_recording_evaluates_and_loses_nothing(traza, operator):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid)
    for command, state, evaluated in [("pause", "paused", "never")] * 2 + \
            [("resume", "recording", "once")] * 2 + [("pause", "paused", "never")]:
        traza(command, "r")
        traza("enable", "r", "app:tick")
        assert service.do("evaluate", "emit", 1) == [evaluated]
        assert operator.status("r")["state"] == state
    operator.stop("r")
    assert trace.column("app:tick", "n") == [2, 3] and trace.counts() == (4, 0)


@pytest.mark.parametrize("seed, options, wanted", [
    (1, [], MIX),
    (2, ["-e", "net:send"], MIX[2::3]),
    (3, ["-x", "db:*", "--filter", "n > 0"], MIX[:3] + MIX[5::3]),
])
def test_enable_and_disable_in_any_order(traza, operator, seed, options, wanted):
    """The latest command that covers an event, by its name and its filter, decides."""
    selectors = {"*": NAMES, "db:*": NAMES[:2], "db:row,net:send": NAMES[1:],
                 **{name: [name] for name in NAMES}}
    filters = {"": range(4), "n < 2": (0, 1), "n & 1": (1, 3)}
    dice, wanted, expected = random.Random(seed), set(wanted), []
    service = operator.service()
    trace = operator.start("r", "-p", service.pid, *options)
    for _ in range(30):
        verb, selector, rule = (dice.choice(list(choices))
                                for choices in (("enable", "disable"), selectors, filters))
        traza(verb, "r", selector, *(["--filter", rule] if rule else []))
        covered = {(name, n) for name in selectors[selector] for n in filters[rule]}
        wanted = wanted | covered if verb == "enable" else wanted - covered
        service.do("mix")
        expected += [event for event in MIX if event in wanted]
    operator.stop("r")
    assert mixed(trace) == expected


def test_filter_for_all_events_holds_for_later_ones_too(traza, operator):
    service = operator.service()
    trace = operator.start("r", "--filter", "n == 3", "-e", "net:*")
    traza("enable", "r", "db:*")
    service.do("mix")
    operator.stop("r")
    assert mixed(trace) == MIX[9:]


def test_enable_and_disable_in_channels(traza, operator):
    service = operator.service()
    operator.start("r", "-c", "rare", "-e", "net:*", "-c", "busy,full=overwrite", "-e", "db:query")
    counts = {"rare": 0, "busy": 0}
    for words, rare, busy in [(["enable", "r", "-c", "busy", "db:row"], 4, 8),
                              (["enable", "r", "-e", "db:row", "--filter", "n == 0"], 5, 7),
                              (["disable", "r", "-c", "rare", "db:*"], 4, 8),
                              (["disable", "r", "db:query", "net:send"], 0, 4)]:
        traza(*words)
        service.do("mix")
        counts = {"rare": counts["rare"] + rare, "busy": counts["busy"] + busy}
        assert by_channel(operator.status("r")) == counts
    assert by_channel(operator.stop("r")) == counts


def test_refused_change_changes_nothing(traza, operator):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid, "-e", "net:*")
    for words, told in [([], "name the events"), (["db:*", "-c", "other"], "the channels are"),
                        (["db:*", "db:"], "a name, or *"), (["db:*", "--filter", "n >"], "n >"),
                        (["db:*", "--filter", "$duration > 1"], "$duration")]:
        assert told in traza("enable", "r", *words, status=2).stderr
    assert "db:query" in traza("enable", "r", "db:qeury").stderr
    service.do("mix")
    operator.stop("r")
    assert mixed(trace) == MIX[2::3]


def test_status_of_every_kind_of_recording(traza, operator):
    service, brief = operator.service(), operator.service()
    for name in "dead", "live", "paused", "silent":
        operator.start(name, "-p", service.pid, "--flight")
    operator.start("finished", "-p", brief.pid)
    service.do("emit", 100_000)
    brief.do("emit", 7)
    brief.finish()
    traza("pause", "paused")
    kill(operator.recorder("dead"))
    wait_until(lambda: operator.status("finished")["state"] == "finished")
    suspend(operator.recorder("silent"))
    statuses = {status["name"]: status for status in operator.statuses()}
    assert {name: status["state"] for name, status in statuses.items()} == {
        "dead": "dead", "finished": "finished", "live": "recording", "paused": "paused",
        "silent": "silent"}
    for name, status in statuses.items():
        [channel] = status["channels"]
        assert channel["events"] + channel["lost"] == (7 if name == "finished" else 100_000)
        if name != "finished":
            assert channel["lost"] and 0.7 < channel["buffer_used"] / channel["buffer_size"] <= 1
    assert "kill -CONT" in traza("stop", "silent", status=1).stderr
    os.kill(operator.recorder("silent"), signal.SIGCONT)
    text = traza("status").stdout
    assert "traza recover dead" in text and "traza stop finished" in text and "Fill" in text
    assert "traza recover dead" in traza("pause", "dead", status=1).stderr
    assert "traza recover dead" in traza("start", "dead", status=1).stderr
    assert "has ended" in traza("pause", "finished", status=1).stderr
    for name, status in statuses.items():
        last = operator.stop(name)
        assert (last["events"], last["lost"]) == (status["events"], status["lost"])
    assert operator.statuses() == [] == operator.leftovers()


@pytest.mark.parametrize("words", [["stop"], ["pause"], ["resume"], ["status"], ["enable"],
                                   ["disable"], ["snapshot"]], ids=lambda words: words[0])
def test_unknown_name_lists_the_recordings(traza, operator, words):
    rest = ["a:b"] if words[0].endswith("able") else []
    assert "no recordings" in traza(*words, "web", *rest, status=1).stderr
    operator.start("web1", whole=False)
    operator.start("other", whole=False)
    for name in "web", "../web1":
        assert "are: other, web1" in traza(*words, name, *rest, status=1).stderr


@pytest.mark.parametrize("command", [[], ["--", "sleep", "60"]], ids=["all", "command"])
def test_start_lets_go_of_terminal_pipes_and_folder(traza, operator, command):
    (master, terminal), (ours, theirs) = pty.openpty(), os.pipe()
    traza.run(harness.need("setsid"), "--wait", "--ctty", traza.path, "start", "r", *command,
              stdin=terminal, pass_fds=[theirs])
    os.close(theirs)
    os.close(terminal)
    assert os.read(ours, 1) == b""
    with pytest.raises(OSError):
        os.read(master, 1)
    os.close(master)
    os.close(ours)
    pid = operator.status("r")["pid"]
    assert os.getsid(pid) == pid and os.readlink(f"/proc/{pid}/cwd") == "/"
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    assert operator.stop("r")["output"].startswith(f"{traza.folder}/trace-")
    for child in children:
        assert sorted(os.listdir(f"/proc/{child}/fd")) == ["0", "1", "2"]
        os.kill(int(child), signal.SIGKILL)
    assert len(children) == len(command[:1])
    wait_until(lambda: not is_running(pid))


def test_start_with_closed_streams(traza, operator, subject):
    traza.run("sh", "-c", '"$0" start r -o r <&- >&- 2>&-', traza.path)
    traza.run(subject, "emit", 1)
    assert operator.stop("r")["events"] == 1


def test_command_with_a_relative_path_is_explained_at_the_end(traza, operator, subject):
    operator.start("r", "-e", "app:tikc", "--", os.path.relpath(subject, traza.folder), "emit", 0)
    wait_until(lambda: operator.status("r")["state"] == "finished")
    assert "app:tick" in traza("stop", "r", cwd="/").stderr


def test_recording_that_ends_by_itself_frees_its_name(traza, operator):
    operator.start("r", "--duration", "10ms")
    wait_until(lambda: not is_running(operator.recorder("r")))
    assert operator.leftovers() == ["r.recording"]
    traza("start", "r", "-o", "again")
    os.kill(operator.recorder("r"), signal.SIGTERM)
    wait_until(lambda: operator.status("r")["state"] == "finished")
    assert operator.stop("r")["output"].endswith("/again") and operator.leftovers() == []


@pytest.mark.parametrize("words, status", [
    (["bad/name"], 2), (["x" * 64], 2), ([], 2), (["r", "--filter", "n >"], 2),
    (["r", "-p", "2147483647"], 1), (["r", "--buffer", "4000G"], 1), (["r", "-o", "/proc/x"], 1),
    (["r", "-o", "a/b", "--", "./missing"], 127), (["r", "-o", "a/b", "--", "../script"], 127),
    (["r", "-o", ".."], 1),
])
def test_failed_start_leaves_nothing(traza, operator, tmp_path, words, status):
    (tmp_path / "script").write_text("#!/no/such/shell\n")
    (tmp_path / "script").chmod(0o755)
    (tmp_path / "here").mkdir()
    assert traza("start", *words, status=status, cwd=tmp_path / "here").stderr.startswith("traza:")
    assert operator.leftovers() == [] == os.listdir(tmp_path / "here")
    gate = traza.runtime / "gate"
    assert not gate.exists() or gate.read_bytes()[64:72] == bytes(8)


def test_one_of_many_gets_a_name_and_one_stops_it(traza, operator):
    for cycle in range(3):
        starts = [traza.start("start", "r", "-o", f"t{cycle}-{i}", "--buffer", "256k")
                  for i in range(6)]
        assert sorted(process.wait() for process in starts) == [0, 1, 1, 1, 1, 1]
        assert len(list(traza.folder.iterdir())) == cycle + 1
        looks = [traza.start("status", "--json") for _ in range(2)]
        stops = [traza.start("stop", "r") for _ in range(4)]
        for process in stops:
            assert process.wait() == 0 or "there is no recording 'r'" in process.stderr.read()
        assert 0 in [process.returncode for process in stops] and operator.leftovers() == []
        for process in looks:
            assert '"dead"' not in process.communicate()[0]


def test_name_of_a_recorder_that_died_as_it_started(traza, operator):
    (traza.runtime / "r.recording").write_text('{"facts":{"id"')
    operator.start("r")
    kill(operator.status("r")["pid"])
    assert operator.stop("r")["output"] == str(traza.folder / "r") and operator.leftovers() == []


def test_mark(traza, operator):
    assert "went nowhere" in traza("mark", "early").stderr
    service = operator.service()
    traces = [operator.start("all"), operator.start("one", "-p", service.pid)]
    other = operator.start("other", "-e", "app:*")
    assert traza("mark", "two", "words").stderr == ""
    traza("mark", "--", "-dash %s \x1b[0m é")
    traza("mark", input="line\r\n\nlast")
    traza("mark", "-", input="x" * 40_000)
    traza("stop", "all", "one", "other")
    for trace in traces:
        *texts, long = trace.fields("userspace:event", "text")
        assert texts == ["two words", "-dash %s \x1b[0m é", "line", "", "last"]
        assert 32_000 < len(long) < 32_768 and trace.stats()["cut"] == 1
    assert other.counts() == (0, 0)


def test_mark_takes_each_line_as_it_comes(traza, record, operator):
    talk = record.talk(traza.path, "mark")
    for name in "first", "second":
        trace = operator.start(name)
        os.write(talk.process.stdin.fileno(), f"{name}\n".encode())
        wait_until(lambda: operator.status(name)["events"])
        operator.stop(name)
        assert trace.fields("userspace:event", "text") == [name]
    assert talk.finish().stderr == ""


def test_mark_inside_a_command_stays_there(traza, record, operator):
    operator.start("other", "-p", operator.service().pid)
    assert record("--", traza.path, "mark", "in").fields("userspace:event", "text") == ["in"]
    assert operator.stop("other")["events"] == 0


def checkup(traza, **options):
    checks = json.loads(traza("doctor", "--json", **options).stdout)["checks"]
    assert all(check["cure"] for check in checks if check["verdict"] != "ok")
    return lambda name: [check for check in checks if check["check"] == name]


def test_doctor_of_a_sound_machine(traza, operator):
    operator.service()
    operator.start("r")
    found = checkup(traza)
    assert "a read takes" in found("clock")[0]["detail"]
    assert [found(name)[0]["verdict"] for name in ("runtime folder", "gates")] == ["ok", "ok"]
    assert "for buffers" in found("free space")[0]["detail"]
    assert found("gates")[0]["detail"].startswith("1 instrumented process is running")
    assert found("recordings")[0]["detail"].startswith("1 running")
    assert len(traza("doctor").stdout.splitlines()) >= 5


def test_doctor_of_the_environment(traza):
    found = checkup(traza, env={"TRAZA_CLOCK": "monotonic", "TRAZA_DISABLE": "1"})
    assert "TRAZA_CLOCK" in found("clock")[0]["cure"] and found("environment")
    traza.runtime.chmod(0o777)
    assert checkup(traza, status=1)("runtime folder")[0]["verdict"] == "problem"


def test_doctors_cure_for_a_dead_recording_works(traza, operator):
    service = operator.service()
    trace = operator.start("r", "--flight")
    service.do("self", "kept")
    kill(operator.recorder("r"))
    [finding] = checkup(traza)("recordings")
    traza(*finding["cure"].split("traza ")[1].split())
    assert roles(trace) == ["kept"] and checkup(traza)("recordings")[0]["verdict"] == "ok"


def test_doctors_cure_for_a_removed_folder_works(traza, operator):
    """As logind does at a logout."""
    service = operator.service()
    trace = operator.start("r", "--flight")
    recorder = operator.recorder("r")
    service.do("self", "before")
    for path in traza.runtime.iterdir():
        path.unlink()
    service.do("self", "after")
    cures = {check["cure"]: check["detail"] for check in checkup(traza)("gates")}
    os.kill(recorder, signal.SIGTERM)
    wait_until(lambda: not is_running(recorder))
    assert any(cure.endswith(f"kill {recorder}") for cure in cures)
    assert any(f"process {service.pid} (subject)" in detail for detail in cures.values())
    assert roles(trace) == ["before", "after"]
