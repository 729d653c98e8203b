"""lttctl with nothing armed, when it records only the programs of the test's runtime folder."""

import json
import os
import select
import signal
import stat

import pytest

import harness


class Desk:
    def __init__(self, traza):
        self.traza = traza
        self.mailbox = traza.runtime / "ltt/write_event"

    def __call__(self, *words, **options):
        return self.traza.run(harness.TRAZA.with_name("lttctl"), *words, **options)

    def echo(self, text, **options):
        return self.traza.run("sh", "-c", 'echo "$1" > "$2"', "sh", text, self.mailbox, **options)

    def texts(self, trace):
        return [event["fields"]["text"] for event in self.traza.events(trace)]

    def recordings(self):
        return json.loads(self.traza("status", "--json").stdout)["recordings"]

    def postman(self):
        """A pidfd, or None."""
        target = os.readlink(self.mailbox) if self.mailbox.exists() else ""
        return os.pidfd_open(int(target.split("/")[2])) if target.startswith("/proc") else None


def wait_for_exit(pidfd):
    assert select.select([pidfd], [], [], harness.TIMEOUT)[0]
    os.close(pidfd)


@pytest.fixture
def lttctl(traza):
    desk = Desk(traza)
    yield desk
    postman = desk.postman()
    for recording in desk.recordings():
        traza("stop", recording["name"])
    if postman:
        signal.pidfd_send_signal(postman, signal.SIGTERM)
        wait_for_exit(postman)


def test_each_step_holds_from_the_next_event(lttctl):
    assert "ltt-armall" in lttctl("-c", "-w", "trace", "one").stderr
    for text, step in (("created", "-s"), ("started", "--pause"), ("paused", "--start")):
        lttctl.echo(text)
        lttctl(step, "one")
    lttctl.echo("again")
    assert "2 events" in (told := lttctl("-d", "one").stderr) and "none lost" in told
    assert lttctl.texts("trace") == ["started", "again"] and lttctl.recordings() == []


def test_channel_options(lttctl):
    result = lttctl("-C", "-w", "trace", "one", "--transport", "relay", "-n", "2",
                    "--channel_root", "/x", *(f"-ochannel.{option}" for option in [
                        "mm.overwrite=N", "all.overwrite=y", "all.enable=0", "mm.enable=1",
                        "ext4.enable=Y", "userspace.enable=1", "userspace.bufsize=200000",
                        "userspace.bufnum=3", "kernel.switch_timer=5", "task_state.bufnum=4"]))
    for ignored in ("transport", "dump_threads", "channel_root", "switch_timer", "bufnum"):
        assert f"{ignored} has no effect" in result.stderr
    channels = lttctl.recordings()[0]["channels"]
    assert [(channel["name"], channel["full"]) for channel in channels] == [
        ("mm", "drop"), ("flight-fs", "overwrite"), ("flight-userspace", "overwrite")]
    assert channels[2]["buffer_size"] == pytest.approx(2**20 * os.cpu_count(), rel=0.05)


def test_a_ring_tells_what_it_lost(lttctl):
    lttctl("-C", "-w", "trace", "-o", "channel.all.overwrite=1", "-o", "channel.all.bufsize=65536",
           "one")
    count = 20000 * os.cpu_count()
    lttctl.mailbox.write_text("".join(f"line {n}\n" for n in range(count)))
    told = lttctl("-D", "-w", "trace", "one").stderr
    texts = lttctl.texts("trace")
    assert texts == [f"line {n}" for n in range(count - len(texts), count)]
    assert f"Channel userspace lost {count - len(texts):,} events" in told


def test_w_at_destroy_alone(lttctl):
    (lttctl.traza.folder / "taken/file").mkdir(parents=True)
    for name in ("kept", "dropped"):
        lttctl("-C", name)
    lttctl.echo("hello")
    assert "is not destroyed" in lttctl("-D", "-w", "taken", "kept", status=1).stderr
    lttctl("-D", "-w", "trace", "kept")
    assert "Discarded 1 event" in lttctl("-D", "dropped").stderr
    assert lttctl.texts("trace") == ["hello"] and not list(lttctl.traza.runtime.rglob("metadata"))


def test_another_folder_at_destroy_gets_a_copy(lttctl):
    lttctl("-C", "-w", "first", "one")
    lttctl.echo("hello")
    lttctl("-D", "-w", "second", "one")
    assert lttctl.texts("first") == lttctl.texts("second") == ["hello"]


def test_append_adds_to_a_trace(lttctl):
    for text in "abc":
        lttctl("-C", "-a", "-w", "trace", "one")
        lttctl.echo(text)
        lttctl("-D", "-w", "trace", "one")
    assert "add to it with -a" in lttctl("-C", "-w", "trace", "one", status=1).stderr
    assert lttctl.texts("trace") == list("abc")


def test_a_killed_recorder_is_recovered(lttctl):
    lttctl("-C", "-w", "trace", "one")
    assert "lttctl -D one" in lttctl("-C", "-w", "other", "one", status=1).stderr
    lttctl.echo("hello")
    lttctl("-p", "one")
    recorder = os.pidfd_open(lttctl.recordings()[0]["pid"])
    signal.pidfd_send_signal(recorder, signal.SIGKILL)
    wait_for_exit(recorder)
    assert "had died" in lttctl("-D", "one").stderr and lttctl.texts("trace") == ["hello"]


def test_a_writer_outlives_the_trace(lttctl):
    lttctl("-C", "-w", "first", "one")
    postman = lttctl.postman()
    with open(lttctl.mailbox, "wb", buffering=0) as writer:
        writer.write(b"a\n\nwith a NUL\0" + b"x" * 5000 + b"\nno line feed")
        lttctl("-D", "one")
        while os.readlink(lttctl.mailbox) != "/dev/null":
            assert not select.select([postman], [], [], 0.05)[0]
        writer.write(b"more than a pipe holds\n" * 10000)
    wait_for_exit(postman)
    lttctl.echo("to nobody")
    assert lttctl.texts("first") == ["a", "", "with a NUL", "x" * 4095, "x" * 905, "no line feed"]
    assert stat.S_IMODE(lttctl.mailbox.parent.stat().st_mode) == 0o700


def test_a_long_line_breaks_between_characters_and_a_carriage_return_goes(lttctl):
    lttctl("-C", "-w", "trace", "one")
    lttctl.mailbox.write_bytes(f"dos\r\n{'é' * 3000}\n{'😀' * 1100}\n".encode())
    lttctl("-D", "one")
    assert lttctl.texts("trace") == ["dos", "é" * 2047, "é" * 953, "😀" * 1023, "😀" * 77]


def test_with_no_postman_a_writer_fails_and_creates_nothing(lttctl):
    assert lttctl.echo("before any trace", status=None).returncode != 0
    lttctl("-C", "-w", "trace", "one")
    postman = lttctl.postman()
    signal.pidfd_send_signal(postman, signal.SIGKILL)
    wait_for_exit(postman)
    before = set(lttctl.traza.runtime.rglob("*"))
    assert lttctl.echo("lost", status=None).returncode != 0
    assert set(lttctl.traza.runtime.rglob("*")) == before
    lttctl("-s", "one")
    lttctl.echo("found")
    lttctl("-D", "one")
    assert lttctl.texts("trace") == ["found"]


@pytest.mark.parametrize("words, message", [
    ("-C", "name one trace"),
    ("-C a b", "name one trace"),
    ("a", "say what to do"),
    ("-s -d a", "cannot go with"),
    ("-s -w x a", "-w needs create"),
    ("-C -w x -w y a", "give one folder"),
    ("-C -a a", "need -w"),
    ("-C -n 2 a", "need -w"),
    ("-D --transport relay a", "needs create"),
    ("-C --transport tcp a", "relay or relay-locked"),
    ("-C -o overwrite=1 a", "channel.NAME.KEY=VALUE"),
    ("-C -o channel.kernal.enable=1 a", "the nearest is 'kernel'"),
    ("-C -o channel.all.size=1 a", "bufsize"),
    ("-C -o channel.all.enable=yes a", "1, Y, y, 0, N or n"),
    ("-C -o channel.all.bufnum=-1 a", "whole number"),
    ("-C -o channel.all.enable=0 a", "no channel is enabled"),
    ("-C -o channel.all.bufsize=2147483647 -o channel.all.bufnum=2147483647 a", "buffer"),
    ("-C -x a", "'lttctl --help'"),
    ("-C ../a", "name"),
    ("-D absent", "absent"),
])
def test_wrong_usage_exits_with_1(lttctl, words, message):
    assert message in lttctl(*words.split(), status=1).stderr
    assert lttctl.recordings() == [] and not list(lttctl.traza.folder.iterdir())
