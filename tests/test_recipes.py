"""Runs each line of docs/recipes.md, with tests/programs/planted.c as the program."""

import json
import re
import shutil
import signal

import pytest

import harness
from asking import Service
from kernel_recording import need_kernel

RECIPES = re.findall(r"^traza .*", (harness.ROOT / "docs/recipes.md").read_text(), re.MULTILINE)
# A probe in the C library would stop every process of this machine.
IN_GUEST = [line for line in RECIPES if line.endswith(" -a") or "libc" in line]


def check(line, output):
    """It must have found something, lost nothing, and have a row for what it groups by."""
    if "--json" in line:
        answer = json.loads(output.splitlines()[-1])
        assert answer["final"] and answer["count"] > 0 and answer["lost"] == 0
        return
    report = output[list(re.finditer(r"^.*: [\d,]+ (pair|event)s? in ", output, re.M))[-1].start():]
    assert re.match(r".*: [1-9]", report) and "\nLost" not in report, report
    for by in re.findall(r"--by '?([^ ,']+)", line):
        assert re.search(rf"^{re.escape(by)} .* Count .*\n(?!- )", report, re.M), report


@pytest.mark.parametrize("line", [line for line in RECIPES if line not in IN_GUEST])
def test_here(traza, planted, tmp_path, line):
    if re.search("kernel:|syscall:|probe:", line):
        need_kernel()
    shutil.copy(planted, tmp_path / "app")
    script = ["sh", "-c", f"exec {harness.TRAZA.parent}/{line}"]
    if "my-trace" in line:
        traza("record", "-o", "my-trace", "--", "./app")
    if "$PID" not in line:
        return check(line, traza.run(*script).stdout)
    service = Service(traza, planted)
    watcher = traza.start_program(*script, env={"PID": str(service.process.pid)})
    while "Ctrl-C" not in watcher.stderr.readline():
        assert watcher.poll() is None
    service.work()
    watcher.send_signal(signal.SIGINT)
    check(line, watcher.communicate(timeout=harness.TIMEOUT)[0])
    assert watcher.returncode == 0


def test_in_the_guest(guest, planted):
    """Those that watch the whole system do so together, over one workload."""
    # The guest has no ld.so.cache.
    script = "cp planted app\nexport LD_LIBRARY_PATH=/lib/x86_64-linux-gnu\n"
    for number, line in enumerate(IN_GUEST):
        script += f"{line} > {number}.out 2> {number}.err"
        if line.endswith(" -a"):
            script += (f' & pids="$pids $!"\n'
                       f"until grep -qs Ctrl-C {number}.err; do kill -0 $!; sleep 0.1; done")
        script += "\n"
    result = guest.run(f"""set -e
        trap "tail *.err >&2" EXIT
        {script}
        /bin/dd if=/dev/vda of=/dev/null bs=4k count=20 iflag=direct
        kill -INT $pids
        for pid in $pids; do wait $pid; done""", files=[planted])
    for number, line in enumerate(IN_GUEST):
        check(line, (result.folder / f"{number}.out").read_text())
