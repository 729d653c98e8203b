"""Headless Chromium on the viewer's page, for the tests, the benchmarks and the screenshot."""

import importlib
import os
import shutil
import time
from typing import Any, Callable, TypeVar

Value = TypeVar("Value")

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--disable-extensions", "--disable-dev-shm-usage", "--force-prefers-reduced-motion",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
TIMEOUT = 90

# Ends once the trace is indexed, and no view has waited for the server for three frames.
SETTLE = """
const done = arguments[0];
let quiet = 0;
const look = () => {
    const started = document.querySelector("#name")?.textContent;
    const busy = !started || document.querySelector("[aria-busy], #progress:not([hidden])");
    quiet = busy ? 0 : quiet + 1;
    if (quiet > 3) done();
    else if (busy) setTimeout(look, 30);
    else requestAnimationFrame(look);
};
look();
"""


class Absent(Exception):
    """This machine lacks Chromium, its driver or Selenium."""


def _find(*commands: str) -> str:
    for command in commands:
        if path := shutil.which(command):
            return path
    raise Absent(f"{commands[0]} is not installed")


class Browser:
    """One window. `driver` is Selenium's."""

    def __init__(self, width: int = 1366, height: int = 768, scale: float = 1) -> None:
        try:
            self.selenium: Any = importlib.import_module("selenium.webdriver")
        except ImportError as error:
            raise Absent("python3-selenium is not installed") from error
        options = self.selenium.ChromeOptions()
        options.binary_location = _find("chromium", "chromium-browser", "google-chrome")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        service = self.selenium.chrome.service.Service(_find("chromedriver"))
        self.driver = self.selenium.Chrome(options=options, service=service)
        self.driver.set_script_timeout(TIMEOUT)
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def open(self, address: str) -> None:
        """Loads the page afresh, even if only the fragment differs."""
        if self.driver.current_url.partition("#")[0] == address.partition("#")[0]:
            self.driver.get("about:blank")
        self.driver.get(address)
        self.settle()

    def settle(self) -> None:
        self.driver.execute_async_script(SETTLE)

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def until(self, probe: Callable[[], Value]) -> Value:
        """Returns the first true value of `probe`."""
        deadline = time.monotonic() + TIMEOUT
        while not (value := probe()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the page shows: {self.text('body')[:2000]}")
            time.sleep(0.05)
        return value

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])]"
                             ".map((element) => element.textContent)", selector))

    def text(self, selector: str) -> str:
        """As it is shown: without hidden parts."""
        return str(self.run("return document.querySelector(arguments[0]).innerText", selector))

    def click(self, selector: str) -> None:
        self.find(selector).click()
        self.settle()

    def actions(self) -> Any:
        return self.selenium.ActionChains(self.driver, duration=0)

    def press(self, keys: str) -> None:
        self.actions().send_keys(keys).perform()
        self.settle()
