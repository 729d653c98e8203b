"""kprobe:, uprobe: and usdt: selectors, the state dump, and what doctor says of the kernel.

A uprobe is planted in every process that maps its file, so these tests probe private copies.
"""

import json
import os
import platform
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from harness import need
from kernel_recording import NO_DUMP, in_tracefs
from recording import NOBODY, PROGRAMS, Talk, needs_root

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="probed.c is for x86-64")

PYTHON = Path("/usr/bin/python3.11")
POSTGRES = Path("/usr/lib/postgresql/15/bin/postgres")
LIBC = Path("/usr/lib/x86_64-linux-gnu/libc.so.6")


def copy(path, folder):
    if not path.exists():
        pytest.skip(f"there is no {path}")
    return Path(shutil.copy(path, folder))


@pytest.fixture(scope="module")
def probed(build_once):
    need("dtrace")  # It comes with sys/sdt.h.
    return build_once(PROGRAMS / "probed.c", name="probed", link=None,
                      flags=["-g", "-Wl,--build-id"])


@pytest.fixture
def app(probed, tmp_path):
    return Path(shutil.copy(probed, tmp_path / "app"))


def hits(trace):
    """{the end of an event's name: [the fields of each]}"""
    found = {}
    for event in trace.events(*NO_DUMP):
        kind, *_, name = event["name"].split(":")
        found.setdefault(name + "-ret" * kind.endswith("retprobe"), []).append(event["fields"])
    return found


def definitions(file):
    return [line for line in in_tracefs("cat uprobe_events").splitlines() if str(file) in line]


def test_functions_have_their_arguments_by_name_and_type(kernel, app):
    trace = kernel.record("-e", "uprobe:./app:order,uretprobe:./app:order,uprobe:app:many",
                          "-e", "uretprobe:app:many,uprobe:app:build", "--", app)
    found = hits(trace.check_with_babeltrace())
    assert found["order"][0].pop("where") > 0
    assert found == {
        "order": [{"item": "tea", "count": -2, "price": 10}], "order-ret": [{"ret": -11}],
        "many": [{"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6, "g": 7, "h": "on the stack"}],
        "many-ret": [{"ret": "on the stack"}], "build": [{"seed": 11}]}
    assert "rate is not recorded: it is in a floating-point register" in trace.stderr
    assert "after is not recorded" in trace.stderr and definitions(app) == []


def test_usdt_arguments_have_their_own_types_and_every_site_fires(kernel, app):
    trace = kernel.record("-e", "usdt:app:shop:mixed(a, b, c, text:string, stock, ratio)",
                          "-e", "usdt:app:shop:*", "--", app)
    assert hits(trace.check_with_babeltrace()) == {
        "guarded": [{"arg0": n} for n in range(100)],
        "mixed": [{"a": -3, "b": 65535, "c": -9, "text": "on the stack", "stock": -77,
                   "ratio": 2.5}],
        "reach": [{"arg2": 1}], "twice": [{"arg0": 1}, {"arg0": 2}, {"arg0": 3, "arg1": 1}]}
    assert "arg0 is not recorded: it is in a floating-point" in trace.stderr
    assert "arg1 is not recorded: its address has an index" in trace.stderr


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_semaphore_is_raised_while_recording_and_zero_afterwards(kernel, app, ending):
    talk = Talk(kernel.traza.start_program(app, "serve", stdin=-1))

    def semaphore():
        talk.tell()
        return int(talk.hear().split()[0])

    assert semaphore() == 0
    where = os.path.realpath(app)
    app.unlink()  # As an upgrade does.
    trace = kernel.start("r", "-e", f"usdt:{where}:shop:guarded", "--filter", "arg0 >= 0",
                         "-p", talk.pid)
    assert semaphore() == 1 and len(definitions(f"/proc/{talk.pid}/")) == 1
    if ending == "kill":
        kernel.kill("r")
    kernel.traza("recover" if ending == "kill" else "stop", "r")
    assert semaphore() == 0 and definitions(f"/proc/{talk.pid}/") == []
    assert len(hits(trace)["guarded"]) == 100


def test_a_stripped_file_with_an_odd_path_and_then_its_debug_file(kernel, app, tmp_path):
    folder = tmp_path / "a b:c#d"
    folder.mkdir()
    odd = folder / "app (2)"
    harness.run([need("objcopy"), "--only-keep-debug", app, folder / "app.debug"])
    harness.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/app.debug", app, odd])
    harness.run(["objcopy", "--strip-debug", app])
    assert hits(kernel.record("-e", f"uprobe:{odd}:order", "--", odd))["order"][0]["item"] == "tea"
    (folder / "app.debug").unlink()
    assert "is stripped" in kernel.record("-e", f"uprobe:{odd}:order", "--", odd, status=2).stderr

    found = hits(kernel.record("-e", "uprobe:app:*order*,uprobe:app:many(_, second:i32)",
                               "-e", "uretprobe:app:order(ret:int)", "--", app))
    assert list(found["order"][0]) == [f"arg{n}" for n in range(6)]
    assert found.pop("order")[0]["arg2"] == 10
    assert found == {"many": [{"second": 2}], "order-ret": [{"ret": -11}]}


def test_a_library_by_name_with_versions_and_indirect_functions(kernel, app, tmp_path):
    (tmp_path / "lib").mkdir()
    copy(LIBC, tmp_path / "lib")
    # The recorder keeps to the system's copy.
    harness.run(["gcc", "-O2", "-o", app, PROGRAMS / "probed.c", f"-Wl,-rpath,{tmp_path}/lib"])
    trace = kernel.record("-e", "uprobe:libc:strlen(s:string)", "--filter", 's == "on the*"',
                          "-e", "uprobe:libc.so.6:fflush@GLIBC_2.2.5()", "--", app)
    assert hits(trace) == {"strlen": [{"s": "on the stack"}], "fflush@GLIBC_2.2.5": [{}]}


def test_cxx_functions_by_their_names(kernel, build):
    program = build("""namespace db { struct Table {
        __attribute__((noipa)) int scan(int rows) { return rows; }
        __attribute__((noipa)) int scan(const char *sql) { return *sql; }
        }; }
        int main() { db::Table t; return t.scan(0) + t.scan(""); }""",
                    language="c++", link=None, flags=["-g"])
    events = kernel.record("-e", "uprobe:app:db::Table::scan", "--", program).events(*NO_DUMP)
    assert [(event["name"], list(event["fields"])) for event in events] == \
        [("uprobe:app:db::Table::scan", ["this", name]) for name in ("rows", "sql")]


@pytest.mark.parametrize("selector, message", [
    ("uprobe:app:odrer", "did you mean order?"),
    ("uprobe:./apq:order", "did you mean ./app?"),
    ("uprobe:libcc:malloc", "did you mean libc"),
    ("usdt:app:shop:gaurded", "the nearest is usdt:app:shop:guarded"),
    ("usdt:app:shop:guarded(a, b)", "there is 1 argument"),
    ("usdt:app:shop:guarded(a:string)", "too few for string"),
    ("uprobe:app:order(a:strnig)", "the nearest is 'string'"),
    ("uretprobe:app:_start", "damage the program's stack"),
    ("uprobe:script:main", "name the program that runs it"),
    ("uprobe:./python3.11:*", "more than 1024 places"),
    ("uretprobe:./libc.so.6:_setjmp", "depends on its return address"),
    ("usdt:app:*", "give every part: FILE:PROVIDER:NAME"),
    ("kprobe:vfs_raed", "did you mean vfs_read?"),
])
def test_a_wrong_probe_is_explained_and_leaves_nothing(kernel, app, tmp_path, selector, message):
    (tmp_path / "script").write_text("#!/bin/sh\n")
    for path in (PYTHON, LIBC):
        if path.name in selector:
            copy(path, tmp_path)
    result = kernel.traza("record", "-o", "t", "-e", "uprobe:app:many()", "-e", selector, "--", app,
                          status=None)
    assert result.returncode in (2, 125) and message in result.stderr and result.stdout == ""
    assert definitions(app) == [] and not (tmp_path / "t").exists()


def test_pythons_probes(kernel, tmp_path):
    python = copy(PYTHON, tmp_path)
    trace = kernel.record(
        "-e", "usdt:./python3.11:python:function__return(file:string, function:string, line)",
        "--filter", 'function == "tick"', "--", python, "-S", "-c",
        "def tick(): pass\nfor _ in range(100): tick()")
    assert hits(trace) == {
        "function__return": [{"file": "<string>", "function": "tick", "line": 1}] * 100}


def test_postgresqls_probes(kernel):
    with tempfile.TemporaryDirectory(prefix="traza-test-") as name:
        home = Path(name)
        (home / "lib/postgresql/15/bin").mkdir(parents=True)
        (home / "share").symlink_to("/usr/share")
        (home / "lib/postgresql/15/lib").symlink_to(POSTGRES.parent.parent / "lib")
        postgres = copy(POSTGRES, home / "lib/postgresql/15/bin")
        os.chown(home, NOBODY, NOBODY)
        as_nobody = [need("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        harness.run([*as_nobody, POSTGRES.with_name("initdb"), "--no-sync", "--no-locale", "data"],
                    cwd=home)
        trace = kernel.record(
            "-e", f"usdt:{postgres}:postgresql:query__start(sql:string)",
            "-e", f"usdt:{postgres}:postgresql:checkpoint__done",
            "-e", "usdt:{0}:postgresql:query__done,usdt:{0}:*:query__plan__*".format(postgres),
            "--", *as_nobody,
            "env", "-C", home, postgres, "--single", "-F", "-B", "321", "-D", "data", "postgres",
            input="select 42\n")
    found = hits(trace)
    assert found["query__start"] == [{"sql": "select 42\n"}]
    assert found["checkpoint__done"][0]["arg1"] == 321  # The variable NBuffers.
    [query] = json.loads(kernel.traza("why", "--json", "usdt:*:postgresql:query",
                                      trace.path).stdout)["slowest"]
    assert any(part.get("name", "").endswith(":query__plan") for part in query["parts"])


def test_list_shows_usdt_probes_as_selectors(traza, app, build):
    def listed(*words):
        return {event["name"]: [field["type"] for field in event["fields"]]
                for event in json.loads(traza("list", "--json", *words).stdout)["events"]}

    assert listed("./app")["usdt:./app:shop:mixed"] == ["i8", "u16", "i32", "u64", "i32", "double"]
    assert "out of reach" in listed("app")["usdt:app:shop:reach"][0]
    talk = Talk(traza.start_program(app, "serve", stdin=-1))
    talk.tell()
    talk.hear()
    assert f"usdt:{app}:shop:guarded" in listed("-p", talk.pid)
    own = build("#include <traza.h>\nint main(void) { traza_event(a, b); }", name="own")
    assert list(listed(own)) == ["a:b"]


def test_the_state_dump_has_the_targets_threads_and_files_alone(kernel, tmp_path):
    script = 'exec 7>>"a file"; sleep 60 & echo $!; wait'
    talk = Talk(kernel.traza.start_program("sh", "-c", script))
    child = int(talk.hear())
    trace = kernel.start("r", "-e", "kernel:sched_process_exit", "-p", talk.pid)
    kernel.stop("r")
    threads = trace.check_with_babeltrace().fields("lttng_statedump_process_state")
    assert [(each["tid"], each["ppid"]) for each in threads] == \
        [(talk.pid, os.getpid()), (child, talk.pid)]
    assert {(each["pid"], each["filename"], each["flags"] & (os.O_APPEND | os.O_WRONLY))
            for each in trace.fields("lttng_statedump_file_descriptor") if each["fd"] == 7} == \
        {(pid, f"{tmp_path}/a file", os.O_APPEND | os.O_WRONLY) for pid in (talk.pid, child)}


def findings(output):
    checks = json.loads(output)["checks"]
    assert all(check["cure"] for check in checks if check["verdict"] != "ok")
    return {check["check"]: check for check in checks}


def test_doctor_and_record_agree_on_kprobes(kernel):
    found = findings(kernel.traza("doctor", "--json").stdout)
    assert [found[name]["verdict"] for name in ("tracefs", "uprobes")] == ["ok", "ok"]
    offered = "kprobe_events" in in_tracefs("ls").split()
    assert (found["kprobes"]["verdict"] == "ok") == offered
    if not offered:
        result = kernel.record("-e", "kprobe:vfs_read", "--", "true", status=125)
        assert "no kprobes" in result.stderr and "CONFIG_KPROBE_EVENTS" in result.stderr


@needs_root
def test_doctor_in_a_pid_namespace(traza):
    output = traza.run(need("unshare"), "--pid", "--fork", "--mount-proc", traza.path, "doctor",
                       "--json").stdout
    assert "--pid=host" in findings(output)["PID namespace"]["cure"]


@pytest.fixture(scope="module")
def in_guest(guest, probed):
    """One run in the guest, for several tests."""
    return guest.run("""
        mount -t tracefs none /sys/kernel/tracing
        echo 'p:others/theirs vfs_write' >> /sys/kernel/tracing/kprobe_events
        traza record -o named -e kprobe:vfs_read --filter 'count == 4321' \\
            -e kretprobe:vfs_read -- dd if=/dev/zero of=/dev/null bs=4321 count=50
        traza record -o pattern -e 'kprobe:do_*int3*,kprobe:ksys_dup?(old:int)' \\
            -- true 2> pattern.err
        traza record -o refused -e kprobe:do_int3 -- true 2> refused.err || true
        traza start killed -o killed -e kprobe:do_unlinkat -a
        pid=$(sed -n '1s/.*"pid": *\\([0-9]*\\).*/\\1/p' /dev/shm/traza-0/killed.recording)
        kill -9 $pid
        while grep -qs '^State:.[^Z]' /proc/$pid/task/*/status; do sleep 0.1; done
        traza recover killed
        cat /sys/kernel/tracing/kprobe_events > left
        echo '-:others/theirs' >> /sys/kernel/tracing/kprobe_events
        umount /sys/kernel/tracing
        traza record -o faults -e 'kprobe:handle_mm_fault(),kretprobe:handle_mm_fault()' \\
            -e 'kernel:sched_switch,kernel:sched_waking,kernel:syscall_*_fsync,kernel:block_rq_*' \\
            -e 'uprobe:probed:main,uretprobe:probed:main,usdt:probed:*:*' \\
            -- sh -c './probed; dd if=/dev/zero of=/disk/file bs=1M count=1 conv=fsync'
        rm /disk/file
        traza list -k --json -e 'kprobe:vfs_rea?,kretprobe:vfs_read' > listed.json
        traza doctor --json > root.json
        su nobody -c 'traza doctor --json' > nobody.json
    """, files=[probed]).folder


def test_kprobes_have_their_arguments_from_btf(traza, in_guest):
    events = traza.events(*NO_DUMP, in_guest / "named")
    reads = [event["fields"] for event in events if event["name"] == "kprobe:vfs_read"]
    assert len(reads) == 50 and list(reads[0]) == ["file", "buf", "count", "pos"]
    assert isinstance(reads[0]["buf"], int)  # and not the data that it points to
    assert sum(event["fields"] == {"ret": 4321} for event in events) == 50


def test_list_shows_functions_with_their_arguments(traza, in_guest, app):
    def listed(text):
        return {event["name"]: [field["name"] for field in event["fields"]]
                for event in json.loads(text)["events"]}

    assert listed((in_guest / "listed.json").read_text()) == {
        "kprobe:vfs_read": ["file", "buf", "count", "pos"], "kretprobe:vfs_read": ["ret"]}
    assert listed(traza("list", "-k", "--json", "-e", "uprobe:./app:mai?(n, words)").stdout) == {
        "uprobe:./app:main": ["n", "words"]}
    returns = "list", "-k", "-e", "uretprobe:./app:_st*,uretprobe:./app:main"
    assert "_start is left out" in traza(*returns).stderr
    assert traza(*returns, "-x", "uretprobe:./app:_start").stderr == ""


def test_what_the_kernel_refuses_is_said_and_only_own_kprobes_are_removed(in_guest):
    assert re.search(r"left out, such as kprobe:do_int3", (in_guest / "pattern.err").read_text())
    assert "does not let this function be probed" in (in_guest / "refused.err").read_text()
    assert (in_guest / "left").read_text() == "p:others/theirs vfs_write\n"


def test_usdt_probes_on_debians_kernel(traza, in_guest):
    fields = [event["fields"] for event in traza.events("-e", "usdt:*", in_guest / "faults")]
    assert fields[:100] == [{"arg0": n} for n in range(100)]
    assert [fields[100][f"arg{n}"] for n in (0, 1, 2, 4, 5)] == [-3, 65535, -9, -77, 2.5]


def test_why_times_page_faults_by_their_probes_and_names_a_disk(traza, in_guest):
    def parts(call):
        return json.loads(traza("why", "--json", call, in_guest / "faults").stdout)[
            "slowest"][0]["parts"]

    [faults] = [part for part in parts("uprobe:probed:main") if part["cause"] == "fault"]
    assert faults["state"] == "running" and "within" not in faults
    assert ("device", "vda") in {(agent["role"], agent.get("name"))
                                 for part in parts("fsync") for agent in part["by"]}


def test_the_state_dump_of_a_whole_system(traza, in_guest):
    def dumped(what):
        return [event["fields"] for event in
                traza.events("-e", f"lttng_statedump_{what}", in_guest / "killed")]

    assert {"kthreadd": 1}.items() <= {each["name"]: each["type"]
                                       for each in dumped("process_state")}.items()
    assert [each["dev"] & 0xfffff for each in dumped("block_device")
            if each["diskname"] == "vda"] == [0]
    assert dumped("network_interface") == [{"name": "lo", "address_ipv4": 0x7f000001}]
    assert {"irq": 4, "name": "IO-APIC", "action": "ttyS0"} in dumped("interrupt")


def test_doctor_for_root_and_for_a_user(in_guest):
    root, user = (findings((in_guest / f"{name}.json").read_text()) for name in ("root", "nobody"))
    checks = ("tracefs", "system calls", "file names", "kprobes", "uprobes", "BPF", "BTF")
    assert {root[name]["verdict"] for name in checks} == {"ok"}
    assert "sudo" in user["tracefs"]["cure"] and "sudo" in user["BPF"]["cure"]
    assert user["kprobes"]["verdict"] == user["runtime folder"]["verdict"] == "ok"
