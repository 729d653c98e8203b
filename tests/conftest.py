"""The fixtures that tests share. harness.py has the code behind them."""

import fcntl
import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("asking", "attaching", "guest", "harness", "keeping",
                               "kernel_recording", "lock_reports", "locking", "recording",
                               "serving", "installing")

import harness  # noqa: E402
from asking import planted  # noqa: E402,F401
from attaching import machine, operator, public_programs, sanitizer_reports  # noqa: E402,F401
from emulation import pytest_collection_modifyitems, pytest_ignore_collect  # noqa: E402,F401
from guest import guest  # noqa: E402,F401
from installing import prefix  # noqa: E402,F401
from keeping import box  # noqa: E402,F401
from kernel_recording import caller, kernel  # noqa: E402,F401
from lock_reports import contention, scenes  # noqa: E402,F401
from locking import locker  # noqa: E402,F401
from recording import record, subject  # noqa: E402,F401
from serving import mixed_trace, scopes_trace, serve, viewed  # noqa: E402,F401
from summing import ask, summed  # noqa: E402,F401
from viewing import browser, show_page  # noqa: E402,F401


@pytest.fixture
def traza(tmp_path):
    """A harness.Traza that works in tmp_path."""
    with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime:
        runner = harness.Traza(tmp_path, Path(runtime))
        yield runner
        for process in runner.started:
            with process:
                harness.end_group(process)


@pytest.fixture
def build(tmp_path):
    """harness.compile_program() into tmp_path: build(source, link="static")."""
    return functools.partial(harness.compile_program, tmp_path)


@pytest.fixture(scope="session")
def build_once(tmp_path_factory):
    """The same as `build`, for fixtures that outlive a test."""
    return lambda source, **options: harness.compile_program(
        tmp_path_factory.mktemp("program"), source, **options)


@pytest.fixture(scope="session")
def corpus():
    """The folder of the unpacked corpus, which is kept in the build folder. Do not write in it."""
    archive = harness.SHARED / "corpus/traces.tar.xz"
    if not archive.exists():
        pytest.skip(f"there is no {archive}")
    folder = harness.BUILD / "corpus"
    version = f"{archive.stat().st_size} {archive.stat().st_mtime_ns}"
    with open(harness.BUILD / "corpus.version", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != version or not folder.exists():
            stamp.truncate(0)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            harness.run(["tar", "-xf", archive, "-C", folder])
            stamp.write(version)
    return folder


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    refuse_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())


def refuse_skip(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr[-1]}"
