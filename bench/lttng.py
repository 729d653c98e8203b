"""A private LTTng session daemon, for benchmarks and tests.

It runs without privileges and with a home of its own, so it sees only the programs started here.
"""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence

Word = str | Path

# Room for any burst, and a writer that waits when it runs out: LTTng's defaults drop events.
LOSSLESS = ("--subbuf-size=4M", "--num-subbuf=8", "--blocking-timeout=inf")


class Lttng:
    """`with Lttng() as lttng:` runs the daemon. Its home, with every trace, goes with it."""

    def __enter__(self) -> "Lttng":
        self.home = Path(tempfile.mkdtemp(prefix="traza-lttng-"))
        self.env = {"PATH": os.defpath + ":/usr/local/bin", "HOME": str(self.home),
                    "LTTNG_HOME": str(self.home), "LTTNG_UST_ALLOW_BLOCKING": "1",
                    "LTTNG_UST_REGISTER_TIMEOUT": "30000"}
        self._identity: dict[str, Any] = {}
        self._sessions = 0
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._identity = dict(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
            os.chown(self.home, nobody.pw_uid, nobody.pw_gid)
        try:
            self.run("lttng-sessiond", "--no-kernel", "--daemonize")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        pid_file = self.home / ".lttng/lttng-sessiond.pid"
        if pid_file.exists():
            _stop(int(pid_file.read_text()))
        shutil.rmtree(self.home, ignore_errors=True)

    def run(self, *argv: Word) -> str:
        """Runs a program as the daemon's user, and returns its output. See adopt()."""
        result = subprocess.run(argv, env=self.env, cwd=self.home, text=True, timeout=600,
                                stdin=subprocess.DEVNULL, capture_output=True, **self._identity)
        if result.returncode != 0:
            raise RuntimeError(f"{argv} ended with {result.returncode}: {result.stderr}")
        return str(result.stdout)

    def adopt(self, program: Path) -> Path:
        """Copies a program to where the daemon's user can run it."""
        copy = Path(shutil.copy(program, self.home))
        copy.chmod(0o755)
        return copy

    def command(self, *words: Word) -> str:
        return self.run("lttng", "--no-sessiond", *words)

    @contextmanager
    def session(self, events: str = "*", channel: Sequence[str] = LOSSLESS,
                contexts: Sequence[str] = ()) -> Iterator[Path]:
        """Records what runs in the block. Gives the trace's folder, which is whole afterwards."""
        self._sessions += 1
        name = f"session-{self._sessions}"
        self.command("create", name, f"--output={self.home / name}")
        try:
            if channel:
                self.command("enable-channel", "--userspace", *channel, "channel0")
            if contexts:
                self.command("add-context", "--userspace", *(f"--type={c}" for c in contexts))
            self.command("enable-event", "--userspace", "--channel=channel0", events)
            self.command("start")
            yield self.home / name
        finally:
            self.command("destroy", name)


def _is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def _stop(pid: int) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if _is_running(pid):
            os.kill(pid, number)
        deadline = time.monotonic() + 10
        while _is_running(pid) and time.monotonic() < deadline:
            time.sleep(0.01)
