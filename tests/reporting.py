"""What the tests of `traza report` share."""

import json
import os

import pytest

REPORTS = ["cpu", "sched", "syscalls", "irq", "io"]
needs_tracing = pytest.mark.skipif(os.geteuid() != 0, reason="only root can trace the kernel")


def report(traza, name, *words, **options):
    """The object of `traza report NAME --json WORDS`."""
    return json.loads(traza("report", name, "--json", *words, **options).stdout)


def rows(table, *keys, **wanted):
    """The values of `keys` in each row that has the `wanted` ones."""
    return [tuple(row[key] for key in keys) for row in table
            if all(row[key] == value for key, value in wanted.items())]


def row(table, **wanted):
    found = [each for each in table if all(each[key] == value for key, value in wanted.items())]
    assert len(found) == 1, (wanted, table)
    return found[0]
