"""A client of the viewer's API, and the traces that its tests share.

    server = serve(trace)                  # its summaries are ready
    server.get("events", limit=5), server.post("control/stop"), server.get("plot", status=400)
"""

import http.client
import json
import tempfile
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import harness
from kernel_recording import USUAL, need_kernel
from recording import PROGRAMS, wait_until

ROUNDS = 60_000


def exact(value):
    """A command's JSON as the API gives it: times and huge integers are strings."""
    def convert(key, item):
        if isinstance(item, dict):
            return {name: convert(name, member) for name, member in item.items()}
        if isinstance(item, list):
            return [convert("", element) for element in item]
        if type(item) is int and (key == "ts" or key.endswith("_ts") or abs(item) > 2**53):
            return str(item)
        return item
    return convert("", value)


class Server:
    def __init__(self, traza, *words, browser=False, env=None, **options):
        self.cache = traza.folder / "cache/traza/view"
        self.process = traza.start("view", *([] if browser else ["--no-browser"]), *words, env={
            "XDG_CACHE_HOME": str(traza.folder / "cache"), **(env or {})}, **options)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.address = urlsplit(line.strip())

    def send(self, path, method="GET", body=None, headers=None):
        """Gives the connection, with the answer unread."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=harness.TIMEOUT)
        connection.request(method, path, body, headers or {})
        return connection

    def fetch(self, path, *more, **options):
        connection = self.send(path, *more, **options)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def path(self, route, **parameters):
        return f"{self.address.path}api/{route}?{urlencode(parameters)}"

    def get(self, route, status=200, **parameters):
        response = self.fetch(self.path(route, **parameters))
        assert response.status == status, response.body
        return json.loads(response.body)

    def post(self, route, status=200, **body):
        response = self.fetch(self.path(route), "POST", json.dumps(body),
                              {"Content-Type": "application/json"})
        assert response.status == status, response.body
        return json.loads(response.body)

    def ready(self):
        wait_until(lambda: self.get("trace")["summaries"]["state"] != "building")
        self.about = self.get("trace")
        assert self.about["summaries"]["state"] == "ready", self.about
        return self

    def spans(self, kind, group="threads", **window):
        """Of every lane of a kind: (row, depth, begin, end, label, count)."""
        rows = {row["id"]: row for row in self.get("rows", group=group, limit=10000)["rows"]}
        found, ids = [], list(map(str, rows))
        for start in range(0, len(ids), 256):
            answer = self.get("timeline", rows=",".join(ids[start:start + 256]), **window)
            origin = int(answer["begin_ts"])
            found += [(rows[row["id"]], lane["depth"], origin + begin, origin + end,
                       answer["labels"][str(label)], count)
                      for row in answer["rows"] for lane in row["lanes"] if lane["kind"] == kind
                      for begin, end, label, count in zip(*[iter(lane["spans"])] * 4)]
        return found

    def end(self):
        self.process.terminate()
        self.output, self.errors = self.process.communicate(timeout=harness.TIMEOUT)
        return self.process.returncode


@pytest.fixture
def serve(traza):
    servers = []

    def start(*words, wait=True, **options):
        servers.append(Server(traza, *words, **options))
        return servers[-1].ready() if wait else servers[-1]

    yield start
    for server in servers:
        if server.process.returncode is None:
            assert server.end() == 0, server.errors


@pytest.fixture(scope="session")
def viewed(build_once):
    return build_once(PROGRAMS / "viewed.c")


def record_once(folders, *words):
    folder = folders.mktemp("viewed")
    with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime:
        harness.Traza(folder, Path(runtime))("record", "-o", "trace", *words)
    return folder / "trace"


@pytest.fixture(scope="session")
def scopes_trace(viewed, tmp_path_factory):
    """Nearly a million events of user space alone, in many packets. Do not write in it."""
    return record_once(tmp_path_factory, "--", viewed, "threads", ROUNDS)


@pytest.fixture(scope="session")
def mixed_trace(build_once, tmp_path_factory):
    """User, kernel and lock events."""
    need_kernel()
    program = build_once(PROGRAMS / "viewed.c", flags=["-g", "-DSPANS"])
    return record_once(tmp_path_factory, *USUAL, "--locks", "--", program, "threads", 300)
