"""What the tests of `traza latency` and `traza count` share."""

import json
import math
import re
import subprocess

import pytest

import harness

SAMPLE = re.compile(r'([a-z_]+)\{((?:[a-z]\w*="(?:[^"\\\n]|\\[\\"n])*",?)*)\} (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


@pytest.fixture(scope="session")
def planted(build_once):
    """tests/programs/planted.c, linked statically with libtraza so that the guest can run it."""
    return build_once(harness.ROOT / "tests/programs/planted.c", name="planted", link="static")


class Service:
    """planted, serving."""

    def __init__(self, traza, program):
        self.process = traza.start_program(program, "serve", stdin=subprocess.PIPE)
        assert self.process.stdout.readline() == "ready\n"

    def work(self):
        print(file=self.process.stdin, flush=True)
        while self.process.stdout.readline() != "done\n":
            pass


def ask(traza, command, *words, **options):
    """The last object that `traza COMMAND --json WORDS` prints."""
    return json.loads(traza(command, "--json", *words, **options).stdout.splitlines()[-1])


def groups(answer, member="count"):
    """The member of each group, by its key, which is a tuple unless it is one value."""
    return {(group["key"][0] if len(group["key"]) == 1 else tuple(group["key"])): group[member]
            for group in answer["groups"]}


def rank(values, percent):
    """The least of `values` that `percent` of them are at or below."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100), 1) - 1]


def check_durations(figures, lows, highs=None):
    """Asserts `figures` against the true durations, or against bounds on each."""
    exact, highs = highs is None, highs or lows
    assert figures["count"] == len(lows) == sum(bucket["count"] for bucket in figures["buckets"])
    if exact:
        assert (figures["min_ns"], figures["max_ns"], figures["total_ns"]) == (
            min(lows, default=0), max(lows, default=0), sum(lows))
    if not lows:
        return
    for key, percent in [("min", 0), ("p50", 50), ("p90", 90), ("p99", 99), ("max", 100)]:
        assert rank(lows, percent) * 0.99 <= figures[f"{key}_ns"] <= rank(highs, percent) * 1.01
    assert sum(lows) * 0.99 - len(lows) <= figures["mean_ns"] * len(lows) <= sum(highs) * 1.01


def read_exposition(path):
    """Checks a file against Prometheus's text format, and gives its (name, labels, value)s."""
    text = path.read_bytes().decode()
    assert text.endswith("\n")
    families, samples, buckets = {}, [], {}
    for line in text[:-1].split("\n"):
        if line.startswith("# TYPE "):
            name, kind = line.split()[2:]
            assert name not in families and kind in ("counter", "gauge", "histogram")
            families[name] = kind
        elif not line.startswith("# HELP "):
            name, labels, value = SAMPLE.fullmatch(line).groups()
            family = list(families)[-1]
            assert name == family or (families[family] == "histogram" and name in (
                f"{family}_bucket", f"{family}_sum", f"{family}_count"))
            pairs = [(key, re.sub(r"\\(.)", lambda match: match[1].replace("n", "\n"), value))
                     for key, value in LABEL.findall(labels)]
            labels = dict(pairs)
            assert len(labels) == len(pairs)
            assert not any(sample[:2] == (name, labels) for sample in samples)
            samples.append((name, labels, float(value)))
            series = buckets.setdefault(repr([pair for pair in pairs if pair[0] != "le"]), [])
            if name.endswith("_bucket"):
                assert not series or (series[-1][0] < float(labels["le"])
                                      and series[-1][1] <= float(value))
                series.append((float(labels["le"]), float(value)))
            elif name.endswith("_count"):
                assert series[-1] == (math.inf, float(value))
    return samples
