"""The demo's trace shows what the demo says it does, and every benchmark runs."""

import sys

from harness import BUILD, ROOT, need


def test_the_demo_ends_on_an_explanation_that_blames_the_growing_table(traza, tmp_path):
    for folder in ("src", "examples"):
        (tmp_path / folder).symlink_to(BUILD / folder)
    output = traza.run(ROOT / "examples/demo/run").stdout
    assert "Served 1200000 requests" in output
    assert traza.stats("demo-trace")["by_event"]["cache:request_end"] == 1200000
    explanation = output.split("$ traza ")[-1]
    assert explanation.startswith("why ") and "The slowest cache:request took" in explanation
    # On a loaded machine, a request that lost its CPU may be slower still.
    assert "in cache:grow" in traza("why", "cache:request", "-n", 100, "demo-trace").stdout


def test_the_recording_benchmarks_run_and_lose_nothing(traza):
    need("lttng-sessiond")
    output = traza.run(sys.executable, "-m", "bench", "--repeats=1", "--scale=0.01", "record-*",
                       cwd=ROOT, env={"TRACY_PREFIX": "/nonexistent"}, timeout=180).stdout
    assert "| Event on | " in output and "100,000 in each run, 0 lost" in output
    assert output.count("skipped") == 1  # Tracy
