"""The viewer's server: its guards, its cache, bad traces and requests, and its recordings."""

import json
import os
import re
import shutil
import socket
import subprocess
import threading
from urllib.parse import urlsplit

import pytest

from recording import wait_until


@pytest.fixture
def copy(scopes_trace, tmp_path):
    return shutil.copytree(scopes_trace, tmp_path / "trace")


def largest_file(trace):
    return max((path for path in trace.rglob("*") if path.is_file()), key=os.path.getsize)


def test_only_its_own_page_with_the_token_is_served(serve):
    server = serve(wait=False)
    home, port = server.address.path, server.address.port
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", server.address.geturl())
    wrong = home[:-2] + ("0" if home[-2] != "0" else "1")
    for path in "/", "/api/trace", wrong + "/", wrong + "/api/trace", home[:-1] + "x/api/trace":
        assert server.fetch(path).status == 403
    for headers, status in [
            ({"Host": "localhost:9"}, 200),  # as through ssh -L, from another port
            ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
            ({"Host": f"example.test:{port}"}, 403),
            ({"Host": "localhost.example.test"}, 403),
            ({"Origin": "http://127.0.0.1:9"}, 403),
            ({"Origin": "null"}, 403)]:
        assert server.fetch(home + "api/trace", headers=headers).status == status, headers
    page = server.fetch(home)
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert page.getheader("Content-Type").startswith("text/html")
    assert server.fetch(home[:-1]).getheader("Location") == home
    assert server.fetch(home + "../metadata").status == 404
    assert server.get("trace")["open"] is False and server.get("events", status=409)
    assert server.end() == 0 and server.output == ""


def test_the_browser_gets_a_ticket_that_works_once(serve, tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(f'#!/bin/sh\necho "$1" > {told}.part && mv {told}.part {told}\n')
    browser.chmod(0o755)
    server = serve(wait=False, browser=True, env={"BROWSER": str(browser)})
    wait_until(told.exists)
    ticket = urlsplit(told.read_text().strip()).path
    assert ticket not in server.address.path
    assert server.fetch(ticket).getheader("Location") == server.address.path
    assert server.fetch(ticket).status == 403


def test_a_port_that_is_taken_and_a_trace_that_is_not_there(traza, serve):
    server = serve(wait=False)
    env = {"XDG_CACHE_HOME": str(traza.folder)}
    assert "--port" in traza("view", "--port", server.address.port, status=1, env=env).stderr
    assert "nowhere" in traza("view", "nowhere", status=1, env=env).stderr


def test_bad_requests_name_their_place(serve, scopes_trace):
    server = serve(scopes_trace)
    for route, parameter, value in [
            ("density", "width", 0), ("density", "begin", "soon"), ("density", "end", 2**63),
            ("timeline", "rows", "0,99"), ("timeline", "rows", "0," * 300),
            ("events", "after", "12"), ("events", "before", "1.-1"), ("events", "limit", 1001),
            ("events", "select", "a,,b"), ("report", "name", "cpus"), ("rows", "group", "x"),
            ("time", "text", "noon"), ("latency", "scope", ""), ("locks", "sort", "x")]:
        assert server.get(route, status=400, **{parameter: value})["parameter"] == parameter
    long = "round > 1 && " * 20
    assert server.get("events", status=400, filter=long + "> 3")["column"] == len(long) + 1
    server.get("event", status=404, id="5.0")
    server.get("control/stop", status=405)
    server.post("control/start", status=413, select="x" * 70000)
    assert server.fetch(server.path("reload"), "POST", "{}").status == 400
    for route in "density", "timeline", "cpu", "plot", "events", "stats":
        server.get(route, begin=-2**63, end=2**63 - 1, rows="0,1", field="round", width=3)
        server.get(route, begin=2**63 - 1, end=2**63 - 1, rows="0,1", field="round")


def test_an_abandoned_request_stops_reading(serve, scopes_trace):
    server = serve(scopes_trace)

    def figure(file, key):
        with open(f"/proc/{server.process.pid}/{file}") as text:
            return int(text.read().partition(key)[2].split()[0])

    wait_until(lambda: figure("status", "Threads:") == 2)
    before = figure("io", "rchar:")
    with socket.create_connection((server.address.hostname, server.address.port)) as client:
        # The cork makes the request and the hang-up arrive together.
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        path = server.path("stats", filter="$duration > 1")
        client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        client.shutdown(socket.SHUT_WR)
        assert b"nobody waits" in client.makefile("rb").read()
    assert figure("io", "rchar:") - before < server.about["bytes"] / 2


def test_summaries_are_cached_until_the_trace_changes(traza, serve, copy):
    first, twin = serve(copy, wait=False), serve(copy)
    spans = first.ready().spans("scope", width=20)
    kept, = twin.cache.iterdir()
    assert (twin.cache.stat().st_mode | kept.stat().st_mode) & 0o77 == 0
    again = serve(copy)
    assert again.about["summaries"]["cached"] and again.about["events"] == twin.about["events"]
    assert sum(span[5] for span in again.spans("scope")) == sum(span[5] for span in spans)

    largest_file(copy).unlink()
    assert again.get("trace")["growing"]
    changed = serve(copy)
    assert not changed.about["summaries"]["cached"]
    assert changed.about["events"] == traza.stats(copy)["events"] < twin.about["events"]
    assert list(twin.cache.iterdir()) == [kept]


@pytest.mark.parametrize("harm", ["cut", "index", "stripes"])
def test_a_damaged_cache_is_built_again(serve, scopes_trace, harm):
    first = serve(scopes_trace)
    count = sum(span[5] for span in first.spans("scope"))
    first.end()
    kept, = first.cache.iterdir()
    data = kept.read_bytes()
    half = len(data) // 2
    kept.write_bytes({"cut": data[:half], "index": data[:-9] + b"scribbled",
                      "stripes": data[:99] + bytes(half) + data[99 + half:]}[harm])
    server = serve(scopes_trace)
    if harm == "stripes":
        assert "built again" in server.get("timeline", status=409, rows="0,1,2,3")["hint"]
    assert not server.ready().about["summaries"]["cached"]
    assert sum(span[5] for span in server.spans("scope")) == count


def test_the_cache_keeps_to_its_size(serve, scopes_trace, copy):
    cache = serve(scopes_trace).cache
    older, = cache.iterdir()
    (cache / "rough-killed").write_text("left by a server that was killed")
    serve(copy, "--cache-size", older.stat().st_size * 3 // 2)
    newer, = cache.iterdir()
    assert newer != older
    serve(scopes_trace, "--cache-size", "1K")
    assert list(cache.iterdir()) == []


def test_it_works_without_a_cache_folder(serve, scopes_trace, tmp_path):
    (tmp_path / "cache").write_text("")
    server = serve(scopes_trace)
    assert server.spans("scope")
    assert server.end() == 0 and "will not be cached" in server.errors


def test_a_damaged_trace_opens_with_a_notice(traza, serve, copy):
    victim = largest_file(copy)
    os.truncate(victim, victim.stat().st_size // 2 + 1)
    for cached in False, True:
        server = serve(copy)
        notice, = server.about["notices"]
        assert notice["kind"] == "damage" and victim.name in notice["text"]
        assert server.about["summaries"]["cached"] == cached
        assert server.about["events"] == traza.stats(copy, status=3)["events"]
        assert server.end() == 3


@pytest.fixture
def ticker(traza, viewed):
    process = traza.start_program(viewed, "tick", stdin=subprocess.PIPE)

    def tick(count):
        for _ in range(count):
            print(file=process.stdin, flush=True)
            process.stdout.readline()

    tick(1)
    process.tick = tick
    return process


def test_a_recording_from_start_to_opening(traza, serve, ticker):
    server = serve(wait=False)
    listed, = [process for process in server.get("control/processes", match=ticker.pid)["processes"]
               if process["pid"] == ticker.pid]
    assert listed["instrumented"]
    assert "app:tick" in json.dumps(server.get("control/events", pid=ticker.pid))
    server.post("control/start", pid=ticker.pid, select="app:tick", mode="ring")
    server.post("control/start", status=422, pid=ticker.pid)
    ticker.tick(3)
    assert server.post("control/pause")["recording"]["state"] == "paused"
    ticker.tick(5)
    server.post("control/resume")
    snapshot = server.post("control/snapshot")["traces"][-1]
    ticker.tick(4)
    assert server.get("control")["recording"]["events"] == 7
    assert server.post("control/open", id=0)["growing"]
    assert server.post("control/stop")["recording"]["state"] == "finished"
    server.post("control/pause", status=422)
    assert not server.post("reload")["growing"] and server.ready().about["events"] == 7
    server.post("control/open", id=snapshot["id"])
    assert server.ready().about["events"] == 3


def test_no_recording_outlives_its_target_or_the_server(traza, serve, ticker, viewed):
    server = serve(wait=False)
    server.post("control/start", pid=ticker.pid)
    ticker.tick(2)
    ticker.stdin.close()
    wait_until(lambda: server.get("control")["recording"]["state"] == "finished")
    trace = server.post("control/start", all=True, select="app:odd")["traces"][1]["path"]
    traza.run(viewed, "threads", 0)
    assert server.end() == 0
    assert traza.stats(trace)["events"] == 1 and not list(traza.runtime.glob("*.sock"))


def test_a_recorder_that_has_closed_its_socket_and_not_yet_ended_is_waited_for(
        traza, serve, ticker):
    server = serve(wait=False)
    server.post("control/start", pid=ticker.pid)
    door, = traza.runtime.glob("*.sock")
    door.unlink()
    threading.Timer(0.1, ticker.stdin.close).start()
    assert server.get("control")["recording"]["state"] == "finished"


def test_the_page_names_no_file_and_no_command(traza, serve, ticker):
    server = serve(wait=False)
    for body in [{"select": "uprobe:libc:malloc"}, {"select": "app:*,usdt:app:a:b"},
                 {"output": "elsewhere"}, {"command": ["true"]}, {"all": True}, {"mode": "tape"},
                 {"select": "a\0b"}, {"pid": "1 -- true"}]:
        server.post("control/start", status=400, **{"pid": ticker.pid, **body})
    for body in {"id": 0}, {"id": -1}, {"path": "."}:
        server.post("control/open", status=400, **body)
    assert server.get("control")["recording"] is None and not list(traza.folder.glob("trace-*"))
