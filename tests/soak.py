"""The soak: soak.py SECONDS [SEED]

Programs start, fork, flood, stop and are killed at random, while recordings start, pause, take
snapshots and are killed. Each trace is checked and deleted as soon as it ends.

The programs count their events in a shared ledger, which gives the least and the most that a trace
may account for. Half of the recordings change only while the programs keep quiet. For those the
two differ by just the events that a stop or a kill of a program caught halfway.
"""

import collections
import contextlib
import json
import mmap
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from keeping import has_ended
from recording import PROGRAMS, process_status, wait_until

PLACES, WRITERS = 6, 4  # As in programs/soak.c.
RECORDINGS_MAX = 4
LIFE_SECONDS = 4  # This is what bounds the use of the disk.

MODES = [
    "--buffer 144k",
    "--buffer 4M",
    "--buffer 256k --full wait",
    "--buffer 144k --flight",
    "--buffer 1M --flight",
    "--buffer 1M --flight --rotate 128k",
    "--buffer 1M --rotate 100k --keep 3",
    "--buffer 1M --rotate 50ms --max-size 1M --full wait",
    "--buffer 512k --snapshot-on soak:alarm --snapshot-interval 100ms --snapshot-keep 2",
    "-c rare,buffer=256k,full=wait -e soak:rare,soak:alarm -c rest,buffer=512k,full=overwrite"
    " --snapshot-on soak:alarm --snapshot-interval 20ms --snapshot-keep 2",
]


class Ledger:
    def __init__(self, path):
        path.write_bytes(bytes(8 * (1 + 2 * PLACES * WRITERS)))
        self.path = path
        with path.open("r+b") as file:
            self.words = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    def keep_quiet(self, quiet):
        self.words[0] = quiet

    def counts(self, which, place):
        start = 0 if place is None else 2 * WRITERS * place
        return self.words[1 + start + which:None if place is None else 1 + start + 2 * WRITERS:2]

    def begun(self, place=None):
        return sum(self.counts(0, place))

    def returned(self, place=None):
        return sum(self.counts(1, place))

    def halfway(self, place):
        return -self.returned(place) + self.begun(place)

    def write_off(self, place):
        """Returns how many events of a dead program may or may not have been recorded."""
        halfway = self.halfway(place)
        self.counts(1, place)[:] = self.counts(0, place)
        return halfway


class Recording:
    def __init__(self, name, mode, calm):
        self.name, self.mode, self.calm = name, mode, calm
        self.born = time.monotonic()
        self.least = self.most = 0  # Less the ledger's counts at the end, while it is on.
        self.on = False
        self.state = "running"
        self.pid = None


class Soak:
    def __init__(self, traza, seed):
        self.traza = traza
        self.random = random.Random(seed)
        self.program = harness.compile_program(traza.folder, PROGRAMS / "soak.c")
        self.ledger = Ledger(traza.folder / "ledger")
        self.traces = traza.folder / "traces"
        self.traces.mkdir()
        self.programs = {}  # By place. The one at 0 lives throughout, and shows what leaks.
        self.stopped = set()
        self.recordings = []
        self.tally = collections.Counter()

    # Programs

    def start_program(self):
        place = next((place for place in range(PLACES) if place not in self.programs), None)
        if place is not None:
            self.programs[place] = harness.start(
                [self.program, self.ledger.path, place, self.random.getrandbits(31)],
                stdin=subprocess.PIPE, env=self.traza.env, cwd=self.traza.folder)
            self.tally["programs"] += 1

    def some_place(self):
        return self.random.choice(sorted(self.programs.keys() - {0}) or [None])

    def stop_or_continue_program(self):
        if place := self.some_place():
            self.stopped ^= {place}
            os.killpg(self.programs[place].pid,
                      signal.SIGSTOP if place in self.stopped else signal.SIGCONT)

    def end_program(self, place, kill):
        program = self.programs[place]
        assert program.poll() is None, f"a program crashed, with {program.returncode}"
        # Best in a burst, where it is likely to be inside an event.
        deadline = time.monotonic() + 0.1
        while kill and not self.ledger.halfway(place) and time.monotonic() < deadline:
            time.sleep(0.0002)
        os.killpg(program.pid, signal.SIGKILL if kill else signal.SIGCONT)
        program.communicate(timeout=harness.TIMEOUT)
        assert program.returncode == (-signal.SIGKILL if kill else 0), program.returncode
        del self.programs[place]
        self.stopped.discard(place)
        halfway = self.ledger.write_off(place)
        for recording in self.recordings:
            recording.least -= halfway if recording.on else 0
        self.tally["programs killed"] += kill
        self.tally["events caught by a kill"] += halfway

    def end_some_program(self):
        if place := self.some_place():
            self.end_program(place, kill=self.random.random() < 0.7)

    # Recordings

    @contextlib.contextmanager
    def change(self, recording, on):
        """Around a command that switches a recording on or off, or leaves it as it is."""
        self.ledger.keep_quiet(recording.calm)
        if recording.calm:
            running = self.programs.keys() - self.stopped
            wait_until(lambda: not any(map(self.ledger.halfway, running)))
        before = self.ledger.returned()
        yield
        after = self.ledger.begun()
        self.ledger.keep_quiet(False)
        if on and not recording.on:
            recording.least, recording.most = recording.least - after, recording.most - before
        elif recording.on and not on:
            recording.least, recording.most = recording.least + before, recording.most + after
        recording.on = on

    def some_recording(self):
        return self.random.choice([one for one in self.recordings if one.state == "running"]
                                  or [None])

    def start_recording(self):
        if len(self.recordings) == RECORDINGS_MAX:
            return
        self.tally["recordings"] += 1
        recording = Recording(f"r{self.tally['recordings']}", self.random.choice(MODES),
                              self.random.random() < 0.5)
        self.recordings.append(recording)
        with self.change(recording, True):
            self.traza("start", recording.name, "-o", self.traces / recording.name / "own",
                       *recording.mode.split())
        entry = (self.traza.runtime / f"{recording.name}.recording").read_text()
        recording.pid = json.loads(entry.splitlines()[0])["facts"]["pid"]

    def pause_or_resume(self):
        if recording := self.some_recording():
            with self.change(recording, not recording.on):
                self.traza("pause" if recording.on else "resume", recording.name)

    def hold_up_recorder(self):
        if recording := self.some_recording():
            os.kill(recording.pid, signal.SIGSTOP)
            time.sleep(self.random.random() / 10)
            os.kill(recording.pid, signal.SIGCONT)

    def take_snapshot(self):
        if recording := self.some_recording():
            path = self.traces / recording.name / "by-hand"
            so_far = Recording(recording.name, recording.mode, recording.calm)
            so_far.least, so_far.most, so_far.on = recording.least, recording.most, recording.on
            with self.change(so_far, False):
                self.traza("snapshot", recording.name, "-o", path)
            self.check(so_far, [path])
            shutil.rmtree(path)
            self.tally["snapshots by hand"] += 1

    def kill(self, recording, command=None):
        """Kills a recorder, at some moment of `command` if there is one."""
        with contextlib.ExitStack() as stack:
            if command:
                client = stack.enter_context(harness.start(
                    [self.traza.path, command, recording.name], env=self.traza.env))
                time.sleep(self.random.random() / 50)
            with contextlib.suppress(ProcessLookupError):
                os.kill(recording.pid, signal.SIGKILL)
            wait_until(lambda: has_ended(recording.pid))
            if command:
                client.communicate(timeout=harness.TIMEOUT)
                assert client.returncode in (0, 1), client.returncode
        recording.state = "dead"
        self.tally["recorders killed"] += 1

    def kill_recorder(self):
        if recording := self.some_recording():
            self.kill(recording, self.random.choice([None, "snapshot"]))

    def end_recording(self, recording):
        folder = self.traces / recording.name
        with self.change(recording, False):
            if recording.state == "running" and self.random.random() < 0.3:
                self.kill(recording, "stop")
            if recording.state == "running":
                self.traza("stop", recording.name)
            elif (self.traza.runtime / f"{recording.name}.recording").exists():
                elsewhere = ["-o", folder / "elsewhere"] if self.random.random() < 0.3 else []
                self.traza("recover", recording.name, *elsewhere)
        wait_until(lambda: has_ended(recording.pid))
        self.recordings.remove(recording)
        snapshots = list(folder.glob("own-snapshot-*"))
        whole = [path for path in folder.iterdir() if path not in snapshots]
        assert not list(folder.rglob(".*")), f"{recording.name} left {list(folder.rglob('.*'))}"
        self.check(recording, whole)
        for snapshot in snapshots:
            assert self.accounted([snapshot]) <= recording.most, snapshot
        self.tally["numbered snapshots"] += len(snapshots)
        shutil.rmtree(folder)

    def end_some_recording(self):
        if self.recordings:
            self.end_recording(self.random.choice(self.recordings))

    # Checks

    def accounted(self, paths):
        """Events read and lost. No event is there twice, and babeltrace2 reads them too."""
        stats = self.traza.stats(*paths)
        printed = self.traza("print", *paths, text=False)
        marks = re.findall(rb"mark = (\d+)", printed.stdout)
        assert len(set(marks)) == len(marks) == stats["events"], f"events twice in {paths}"
        assert b"did not finish" not in printed.stderr, printed.stderr
        self.traza.run(harness.need("babeltrace2"), "-o", "dummy", *paths)
        self.tally["events read"] += stats["events"]
        self.tally["events lost"] += stats["lost"]
        return stats["events"] + stats["lost"]

    def check(self, recording, paths):
        accounted = self.accounted(paths)
        assert recording.least <= accounted <= recording.most, \
            f"{paths} ({recording.mode}): {accounted}, not {recording.least} to {recording.most}"
        self.tally["traces counted"] += 1
        self.tally["of those, to the event"] += recording.least == recording.most

    def check_leftovers(self):
        elder = Path(f"/proc/{self.programs[0].pid}")
        assert [path.name for path in self.traza.runtime.iterdir()] == ["gate"]
        assert not list(self.traces.iterdir())
        wait_until(lambda: "/pool-" not in (elder / "maps").read_text())
        assert len(list((elder / "fd").iterdir())) == 3
        mappings = len((elder / "maps").read_text().splitlines())
        kibibytes = int(process_status(elder.name)["RssAnon"].split()[0])
        assert mappings < 100 and kibibytes < 4096, (mappings, kibibytes)
        self.tally["mappings of the oldest program"] = mappings
        self.tally["KiB of its own memory"] = kibibytes

    def run(self, seconds):
        actions = {self.start_program: 5, self.end_some_program: 4,
                   self.stop_or_continue_program: 2, self.start_recording: 4,
                   self.pause_or_resume: 2, self.take_snapshot: 2, self.hold_up_recorder: 1,
                   self.kill_recorder: 1, self.end_some_recording: 1}
        deadline = time.monotonic() + seconds
        self.start_program()
        while time.monotonic() < deadline:
            self.random.choices(list(actions), list(actions.values()))[0]()
            time.sleep(self.random.random() / 25)
            if self.recordings and time.monotonic() - self.recordings[0].born > LIFE_SECONDS:
                self.end_recording(self.recordings[0])
        while self.recordings:
            self.end_some_recording()

        # A program lets go of an ended recording when it next looks, with no thread inside it.
        self.start_recording()
        self.recordings[0].calm = True
        self.end_some_recording()
        self.check_leftovers()
        for place in list(self.programs):
            self.end_program(place, kill=False)
        return self.tally

    def clean_up(self):
        for program in self.programs.values():
            with program:
                harness.end_group(program)
        for recording in self.recordings:
            if recording.pid and recording.state == "running" and not has_ended(recording.pid):
                os.kill(recording.pid, signal.SIGKILL)


def soak(traza, seconds, seed):
    run = Soak(traza, seed)
    try:
        return run.run(seconds)
    finally:
        run.clean_up()


def main(seconds, seed=None):
    seed = int(seed) if seed else random.getrandbits(31)
    folder = Path(tempfile.mkdtemp(prefix="traza-soak-"))
    print(f"soak: {seconds} s with SOAK_SEED={seed}, in {folder}, which a failure leaves behind",
          flush=True)
    with tempfile.TemporaryDirectory(prefix="traza-soak-", dir="/dev/shm") as runtime:
        tally = soak(harness.Traza(folder, Path(runtime)), float(seconds), seed)
    shutil.rmtree(folder)
    for name, count in tally.items():
        print(f"{count:>14,}  {name}")
    print("soak: passed")


if __name__ == "__main__":
    main(*sys.argv[1:])
