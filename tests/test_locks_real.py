"""traza locks on Debian's own programs: they behave as ever, and the report makes sense."""

import json
import os
import random
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from harness import TIMEOUT, need


def read_report(path):
    result = json.loads(path.read_text())
    for lock in result["locks"]:
        assert lock["contended"] - lock["timeouts"] <= lock["acquired"] >= lock["owner_changes"]
        assert sum(waiter["count"] for waiter in lock["waiters"]) == lock["contended"]
    assert (result["lost"], result["deadlocks"]) == (0, [])
    return result


def test_xz(traza, tmp_path):
    (tmp_path / "data").write_bytes(random.Random(1).randbytes(300_000).hex().encode())
    command = [need("xz"), "-0", "-T4", "--block-size=64k", "-c", "data"]
    traced = traza("locks", "--json", "--order", "-o", "report", "--", *command, text=False)
    assert (traced.stdout, traced.stderr) == (traza.run(*command, text=False).stdout, b"")
    result = read_report(tmp_path / "report")
    assert all(lock["origin"]["frames"][0]["module"].startswith("liblzma")
               for lock in result["locks"] + result["conditions"])
    assert max(lock["instances"] for lock in result["locks"]) > 1  # one for each worker
    assert result["conditions"][0]["waits"] > 0 and result["inversions"] == []


SCRIPT = """
import threading, time
lock, asking, waited = threading.Lock(), threading.Semaphore(0), 0

def wait():
    global waited
    asking.release()
    start = time.monotonic_ns()
    with lock:
        waited = time.monotonic_ns() - start

thread = threading.Thread(target=wait)
with lock:
    thread.start()
    asking.acquire()
    time.sleep(1)
thread.join()
threading.Event().wait(0.2)
print(waited)
"""


def test_python(traza, tmp_path):
    done = traza("locks", "--json", "-o", "report", "--", sys.executable, "-c", SCRIPT)
    result = read_report(tmp_path / "report")
    worst = result["locks"][0]
    signals, = (row for row in result["conditions"] if row["name"] == worst["name"])
    assert (signals["timeouts"], worst["timeouts"]) == (1, 0) and signals["wait_ns"] > 100e6
    assert worst["kind"] == "semaphore" and worst["named_by"] == "creation"
    assert 0.5 * int(done.stdout) < worst["wait_max_ns"] <= int(done.stdout)
    assert "PyThread_acquire_lock_timed" in worst["waiters"][0]["stack"]
    assert not done.stderr


def converse(path, number):
    deadline = time.monotonic() + TIMEOUT
    with socket.socket(socket.AF_UNIX) as client:
        while client.connect_ex(path):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        with client.makefile("rb") as replies:
            for _ in range(10):
                client.sendall(b"set k%d 0 0 1\r\nv\r\nget k%d\r\n" % (number, number) * 50)
                expected = b"STORED\r\nVALUE k%d 0 1\r\nv\r\nEND\r\n" % number * 50
                assert replies.read(len(expected)) == expected


def test_memcached(traza, tmp_path):
    path = str(traza.runtime / "memcached")
    user = ["-u", "root"] if os.geteuid() == 0 else []
    process = traza.start("locks", "--json", "-o", "report", "--",
                          need("memcached"), "-t", "4", "-s", path, *user)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(converse, [path] * 4, range(4)))
    process.send_signal(signal.SIGTERM)
    assert process.wait(TIMEOUT) == 0
    locks = read_report(tmp_path / "report")["locks"]
    assert any(lock["acquired"] >= 4000 and lock["named_by"] == "creation" for lock in locks)
    assert any(lock["acquired"] >= 2000 and lock["named_by"] == "variable" for lock in locks)
