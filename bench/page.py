"""The viewer as its page sees it, in headless Chromium: the first sight, a pan, and memory."""

import statistics
import subprocess
import time
from pathlib import Path

from bench import viewer
from bench.browser import Absent, Browser
from bench.harness import TRAZA, Bench, Result, Row, Skipped
from bench.reading import MIB

# Zooms in to single events and out again, panning at each level, with the wheel. Gives, for each
# move, the milliseconds until a frame shows what the page already had, and the server's answer.
TOUR = """
const done = arguments[0];
const canvas = document.querySelector("#threads .tracks canvas");
const box = canvas.getBoundingClientRect();
const painted = () => new Promise((then) => requestAnimationFrame(() => setTimeout(then)));
const answered = () => new Promise((then) => {
    const look = () => canvas.hasAttribute("aria-busy") || then(observer.disconnect());
    const observer = new MutationObserver(look);
    observer.observe(canvas, { attributes: true });
    look();
});
async function move(deltaX, deltaY) {
    const start = performance.now();
    canvas.dispatchEvent(new WheelEvent("wheel", {
        deltaX, deltaY, clientX: box.left + box.width * 0.43, cancelable: true }));
    const first = painted().then(() => performance.now() - start);
    await answered();
    await painted();
    const whole = performance.now() - start;
    return [await first, whole];
}
(async () => {
    const times = [];
    for (const zoom of [...Array(14).fill(-400), ...Array(13).fill(400)])
        times.push(await move(0, zoom), await move(600, 0), await move(-600, 0));
    done(times);
})();
"""


def percentile95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def renderer_bytes(browser: Browser) -> int:
    """The peak of the largest renderer, but for the pages of Chromium's own files."""
    def peak(pid: str) -> int:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        status = dict(line.split(":", 1) for line in lines)
        return 1024 * (int(status["VmHWM"].split()[0]) - int(status["RssFile"].split()[0]))

    family, renderers = [str(browser.driver.service.process.pid)], []
    for pid in family:
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            family += children.read_text().split()
        if b"--type=renderer" in Path(f"/proc/{pid}/cmdline").read_bytes():
            renderers.append(pid)
    return max(map(peak, renderers))


def measure(bench: Bench, browser: Browser, trace: Path, size: str) -> list[Result]:
    env = {**bench.env, "XDG_CACHE_HOME": str(bench.folder / "page-cache")}
    start = time.perf_counter()
    with subprocess.Popen([TRAZA, "view", "--no-browser", trace], env=env, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout
            browser.driver.get(server.stdout.readline().strip())
            browser.until(lambda: bool(browser.run(
                "return !!document.querySelector('table.events td') && /^(about )?\\d/.test("
                "document.querySelector('#overview canvas').ariaLabel)")))
            usable = time.perf_counter() - start
            browser.settle()
            times = browser.driver.execute_async_script(TOUR)
            browser.press("3")
            memory = renderer_bytes(browser)
        finally:
            server.terminate()
    first, whole = (percentile95(list(column)) for column in zip(*times))
    return [
        Result(f"Page, {size}: launch to the overview and the event table", f"{usable:.2f} s",
               "", "1 s", usable <= 1),
        Result(f"Page, {size}: a pan or zoom until it is redrawn in full, p95", f"{whole:.0f} ms",
               f"first redrawn in {first:.0f} ms", "100 ms", whole <= 100, f"{len(times)} moves"),
        Result(f"Page, {size}: peak memory of its process, mapped files aside",
               f"{memory / MIB:.0f} MiB", "", "200 MiB", memory <= 200 * MIB),
    ]


def page(bench: Bench) -> list[Result]:
    results = []
    for millions in (10, 100):
        try:
            with Browser() as browser:
                results += measure(bench, browser, viewer.trace(bench, millions), f"{millions} M")
        except Absent as reason:
            raise Skipped(str(reason)) from reason
    return results


ROWS: dict[str, Row] = {"view-page": page}
