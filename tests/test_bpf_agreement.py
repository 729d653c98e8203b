"""Summing in the kernel gives what a trace of the same work gives."""

import json
import random
import tempfile
from pathlib import Path

import pytest

from harness import Traza
from summing import counts

LSEEK, READAHEAD, FACCESSAT = (f"kernel:syscall_entry_{name}"
                               for name in ("lseek", "readahead", "faccessat"))
# What does not depend on time.
KEYS = ["count", "sum", "min", "max", "p50", "buckets", "unmatched", "overflow"]


@pytest.fixture(scope="module")
def trace(summed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variety")
    with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime:
        Traza(folder, Path(runtime))("record", "-o", "trace", "-e", "kernel:syscall_*", "--",
                                     summed, "variety")
    return folder / "trace"


def essence(answer):
    timed = "max_ns" in answer

    def pick(part):
        return {key: pytest.approx(part[key]) if key == "sum" else part[key] for key in KEYS
                if key in part and not (timed and key == "buckets")}
    return pick(answer), {tuple(group["key"]): pick(group) for group in answer.get("groups", [])}


@pytest.fixture
def agree(traza, ask, summed, trace):
    def compare(*words):
        ours = ask(*words, run=[summed, "variety"])
        assert essence(ours) == essence(json.loads(traza(*words, "--json", trace).stdout)), words
        return ours
    return compare


@pytest.mark.parametrize("words", [
    ["count", LSEEK, "--by", "fd,whence", "--sum", "offset", "--hist", "offset"],
    ["count", READAHEAD, "--sum", "count", "--hist", "count"],
    ["count", READAHEAD, "--by", "$comm,fd", "--hist", "fd"],
    ["count", "kernel:syscall_entry_*", "--by", "$name,fd", "--sum", "mode"],
    ["latency", "syscall:*", "-x", "kernel:*_mmap", "--by", "$name"],
    ["count", "kernel:syscall_e*_lseek", "--by", "ret", "--filter", '$name == "*exit*"'],
    ["latency", "syscall:lseek", "--by", "whence,ret", "--filter", "offset < 0 && ret == -9"],
    ["latency", "syscall:*a*", "--by", "$name", "--filter", "fd != 3"],
    ["latency", LSEEK, READAHEAD, "--by", "end:fd"],
    ["latency", LSEEK, READAHEAD, "--key", "offset", "--filter-end", "fd < -2"],
    ["latency", FACCESSAT, FACCESSAT, "--key", "mode", "--by", "mode"],
], ids=" ".join)
def test_questions(agree, words):
    assert agree(*words)["count"] > 0


def test_file_names_even_one_that_is_not_in_memory(agree):
    found = counts(agree("count", FACCESSAT, "--by", "filename"))
    assert (found["cold"], found["abab"], found["x" * 127]) == (1, 4, 11)
    answer = agree("latency", "syscall:faccessat", "--filter", 'filename == "c*"')
    assert [case["fields"]["filename"] for case in answer["worst"]] == ["cold"]


@pytest.mark.parametrize("expression", [
    'filename == "a*b"', r'filename == "a\*b" || filename == "a\?" || filename == "a\\"',
    'filename == "?" || filename == "a?b"', 'filename != "*ab"', 'filename == "*x.log"',
    'filename == "*/*/*.l?g**"', '!filename || mode > 8 && filename', '$comm == "su*d" && mode',
])
def test_globs(agree, expression):
    assert 0 < agree("count", FACCESSAT, "--filter", expression, "--by", "mode")["count"] < 67


def random_expression(chance, depth):
    if depth == 0 or chance.random() < 0.15:
        return chance.choice(["fd", "fd", "offset", "count"] if chance.random() < 0.7 else
                             ["0", "1", "2", "7", "63", "64", "-1", "-7", "0xffffffffffffffff"])
    if chance.random() < 0.15:
        return f"{chance.choice('!-~')}({random_expression(chance, depth - 1)})"
    operator = chance.choice("+ - * / / % % << >> >> & & | ^ == != < <= > >= && ||".split())
    return f"({random_expression(chance, depth - 1)} {operator} " \
           f"{random_expression(chance, depth - 1)})"


def test_a_random_filter_gives_the_same_events_or_is_declined(traza, summed, trace):
    chance = random.Random(7)
    telling = 0
    for _ in range(80):
        expression = f"{random_expression(chance, 2)} {chance.choice(['<', '>', '==', '!='])} " \
                     f"{random_expression(chance, 1)}"
        words = ["count", READAHEAD, "--by", "fd,offset", "--json", "--filter", expression]
        ours = traza(*words, "--way", "bpf", "--", summed, "variety", status=None)
        if "BPF cannot run the filter" in ours.stderr:
            continue
        found = counts(json.loads(ours.stdout))
        assert found == counts(json.loads(traza(*words, trace).stdout)), expression
        telling += 0 < len(found) < 153
    assert telling >= 15
