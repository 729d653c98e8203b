"""Runs the built traza, and builds programs against the built libtraza.

TRAZA_BUILD names the build folder. TRAZA_COMMAND names another traza, such as a sanitized one.
TRAZA_TRIPLET is set by scripts/emulate, when the build is for another architecture.
"""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("TRAZA_BUILD", "build")
TRAZA = ROOT / os.environ.get("TRAZA_COMMAND", BUILD / "src/cli/traza")
LIBRARY = BUILD / "src/tracer"
SHARED = ROOT.parent / "shared"
SANITIZED = "sanitized" in os.environ.get("TRAZA_COMMAND", "")
TRIPLET = os.environ.get("TRAZA_TRIPLET", "")
MACHINE = TRIPLET.split("-")[0] or os.uname().machine
ORDER = {"s390x": ">"}.get(MACHINE, "<" if TRIPLET else "=")  # the build's, for struct
SANITIZER_STATUS = 99
TIMEOUT = 60


def need(command):
    """The path of a command; skips the test if there is none."""
    if TRIPLET and command in ("gcc", "g++", "objcopy", "strip"):
        command = f"{TRIPLET}-{command}"
    return shutil.which(command) or pytest.skip(f"{command} is not installed")


def end_group(process):
    """Kills a process that was started in a session of its own, and all that it left there."""
    try:
        os.killpg(process.pid, signal.SIGKILL)
    except ProcessLookupError:
        pass
    process.wait()


def start(argv, text=True, **options):
    """Starts a process in its own session. Text keeps bad UTF-8 as surrogates."""
    defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                    start_new_session=True)
    if text:
        defaults.update(encoding="utf-8", errors="surrogateescape")
    return subprocess.Popen([str(word) for word in argv], **{**defaults, **options})


def run(argv, status=0, timeout=TIMEOUT, input=None, **options):
    """Runs a process to its end, and asserts its exit status unless that is None."""
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with start(argv, **options) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            end_group(process)
            raise
    result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    assert status in (None, result.returncode), \
        f"{process.args} ended with {result.returncode}, not {status}:\n{stderr}"
    return result


class Traza:
    """Call it to run traza in the test's folder, with a runtime folder that nothing else uses."""

    def __init__(self, folder, runtime):
        self.path = TRAZA
        self.folder = folder
        self.runtime = runtime
        self.started = []
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith("TRAZA_") and name != "NO_COLOR"}
        self.env.update(TRAZA_RUNTIME_DIR=str(runtime), TZ="UTC", LC_ALL="C.UTF-8",
                        ASAN_OPTIONS=f"exitcode={SANITIZER_STATUS}",
                        UBSAN_OPTIONS=f"exitcode={SANITIZER_STATUS}:print_stacktrace=1")

    def _options(self, env=None, **options):
        return {"cwd": self.folder, "env": {**self.env, **(env or {})}, **options}

    def __call__(self, *words, **options):
        """Takes the options of run(). `env` adds to the environment."""
        result = self.run(self.path, *words, **options)
        assert not (SANITIZED and result.returncode == SANITIZER_STATUS), result.stderr
        return result

    def run(self, *argv, **options):
        """Runs any other program in the same folder and environment."""
        return run(argv, **self._options(**options))

    def start(self, *words, **options):
        """Starts traza. Its process group is killed when the test ends."""
        return self.start_program(self.path, *words, **options)

    def start_program(self, *argv, **options):
        self.started.append(start(argv, **self._options(**options)))
        return self.started[-1]

    def events(self, *words, **options):
        """The objects of `traza print --format json WORDS`."""
        output = self("print", "--format", "json", *words, **options).stdout
        return [json.loads(line) for line in output.split("\n")[:-1]]

    def stats(self, *words, **options):
        """The object of `traza stats --json WORDS`."""
        return json.loads(self("stats", "--json", *words, **options).stdout)

    def same_as_babeltrace(self, trace, *flags):
        """Asserts that babeltrace2 prints what `traza print` does, and returns those bytes."""
        theirs = self.run(need("babeltrace2"), "--color=never", *flags, trace, text=False).stdout
        ours = self("print", *flags, trace, text=False).stdout
        if ours != theirs:  # One line of difference, not megabytes.
            for number, pair in enumerate(zip(ours.split(b"\n"), theirs.split(b"\n")), 1):
                assert pair[0] == pair[1], f"line {number} differs"
            pytest.fail("one output is longer than the other")
        return ours


def compile_program(folder, source, name="app", language="c", compiler=None, link="shared",
                    flags=()):
    """Builds `source`, which is text or a Path, and returns the path of the result.

    `language` is "c" or "c++". `link` is "shared", "static" (libtraza.a) or None.
    """
    if not isinstance(source, Path):
        text, source = source, folder / (name + (".c" if language == "c" else ".cpp"))
        source.write_text(text)
    is_c = source.suffix == ".c"
    libraries = {
        "shared": [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-ltraza"],
        "static": [LIBRARY / "libtraza.a"],
        None: [],
    }
    run([need(compiler or ("gcc" if is_c else "g++")), "-std=gnu11" if is_c else "-std=gnu++17",
         "-O2", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{ROOT / 'include'}", source,
         "-o", folder / name, *flags, *libraries[link]])
    return folder / name
