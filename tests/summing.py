"""What the tests of summing in the kernel share."""

import json
import os
import time
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT


@pytest.fixture(scope="session")
def summed(build_once):
    """programs/summed.c. It is static, so that its system calls are the same in every run."""
    if os.geteuid() != 0:
        pytest.skip("loading BPF takes root")
    return build_once(ROOT / "tests/programs/summed.c", name="summed", link=None,
                      flags=["-static"])


@pytest.fixture
def ask(traza):
    """ask("count", EVENT, ..., run=[CMD...]) is the answer, with CMD's own output as "output"."""
    def answer(*words, run):
        result = traza(*words, "--way", "bpf", "--json", "-o", "answer", "--force", "--", *run)
        return {**json.loads((traza.folder / "answer").read_text()), "output": result.stdout}
    return answer


def counts(answer):
    """{key: count}, where a key of one term is that term."""
    return {group["key"][0] if len(group["key"]) == 1 else tuple(group["key"]): group["count"]
            for group in answer["groups"]}


def watch(traza, *words):
    """Starts traza, and returns once it is counting."""
    process = traza.start(*words, "--way", "bpf", "--json", "--interval", "20ms")
    assert process.stdout.readline(), process.stderr.read()
    return process


def last_answer(process):
    answer = json.loads(process.stdout.readlines()[-1])
    assert process.wait(TIMEOUT) == 0 and answer["final"]
    return answer


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def bpf_objects(pid):
    """The programs and maps that a process holds, as bpftool names them."""
    kinds = {"prog_id:": "prog", "map_id:": "map"}
    return {(kinds[words[0]], words[1]) for file in Path(f"/proc/{pid}/fdinfo").iterdir()
            for words in map(str.split, file.read_text().splitlines())
            if words and words[0] in kinds}
