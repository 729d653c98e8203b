"""Who is recorded, under what name, and what the library leaves alone in a process."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

import harness
from recording import (NOBODY, SUBJECT, SUBJECT_FLAGS, need_namespaces, needs_root,
                       process_status)

PLUGIN = """
#include <traza.h>
void work(int n)
{
    static const struct traza_label labels[] = { { 0, NAME } };
    traza_scope(plugin, work, n, TRAZA_ENUM(kind, 0, labels));
}
"""
HOST = """
#include <dlfcn.h>
int main(int argc, char **argv)
{
    for (int i = 0; i < 20; i++) {
        void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "work"))(i);
        dlclose(plugin);
    }
}
"""


def selves(trace):
    """The roles of app:self, each of which must be filed under the process that emitted it."""
    events = trace.events("-e", "app:self")
    for event in events:
        assert (event["pid"], event["tid"]) == (event["fields"]["pid"], event["fields"]["tid"])
    assert trace.stats()["lost"] == 0
    return [event["fields"]["role"] for event in events]


@pytest.mark.parametrize("way", ["fork", "_Fork", "clone"])
@pytest.mark.parametrize("before", [(), ("self", "first")], ids=["fresh", "warm"])
def test_child_has_its_own_pid(record, subject, way, before):
    trace = record("--", subject, *before, "child", way, "self", "parent")
    assert selves(trace) == [*before[1:], "child", "parent"]


@pytest.mark.parametrize("before", [(), ("emit", 1)], ids=["fresh", "warm"])
def test_child_of_vfork_counts_as_its_parent(record, subject, before):
    child, parent = record("--", subject, *before, "vfork", "self", "parent").events()[-2:]
    assert child["pid"] == parent["pid"] == parent["fields"]["pid"] != child["fields"]["pid"]
    assert parent["tid"] == parent["fields"]["tid"]


def test_forks_while_other_threads_emit(record, subject):
    assert selves(record("--", subject, "fork-amid-threads", 100)) == ["child"] * 100


def test_many_execs_share_one_class_and_a_small_buffer(traza, record, subject):
    trace = record("--buffer", "256k", "--", subject, "execs", 300)
    assert selves(trace) == ["exec"] * 300
    assert (trace.path / "user/metadata").read_text().count('"app:self"') == 1


def test_thread_has_the_name_that_it_had_at_its_first_event(record, subject):
    trace = record("--", subject, "rename", "first", "brief", 1, "rename", "a-long-name-is-cut",
                   "brief", 1)
    assert [event["comm"] for event in trace.events()] == ["first", "a-long-name-is-"]


def test_descendant_without_the_variable_is_found_by_its_ancestors(record, subject):
    trace = record("--", "env", "-u", "TRAZA_RECORDING", "sh", "-c", '"$0" self deep; :', subject)
    assert selves(trace) == ["deep"]


def test_daemon_is_recorded_with_wait_all(record, subject):
    trace = record("--wait-all", "--", subject, "self", "first", "daemon", "self", "daemon", "exec",
                   "env", "-u", "TRAZA_RECORDING", subject, "self", "orphan")
    assert selves(trace) == ["first", "daemon", "orphan"]
    assert "warning" not in trace.stderr


def test_program_that_reuses_every_descriptor_is_not_written_to(record, subject, tmp_path):
    trace = record("--buffer", "256k", "--", subject, "emit", 1, "reopen", "mine", "emit", 99_999,
                   "child", "fork")
    assert trace.counts() == (100_001, 0) and (tmp_path / "mine").read_bytes() == b""


def test_library_adds_no_thread_descriptor_handler_or_mask(record, subject):
    def traits(talk):
        pid = talk.hear()
        status = process_status(pid)
        found = [status[name] for name in ("Threads", "SigCgt", "SigBlk", "SigIgn", "Umask")]
        found.append(sorted(os.listdir(f"/proc/{pid}/fd")))
        talk.finish()
        return found

    steps = (subject, "emit", 100_000, "kinds", "pid", "hear")
    assert traits(record.start("--buffer", "256k", "--", *steps)[0]) == \
        traits(record.talk(*steps, env={"TRAZA_DISABLE": "1"}))


def test_program_can_unshare_its_user_namespace(record, subject):
    need_namespaces()
    trace = record("--", subject, "self", "before", "unshare", "self", "after", "child", "fork")
    assert selves(trace) == ["before", "after", "child"]


def test_outsider_makes_no_system_call_and_is_not_recorded(record, subject):
    early, first = record.start("--", subject, "say", "ready", "hear")
    early.expect("ready")
    outsider = record.talk(subject, "forbid-calls", "emit", 9, "say", "ready", "hear", "kinds",
                           "scopes", "evaluate", "hear", "emit", 9, "bare-exit")
    outsider.expect("ready")
    late, second = record.start("--", subject, "say", "ready", "hear")
    late.expect("ready")
    outsider.tell()
    outsider.expect("never")
    early.finish(), late.finish(), outsider.finish()
    assert first.counts() == second.counts() == (0, 0)


def test_sandbox_that_refuses_system_calls_loses_nothing_once_events_flow(record, subject):
    trace = record("--buffer", "256k", "--", subject, "emit", 1, "refuse-calls", "emit", 100_000,
                   "kinds")
    assert trace.counts() == (100_011, 0)


def test_sandbox_that_refuses_memory_for_the_first_event_is_reported(record, subject):
    trace = record("--", subject, "refuse-calls", "emit", 5, "say", "alive")
    assert trace.stdout == "alive\n"
    assert trace.counts() == (5, 0) or "could not set up its tracing" in trace.stderr


def test_two_recordings_side_by_side_keep_apart(record, subject):
    talks = [record.start("--", subject, "say", "ready", "hear", "self", role) for role in "ab"]
    for talk, _ in talks:
        talk.expect("ready")
    for (talk, trace), role in zip(talks, "ab"):
        talk.finish()
        assert selves(trace) == [role]


def nested(traza, record, options, *command):
    """Runs one recording inside another, for each of `options`."""
    traces = [record.trace() for _ in options]
    words = [word for trace, own in zip(traces, options)
             for word in (traza.path, "record", "-o", trace.path, "--buffer", "1M", *own, "--")]
    return traza.run(*words, *command), traces


def test_eight_nested_recordings_share_one_evaluation_and_one_clock_read(traza, record, subject):
    result, traces = nested(traza, record, [()] * 8, subject, "evaluate", "scopes", "emit", 100)
    cycles = [[line.split()[0] for line in
               traza("print", "--clock-cycles", trace.path).stdout.splitlines()]
              for trace in traces]
    assert result.stdout == "once\n" and len(cycles[0]) == 125 and cycles == [cycles[0]] * 8


def test_ninth_recording_says_why_it_has_nothing(traza, record, subject):
    result, traces = nested(traza, record, [()] * 9, subject, "emit", 5)
    assert sorted(trace.counts() for trace in traces) == [(0, 0)] + [(5, 0)] * 8
    assert result.stderr.count("at most eight recordings") == 1


def test_nested_recordings_each_have_their_own_selection(traza, record, subject):
    options = [("-e", "app:outer", "--filter", f"id == {i}") for i in (1, 2)] + [("-e", "app:tick")]
    _, traces = nested(traza, record, options, subject, "scopes", "emit", 1)
    assert [[(event["name"], event["fields"]) for event in trace.events()] for trace in traces] == [
        [("app:outer_begin", {"id": 1}), ("app:outer_end", {})],
        [("app:outer_begin", {"id": 2}), ("app:outer_end", {})],
        [("app:tick", {"n": 0})],
    ]


def build_plugin(build, name, link="shared"):
    return build(PLUGIN, name=f"{name}.so", link=link,
                 flags=["-shared", "-fPIC", f'-DNAME="{name}"'])


def test_plugins_that_are_unloaded_leave_their_events(record, build, subject):
    trace = record("--", subject, "plugin", build_plugin(build, "one"), 50,
                   "plugin", build_plugin(build, "two"), 50)
    assert [(fields["n"], fields["kind"]["labels"]) for fields in trace.fields("*_begin")] == \
        [(n, [name]) for name in ("one", "two") for n in range(50)]
    assert (trace.path / "user/metadata").read_text().count('"plugin:work_begin"') == 2


@pytest.mark.parametrize("link", ["shared", "static"])
def test_plugin_brings_the_library_into_a_plain_program(record, build, link):
    trace = record("--", build(HOST, link=None), build_plugin(build, "one", link))
    assert trace.fields("plugin:work_begin", "n") == list(range(20))


def test_plugin_with_a_copy_of_the_library_beside_the_programs(record, build, subject):
    plugin = build(PLUGIN, name="own.so", link="static",
                   flags=["-shared", "-fPIC", '-DNAME="own"', "-Wl,--exclude-libs,ALL"])
    trace = record("--buffer", "256k", "--", subject, "emit", 5, "plugin", plugin, 30, "emit", 5)
    assert trace.counts() == (70, 0)


def test_usual_runtime_folder_serves_an_empty_environment_and_a_user_namespace(traza, record,
                                                                               subject):
    """The test has a /dev/shm of its own."""
    trace = record.trace()
    command = 'env -i "$0" self bare; unshare --map-user=7 "$0" self mapped; ls /dev/shm'
    result = traza.run(*need_namespaces(), "--mount", "sh", "-c",
                       'mount -t tmpfs none /dev/shm && env -u TRAZA_RUNTIME_DIR "$@"', "sh",
                       traza.path, "record", "-o", trace.path, "--", "sh", "-c", command, subject)
    assert selves(trace) == ["bare", "mapped"] and result.stdout == "traza-0\n"


def test_manual_lists_every_system_call_of_the_library(traza, record, build, subject, tmp_path):
    def calls(program, *steps, recorded=True):
        words = (harness.need("strace"), "-fo", "log", "env", "-u", "TRAZA_RECORDING", program,
                 *steps)
        if recorded:
            record("--buffer", "256k", "--filter", '$cpu >= 0 && $comm == "*"', "--", *words)
        else:
            traza.run(*words)
        log = (tmp_path / "log").read_text().split("execve(")[-1]
        return set(re.findall(r"^\d+ +(\w+)\(", log, re.MULTILINE))

    plain = build(SUBJECT[0], link=None,
                  flags=[*SUBJECT[1:], *SUBJECT_FLAGS, "-O0", "-DTRAZA_COMPILE_OUT"])
    steps = ("kinds", "emit", 50_000, "child", "fork")
    added = (calls(subject, *steps, recorded=False) | calls(subject, *steps)) - \
        calls(plain, *steps, recorded=False)
    manual = (harness.ROOT / "docs/instrumenting.md").read_text().split("## System calls")[1]
    assert "futex" in added and added <= set(re.findall(r"`(\w+)`", manual))


def test_two_pid_namespaces_both_record(record, subject):
    inside = " ".join([*need_namespaces(), "--pid", "--fork", "--mount-proc"])
    trace = record("--", "sh", "-c", f'for i in 1 2; do {inside} "$0" flood 2 20000 self in & '
                   "done; wait", subject)
    assert selves(trace) == ["in", "in"] and trace.counts() == (80_002, 0)


def test_recorders_with_one_pid_in_two_namespaces_keep_apart(traza, record, subject):
    inside = [*need_namespaces(), "--pid", "--fork", "--mount-proc", traza.path, "record", "-o"]
    traces, talks = [record.trace(), record.trace()], []
    for trace, role in zip(traces, "ab"):
        talks.append(record.talk(*inside, trace.path, "--", subject, "say", "ready", "hear", "exec",
                                 "env", "-u", "TRAZA_RECORDING", subject, "self", role))
        talks[-1].expect("ready")
    for talk in talks:
        talk.tell()
    for talk, trace, role in zip(talks, traces, "ab"):
        talk.finish()
        assert selves(trace) == [role]


def test_program_that_has_another_uid_in_a_user_namespace(record, subject):
    trace = record("--", need_namespaces()[0], "--map-user=4242", subject, "self", "inside")
    assert selves(trace) == ["inside"]


@needs_root
def test_program_that_drops_privileges_or_is_jailed_goes_on_recording(record, subject, tmp_path):
    (tmp_path / "jail").mkdir()
    trace = record("--buffer", "256k", "--", subject, "chroot", "jail", "become", NOBODY,
                   "emit", 50_000, "child", "fork", "children-die-in-event", 20, "emit", 50_000)
    assert selves(trace) == ["child"] and trace.counts() == (100_021, 0)


@needs_root
def test_other_users_can_read_neither_buffer_nor_trace(traza, record, subject):
    talk, trace = record.start("--", subject, "say", "ready", "hear")
    talk.expect("ready")
    for path in (trace.path, *traza.runtime.iterdir()):
        assert path.stat().st_mode & 0o077 == 0, path
    talk.finish()


def spoil_mode(folder):
    folder.mkdir()
    folder.chmod(0o777)


def spoil_owner(folder):
    folder.mkdir(0o700)
    os.chown(folder, NOBODY, NOBODY)


def spoil_link(folder):
    (folder.parent / "real").mkdir(0o700)
    folder.symlink_to("real")


def spoil_gate(make):
    def spoil(folder):
        folder.mkdir(0o700)
        make(folder / "gate")
    return spoil


def open_file(path):
    path.touch()
    path.chmod(0o666)


@pytest.mark.parametrize("spoil", [
    spoil_mode, pytest.param(spoil_owner, marks=needs_root), spoil_link, Path.touch,
    pytest.param(spoil_gate(open_file), id="open_gate"),
    pytest.param(spoil_gate(os.mkfifo), id="fifo_gate"),
    pytest.param(spoil_gate(Path.mkdir), id="folder_gate"),
    pytest.param(spoil_gate(lambda path: path.symlink_to("../victim")), id="linked_gate"),
])
def test_unsafe_runtime_folder_is_refused_and_left_alone(traza, subject, spoil):
    def contents():
        return {path: path.lstat().st_size for path in traza.runtime.rglob("*")}

    folder = traza.runtime / "unsafe"
    spoil(folder)
    before, env = contents(), {"TRAZA_RUNTIME_DIR": str(folder)}
    assert traza.run(subject, "evaluate", "child", "fork", env=env).stdout == "never\n"
    result = traza("record", "--", subject, "say", "ran", env=env, status=125)
    assert f"{folder} is not used" in result.stderr and result.stdout == ""
    assert contents() == before and not list(traza.folder.iterdir())


def test_library_makes_a_private_folder_and_gate(traza, subject):
    folder = traza.runtime / "new"
    traza.run(subject, "emit", 1, env={"TRAZA_RUNTIME_DIR": str(folder)})
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_relative_runtime_folder_survives_a_change_of_folder(record, subject):
    trace = record("--", "sh", "-c", 'cd / && "$0" emit 2', subject,
                   env={"TRAZA_RUNTIME_DIR": "runtime"})
    assert trace.counts() == (2, 0)


def test_disabled_library_touches_nothing(traza, subject):
    assert traza.run(subject, "evaluate", env={"TRAZA_DISABLE": "1"}).stdout == "never\n"
    assert not list(traza.runtime.iterdir())


@needs_root
def test_unprivileged_user_records(traza, record, build):
    program = build(SUBJECT[0], link="static", flags=[*SUBJECT[1:], *SUBJECT_FLAGS])
    with tempfile.TemporaryDirectory(dir=traza.runtime) as folder:
        traza.runtime.chmod(0o711)
        os.chown(folder, NOBODY, NOBODY)
        harness.run([shutil.copy(traza.path, folder), "record", "-o", "t", "--",
                     shutil.copy(program, folder), "emit", 4], cwd=folder, user=NOBODY,
                    group=NOBODY, env={**traza.env, "TRAZA_RUNTIME_DIR": f"{folder}/runtime"})
        shutil.copytree(f"{folder}/t", traza.folder / "t")
    assert record.trace("t").counts() == (4, 0)


def test_library_that_cannot_use_the_pool_is_reported(record, subject):
    talk, trace = record.start("--", "sh", "-c", 'echo ready; read _; "$0" emit 1', subject)
    talk.expect("ready")
    with open(record.pools()[0], "r+b") as pool:
        pool.seek(8)  # The version, after the magic number.
        pool.write(b"\x63\0\0\x63")
    assert "1 process was not recorded: its libtraza cannot use" in talk.finish(None).stderr


def test_32_bit_program_records_beside_a_64_bit_one(traza, record, build, subject, tmp_path):
    if os.uname().machine != "x86_64" or harness.run(
            ["gcc", "-m32", "-xc", "-", "-o", tmp_path / "probe"], status=None,
            input="#include <errno.h>\nint main(void) { return 0; }").returncode:
        pytest.skip("gcc cannot build 32-bit programs here")
    members = harness.run(["ar", "t", harness.LIBRARY / "libtraza.a"]).stdout.split()
    sources = [path for folder in ("tracer", "pool", "select")
               for path in (harness.ROOT / "src" / folder).glob("*.c")
               if folder == "tracer" or any(m.endswith(f"{folder}_{path.name}.o") for m in members)]
    small = build(SUBJECT[0], link=None, flags=[
        *SUBJECT[1:], *SUBJECT_FLAGS, *sources, "-m32", "-O1", "-D_FILE_OFFSET_BITS=64",
        "-Wno-missing-field-initializers", f"-I{harness.ROOT / 'src'}"])
    steps = "kinds scopes nest 2 child fork flood 2 20000"
    trace = record("--buffer", "256k", "-x", "app:kinds", "--filter", 'sql == "INSERT*"', "--",
                   "sh", "-c", f'"$0" {steps} & "$1" {steps}; wait', small, subject)
    kinds = {comm: [event["fields"] for event in trace.events("-e", "app:kinds")
                    if event["comm"] == comm] for comm in ("app", "subject")}
    assert kinds["app"] == kinds["subject"] and len(kinds["app"]) == 6
    assert selves(trace) == ["child"] * 2 and trace.stats()["by_event"]["app:flood"] == 80_000

    answer = json.loads(traza("latency", "app:*", "--by", "$comm", "--json", "--way", "program",
                              "--", "sh", "-c", '"$0" scopes; "$1" scopes', small,
                              subject).stdout)
    counts = {group["key"][0]: group["count"] for group in answer["groups"]}
    assert counts["app"] == counts["subject"] > 0
