"""Random classes and values, read back by Traza and by Babeltrace, before and after an export."""

import pytest
from ctf_random import RandomTrace
from harness import need

SEEDS = range(40)


def known_text(trace):
    return [f"[{time:020}] {name}: {text}" for time, name, _, text in trace.events]


def printed(runner, *words):
    return runner(*words, "--clock-cycles", "--no-delta").stdout.splitlines()


def read_back(traza, folder):
    return [(event["ts"], event["name"], event["fields"]) for event in traza.events(folder)]


@pytest.mark.parametrize("seed", SEEDS)
def test_ctf_1_8(traza, tmp_path, seed):
    trace = RandomTrace(seed, 1)
    trace.save(tmp_path / "source")
    traza("export", "--to", "ctf", "-o", "copy", "source")
    for folder in "source", "copy":
        assert read_back(traza, folder) == [event[:3] for event in trace.events]
        assert printed(traza, "print", folder) == known_text(trace)
        assert printed(traza.run, need("babeltrace2"), folder) == known_text(trace)


def holds(copy, value):
    """Whether `copy` is `value`, but for the optionals that became arrays."""
    if isinstance(value, dict) and isinstance(copy, dict) and copy.keys() == value.keys():
        return all(holds(copy[key], value[key]) for key in value)
    if isinstance(value, list) and isinstance(copy, list) and len(copy) == len(value) \
            and all(map(holds, copy, value)):
        return True
    if isinstance(copy, dict) and list(copy) == ["value"]:  # It needed room for a length.
        return holds(copy["value"], value)
    if isinstance(copy, list) and len(copy) < 2:
        return holds(copy[0], value) if copy else value is None
    return copy == value


@pytest.mark.parametrize("seed", SEEDS)
def test_ctf_2(traza, tmp_path, seed):
    trace = RandomTrace(seed, 2)
    trace.save(tmp_path / "source")
    known = [event[:3] for event in trace.events]
    assert read_back(traza, "source") == known

    traza("export", "--to", "ctf", "-o", "copy", "source")
    for copy, event in zip(read_back(traza, "copy"), known, strict=True):
        assert holds(list(copy), list(event))
    traza.same_as_babeltrace("copy")
