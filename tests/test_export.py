"""traza export --to ctf."""

import os
import resource
import signal
import struct
import time

import harness
import pytest
from ctf_random import RandomTrace
from ctf_samples import BEYOND, BEYOND_STREAM, GRAMMAR, GRAMMAR_STREAM, LOSSES, LOSSES_STREAM, \
    losses_packet, save


@pytest.fixture
def source(tmp_path):
    return save(tmp_path / "source", LOSSES, LOSSES_STREAM)


def export(traza, *words, out="out", **options):
    return traza("export", "--to", "ctf", "-o", out, *words, **options)


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("words, count", [
    ([], 10),
    (["-e", "tick"], 5),
    (["-x", "tick"], 5),
    (["--filter", "n > 1"], 3),
    (["--begin", "+200ns", "--end", "+500ns"], 3),
    (["-n", "3"], 3),
    (["--filter", "n > 99"], 0),
])
def test_it_holds_what_print_shows(traza, source, words, count):
    assert f"Wrote {count} events" in export(traza, *words, source).stderr
    assert traza.same_as_babeltrace("out") == traza("print", *words, source, text=False).stdout
    assert traza.events("out") == traza.events(*words, source)


@pytest.mark.parametrize("words", [[], ["--filter", "n == 6"], ["--filter", "n == 99"]])
def test_losses_are_kept_with_their_times(traza, source, words):
    def losses(trace):
        warnings = traza.run(harness.need("babeltrace2"), trace).stderr.splitlines()
        return [line.split(" in trace ")[0] for line in warnings]

    export(traza, *words, source)
    assert traza.stats("out")["lost"] == 12
    assert losses("out") == losses(source) and len(losses(source)) == 3


def test_losses_outside_the_range_are_not(traza, source):
    export(traza, "--end", "+250ns", source)
    assert traza.stats("out")["lost"] == 7


def test_several_traces_become_folders(traza, tmp_path, source):
    RandomTrace(1, 1).save(tmp_path / "more/a b/ust")
    RandomTrace(2, 1).save(tmp_path / "more/kernel")
    export(traza, "more", "./more/../source")
    assert sorted(path.parent.name for path in (tmp_path / "out").rglob("metadata")) == \
        ["kernel", "source", "ust"]
    assert traza("print", "out").stdout == traza("print", "more", "source").stdout


def test_a_copy_is_not_taken_for_a_part_of_its_source(traza, source):
    export(traza, source)
    assert traza.stats("out", source)["events"] == 20


def test_rotated_chunks_stay_one_stream(traza, tmp_path):
    save(tmp_path / "chunks/0", LOSSES, losses_packet(0, 0) + losses_packet(1, 4))
    save(tmp_path / "chunks/1", LOSSES, losses_packet(2, 4) + losses_packet(3, 5))
    export(traza, "chunks")
    assert traza.same_as_babeltrace("out") == traza("print", "chunks", text=False).stdout
    assert traza.stats("out")["lost"] == 5


def test_what_ctf_1_8_lacks_is_converted_and_said(traza, tmp_path):
    said = export(traza, save(tmp_path / "source", BEYOND, BEYOND_STREAM)).stderr
    for change in "renamed", "booleans", "bit maps", "BLOBs", "optionals", "a length", "a tag":
        assert change in said
    traza.same_as_babeltrace("out")
    assert traza.events("out")[0]["fields"] == {
        "two_words": 9, "flag": True, "maybe": [5], "mode": 1, "raw": "beef",
        "either_tag": {"value": 1, "labels": ["option_1"]}, "either": {"n": 2}, "list": [3, 4]}


def test_tsdl_that_babeltrace_refuses_comes_out_plain(traza, tmp_path):
    assert "warning" not in export(traza, save(tmp_path / "t", GRAMMAR, GRAMMAR_STREAM)).stderr
    assert traza.same_as_babeltrace("out") == traza("print", "t", text=False).stdout


@pytest.mark.parametrize("stream, count", [
    (LOSSES_STREAM[:-1], 9),
    (losses_packet(0, 0) + b"junk" * 20 + losses_packet(1, 0), 4),
], ids=["cut short", "junk"])
def test_a_damaged_trace_gives_a_sound_one(traza, tmp_path, stream, count):
    export(traza, save(tmp_path / "source", LOSSES, stream), status=3)
    assert traza.same_as_babeltrace("out").count(b"\n") == count


PLAIN = ("/* CTF 1.8 */ typealias integer { size = 64; } := u64;"
         "trace { major = 1; minor = 8; byte_order = le; };")


def test_time_that_ran_backward_is_put_in_order(traza, tmp_path):
    blocks = "stream { event.header := struct { u64 timestamp; }; }; event { name = e; };"
    export(traza, save(tmp_path / "t", PLAIN + blocks, struct.pack("<4Q", 5, 9, 2, 7)), status=3)
    traza.same_as_babeltrace("out")
    assert [event["ts"] for event in traza.events("out")] == [2, 5, 7, 9]


@pytest.mark.parametrize("blocks, stream", [
    ("stream { packet.context := struct { u64 timestamp_begin; u64 timestamp_end; }; };"
     "event { name = e; fields := struct { u64 n; }; };", struct.pack("<3Q", 5, 2**63 + 5, 0)),
    ("event { name = e; fields := struct { enum : u64 { a = 0 ... 2, a = 2 ... 3 } tag;"
     "variant <tag> { u64 a; } v; }; };", bytes(16)),
    ("event { name = e; context := struct { u64 n; u64 a[n]; }; fields := struct { u64 b; }; };",
     struct.pack("<3Q", 1, 2, 3)),
], ids=["a packet ends after 2262", "a label overlaps itself", "a sequence in a context"])
def test_what_stops_babeltrace_is_not_copied(traza, tmp_path, blocks, stream):
    export(traza, save(tmp_path / "source", PLAIN + blocks, stream), status=None)
    assert traza.same_as_babeltrace("out").count(b"\n") == 1


def test_nothing_is_overwritten_without_force(traza, tmp_path, source):
    (tmp_path / "out").mkdir()
    export(traza, "-n", "1", source, out="out/")
    assert "--force" in export(traza, source, status=1).stderr
    assert traza.stats("out")["events"] == 1
    export(traza, "--force", source)
    assert traza.stats("out")["events"] == 10
    assert sorted(os.listdir(tmp_path)) == ["out", "source"]


def test_a_folder_that_exists_is_kept(traza, tmp_path, source):
    (tmp_path / "out").mkdir(mode=0o700)
    before = (tmp_path / "out").stat()[:2]
    for _ in range(2):
        export(traza, "--force", source, out=".", cwd=tmp_path / "out")
        assert (tmp_path / "out").stat()[:2] == before
        assert names_in(tmp_path / "out") == ["metadata", "stream"]


def test_force_replaces_only_other_traces(traza, tmp_path, source):
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis.txt").write_text("mine")
    (save(tmp_path / "noted", LOSSES) / "notes.txt").write_text("mine")
    save(tmp_path / "other", "of another program")
    before = names_in(tmp_path)
    for out, status, message in [("papers", 1, "more than traces"),
                                 ("noted", 1, "more than traces"),
                                 ("other", 1, "more than traces"),
                                 ("papers/thesis.txt", 1, "Not a directory"),
                                 ("source", 2, "is being exported"),
                                 ("absent/out", 1, "No such file")]:
        assert message in export(traza, "--force", source, out=out, status=status).stderr
    assert names_in(tmp_path) == before


@pytest.mark.parametrize("words, message", [
    (["-o", "out"], "--to perfetto, chrome, sqlite or ctf"),
    (["--to", "ctf"], "-o OUT"),
    (["--to", "cft", "-o", "out"], "ctf"),
    (["--to", "ctf", "-o", "out", "--filter", "n >"], "filter"),
])
def test_wrong_usage_leaves_nothing(traza, tmp_path, source, words, message):
    assert message in traza("export", *words, source, status=2).stderr
    assert os.listdir(tmp_path) == ["source"]


def long_trace(folder, events):
    """Of one-byte events. The file is sparse."""
    save(folder, "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
         "event { name = e; fields := struct { integer { size = 8; } n; }; };")
    os.truncate(folder / "stream", events)
    return folder


def test_a_failed_write_leaves_the_old_trace(traza, tmp_path, source):
    export(traza, source)
    result = export(traza, "--force", long_trace(tmp_path / "long", 100_000), status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)))
    assert "out: cannot write stream: File too large" in result.stderr
    assert sorted(os.listdir(tmp_path)) == ["long", "out", "source"]
    assert traza.stats("out")["events"] == 10 and len(os.listdir(tmp_path / "out")) == 2


def test_an_interrupt_leaves_nothing(traza, tmp_path):
    process = traza.start("export", "--to", "ctf", "-o", "out", long_trace(tmp_path / "t", 1 << 28))
    while process.poll() is None and not list(tmp_path.glob(".traza-*/stream")):
        time.sleep(0.002)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == -signal.SIGTERM
    assert os.listdir(tmp_path) == ["t"]


def test_more_streams_than_descriptors(traza, tmp_path):
    folder = save(tmp_path / "t", LOSSES)
    for number in range(100):
        packet = losses_packet(number, 0)
        (folder / f"s{number}").write_bytes(packet[:21] + bytes([number]) + packet[22:])
    export(traza, folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert traza.events("out") == traza.events(folder) and len(os.listdir(tmp_path / "out")) == 101


PARTS = 4


@pytest.mark.parametrize("part", range(PARTS))
def test_the_corpus_prints_the_same_after_export(traza, corpus, part):
    """But for the cases of CTF 2 that are said to change, which keep their events."""
    rows = [line.split("\t") for line in
            (harness.SHARED / "corpus/expected.tsv").read_text().splitlines()]
    readable = [row for row in rows if row[2] == "read"]
    for case, version, _, count, *_ in readable[part::PARTS]:
        limit = ["-n", "5000"] if int(count) > 5000 else []
        said = export(traza, "--force", *limit, corpus / case).stderr
        copy = traza("print", "out", text=False).stdout
        if "to fit CTF 1.8" in said:
            assert version == "2" or count == "0", case
            assert traza.stats("out")["events"] == min(int(count), 5000), case
        elif copy != traza("print", *limit, corpus / case, text=False).stdout:
            # Babeltrace 2.1, and so `print`, does not merge some traces; the copy is in order.
            events = traza.events(corpus / case)
            in_order = sorted(events, key=lambda event: event["ts"])
            assert events != in_order and traza.events("out") == in_order, case
        traza.run(harness.need("babeltrace2"), "-o", "dummy", "out")


RECORDED = r"""
#include <traza.h>

int main(void)
{
    for (int i = 0; i < 200000; i++) {
        traza_scope(job, step, i, (odd, (_Bool)(i & 1)));
        traza_event(job, data, TRAZA_BYTES(raw, &i, 2), (name, "text"), TRAZA_HEX(at, i));
    }
    return 0;
}
"""


def test_a_recording_keeps_its_types_scopes_and_losses(traza, build):
    traza("record", "-o", "t", "--buffer", "256k", "--full", "drop", "--", build(RECORDED))
    export(traza, "t")
    before, after = traza.stats("t"), traza.stats("out")
    assert after["events"] + after["lost"] == 600000
    for key in "lost", "by_event", "scopes":
        assert after[key] == before[key]
    assert traza.events("-n", "999", "out") == traza.events("-n", "999", "t")
    export(traza, "--force", "-n", "999", "t")
    assert traza.same_as_babeltrace("out") == traza("print", "-n", "999", "t", text=False).stdout
    assert "User field" not in traza.run(harness.need("babeltrace2"), "out").stderr


GAPS = PLAIN + """
env { tracer_name = "traza"; traza_format = 1; };
stream { packet.context := struct { u64 a[5]; u64 packet_size; u64 pid; u64 tid; };
    event.header := struct { u64 id; u64 timestamp; }; };
event { name = "a:b_begin"; id = 0; model.emf.uri = "traza:scope_begin"; };
event { name = "a:b_end"; id = 1; model.emf.uri = "traza:scope_end"; };
event { name = "a:other"; id = 2; };
"""


@pytest.mark.parametrize("gap", [0, 1])
def test_a_scope_is_not_paired_across_lost_events(traza, tmp_path, gap):
    """Even if nothing is copied from the packet that tells of them."""
    stream = b"".join(struct.pack("<33xB6x5Q", gap * (kind == 2), 640, 7, 7, kind, time)
                      for time, kind in enumerate([0, 2, 1]))
    export(traza, "-e", "a:b", save(tmp_path / "t", GAPS, stream))
    assert [scope["count"] for scope in traza.stats("out")["scopes"]] == [1 - gap]
