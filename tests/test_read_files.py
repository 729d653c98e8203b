"""Traces as people have them: archived, moved, rotated, and with other files around them."""

import os
import resource
import shutil
import signal
import struct
import tarfile
import time
import zipfile

import pytest

import handmade
import harness
from handmade import numbers, packets

ALL = list(range(0, 300_000, 1000))


@pytest.fixture
def trace(tmp_path):
    return handmade.ticks(tmp_path / "my träce/user")


def assert_clean(traza, *words, expected=ALL, **options):
    result = traza("print", *words, **options)
    assert (numbers(result.stdout), result.stderr) == (expected, "")
    if "stdin" not in options:
        assert traza.stats(*words, **options)["events"] == len(expected)


@pytest.mark.parametrize("path", ["my träce/user", "my träce/user/", "my träce/user/metadata",
                                  "my träce", "."])
def test_any_path_that_leads_to_the_trace(traza, trace, path):
    assert_clean(traza, path)


def test_metadata_named_from_inside_the_folder(traza, trace):
    assert_clean(traza, "metadata", cwd=trace)


def test_a_trace_named_twice_or_linked_in_a_circle_is_read_once(traza, trace):
    (trace.parent / "loop").symlink_to("..")
    (trace.parent / "alias").symlink_to("user")
    assert_clean(traza, trace, trace.parent, trace / "metadata")


@pytest.mark.parametrize("name", ["t.tar", "t.tar.gz", "t.tar.xz", "t.tar.bz2", "t.tar.zst"])
def test_tar_archives(traza, trace, name):
    if name.endswith("zst"):
        harness.need("zstd")
    traza.run("tar", "-caf", name, "my träce")
    shutil.rmtree(trace)
    assert_clean(traza, name, env={"LC_ALL": "C"})


def test_zip_from_a_mac(traza, trace, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in trace.iterdir():
            archive.write(file, f"träce/{file.name}")
            archive.writestr(f"__MACOSX/träce/._{file.name}", b"\0\5\26\7 resource fork")
        archive.writestr("träce/.DS_Store", b"\0\0\0\1Bud1")
    assert_clean(traza, "t.zip")


def test_archive_on_standard_input(traza, trace, tmp_path):
    traza.run("tar", "-czf", "t.tgz", "-C", trace, ".")
    with open(tmp_path / "t.tgz") as archive:
        assert_clean(traza, "-", stdin=archive)


def test_paths_in_an_archive_are_never_written(traza, trace, tmp_path):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    with tarfile.open(tmp_path / "t.tar", "w") as archive:
        for file in trace.iterdir():
            for folder in ("../escaped", tmp_path / "absolute"):
                member = archive.gettarinfo(file)
                member.name = f"{folder}/{file.name}"
                with open(file, "rb") as content:
                    archive.addfile(member, content)
    before = sorted(tmp_path.rglob("*"))
    assert_clean(traza, "t.tar", env={"TMPDIR": str(temporary)})
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_unpacked_outlives_a_kill(traza, tmp_path):
    handmade.ticks(tmp_path / "t", count=30_000)
    traza.run("tar", "-cf", "t.tar", "t")
    (tmp_path / "temporary").mkdir()
    reader = traza.start("print", "t.tar", env={"TMPDIR": str(tmp_path / "temporary")})
    assert reader.stdout.readline()
    reader.send_signal(signal.SIGKILL)
    assert reader.wait() == -signal.SIGKILL
    assert not list((tmp_path / "temporary").iterdir())


def test_archive_cut_short_gives_what_it_has(traza, trace, tmp_path):
    traza.run("tar", "-cf", "t.tar", "-C", trace, "metadata", "chan_0", "chan_1", "chan_2")
    with tarfile.open(tmp_path / "t.tar") as archive:
        cut = archive.getmember("chan_2").offset - 100
    os.truncate(tmp_path / "t.tar", cut)
    result = traza("print", "t.tar", status=3)
    assert numbers(result.stdout) == [n for n in ALL if n // 1000 % 3 != 2]
    assert "t.tar: the archive cannot be read to its end" in result.stderr


@pytest.mark.parametrize("name, content", [
    ("notes.txt", b"slow on Tuesday\n"), ("TODO", b"x"), ("what I saw", b"some notes"),
    (".DS_Store", b"\0\0\0\1Bud1"), ("._chan_0", b"\0\5\26\7"), ("Thumbs.db", bytes(range(256))),
    ("core", b"\x7fELF" + bytes(999)), ("empty", b""), ("metadata~", "metadata"),
    ("metadata.orig", "metadata"), ("#metadata#", "metadata"), ("chan_0.bak", "chan_0"),
    ("chan_0 (copy)", "chan_0"), ("chan_1:Zone.Identifier", b"[ZoneTransfer]"),
])
def test_stray_file(traza, trace, name, content):
    (trace / name).write_bytes((trace / content).read_bytes() if isinstance(content, str)
                               else content)
    assert_clean(traza, trace)


def test_pipes_and_folders_beside_the_streams(traza, trace):
    os.mkfifo(trace / "pipe")
    (trace / "folder").mkdir()
    (trace / "dangling").symlink_to("nowhere")
    assert_clean(traza, trace)


@pytest.mark.parametrize("change", [lambda text: b"\xef\xbb\xbf" + text,
                                    lambda text: text.replace(b"\n", b"\r\n")], ids=["BOM", "CRLF"])
def test_metadata_saved_on_windows(traza, trace, change):
    (trace / "metadata").write_bytes(change((trace / "metadata").read_bytes()))
    assert_clean(traza, trace.parent)


def test_reading_changes_nothing_in_a_read_only_folder(traza, trace):
    before = {file: file.stat().st_mtime_ns for file in (trace, *trace.iterdir())}
    for file in before:
        file.chmod(0o555)
    assert_clean(traza, trace)
    assert {file: file.stat().st_mtime_ns for file in (trace, *trace.iterdir())} == before


def index_of(content, shift=0):
    entries, offset = b"", 0
    for packet in content:
        entries += struct.pack(">7Q", offset + shift, len(packet) * 8, len(packet) * 8, 0, 0, 0, 0)
        offset += len(packet)
    return struct.pack(">4I", 0xC1F1DCC1, 1, 0, 56) + entries


@pytest.mark.parametrize("index", [
    index_of, lambda content: index_of(content[:40]), lambda content: index_of(content * 2),
    lambda content: index_of(content, shift=3), lambda content: index_of(content)[:-9],
    lambda content: b"", lambda content: index_of([]) + b"\xff" * 560,
], ids=["right", "short", "long", "shifted", "torn", "empty", "junk"])
def test_seeking_is_right_whatever_the_index_says(traza, tmp_path, index):
    content = packets(range(20_000), 50)
    trace = handmade.write(tmp_path / "t", {"chan_0": content})
    (trace / "index").mkdir()
    (trace / "index/chan_0.idx").write_bytes(index(content))
    for begin in (1, 4_999, 5_000, 13_377, 19_999):
        assert_clean(traza, trace, "--begin", f"+{begin}ns", "--end", f"+{begin + 60}ns",
                     expected=list(range(begin, min(begin + 61, 20_000))))


def test_more_streams_than_descriptors(traza, tmp_path):
    trace = handmade.ticks(tmp_path / "t", count=15_000, streams=5_000, size=2, step=1)
    assert_clean(traza, trace, expected=list(range(15_000)),
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))


def test_rotated_files_and_overlapping_chunks_make_one_stream(traza, tmp_path):
    content = packets(ALL, 10)
    handmade.write(tmp_path / "t/chunk-9", {"chan_0_1": content[:5], "chan_0_0": content[5:12]})
    handmade.write(tmp_path / "t/chunk-10", {"chan_0_0": content[8:]})
    assert_clean(traza, "t")
    assert_clean(traza, "t", "--begin", "+95us", expected=ALL[95:])
    assert traza.stats("t")["lost_packets"] == 0


def test_no_operand_means_the_newest_recording(traza, tmp_path):
    assert "traza record" in traza("print", status=1).stderr
    names = ["trace-20251231-235959", "trace-20260101-000000", "trace-20260101-000000-2",
             "trace-20260101-000000-10"]
    for count, name in reversed(list(enumerate(names, 1))):
        handmade.ticks(tmp_path / name / "user", count=count, streams=1)
        time.sleep(0.002)
    handmade.ticks(tmp_path / "trace-20260101-000000-10-snapshot-1/user")
    (tmp_path / "trace-20270101-000000").write_text("a file")
    assert traza.stats()["events"] == 4


@pytest.mark.parametrize("name, content, words", [
    ("perf.data", b"PERFILE2" + bytes(99), "perf data convert -i perf.data --to-ctf"),
    ("trace.dat", b"\x17\x08Dtracing6\0", "trace-cmd"),
    ("app", b"\x7fELF" + bytes(99), "traza record -- app"),
    ("chan_0", packets([1], 1)[0], "name the folder"),
    ("copy.tsdl", handmade.metadata().encode(), "put it beside the streams"),
    ("notes.txt", b"nothing to see here\n" * 99, "is not a CTF trace"),
    ("empty", b"", "is empty"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_trace_is_named(traza, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in traza("print", name, status=1).stderr


def test_folders_that_are_no_trace(traza, trace, tmp_path):
    assert "No such file" in traza("print", "absent", status=1).stderr
    (trace / "metadata").unlink()
    assert "but not the file `metadata`" in traza("print", trace, status=1).stderr
    (tmp_path / "perf.data").write_bytes(b"PERFILE2")
    assert "perf data convert" in traza("print", ".", status=1).stderr


def test_bad_metadata_gets_its_file_and_line(traza, trace, tmp_path):
    text = (trace / "metadata").read_text()
    line = text[:text.index("u64 _n;")].count("\n") + 1
    (trace / "metadata").write_text(text.replace("u64 _n;", "u65 _n;"))
    assert f"user/metadata:{line}: " in traza("print", trace, status=1).stderr
    good = handmade.ticks(tmp_path / "my träce/other")
    result = traza("print", good.parent, status=3)
    assert numbers(result.stdout) == ALL and f"user/metadata:{line}: " in result.stderr


def as_tar(folder):
    with tarfile.open(folder.with_suffix(".tar"), "w") as archive:
        archive.add(folder, "./in/" + folder.name)
    return folder.with_suffix(".tar")


def test_links_in_an_archive_are_followed(traza, trace):
    (trace.parent / "store").mkdir()
    for name in ("chan_1", "metadata"):
        (trace / name).rename(trace.parent / f"store/{name}-1")
        (trace.parent / f"store/{name}-2").symlink_to(f"./{name}-1")
        (trace / name).symlink_to(f"../store/{name}-2")
    os.link(trace / "chan_2", trace.parent / "store/first")
    assert_clean(traza, as_tar(trace.parent))


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("how, cause", [("gz", "compressed"), ("../gone", "link"),
                                        ("chan_1", "link")])
def test_a_stream_that_is_there_by_name_only_is_damage(traza, trace, archived, how, cause):
    (trace / "latest").symlink_to("gone")
    for stray in ("chan_0.gz", "syslog.1.gz"):
        (trace / stray).write_bytes(b"\x1f\x8b")
    if how == "gz":
        traza.run(harness.need("gzip"), trace / "chan_1")
    else:
        (trace / "chan_1").unlink()
        (trace / "chan_1").symlink_to(how)
    result = traza("print", as_tar(trace) if archived else trace, status=3)
    assert len(numbers(result.stdout)) == 200
    assert result.stderr.count("\n") == 1 and "chan_1" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("name", ["channel0_0", "capture.log"])
def test_strays_beside_a_stream_with_no_packets(traza, tmp_path, name):
    trace = handmade.write_packetless(tmp_path / "t", handmade.packetless(ALL), name)
    (trace / "notes.txt").write_text("taken on the second board\n")
    if name == "channel0_0":
        (trace / "howto").write_text("west build -b qemu_x86\n")
        shutil.copy(traza.path, trace / "zephyr.elf")
    assert_clean(traza, trace)


def test_many_overlapping_files_of_one_stream(traza, tmp_path):
    streams = {f"chan_{at}": [handmade.packet([handmade.tick(n * 1000)], number=n)
                              for n in range(at, 300, 37)] for at in range(37)}
    assert_clean(traza, handmade.write(tmp_path / "t", streams))
