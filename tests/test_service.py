"""The systemd unit: systemd accepts it, and its command lines do what it says."""

import json
import os
import re
import select
import shlex
import signal
from pathlib import Path

import pytest

from harness import ROOT, need
from installing import PROGRAM

UNIT = (ROOT / "packaging/traza-flight.service.in").read_text()
USUAL_OPTIONS = re.search(r'^Environment="TRAZA_OPTIONS=(.*)"$', UNIT, re.MULTILINE)[1]


def lines(setting, command, options=""):
    """The command lines of a setting, expanded as systemd does."""
    for line in re.findall(f"^{setting}=(.*)", UNIT.replace("@TRAZA@", str(command)), re.MULTILINE):
        yield [part.replace("$$", "$") for word in shlex.split(line)
               for part in (options.split() if word == "$TRAZA_OPTIONS" else [word])]


class Service:
    """Without kernel events, --all takes only the programs of the test's runtime folder."""

    def __init__(self, traza):
        self.traza = traza

    def run(self, *settings):
        for setting in settings:
            for argv in lines(setting, self.traza.path, "--buffer 1M"):
                self.traza.run(*argv)

    def start(self):
        self.run("ExecStartPre", "ExecStart")

    def kill(self):
        status, = json.loads(self.traza("status", "--json", "flight").stdout)["recordings"]
        recorder = os.pidfd_open(status["pid"])
        signal.pidfd_send_signal(recorder, signal.SIGKILL)
        select.select([recorder], [], [])
        os.close(recorder)

    def traces(self):
        return sorted(self.traza.folder.glob("trace-*[0-9]"))


@pytest.fixture
def service(traza):
    yield Service(traza)
    traza("stop", "flight", status=None)


@pytest.fixture(scope="module")
def app(build_once):
    return build_once(PROGRAM)


def test_systemd_accepts_the_installed_unit(traza, prefix):
    installed = (prefix / "lib/systemd/system/traza-flight.service").read_text()
    unit = traza.folder / "traza-flight.service"
    unit.write_text(re.sub(r'"/[^"]*/bin/traza"', f'"{prefix}/bin/traza"', installed))
    result = traza.run(need("systemd-analyze"), "verify", unit,
                       env={"MANPATH": str(prefix / "share/man")})
    assert result.stdout + result.stderr == ""


def test_a_snapshot_and_the_stop_save_the_last_moments(traza, service, app):
    service.start()
    # Type=forking needs the recorder to be the only process that is left.
    users = [path for path in Path("/proc").glob("[0-9]*/environ") if has(path, traza.runtime)]
    assert len(users) == 1
    traza.run(app)
    snapshot = json.loads(traza("snapshot", "--json", "flight").stdout)["output"]
    traza.run(app)
    service.run("ExecStop")
    assert traza.stats(snapshot)["events"] == 6
    assert traza.stats(service.traces()[0])["events"] == 12


def has(path, text):
    try:
        return os.fsencode(text) in path.read_bytes()
    except OSError:
        return False


@pytest.mark.parametrize("afterwards", ["ExecStopPost", "ExecStartPre"])
def test_a_killed_recorder_loses_nothing(traza, service, app, afterwards):
    service.start()
    service.kill()
    traza.run(app)
    service.run(afterwards)
    assert traza.stats(*service.traces())["events"] == 6
    service.start()
    assert len(service.traces()) == 2


def test_a_stop_by_hand_is_no_failure_to_restart_after(traza, service, app):
    service.start()
    traza.run(app)
    traza("stop", "flight")
    service.run("ExecStop", "ExecStopPost")
    assert traza.stats(*service.traces())["events"] == 6


def test_a_start_keeps_ten_traces_and_every_snapshot(traza, service):
    old = [f"trace-200001{day:02}-120000" for day in range(1, 14)]
    others = [f"{old[0]}-snapshot-1", "incident", "trace-mine"]
    for name in old + others:
        (traza.folder / name / "user").mkdir(parents=True)
    service.run("ExecStartPre")
    assert sorted(os.listdir(traza.folder)) == sorted(old[3:] + others)


def test_the_usual_options_record_the_kernel_and_programs(traza, guest, app):
    def script(*settings):
        return "".join(shlex.join(argv) + "\n" for setting in settings
                       for argv in lines(setting, "traza", USUAL_OPTIONS))

    result = guest.run(script("ExecStartPre", "ExecStart") + "./app\n" + script("ExecStop"),
                       files=[app])
    counts = traza.stats(*result.folder.glob("trace-*"))["by_event"]
    assert counts["db:result"] == 2
    assert {"sched_switch", "sched_waking", "sched_process_exec"} <= set(counts)
