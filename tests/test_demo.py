"""The demo's trace shows what the demo says it does, and every benchmark runs."""

import re
import sys

from harness import BUILD, ROOT, need


def test_the_demo_shows_that_nothing_is_served_while_the_table_grows(traza, tmp_path):
    for folder in ("src", "examples"):
        (tmp_path / folder).symlink_to(BUILD / folder)
    output = traza.run(ROOT / "examples/demo/run").stdout
    assert "Served 1200000 requests" in output
    assert traza.stats("demo-trace")["by_event"]["cache:get_end"] == 1200000
    names = re.findall(r"^\[.* cache:(\w+): ", output, re.MULTILINE)
    # The other thread ends one request at most, and begins one.
    assert 1 <= names.index("grow_end") - names.index("grow_begin") <= 3


def test_the_recording_benchmarks_run_and_lose_nothing(traza):
    need("lttng-sessiond")
    output = traza.run(sys.executable, "-m", "bench", "--repeats=1", "--scale=0.01", "record-*",
                       cwd=ROOT, env={"TRACY_PREFIX": "/nonexistent"}, timeout=180).stdout
    assert "| Event on | " in output and "100,000 in each run, 0 lost" in output
    assert output.count("skipped") == 1  # Tracy
