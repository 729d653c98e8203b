"""The stand-in under C++, beside Traza's own events, and with arguments that could hurt."""

import json
import random
import shutil
from collections import Counter

import pytest

import harness

SOURCES = harness.ROOT / "tests/programs/lttng"


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """It is not position-independent, so its provider needs no relocation."""
    folder = tmp_path_factory.mktemp("awkward")
    harness.run([harness.need("lttng-gen-tp"), SOURCES / "awkward.tp", "-o", "awkward.h"],
                cwd=folder)
    return harness.compile_program(
        folder, SOURCES / "awkward.cpp",
        flags=[f"-I{folder}", "-w", "-O1", "-fno-pie", "-no-pie", "-llttng-ust", "-ldl"])


def fields(traza, trace="trace"):
    return [event["fields"] for event in traza.events(trace)]


@pytest.mark.parametrize("options", [[], ["--filter", 'secret == 1 && text == "bb*"']])
def test_a_temporary_is_read_while_it_lasts(traza, awkward, options):
    traza("record", "-o", "trace", *options, "--", awkward, "temporary")
    assert fields(traza) == [{"_text_length": 40, "text": "b" * 40}]


def test_a_negative_length_reads_nothing(traza, awkward):
    result = traza("record", "-o", "trace", "--filter", "count == -1", "--", awkward, "failed")
    assert "2 events were cut" in result.stderr
    assert fields(traza) == [{"_bytes_length": 0, "bytes": [], "count": -1},
                             {"_words_length": 0, "words": []}]


def test_an_integer_of_128_bits_does_not_abort(traza, awkward):
    assert "without its fields" in traza("record", "-o", "trace", "--", awkward, "wide").stderr
    assert fields(traza) == [{}]


def test_a_signal_handler_may_interrupt_a_probe(traza, awkward):
    counts = traza("record", "-o", "trace", "--", awkward, "interrupted").stdout.split()
    for name, count in zip(("loop", "handler"), map(int, counts)):
        assert traza.stats("trace", "--filter", f'name == "{name}"')["events"] == count


def test_both_kinds_keep_their_order_in_a_snapshot(traza, awkward):
    traza("record", "-o", "trace", "--snapshot-on", "awkward:plain", "--filter", "n == 500", "--",
          awkward, "both")
    names = ["own:before", "awkward:plain", "own:after"]
    assert [(event["name"], event["fields"]["n"]) for event in traza.events("trace-snapshot-1")] \
        == [(name, n) for n in range(501) for name in names][:-1]
    traza.same_as_babeltrace("trace")


def test_both_kinds_are_recovered(traza, awkward):
    traza("record", "-o", "trace", "--", awkward, "both", "kill-recorder", "both", status=-9)
    traza("recover")
    assert Counter(event["name"] for event in traza.events("trace")) \
        == {"own:before": 2000, "awkward:plain": 2000, "own:after": 2000}


@pytest.mark.parametrize("key", [[], ["--key", "n"]])
def test_one_kind_pairs_with_the_other(traza, awkward, key):
    answer = json.loads(traza("latency", "own:before", "awkward:plain", *key, "--json", "--",
                              awkward, "both").stdout)
    assert answer["count"] == 1000


def test_list_finds_a_provider_among_constants(traza, awkward):
    events = json.loads(traza("list", "--json", awkward).stdout)["events"]
    assert {event["name"]: [field["name"] for field in event["fields"]] for event in events
            }["awkward:named"] == ["n", "name"]


def test_list_survives_damaged_providers(traza, awkward):
    dice = random.Random(1)
    whole = awkward.read_bytes()
    middle = whole.index(b"got_hiding\0")
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(30):
            damaged[middle + dice.randrange(-1000, 5000)] = dice.choice([0, 1, 8, 27, 128, 255])
        (traza.folder / "damaged").write_bytes(damaged)
        result = traza("list", "damaged", status=None)
        assert result.returncode in (0, 1) and "\x1b" not in result.stdout + result.stderr


def test_an_installation_can_be_moved(traza, awkward):
    shutil.copytree(harness.BUILD / "src/standin", traza.folder / "a place/lib/traza/standin",
                    ignore=shutil.ignore_patterns("*.p"))
    (traza.folder / "a place/bin").mkdir()
    moved = shutil.copy(harness.TRAZA, traza.folder / "a place/bin")
    traza.run(moved, "record", "-o", "trace", "--", awkward, "temporary")
    assert len(fields(traza)) == 1
    assert "a place/lib/traza/standin/libtraza-standin.so" \
        in traza.run(moved, "run", "--", "ldd", awkward).stdout
