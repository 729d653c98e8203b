"""Where the names in a lock report come from, and how they stay with the trace."""

import re
import shutil
import signal
import socket

import pytest

from harness import need
from lock_reports import FLAGS, SOURCES, report

SHARD = "cache.shards[3].guard"
NAMED = (SHARD, "enter_shard", "rebuild")


def names(traza, *words, **options):
    lock = report(traza, *words, **options)["locks"][0]
    return lock["name"], lock["waiters"][0]["stack"][0], lock["holders"][0]["stack"][0]


def are_offsets(found):
    return all(re.fullmatch(r"app\+0x[0-9a-f]+", name) for name in found)


@pytest.fixture
def app(scenes, tmp_path):
    """A copy of the program, to strip or remove."""
    return shutil.copy(scenes, tmp_path / "app")


def record(traza, *words):
    traza("record", "--locks", "-o", "t", *words, "--", "./app", "brief")


def test_a_trace_reads_the_same_without_its_program(traza, app, tmp_path):
    record(traza)
    before = traza("locks", "t").stdout
    app.unlink()
    traza.run(need("tar"), "czf", "t.tgz", "t")
    traza("export", "--to", "ctf", "-o", "copy", "t.tgz")
    for trace in "t", "t.tgz", "copy":
        assert traza("locks", trace).stdout == before
    assert traza.same_as_babeltrace("copy") and names(traza, "t") == NAMED
    traza("export", "--to", "ctf", "-o", "copy", "--force", "-e", "traza:lock_wait", "t")
    assert traza("locks", "copy").stdout == before


def test_rotated_pieces_have_their_names(traza, app, tmp_path):
    traza("record", "--locks", "-o", "t", "--rotate", "200ms", "--", "./app", "contention")
    app.unlink()
    pieces = sorted((tmp_path / "t").glob("piece-*"))
    shard = report(traza, "t")["locks"][0]
    assert len(pieces) > 1 and (shard["name"], shard["acquired"]) == (SHARD, 22)
    assert sum(waiter["count"] for waiter in shard["waiters"]) == 11
    assert report(traza, pieces[-1])["locks"][0]["name"] == SHARD


def test_snapshots_and_recovery_save_names(traza, app):
    process = traza.start("record", "--locks", "--flight", "-o", "t", "--", "./app", "brief",
                          "ready", stdin=-1)
    assert "ready\n" in iter(process.stderr.readline, "")
    traza("snapshot", f"record-{process.pid}", "-o", "snapshot")
    process.send_signal(signal.SIGKILL)
    process.wait()
    traza("recover")
    app.unlink()
    assert names(traza, "snapshot") == names(traza, "t") == NAMED


def test_a_snapshot_that_a_wait_sets_off_has_names(traza, app):
    record(traza, "--snapshot-on", "traza:lock_wait")
    app.unlink()
    assert names(traza, "t-snapshot-1") == NAMED


@pytest.mark.parametrize("link", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_rebuilt_program_is_never_used(traza, build, tmp_path, link):
    build(SOURCES / "scenes.c", link=None, flags=FLAGS + (link,))
    record(traza)
    assert names(traza, "t") == NAMED
    (tmp_path / "t/locks/.symbols").unlink()
    assert names(traza, "t") == NAMED
    build(SOURCES / "scenes.c", link=None, flags=FLAGS + (link, "-O1"))
    assert are_offsets(names(traza, "t"))
    assert "No names for app: the file has changed" in traza("locks", "t").stdout


def test_a_symbol_table_alone_gives_functions(traza, app):
    traza.run(need("strip"), "--strip-debug", app)
    name, waiter, holder = names(traza, "--", "./app", "brief")
    assert re.fullmatch(r"cache\+0x[0-9a-f]+", name) and (waiter, holder) == ("lookup", "rebuild")


def test_a_debug_file_serves_later_and_no_server_is_asked(traza, app, tmp_path):
    traza.run(need("objcopy"), "--only-keep-debug", app, "app.dbg")
    traza.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.dbg", app)
    (tmp_path / "app.dbg").rename(tmp_path / "hidden")
    with socket.create_server(("127.0.0.1", 0)) as server:
        traza.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.getsockname()[1]}",
                         DEBUGINFOD_TIMEOUT="1", DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))
        record(traza)
        shutil.copy("/bin/true", tmp_path / "app.dbg")
        assert are_offsets(names(traza, "t"))
        assert "install the debug symbols of app" in traza("locks", "t").stdout
        server.setblocking(False)
        pytest.raises(BlockingIOError, server.accept)
    (tmp_path / ".debug").mkdir()
    (tmp_path / "hidden").rename(tmp_path / ".debug/app.dbg")
    assert names(traza, "t") == NAMED


def test_debug_information_that_dwz_has_shared(traza, app, tmp_path):
    shutil.copy(app, tmp_path / "twin")
    traza.run(need("dwz"), "-m", "common", "-M", tmp_path / "common", app, "twin")
    assert names(traza, "--", "./app", "brief") == NAMED


@pytest.mark.parametrize("flag", ["-gsplit-dwarf", "-gdwarf-4", "-no-pie"])
def test_other_ways_to_build(traza, build, flag):
    build(SOURCES / "scenes.c", link=None, flags=FLAGS + (flag,))
    assert names(traza, "--", "./app", "brief") == NAMED


def test_damaged_symbols_are_told_and_the_rest_is_used(traza, contention, tmp_path):
    shutil.copytree(contention[0], tmp_path / "t")
    symbols = tmp_path / "t/locks/.symbols"
    symbols.write_bytes(symbols.read_bytes()[:200])
    done = traza("locks", "t", status=3)
    assert "t/locks/.symbols: it is cut short" in done.stderr
    assert SHARD in done.stdout and "Damaged files: 1." in done.stdout
    traza("stats", "t")


def test_names_from_a_trace_stay_text(traza, contention, tmp_path):
    shutil.copytree(contention[0], tmp_path / "t")
    symbols = tmp_path / "t/locks/.symbols"
    symbols.write_bytes(re.sub(rb"\t(rebuild|cache\.shards\S+)", b'\t\x1b[2J;"\xff\\\\n',
                               symbols.read_bytes()))
    name, _, holder = names(traza, "t")
    assert name == holder == '\x1b[2J;"\ufffd\n'
    assert "\x1b" not in traza("locks", "t").stdout
    line = traza("locks", "--folded", "--holders", "t").stdout.splitlines()[0]
    assert re.fullmatch(r'(\\x1b\[2J,"\\xff\\x0a);.*;duel;\1 \d+', line)
