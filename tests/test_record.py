"""The options, exit statuses and messages of `traza record -- CMD`."""

import fcntl
import os
import pty
import re
import select
import shlex
import signal
import termios

import pytest

import harness
from recording import need_namespaces, wait_until


def left_behind(traza):
    return [*traza.folder.iterdir(), *(path for path in traza.runtime.iterdir()
                                       if path.name != "gate")]


def test_first_trace_needs_no_option(traza, record, subject):
    result = traza("record", "--", subject, "emit", 3, "say", "hello")
    [folder] = left_behind(traza)
    assert re.fullmatch(r"trace-\d{8}-\d{6}", folder.name) and result.stdout == "hello\n"
    assert re.search(rf"^Recorded 3 events in .*, none lost, to {folder.name} ", result.stderr)
    assert "\x1b" not in result.stderr and "\r" not in result.stderr
    assert [event["fields"]["n"] for event in traza.events()] == [0, 1, 2]
    assert sorted(path.name for path in folder.iterdir()) == ["user"]
    record.trace(folder)


def test_recordings_in_one_second_get_folders_of_their_own(traza, subject):
    for count in (1, 2, 3):
        traza("record", "--", subject, "emit", count)
    assert len(left_behind(traza)) == 3 and traza.stats()["events"] == 3


@pytest.mark.parametrize("name", ["it's a trace", "-dash", "a/b/c/", "caf\xe9"])
def test_command_to_type_next_works(traza, record, subject, name):
    summary = traza("record", f"--output={name}", "--", subject, "emit", 1).stderr
    words = shlex.split(re.search(r"Next: traza (.*)", summary)[1])
    assert "app:tick" in traza(*words).stdout
    record.trace(name)


def test_command_keeps_its_arguments_input_and_environment(record):
    trace = record("--", "sh", "-c", 'cat; printf "[%s]" "$@" "$MINE"; echo oh >&2', "sh", "-o", "",
                   "--", input="in", env={"MINE": "kept"})
    assert trace.stdout == "in[-o][][--][kept]" and trace.stderr.startswith("oh\n")


@pytest.mark.parametrize("steps, status", [
    (("exit", 0), 0), (("exit", 1), 1), (("exit", 255), 255),
    (("raise", int(signal.SIGTERM)), 143), (("raise", int(signal.SIGKILL)), 137),
    (("raise", int(signal.SIGPIPE)), 141),
])
def test_exit_status_is_the_commands(record, subject, steps, status):
    assert record("--", subject, "emit", 2, *steps, status=status).counts() == (2, 0)


@pytest.mark.parametrize("command, status, message", [
    ("no-such-command", 127, "cannot run 'no-such-command': No such file"),
    ("./absent", 127, "No such file"),
    ("", 127, "cannot run ''"),
    ("runnable", 127, "write ./runnable"),
    ("./plain", 126, "Permission denied"),
    ("./", 126, "Is a directory"),
    ("./orphan", 127, "cannot run './orphan'"),
])
def test_command_that_cannot_run_leaves_nothing(traza, tmp_path, command, status, message):
    for name, mode, text in [("runnable", 0o755, "#!/bin/sh\n"), ("plain", 0o644, ""),
                             ("orphan", 0o755, "#!/no/such/shell\n")]:
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(mode)
    assert message in traza("record", "-o", "a/b", "--", command, status=status).stderr
    assert len(left_behind(traza)) == 3


@pytest.mark.parametrize("words, message", [
    ("", "traza record -- "),
    ("--", "a command must follow --"),
    ("./app", "traza record -- ./app"),
    ("--bufer 1M -- true", "--buffer"),
    ("--buffer lots -- true", "lots"),
    ("--buffer 0 -- true", "--buffer must be more than 0"),
    ("--buffer -1 -- true", "-1"),
    ("--full sometimes -- true", "drop"),
    ("--duration soon -- true", "soon"),
    ("--duration 0s -- true", "--duration must be more than 0"),
    ("-o '' -- true", "-o"),
    ("-e '' -- true", "-e"),
    ("--filter 'rows >' -- true", "^"),
    ("--filter '$pdi == 1' -- true", "$pid"),
    ("--filter '$duration > 1ms' -- true", "$duration"),
])
def test_wrong_usage_is_named_and_leaves_nothing(traza, words, message):
    result = traza("record", *shlex.split(words), status=2)
    assert message in result.stderr and result.stdout == "" and not left_behind(traza)


def test_buffer_too_large_for_the_machine_is_refused(traza):
    result = traza("record", "--buffer", "900T", "--", "echo", "ran", status=125)
    assert "The largest that fits is --buffer" in result.stderr
    assert result.stdout == "" and not left_behind(traza)


def test_size_that_is_said_to_fit_does_and_so_does_the_default(traza, record, subject):
    def run(*words, status=0):
        return traza.run(*need_namespaces(), "--mount", "sh", "-c",
                         'mount -t tmpfs -o size=8M,mode=700 none "$TRAZA_RUNTIME_DIR" && "$@"',
                         "sh", traza.path, "record", *words, "--", subject, "emit", 9,
                         status=status)

    fits = re.search(r"fits is --buffer (\w+)", run("--buffer", "64M", status=125).stderr)[1]
    run("-o", "a", "--buffer", fits)
    run("-o", "b")
    assert record.trace("a").counts() == record.trace("b").counts() == (9, 0)


def test_nothing_is_overwritten_without_force(traza, record, subject):
    trace = record("--", subject, "emit", 1)
    result = traza("record", "-o", trace.path, "--", subject, "say", "ran", status=125)
    assert "--force" in result.stderr and result.stdout == "" and trace.counts() == (1, 0)


def test_force_replaces_the_trace_and_nothing_else(traza, record, subject):
    trace = record("--", subject, "crowd", 5, 2)
    others = [trace.path / name for name in ("notes", "kernel/Makefile", "user-1/photo", "x/y")]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    traza("record", "--force", "-o", trace.path, "--", subject, "emit", 3)
    assert trace.counts() == (3, 0) and all(path.read_text() == "mine" for path in others)


@pytest.mark.parametrize("names", [["main.c"], ["metadata", "main.c"], ["metadata/a", "main.c"]])
def test_force_spares_a_folder_called_user_that_is_no_trace(traza, subject, tmp_path, names):
    paths = [tmp_path / "project/user" / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    result = traza("record", "--force", "-o", "project", "--", subject, status=125)
    assert all(path.read_text() == "mine" for path in paths)
    assert "project/user holds something other than a trace" in result.stderr


def test_force_spares_notes_beside_the_streams(traza, record, subject):
    trace = record("--", subject, "emit", 1)
    notes = trace.path / "user/notes.txt"
    notes.write_text("mine")
    traza("record", "--force", "-o", trace.path, "--", subject, status=125)
    notes.unlink()
    assert trace.counts() == (1, 0)


def test_force_follows_no_link_out_of_the_folder(traza, record, subject, tmp_path):
    trace = record("--", subject, "emit", 1)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/user").symlink_to(trace.path / "user")
    traza("record", "--force", "-o", "other", "--", subject, "emit", 2, status=None)
    assert trace.counts() == (1, 0)


@pytest.mark.parametrize("words", [("--", "./absent"), ("--buffer", "900T", "--", "true")])
def test_force_keeps_the_old_trace_after_a_mistake(traza, record, subject, words):
    trace = record("--", subject, "emit", 1)
    assert traza("record", "--force", "-o", trace.path, *words, status=None).returncode >= 125
    assert trace.counts() == (1, 0)


def test_force_spares_a_trace_that_is_being_recorded(traza, record, subject):
    talk, trace = record.start("--", subject, "say", "ready", "hear", "emit", 1)
    talk.expect("ready")
    result = traza("record", "--force", "-o", trace.path, "--", "true", status=125)
    talk.finish()
    assert "is being recorded to" in result.stderr and trace.counts() == (1, 0)


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_output_that_is_a_file_is_refused(traza, tmp_path, name):
    (tmp_path / "file").write_text("mine")
    assert "a trace is a folder" in traza("record", "--force", "-o", name, "--", "true",
                                          status=125).stderr
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT,
                                    signal.SIGUSR1, signal.SIGRTMIN], ids=lambda n: n.name)
def test_signal_is_passed_on_and_the_recording_goes_on(record, subject, number):
    talk, trace = record.start("--", subject, "catch", int(number), "say", "ready", "hear",
                               "emit", 1, "exit", 4)
    talk.expect("ready")
    talk.process.send_signal(number)
    talk.expect("caught")
    talk.finish(4)
    assert [event["fields"] for event in trace.events()] == [{"signal": number}, {"n": 0}]


def test_signal_that_ends_the_command_leaves_a_whole_trace(traza, record, subject):
    talk, trace = record.start("--", subject, "emit", 5, "say", "ready", "hear")
    talk.expect("ready")
    talk.process.terminate()
    talk.wait(143)
    assert trace.counts() == (5, 0) and left_behind(traza) == [trace.path]


def test_ignored_signals_stay_ignored_in_the_command(traza, record):
    def ignored(*prefix):
        return traza.run("env", "--ignore-signal=HUP,CHLD,PIPE", *prefix, "grep", "^Sig[IB]",
                         "/proc/self/status").stdout

    assert ignored(traza.path, "record", "-o", record.trace().path, "--") == ignored()


@pytest.mark.parametrize("closing", ["<&- >&- 2>&-", "2>&1 | true"])
def test_closed_outputs_do_not_spoil_the_trace(traza, record, subject, closing):
    trace = record.trace()
    traza.run("sh", "-c", f'"$@" {closing}', "sh", traza.path, "record", "-o", trace.path, "-e",
              "app:tick,app:nothing", "--", subject, "emit", 5)
    assert trace.counts() == (5, 0) and not record.pools()


class Terminal:
    def __init__(self, record, *words):
        self.fd, theirs = pty.openpty()
        self.seen = ""
        self.talk, self.trace = record.start(
            *words, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(theirs)

    def read_until(self, pattern):
        while not re.search(pattern, self.seen):
            assert select.select([self.fd], [], [], harness.TIMEOUT)[0], self.seen
            self.seen += os.read(self.fd, 4096).decode()


def test_terminal_shows_a_live_line_and_then_the_summary(record, subject):
    terminal = Terminal(record, "--", subject, "emit", 1234, "hear")
    terminal.read_until(r"Recording: 1,234 events, .*/s, .*B, 0 lost")
    os.write(terminal.fd, b"\n")
    terminal.read_until(r"\x1b\[K\x1b8Recorded 1,234 events")
    terminal.talk.wait()
    os.close(terminal.fd)
    # It keeps to the right and puts the cursor back, so a prompt of the command's is left alone.
    assert re.match(r"\x1b7\x1b\[\d\dGRecording: [^\x1b]*\x1b8", terminal.seen)
    assert "\r\x1b[K" not in terminal.seen


def test_interrupt_from_the_terminal_reaches_the_command_once(record, subject):
    terminal = Terminal(record, "--", subject, "catch", int(signal.SIGINT),
                        "catch", int(signal.SIGRTMIN), "say", "ready", "hear")
    terminal.read_until("ready")
    os.write(terminal.fd, b"\x03")
    terminal.read_until("caught")
    terminal.talk.process.send_signal(signal.SIGRTMIN)  # It is passed on after any SIGINT.
    terminal.read_until("(?s)caught.*caught")
    os.write(terminal.fd, b"\n")
    terminal.talk.wait()
    os.close(terminal.fd)
    assert terminal.trace.fields("app:signal", "signal") == [signal.SIGINT, signal.SIGRTMIN]


def test_closed_terminal_hangs_up_the_command_and_leaves_a_whole_trace(record, subject):
    terminal = Terminal(record, "--", subject, "emit", 3, "say", "ready", "sleep", 100_000)
    terminal.read_until("ready")
    os.close(terminal.fd)
    terminal.talk.wait(128 + signal.SIGHUP)
    assert terminal.trace.counts() == (3, 0) and not record.pools()


def test_duration_ends_the_recording_but_not_the_command(record, subject):
    talk, trace = record.start("--duration", "1s", "--", subject, "emit", 3, "hear-in-scope",
                               "evaluate", "exit", 9)
    talk.expect("inside")
    wait_until(lambda: not record.pools())
    assert trace.stats()["by_event"] == {"app:tick": 3, "app:waiting_begin": 1}
    assert talk.finish(9).stdout == "never\n" and "runs on" in talk.stderr


def test_descendants_that_linger_are_named_and_not_waited_for(record, subject):
    talk, trace = record.start("--", subject, "emit", 1, "daemon", "hear", "emit", 1,
                               "say", "alive")
    talk.wait()
    assert talk.finish().stdout == "alive\n" and "--wait-all" in talk.stderr
    assert trace.counts() == (1, 0)


def test_wait_all_keeps_the_commands_own_status(record, subject):
    talk, trace = record.start("--wait-all", "--", "sh", "-c", 'exec 3<&0; "$0" "$@" <&3 & exit 5',
                               subject, "say", "ready", "hear", "emit", 2, "exit", 6)
    talk.expect("ready")
    talk.finish(5)
    assert trace.counts() == (2, 0)


def test_interrupt_ends_the_wait_for_descendants(record, subject):
    talk, trace = record.start("--wait-all", "--", subject, "pid", "daemon", "emit", 1, "say",
                               "ready", "hear", "say", "alive")
    pid = talk.hear()
    talk.expect("ready")
    wait_until(lambda: not os.path.exists(f"/proc/{pid}"))
    talk.process.send_signal(signal.SIGINT)
    talk.wait()
    assert trace.counts() == (1, 0) and talk.finish().stdout == "alive\n"


@pytest.mark.parametrize("options, steps, env, reason", [
    ((), None, {}, "is not instrumented"),
    ((), (), {}, "reached none of its events"),
    ((), ("emit", 1), {"TRAZA_DISABLE": "1"}, "TRAZA_DISABLE is set"),
    (("-x", "*"), ("emit", 1), {}, "passed the selectors and filters"),
    (("--filter", "n > 5"), ("emit", 1), {}, "passed the selectors and filters"),
])
def test_says_why_nothing_was_recorded(record, subject, options, steps, env, reason):
    command = ("true",) if steps is None else (subject, *steps)
    trace = record(*options, "--", *command, env=env)
    assert "Nothing was recorded" in trace.stderr and reason in trace.stderr
    assert trace.counts() == (0, 0)


def test_says_that_the_library_did_not_load(record, build):
    program = build("#include <traza.h>\nint main(void) { traza_event(a, b); }", link=None,
                    flags=[f"-L{harness.LIBRARY}", "-ltraza"])
    if "not found" not in harness.run(["ldd", program]).stdout:
        pytest.skip("libtraza is installed on this machine")
    assert "libtraza did not start" in record("--", program, status=127).stderr
