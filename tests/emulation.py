"""Under scripts/cross, keeps the tests that cross.txt names, and deselects the others."""

import fnmatch
import os
from typing import NamedTuple

import harness

WANTED = os.environ.get("TRAZA_CROSS_TESTS")


class Rule(NamedTuple):
    verdict: str
    machines: str
    pattern: str

    def matches(self, name):
        pattern = self.pattern.replace("[", "[[]")
        is_named = harness.MACHINE in self.machines.removeprefix("!").split(",")
        return fnmatch.fnmatchcase(name, pattern + "*") and \
            (self.machines == "*" or is_named != self.machines.startswith("!"))


def read_rules():
    lines = (harness.ROOT / "tests/cross.txt").read_text().splitlines()
    return [Rule(*line.split(None, 2)) for line in lines if line and not line.startswith("#")]


def is_wanted(rules, name):
    verdicts = {rule.verdict for rule in rules if rule.matches(name)}
    return "never" not in verdicts and bool(verdicts & {"quick", WANTED})


def pytest_ignore_collect(collection_path):
    """test_cross.py needs an emulated build. Under one, files with no test to run are not read."""
    name = collection_path.name
    if not name.startswith("test_"):
        return None
    if not WANTED:
        return name == "test_cross.py" and not harness.TRIPLET or None
    return not any(rule.verdict in ("quick", WANTED) and rule.pattern.startswith(name)
                   for rule in read_rules()) or None


def pytest_collection_modifyitems(config, items):
    if not WANTED:
        return
    rules = read_rules()
    others = [item for item in items if not is_wanted(rules, item.nodeid.removeprefix("tests/"))]
    config.hook.pytest_deselected(items=others)
    items[:] = [item for item in items if item not in others]
