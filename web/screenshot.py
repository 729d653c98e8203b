"""Makes the README's picture: the viewer on a recording of examples/demo/shop. It needs root."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from bench.browser import Browser
from bench.harness import BUILD, ROOT, TRAZA

PICTURE = ROOT / "docs/images/viewer.png"


def scene(trace: Path) -> str:
    """The fragment of an address that shows an order which waited for the lock."""
    report = json.loads(subprocess.check_output(
        [TRAZA, "why", "--json", "-n", "40", "shop:order", trace]))

    def lock_share(order: dict[str, object]) -> float:
        parts, whole = order["parts"], order["duration_ns"]
        assert isinstance(parts, list) and isinstance(whole, int)
        return float(sum(part["ns"] for part in parts if part["cause"] == "lock") / whole)

    def is_private(order: dict[str, object]) -> bool:
        """Whether the lines of its explanation that are in sight name no other program."""
        lines = re.findall(r'"text": "(.*?)"', json.dumps(order))[:6]
        return all(re.fullmatch(r"shop|ledger|worker-\d+", name)
                   for name in re.findall(r"by (.{1,15}?) \(\d+\)", "\n".join(lines)))

    order = max(filter(is_private, report["slowest"]), key=lock_share)
    begin, length = order["ts"], order["duration_ns"]
    return urlencode({"begin": begin - length, "end": begin + 2 * length, "at": begin,
                      "to": begin + length, "tid": order["tid"], "name": "shop:order",
                      "kind": "scope", "lane": "scope", "depth": 0, "panel": "statistics",
                      "report": "latency", "scope": "shop:order", "over": "whole"})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trace, raw = Path(folder) / "shop", Path(folder) / "raw.png"
        # In real time, so that a busy machine does not fill the picture with waits for a CPU.
        subprocess.run(["chrt", "--rr", "1", TRAZA, "record", "-k", "-x", "kernel:block_*",
                        "--locks", "-o", trace, "--", BUILD / "examples/demo/shop"], check=True)
        with subprocess.Popen(["env", f"XDG_CACHE_HOME={folder}", "TZ=UTC", TRAZA, "view",
                               "--no-browser", trace], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                with Browser(1440, 1030, 1.5) as browser:
                    browser.open(f"{server.stdout.readline().strip()}#{scene(trace)}")
                    browser.run("document.querySelector('#lower').style.flexBasis = '31%'")
                    browser.run("document.querySelector('.tracks').scrollTop = 0")
                    browser.settle()
                    browser.driver.save_screenshot(str(raw))
            finally:
                server.terminate()
        PICTURE.parent.mkdir(exist_ok=True)
        subprocess.run(["pngquant", "--force", "--strip", "--nofs", "--output", PICTURE, raw],
                       check=True)
    print(f"Wrote {PICTURE}", file=sys.stderr)


if __name__ == "__main__":
    main()
