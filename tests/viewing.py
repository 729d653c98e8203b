"""Fixtures that show a trace in the viewer's page, in one headless Chromium.

    page = show_page(trace, panel="statistics")     # the keywords are the address's state
    page.table("scopes"), page.hover(tid, "scope", ts), page.address()["at"]
"""

import subprocess
from datetime import datetime, timezone
from urllib.parse import parse_qsl, urlencode

import pytest

from bench.browser import Absent, Browser

ENTER, TAB, ESCAPE, END, HOME = "\ue007", "\ue004", "\ue00c", "\ue010", "\ue011"
BACKSPACE, RIGHT, DOWN = "\ue003", "\ue014", "\ue015"

TABLE = """
document.querySelector(`[data-table="${arguments[0]}"] .more`)?.click();
return [...document.querySelectorAll(`[data-table="${arguments[0]}"] tbody tr`)].map((row) =>
    Object.fromEntries([...row.querySelectorAll("[data-key]")].map((cell) =>
        [cell.dataset.key, cell.title || cell.textContent])));
"""

# The middle of a lane on the screen, after scrolling to it. A row with one lane names none.
LANE = """
const [view, row, lane] = arguments;
const name = document.querySelector(`#${view} ${row}`);
const title = name.querySelector(`[data-lane="${lane}"]`) ?? name;
title.scrollIntoView({ block: "nearest" });
const box = title.getBoundingClientRect();
return box.top + box.height / 2;
"""

PASTE = """
const clipboardData = new DataTransfer();
clipboardData.setData("text/plain", arguments[0]);
document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
"""


def time_of_day(ts):
    return f"{datetime.fromtimestamp(ts // 10**9, timezone.utc):%H:%M:%S}.{ts % 10**9:09}"


def number(text):
    """Of a count as it is shown, or of a duration's title."""
    return int(text.split()[0].replace(",", ""))


def around(begin, length):
    """The state for a range whose middle is in this span, even at an end of the trace."""
    return {"begin": begin - length // 4, "end": begin + length + length // 4}


class Page(Browser):
    def address(self):
        """The state, once a gesture has been written there."""
        self.driver.execute_async_script("setTimeout(arguments[0], 260)")
        return dict(parse_qsl(self.run("return location.hash.slice(1)")))

    def range(self):
        state = self.address()
        return int(state["begin"]), int(state["end"])

    def table(self, key):
        """Its rows, by the keys of their columns. A duration is given exactly."""
        return self.run(TABLE, key)

    def events(self):
        return self.run("return [...document.querySelectorAll('table.events tbody tr')]"
                        ".map((row) => [...row.cells].map((cell) => cell.textContent))")

    def pairs(self, kind):
        return dict(self.run(f"return [...document.querySelectorAll('#details .{kind} tr')].map("
                             "(row) => [...row.cells].map((cell) => cell.firstChild.textContent))"))

    def type(self, selector, keys):
        self.run("document.querySelector(arguments[0]).select()", selector)
        self.press(keys)

    def paste(self, text):
        self.run(PASTE, text)
        self.settle()

    def place(self, selector, across=0.5, y=None):
        box = self.run("return document.querySelector(arguments[0]).getBoundingClientRect()",
                       selector)
        return box["x"] + across * box["width"], y or box["y"] + box["height"] / 2

    def lane(self, row, lane, across=0.5, view="threads"):
        """A place in the timeline. `row` is a tid, or the name of a resource."""
        row = f'[data-tid="{row}"]' if isinstance(row, int) else f'[title="{row}"]'
        self.run(LANE, view, row, lane)
        self.settle()
        return self.place(f"#{view} .tracks canvas", across, self.run(LANE, view, row, lane))

    def mouse(self, kind, place, **more):
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent",
                                    {"type": kind, "x": place[0], "y": place[1], **more})

    def hover(self, place):
        """The lines of the tooltip."""
        self.mouse("mouseMoved", place)
        self.settle()
        return self.texts(".tooltip:not([hidden]) > *")

    def drag(self, start, end, **more):
        self.mouse("mousePressed", start, button="left", clickCount=1, **more)
        self.mouse("mouseMoved", end, button="left", buttons=1, **more)
        self.mouse("mouseReleased", end, button="left", clickCount=1, **more)
        self.settle()

    def tap(self, place):
        self.drag(place, place)

    def wheel(self, place, pixels):
        self.mouse("mouseWheel", place, deltaX=0, deltaY=pixels)
        self.settle()

    def pixels(self, selector, colour):
        """How many pixels of a canvas have one of the theme's colours."""
        return sum(self.scanlines(selector, colour))

    def scanlines(self, selector, colour):
        """The same, for each line of pixels."""
        return self.run("""
            const canvas = document.querySelector(arguments[0]);
            const wanted = getComputedStyle(canvas).getPropertyValue(`--${arguments[1]}`).trim();
            const rgb = [1, 3, 5].map((at) => parseInt(wanted.slice(at, at + 2), 16));
            const { width, height } = canvas;
            const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
            const found = Array(height).fill(0);
            for (let i = 0; i < data.length; i += 4) {
                if (data[i + 3] && rgb.every((part, j) => Math.abs(part - data[i + j]) < 9))
                    found[Math.floor(i / 4 / width)]++;
            }
            return found;""", selector, colour)

    def faults(self):
        """What the console has had since the last call, but for requests that were refused."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]


@pytest.fixture(scope="module")
def browser():
    try:
        page = Page()
    except Absent as reason:
        pytest.skip(str(reason))
    with page:
        yield page


@pytest.fixture
def show_page(traza, browser, tmp_path_factory):
    """Starts `traza view`, and opens its page. The test fails if a script of the page does."""
    cache = tmp_path_factory.getbasetemp() / "view-cache"

    def show(*traces, **state):
        browser.server = traza.start("view", "--no-browser", *traces, stderr=subprocess.DEVNULL,
                                     env={"XDG_CACHE_HOME": str(cache)})
        browser.home = browser.server.stdout.readline().strip()
        browser.open(f"{browser.home}#{urlencode(state)}")
        return browser

    yield show
    browser.driver.get("about:blank")
    assert browser.faults() == []
