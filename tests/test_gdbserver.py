"""`traza gdbserver`, as stock GDB uses it."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from gdb_session import SOURCES, App, Gdb, Wire, line_of
from recording import NOBODY, need_namespaces, needs_root, process_status, suspend, wait_until

NAMES = ["cache:touch", "cache:touch", "db:commit_begin", "db:commit_end", "db:query", "db:query",
         "db:retry", "db:twin", "db:twin", "net:send"]
BUILDS = {
    "gcc": ("gcc", ["-g"]),
    "gcc-O0-fixed": ("gcc", ["-g", "-O0", "-no-pie"]),
    "clang": ("clang", ["-g"]),
    "g++": ("g++", ["-g"]),
    "symbols-only": ("gcc", []),
    "stripped": ("gcc", ["-s"]),
}


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """programs(NAME) is the path of one of BUILDS. plugin.so lies beside it."""
    folders = {}

    def get(name="gcc"):
        if name not in folders:
            compiler, flags = BUILDS[name]
            folder = folders[name] = tmp_path_factory.mktemp("markers")

            def build(file, output, *more):
                source = SOURCES / file
                if compiler == "g++":
                    source = Path(shutil.copy(source, folder / (file + "pp")))
                    source.write_text(f'#line 1 "{file}"\n' + source.read_text())
                harness.compile_program(folder, source, output, compiler=compiler,
                                        flags=[*flags, *more])

            build("library.c", "libnet.so", "-shared", "-fPIC")
            build("library.c", "plugin.so", "-shared", "-fPIC", "-DPLUGIN")
            build("app.c", "app", f"-L{folder}", "-Wl,-rpath,$ORIGIN", "-lnet")
        return folders[name] / "app"

    return get


@pytest.fixture
def scratch(traza):
    """The folder for temporary files."""
    folder = traza.folder / "tmp"
    folder.mkdir()
    traza.env["TMPDIR"] = str(folder)
    return folder


def nothing_is_left(traza):
    return not any((traza.folder / "tmp").iterdir()) and os.listdir(traza.runtime) == ["gate"]


@pytest.fixture
def connect(traza, scratch, programs):
    """connect(BUILD) is a Gdb. When it quits, nothing may be left, and the program must be well."""
    sessions = []

    def get(build="gcc", *words):
        app = App(traza, programs(build))
        sessions.append(Gdb(traza, app, "-iex", "set sysroot /", *words))  # It connects faster.
        return sessions[-1]

    yield get
    for gdb in sessions:
        gdb.quit()
        if gdb.app.process.poll() is None:
            gdb.app.do("all 1")
    assert nothing_is_left(traza)


@pytest.fixture
def gdb(connect):
    return connect()


@pytest.fixture
def app(traza, scratch, programs):
    return App(traza, programs())


def queries(*ids):
    return [(1, "db:query", f'id = {id}, sql = "SELECT"') for id in ids]


@pytest.mark.parametrize("build", BUILDS)
def test_markers_are_the_probes_that_gdb_finds(connect, build):
    gdb = connect(build)
    probes = re.findall(r"^stap (db|net|cache) +(\w+) +(0x\w+)", gdb("info probes stap"), re.M)
    markers = gdb.markers()
    assert markers == sorted((f"{a}:{b}", int(address, 16)) for a, b, address in probes)
    assert [name for name, _ in markers] == NAMES


def test_markers_show_their_fields_and_lines(gdb):
    text = gdb("info static-tracepoint-markers")
    assert re.search(rf'in query at \S*{line_of("query")}\s+Data: "id, sql"', text)
    assert f'Data: "msg; at {line_of("printf")}"' in text


@pytest.mark.parametrize("build", ["gcc", "gcc-O0-fixed", "clang", "g++"])
def test_locations_find_their_markers(connect, build):
    gdb = connect(build)
    scope = ["db:commit_begin id = 0", "db:commit_end "]
    query = ['db:query id = 0, sql = "SELECT"']
    touches = ["cache:touch key = 0"] * 2
    rows = [
        (line_of("query"), query),
        (line_of("before-query"), query),
        ("query", query),
        ("*query", query),
        ("-source app.c -line " + line_of("query").split(":")[1], query),
        (line_of("other-query"), ["db:query id = 0"]),
        (line_of("printf"), ['db:retry msg = "attempt 0"']),
        (line_of("scope"), scope),
        ("commit", scope),
        (line_of("inlined"), touches),
        ("touch", touches),
        (line_of("send", "library.c"), ["net:send size = 0"]),
        ("-probe-stap db:query", query + ["db:query id = 0"]),
        ("-probe-stap db:commit_end", scope[1:]),
    ]
    for location, expected in rows:
        gdb("delete")
        gdb.trace(location)
        said = gdb.run("all 1")
        assert "warning" not in said
        assert [f"{name} {fields}" for _, name, fields in gdb.frames()] == expected, location
        gdb("tfind none")


@pytest.mark.parametrize("build", ["gcc", "stripped"])
def test_every_marker_can_be_traced_by_its_address(connect, build):
    gdb = connect(build)
    for name, address in gdb.markers():
        gdb("delete")
        gdb.trace(f"*{address:#x}")
        gdb.run("all 2")
        alike = 2 if name in ("db:twin", "cache:touch") else 1
        assert [frame[1] for frame in gdb.frames()] == [name] * 2 * alike
        gdb("tfind none")


def test_function_is_found_by_its_symbol(connect):
    gdb = connect("symbols-only")
    gdb.trace("query")
    gdb.run("all 1")
    assert gdb.frames() == queries(0)


@pytest.mark.parametrize("build, location, reason", [
    ("gcc", "eventless", "there is no event in eventless"),
    ("gcc", line_of("after-query"), f"no event at or after {line_of('after-query')} in query"),
    ("gcc", "*1", "0x1 is no marker's address, and in no known function"),
])
def test_place_without_a_marker_is_refused(connect, traza, build, location, reason):
    gdb = connect(build)
    gdb.trace(line_of("query"), location)
    said = gdb("tstart")
    assert "tracepoint 2: " in said and reason in said and "static-tracepoint-markers" in said
    assert "No trace has been run" in gdb("tstatus")
    assert nothing_is_left(traza)
    gdb("disable 2")
    gdb.run("query 1")
    assert gdb.frames() == queries(0)


def test_sites_that_cannot_be_told_apart_are_named(gdb):
    gdb.trace(line_of("first-twin"), line_of("second-twin"))
    said = gdb.run("all 1")
    assert f"also gets the db:twin of {line_of('second-twin')}" in said
    assert "all go to tracepoint 1" in said
    assert gdb.frames() == [(1, "db:twin", "n = 0")] * 2


def test_program_is_named_on_the_command_line(connect, programs):
    gdb = connect("gcc", programs())
    assert "warning" not in gdb.greeting
    gdb.trace(line_of("query"))
    gdb.run("query 2")
    assert gdb.frames() == queries(0, 1)


def test_library_that_is_loaded_later(gdb, programs):
    gdb.app.do(f"load {programs().parent / 'plugin.so'}")
    gdb("sharedlibrary")
    address = dict(gdb.markers())["plugin:send"]
    assert f"{address:#018x}" in gdb("info probes stap plugin")


def test_program_that_was_replaced_on_disk(traza, scratch, programs):
    folder = shutil.copytree(programs().parent, traza.folder / "a <b> & c")
    app = App(traza, folder / "app")
    (folder / "app").unlink()
    (folder / "app").write_text("something else")
    gdb = Gdb(traza, app)
    gdb.trace(line_of("query"), line_of("send", "library.c"))
    gdb.run("all 1")
    assert gdb.frames() == queries(0) + [(2, "net:send", "size = 0")]
    gdb.quit()


def test_only_what_is_between_tstart_and_tstop_is_recorded(gdb):
    gdb.trace(line_of("query"))
    gdb.app.do("query 7")
    gdb("tstart")
    for count in (3, 6):
        gdb.app.do("all 3")
        assert gdb.count() == count
    assert "Trace is running" in gdb("tstatus")
    gdb("tstop enough")
    gdb.app.do("query 7")
    assert "stopped by a tstop command (enough)" in gdb("tstatus")
    assert gdb.frames() == queries(0, 1, 2, 0, 1, 2)
    assert "already hit 6 times" in gdb("info tracepoints")


def test_run_without_events(gdb):
    gdb.trace(line_of("query"))
    gdb("tstart")
    assert gdb.count() == 0
    gdb("tstop")
    assert "stopped by a tstop" in gdb("tstatus")
    assert gdb.frame("tfind start") is None


def test_tfind_in_all_its_forms(connect):
    gdb = connect("gcc-O0-fixed")
    gdb.trace(line_of("query"), line_of("printf"), line_of("send", "library.c"))
    gdb.run("all 3")
    send = dict(gdb.markers())["net:send"]
    rows = [
        ("tfind start", 0), ("tfind", 1), ("tfind", 2), ("tfind -", 1), ("tfind 7", 7),
        ("tfind 0", 0), ("tfind tracepoint 3", 2), ("tfind tracepoint", 5), ("tfind pc", 8),
        ("tfind", 8), ("tfind tracepoint 1", 8), ("tfind 1", 1),
        (f"tfind line {line_of('query')}", 3), ("tfind line", 4),
        (f"tfind pc {send:#x}", 5), (f"tfind outside {send:#x}, {send:#x}", 6),
        (f"tfind range {send - 1:#x}, {send + 1:#x}", 8), ("tfind 99", 8), ("tfind end", -1),
    ]
    every = gdb.frames()
    assert [frame[0] for frame in every] == [1, 2, 3] * 3
    for command, number in rows:
        gdb(command)
        assert gdb("output $trace_frame") == str(number), command
        assert gdb.frame() == (every[number] if number >= 0 else None), command


def test_tfind_line_in_optimised_code(gdb):
    gdb.trace(line_of("query"), line_of("printf"))
    gdb.run("all 2")
    assert gdb.frame(f"tfind line {line_of('printf')}")[1] == "db:retry"
    assert line_of("printf") in gdb("frame")


def test_any_of_many_frames_is_found(gdb):
    gdb.trace(line_of("query"))
    gdb.run("query 300000")
    assert gdb.count() == 300000
    for number in (299999, 0, 4095, 4096, 8193, 123456, 123455, 123457, 12):
        assert [gdb.frame(f"tfind {number}")] == queries(number)


def test_text_stays_text(gdb):
    gdb.trace(line_of("query"))
    text = "$#}*" + "".join(str(n) for n in range(7000))
    gdb.run(f"text {text}", "text \x1b[2J")
    assert gdb.frame("tfind 0")[2] == f'id = 0, sql = "{text}"'
    assert "\x1b" not in gdb("tfind 1", "print $_sdata")
    assert "[2J" in gdb("print $_sdata")


def test_pass_count_ends_the_run(gdb):
    gdb.trace(line_of("query"), line_of("printf"))
    gdb("passcount 3 2", "tstart")
    gdb.send("continue")
    gdb.wait_for("Waiting for the trace")
    gdb.app.do("all 10")
    gdb.wait_for("Program stopped")
    assert "Trace stopped by tracepoint 2" in gdb("tstatus")
    assert [frame[0] for frame in gdb.frames()] == [1, 2] * 3


def test_continue_waits_for_an_interrupt(gdb):
    gdb.trace(line_of("query"))
    assert "no trace is running" in gdb("continue")
    gdb.send("tstart", "continue")
    gdb.wait_for("Waiting for the trace")
    gdb.app.do("query 2")
    gdb.process.send_signal(signal.SIGINT)
    gdb.wait_for("Program stopped")
    assert "Trace is running" in gdb("tstatus")
    gdb("tstop")
    assert gdb.frames() == queries(0, 1)


def test_conditions_on_fields_are_served(connect):
    gdb = connect("gcc-O0-fixed")
    gdb.trace(line_of("query") + " if id % 2 == 1", line_of("query") + " if id == 2",
              "-probe-stap net:send", line_of("scope") + " if id == 4")
    gdb("condition 3 $_probe_arg0 > 3")
    gdb.run("all 5")
    assert [(number, fields.split(",")[0]) for number, _, fields in gdb.frames()] == [
        (1, "id = 1"), (2, "id = 2"), (1, "id = 3"), (4, "id = 4"), (4, ""), (3, "size = 4")]


@pytest.mark.parametrize("condition", ["served > 1", "sql != 0", "$rdi == 1", "*sql == 83"])
def test_other_conditions_are_refused(connect, condition):
    gdb = connect("gcc-O0-fixed")
    gdb.trace(f"{line_of('query')} if {condition}")
    said = gdb("tstart")
    assert f"cannot test '{condition}'" in said and "db:query(id, sql)" in said
    assert "No trace has been run" in gdb("tstatus")


def test_other_actions_are_warned_of(gdb):
    gdb.trace(line_of("query"))
    gdb("actions", "collect $_sdata, served", "end")
    assert "Only $_sdata is collected" in gdb.run("query 1")
    assert "served = <unavailable>" in gdb("tfind 0", "tdump")


def test_monitor_filter(gdb):
    gdb.trace(line_of("query"), line_of("send", "library.c"))
    assert "traza: " in gdb("monitor filter id >")
    assert "monitor help" in gdb("monitor fliter")
    gdb('monitor filter sql == "SEL*" && id > 2')
    assert "None will pass the filter" in gdb.run("all 5", "text other")
    assert gdb.frames() == queries(3, 4)
    gdb("tfind none", "monitor filter")
    gdb.run("all 5")
    assert gdb.count() == 10


def test_filter_takes_both_halves_of_a_scope(gdb):
    gdb.trace(line_of("scope"))
    gdb("monitor filter id == 1")
    gdb.run("all 3")
    assert gdb.frames() == [(1, "db:commit_begin", "id = 1"), (1, "db:commit_end", "")]


def test_trace_is_kept_or_saved(gdb, traza):
    gdb.trace(line_of("query"))
    gdb("monitor output kept")
    gdb.run("query 3")
    gdb.run("query 2")
    assert "error" not in gdb("tsave -r saved")
    assert "traza: " in gdb("tsave -r kept")
    assert "traza: " in gdb("monitor output kept", "tstart")
    gdb("detach")
    assert [event["fields"]["id"] for event in traza.events("kept")] == [0, 1, 2]
    assert [event["fields"]["id"] for event in traza.events("saved")] == [0, 1]


def test_tsave_writes_a_file_that_gdb_reads(gdb):
    gdb.trace(line_of("query"), "-probe-stap net:send")
    gdb.run("all 500")
    gdb("tsave frames.tf", "detach", "delete", "target tfile frames.tf")
    text = gdb("tfind 999", "x/s 1")
    assert "net:send" in text and "size = 499" in text
    assert "failed to find" in gdb("tfind 1000")


def test_circular_buffer_keeps_the_last_and_counts_the_rest(gdb):
    gdb.trace(line_of("query"))
    gdb("set circular-trace-buffer on", "set trace-buffer-size 1048576", "tstart")
    gdb.app.do("query 500000")
    assert "(of 500000 created total)" in gdb("tstatus")
    assert "events were overwritten" in gdb("tstop")
    count = gdb.count()
    assert "(of 500000 created total)" in gdb("tstatus") and 0 < count < 500000
    assert [gdb.frame("tfind 0")] == queries(500000 - count)
    assert "pass count" in gdb("tfind none", "passcount 1", "tstart")


def test_full_buffer_ends_the_run(gdb):
    gdb.trace(line_of("query"))
    gdb("set trace-buffer-size 100000", "tstart")
    gdb.app.do("query 100000")
    wait_until(lambda: "stopped because the buffer was full" in gdb("tstatus"))
    assert 100000 / 40 < gdb.count() < 100000 / 10
    assert [gdb.frame("tfind 0")] == queries(0)


def recorder_of(traza):
    """The pid of the one recorder."""
    return int(re.search(r'"pid": ?(\d+)', traza("status", "--json").stdout)[1])


def test_losses_are_told(gdb, traza):
    gdb.trace(line_of("query"))
    gdb("tstart")
    recorder = recorder_of(traza)
    suspend(recorder)
    try:
        gdb.app.do("query 4000000")
    finally:
        os.kill(recorder, signal.SIGCONT)
    assert "events were lost" in gdb("tstatus")
    lost = int(re.search(r"([\d,]+) events were lost", gdb("tstop"))[1].replace(",", ""))
    assert f"{4000000 - lost} trace frames (of 4000000 created total)" in gdb("tstatus")


def test_frames_outlive_the_recorder(gdb, traza):
    gdb.trace(line_of("query"))
    gdb("tstart")
    gdb.app.do("query 3")
    os.kill(recorder_of(traza), signal.SIGKILL)
    wait_until(lambda: "Trace stopped by an error" in gdb("tstatus"))
    assert gdb.frames() == queries(0, 1, 2)


def test_frames_outlive_the_program(gdb):
    gdb.trace(line_of("query"))
    gdb("tstart")
    gdb.app.do("query 3")
    gdb.app.process.kill()
    gdb.app.process.wait()
    assert "the program has exited" in gdb("tstatus")
    assert gdb.frames() == queries(0, 1, 2)
    assert "the program has exited" in gdb("tfind none", "tstart")


def test_program_is_never_touched(gdb):
    before = process_status(gdb.app.pid)
    gdb.trace("-probe-stap db:query")
    gdb("tstart", "break query")
    assert "Cannot access memory" in gdb("set var served = 99")
    assert "cannot be stepped" in gdb("stepi")
    assert "never sent a signal" in gdb("signal SIGKILL")
    assert "failure" in gdb("set var $pc = 1")
    during = process_status(gdb.app.pid)
    for key in ("TracerPid", "Threads", "voluntary_ctxt_switches", "SigPnd", "ShdPnd"):
        assert during[key] == before[key]
    gdb.app.do("query 2")
    assert gdb.count() == 2
    gdb("kill")
    gdb.app.do("query 1")


@pytest.mark.parametrize("ending", ["detach", "disconnect", "kill"])
def test_gdb_leaves_while_recording(gdb, traza, ending):
    gdb.trace(line_of("query"))
    gdb("tstart")
    assert not nothing_is_left(traza)
    gdb(ending)
    assert nothing_is_left(traza)


@pytest.mark.parametrize("ending", [None, signal.SIGHUP, signal.SIGINT, signal.SIGTERM,
                                    signal.SIGKILL])
def test_server_ends_while_recording(traza, app, ending):
    wire = Wire(traza, app)
    wire.start()
    app.do("all 3")
    if ending:
        os.killpg(wire.process.pid, ending)
    else:
        wire.process.stdin.close()
    status = wire.process.wait(harness.TIMEOUT)
    if ending == signal.SIGKILL:
        wait_until(lambda: nothing_is_left(traza))
    else:
        assert status == (128 + ending if ending else 0) and nothing_is_left(traza)
    app.do("all 3")


def test_bad_packets_are_answered(traza, app):
    wire = Wire(traza, app)
    assert wire.exchange(b"junk$qAttached#00", bool) == b"-"
    good = b"+" + wire.framed(b"1")
    assert wire.exchange(b"$cut" + wire.framed(b"qAttached"), lambda got: got == good)
    assert wire.exchange(b"-", lambda got: got == good[1:])
    rows = [("vMustReplyEmpty", ""), ("qCRC:0,1", ""), ("m" * 20000, "E01"), ("m", "E01"),
            ("m0,ffffffffffffffffff", "E01"), ("QTDP:-9:0:L", "E01"), ("QTStart", "E01"),
            ("QTFrame:0", "F-1"), ("QTFrame:pc:", "E01"), ("qXfer:auxv:read::ffffff,1", "l"),
            (f"vFile:open:{b'/etc/passwd'.hex()},1,0", "F-1,1e"), ("vFile:close:5", "F-1,9"),
            (f"vFile:open:{b'/dev/null'.hex()},0,0", "F-1,d"), ("qAttached", "1")]
    for request, reply in rows:
        assert wire(request) == reply, request[:40]


@needs_root
@pytest.mark.parametrize("server", ["root", "nobody"])
def test_program_of_another_user(traza, programs, server):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        for path in (programs(), programs().parent / "libnet.so", traza.path,
                     *harness.LIBRARY.glob("libtraza.so.?")):
            shutil.copy(path, folder)
        for path in (folder, traza.runtime):
            os.chown(path, NOBODY, NOBODY)
        nobody = dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd=folder)
        app = App(traza, folder / "app", env={"LD_LIBRARY_PATH": name}, **nobody)
        traza.path = folder / "traza"
        traza.env["TMPDIR"] = name
        if server == "root":
            traza.env["TRAZA_RUNTIME_DIR"] = str(traza.folder / "own")
        gdb = Gdb(traza, app, **(nobody if server == "nobody" else {}))
        gdb.trace(line_of("query"), line_of("send", "library.c"))
        gdb.run("all 1")
        assert gdb.frames() == queries(0) + [(2, "net:send", "size = 0")]
        gdb.quit()
        assert os.listdir(traza.runtime) == ["gate"]


def test_container_with_a_separate_debug_file(traza, scratch, programs):
    outside = shutil.copytree(programs().parent, traza.folder / "outside")
    traza.run("objcopy", "--only-keep-debug", "app", "app.debug", cwd=outside)
    traza.run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd=outside)
    (traza.folder / "inside").mkdir()
    app = App(traza, *need_namespaces(), "--mount", "sh", "-c",
              "mount -t tmpfs none inside && cp outside/* inside && exec inside/app")
    gdb = Gdb(traza, app)
    gdb.trace(line_of("query"))
    gdb.run("query 2")
    assert gdb.frames() == queries(0, 1)
    gdb.quit()


def test_two_debuggers_at_once(gdb, traza):
    other = Gdb(traza, gdb.app)
    gdb.trace(line_of("query"))
    other.trace(line_of("printf"))
    other("tstart")
    gdb.run("all 2")
    gdb.app.do("all 1")
    assert gdb.frames() == queries(0, 1) and other.count() == 3
    other.quit()


def test_static_tracepoint_goes_by_its_address(traza, app):
    wire = Wire(traza, app)
    replies = [wire("qTfSTM")] + [wire("qTsSTM") for _ in NAMES]
    assert replies[-1] == "l"
    marker = replies[NAMES.index("db:retry")]
    address = marker[1:].split(":")[0]
    assert wire(f"qTSTMat:{address}") == marker
    for request in (f"QTDP:1:{address}:E:0:0:S", f"QTDPsrc:1:{address}:at:0:4:{b'junk'.hex()}",
                    "QTStart", "D"):
        assert wire(request) == "OK", wire.said
    assert wire.said == f"Tracepoint 1 records db:retry at {line_of('printf')}.\n"


def test_process_that_cannot_be_traced(traza, programs):
    plain = traza.start_program("cat", stdin=subprocess.PIPE)
    assert "not instrumented" in Gdb(traza, plain).greeting
    inert = App(traza, programs(), env={"TRAZA_DISABLE": "1"})
    assert "cannot be reached" in traza("gdbserver", "-p", inert.pid, status=1).stderr
    assert "2147483647" in traza("gdbserver", "-p", 2**31 - 1, status=1).stderr
    assert "target remote" in traza("gdbserver", status=2).stderr
