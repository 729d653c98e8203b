"""Metadata as people have it, and as it goes wrong. tests/unit/test_metadata.c has each message."""

import pytest
from ctf_random import packetise
from ctf_samples import BEYOND, BEYOND_STREAM, GRAMMAR, GRAMMAR_STREAM, save

SAMPLES = {1: (GRAMMAR.encode(), GRAMMAR_STREAM), 2: (BEYOND.encode(), BEYOND_STREAM)}


def test_the_corners_of_the_grammar(traza, tmp_path):
    assert traza("print", save(tmp_path / "t", *SAMPLES[1])).stdout == (
        "grammar: { sizes = { n = 2 } }, { wide = 258, address = 0x1234, "
        "two = [ [0] = 1, [1] = 2 ], cells = [ [0] = [ [0] = 3 ], [1] = [ [0] = 4 ] ], "
        'tag = ( "_low" : container = 5 ), chosen = { "hi" }, _at = { x = 7, y = 8 }, '
        'outer = [ [0] = 9, [1] = 10 ], word = "ok" }\n')


FRAMINGS = {
    "byte order mark": lambda text, _: b"\xef\xbb\xbf" + text,
    "CR LF": lambda text, _: text.replace(b"\n", b"\r\n"),
    "final NUL": lambda text, _: text + b"\0",
    "little-endian packets": lambda text, version: packetise(text, version, "le", 7),
    "big-endian packets": lambda text, version: packetise(text, version, "be", 4096),
    "line feed after packets": lambda text, version: packetise(text, version, "le", 99) + b"\n",
    "zeros after packets": lambda text, version: packetise(text, version, "le", 99) + bytes(512),
    "no last padding": lambda text, version: packetise(text, version, "le", 99)[:-2],
}


@pytest.mark.parametrize("version", SAMPLES)
@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_changes_nothing(traza, tmp_path, version, framing):
    text, stream = SAMPLES[version]
    clean = traza.events(save(tmp_path / "clean", text, stream))
    assert len(clean) == 1
    assert traza.events(save(tmp_path / "t", FRAMINGS[framing](text, version), stream)) == clean


def patched(data, at, value):
    return data[:at] + bytes([value]) + data[at + 1:]


PACKETS = packetise(GRAMMAR.encode(), 1, "le", 60)  # Each has 100 bytes.


@pytest.mark.parametrize("metadata, message", [
    (GRAMMAR[:GRAMMAR.index("pair two")], "t/metadata:21: the file is cut short: expected a type"),
    (GRAMMAR.replace("u8 wide", "u9 wide"), "t/metadata:19: type 'u9' is not declared"),
    (BEYOND[:-9], f"fragment 3 at byte {BEYOND.rindex(chr(0x1E))}: the fragment is cut short"),
    (PACKETS[:20], "t/metadata: the file is cut short in its first packet header"),
    (PACKETS[:250], "t/metadata: packet at byte 200: the file is cut short in its text"),
    (patched(PACKETS, 100, 0), "packet at byte 100: it does not start with the magic number"),
    (patched(PACKETS, 104, 1), "packet at byte 100: its UUID is not the first packet's"),
    (patched(PACKETS, 124, 1), "packet at byte 100: its sizes are not whole bytes"),
    (patched(PACKETS, 125, 9), "packet at byte 100: its content size is above its total size"),
    (patched(PACKETS, 132, 1), "packet at byte 100: it is compressed"),
    (patched(PACKETS, 36, 7), "packet at byte 0: its version is neither 1.8 nor 2.0"),
], ids=lambda value: "" if len(value) > 80 or isinstance(value, bytes) else None)
def test_bad_metadata_is_named(traza, tmp_path, metadata, message):
    save(tmp_path / "t", metadata, GRAMMAR_STREAM)
    result = traza("print", "t", status=1)
    assert message in result.stderr and result.stdout == ""


def test_metadata_above_the_limit_is_refused(traza, tmp_path):
    with open(save(tmp_path / "t", GRAMMAR) / "metadata", "ab") as file:
        file.truncate(257 << 20)
    assert "256 MiB" in traza("print", "t", status=1).stderr
