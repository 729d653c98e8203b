"""What the tests of `traza locks` share."""

import json
import re
import tempfile
from pathlib import Path

import pytest

import harness

SOURCES = harness.ROOT / "tests/programs/contending"
FLAGS = ("-g", "-D_GNU_SOURCE", "-fomit-frame-pointer")


def line_of(name, source="scenes.c"):
    """The number of the line that ends in a comment "line: NAME"."""
    lines = (SOURCES / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if re.search(rf"line: {name}\b", line))


def report(traza, *words, **options):
    """The object of `traza locks --json WORDS`."""
    return json.loads(traza("locks", "--json", *words, **options).stdout)


def by_name(result):
    return {lock["name"]: lock for lock in result["locks"]}


def waited(stderr):
    """The total wait that the program measured."""
    return int(re.search(r"^waited (\d+)$", stderr, re.M)[1])


@pytest.fixture(scope="session")
def scenes(build_once):
    return build_once(SOURCES / "scenes.c", link=None, flags=FLAGS)


@pytest.fixture(scope="session")
def contention(scenes, tmp_path_factory):
    """A trace of the scene "contention", and the wait that it measured. Do not write in it."""
    folder = tmp_path_factory.mktemp("contention")
    with tempfile.TemporaryDirectory(prefix="traza-test-", dir="/dev/shm") as runtime:
        done = harness.Traza(folder, Path(runtime))(
            "record", "--locks", "-o", "trace", "--", scenes, "contention")
    return folder / "trace", waited(done.stderr)
