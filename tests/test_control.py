"""The control protocol, through a client that was written from docs/control-protocol.md."""

import json
import os
import random
import re
import resource
import socket

import pytest

import harness
from control_client import HEADER, PAUSE, RESUME, SELECT, SNAPSHOT, STATUS, STOP, Client
from recording import process_status

DONE, FAILED, BAD_REQUEST, BAD_VERSION, BAD_COMMAND = range(5)
MANUAL = harness.ROOT / "docs/control-protocol.md"


@pytest.fixture
def connect(traza):
    clients = []

    def connect(name="r"):
        clients.append(Client(traza.runtime / f"{name}.sock"))
        return clients[-1]

    yield connect
    for client in clients:
        client.replies.close()
        client.socket.close()


def message(command, data=b"", version=1, length=None):
    return HEADER.pack(version, command, 0, len(data) if length is None else length) + data


def test_every_command_on_one_connection(traza, record, operator, connect):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid, "-c", "a", "-e", "net:*", "-c",
                           "b,full=overwrite", "-e", "db:row")
    client, replies = connect(), []

    def call(command, **request):
        result, reply = client.call(command, **request)
        assert result == DONE, reply
        replies.append(reply)
        service.do("mix")
        return reply

    assert call(STATUS)["target"] == f"-p {service.pid}"
    assert call(PAUSE)["state"] == "paused"
    assert call(RESUME, unknown="is ignored")["events"] == 8
    call(SELECT, rules=[{"enable": "db:query", "filter": "n == 3"}, {"disable": "db:row,net:*"}])
    assert "db:row" in call(SELECT, rules=[{"enable": "db:rwo"}], channel="b")["warnings"][0]
    shot = call(SNAPSHOT, output=str(traza.folder / "shot"), force=True)
    assert record.trace("shot").counts() == (shot["events"], shot["lost"]) and shot["events"] >= 8
    assert call(SNAPSHOT)["output"] == str(traza.folder / "r-snapshot-1")
    last = call(STOP)
    assert last["state"] == "finished" and client.replies.read() == b""
    assert trace.counts() == (last["events"], 0) == (20, 0) and operator.leftovers() == []
    keys = {key for reply in replies for key in reply} | set(last["channels"][0])
    assert keys <= set(re.findall(r"`(\w+)`", MANUAL.read_text()))


def test_example_of_the_manual(traza, operator):
    operator.start("web")
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert traza.run("/usr/bin/python3", "-c", example).stdout == "recording 0 0\n"


def test_bad_requests_are_answered_and_the_connection_goes_on(operator, connect):
    operator.start("r", "--flight")
    client = connect()
    for command, data, result in [
        (0, b"", BAD_COMMAND), (7, b"{}", BAD_COMMAND), (2**32 - 1, b"x", BAD_COMMAND),
        *((STOP, data, BAD_REQUEST) for data in (b"[]", b"{", b"{}{}", b"null", b"\xff", b"{}\0",
                                                 b'{"a":' * 5000)),
        *((SELECT, json.dumps(request).encode(), BAD_REQUEST) for request in (
            {}, {"rules": []}, {"rules": "a:b"}, {"rules": [7]}, {"rules": [{"enable": ""}]},
            {"rules": [{"enable": "a:b", "disable": "a:b"}]},
            {"rules": [{"enable": "a:b", "filter": 7}]}, {"rules": [{"enable": "a:b\0c"}]},
            {"rules": [{"enable": "a:b"}], "channel": 0},
            {"rules": [{"enable": "a:b"}], "channel": "x" * ((1 << 20) - 50)},
            {"rules": [{"enable": f"a:b{n}"} for n in range(5000)]})),
        (SNAPSHOT, b'{"output":"relative"}', BAD_REQUEST), (SNAPSHOT, b'{"output":7}', BAD_REQUEST),
        (SNAPSHOT, b'{"output":"/proc/x"}', FAILED),
    ]:
        client.socket.sendall(message(command, data))
        got, reply = client.receive()
        assert got == result and 0 < len(reply["error"]) <= 4096, data[:80]
    for data in b"", b' {"a": null}\n', b"{}".ljust(1 << 20):
        client.socket.sendall(message(STATUS, data))
        assert client.receive()[1]["state"] == "recording"


@pytest.mark.parametrize("data, result", [
    (message(STOP, version=2), BAD_VERSION), (b"GET / HTTP/1.1\r\n\r\n", BAD_VERSION),
    (message(STOP, length=(1 << 20) + 1), BAD_REQUEST)], ids=["version", "http", "length"])
def test_bad_header_ends_the_connection(operator, connect, data, result):
    operator.start("r")
    client = connect()
    client.socket.sendall(data)
    assert client.receive()[0] == result and client.replies.read() == b""
    assert operator.status("r")["state"] == "recording"


def test_requests_may_come_in_pieces_or_together(operator, connect):
    operator.start("r")
    client = connect()
    for byte in message(PAUSE, b"{}"):
        client.socket.sendall(bytes([byte]))
        assert connect().call(STATUS)[0] == DONE
    client.socket.sendall(message(RESUME) + message(PAUSE) + message(STOP) + message(RESUME))
    client.socket.shutdown(socket.SHUT_WR)
    assert [client.receive()[1].get("state") for _ in range(5)] == [
        "paused", "recording", "paused", "finished", None]


def test_slow_silent_and_malformed_clients_hold_up_nothing(operator, connect):
    service = operator.service()
    trace = operator.start("r", "-p", service.pid, "--full", "wait")
    dice = random.Random(1)
    for _ in range(100):
        connect()
    for _ in range(20):
        connect().socket.sendall(dice.randbytes(dice.randrange(1, 200)))
    connect().socket.sendall(message(STOP)[:9])
    connect().socket.sendall(message(STOP, b"{", length=1 << 20))
    before = int(process_status(operator.recorder("r"))["RssAnon"].split()[0])
    deaf = connect().socket
    deaf.setblocking(False)
    with pytest.raises(BlockingIOError):
        while True:
            deaf.send(message(STATUS) * 1000)
    service.do("emit", 200_000)
    assert operator.status("r")["events"] == 200_000
    growth = int(process_status(operator.recorder("r"))["RssAnon"].split()[0]) - before
    assert growth < 2048 or harness.SANITIZED
    operator.stop("r")
    assert trace.counts() == (200_000, 0)


def test_recorder_that_is_out_of_descriptors_still_answers(operator, connect):
    operator.start("r", whole=False)
    pid = operator.recorder("r")
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (max(used) + 1, limits[1]))
    for _ in range(10):
        assert connect().call(STATUS)[0] == DONE
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_event_can_be_switched_on_and_off_for_ever(operator, connect):
    service = operator.service()
    operator.start("r", "-p", service.pid)
    client = connect()
    for _ in range(1500):
        for rule in {"disable": "db:*"}, {"enable": "db:*", "filter": "n == 0"}:
            assert client.call(SELECT, rules=[rule])[0] == DONE
    service.do("mix")
    assert client.call(STOP)[1]["events"] == 6


def test_runtime_folder_with_a_path_too_long_for_a_socket(traza, operator):
    env = {"TRAZA_RUNTIME_DIR": str(traza.runtime / ("long" * 40))}
    operator.start("r", env=env)
    assert operator.stop("r", env=env)["state"] == "finished"
