"""Selectors and filters mean the same while recording and while reading, and what Python says."""

import fnmatch
import random

import pytest

PROGRAM = r"""
#include <stdbool.h>
#include <traza.h>

static const char *const texts[] = { "SELECT 1", "select *", "", "INSERT 1" };
static const struct traza_label states[] = { { 0, "IDLE" }, { 1, "BUSY" } };

int main(void)
{
	for (int id = 0; id < 60; id++) {
		int8_t small = (int8_t)(id * 37);
		uint64_t large = id % 3 ? (uint64_t)id : UINT64_MAX - (uint64_t)id;
		uint16_t pair[] = { (uint16_t)(id % 5), (uint16_t)(id % 7) };

		traza_event(db, query, id, small, large, (ratio, id / 4.0 - 5), (odd, (bool)(id % 2)),
			    (sql, texts[id % 4]), TRAZA_ENUM(state, id % 3, states),
			    TRAZA_ARRAY(pair, pair, 1 + id % 2));
	}
	traza_scope(db, commit, (id, 100));
	traza_event_at(TRAZA_WARNING, net, slow, (id, 101));
}
"""


def fields_of(id):
    return dict(id=id, small=(id * 37 + 128) % 256 - 128, large=id if id % 3 else 2**64 - 1 - id,
                ratio=id / 4 - 5, odd=id % 2, sql=["SELECT 1", "select *", "", "INSERT 1"][id % 4],
                state=id % 3, label=["IDLE", "BUSY", None][id % 3],
                pair=[id % 5, id % 7][:1 + id % 2])


def random_number(rng, depth):
    if depth == 0 or rng.random() < 0.5:
        return rng.choice(["id", "small", "odd", "state", "pair[0]", "pair[1]", "3", "-7", "0x10"])
    return f"({random_number(rng, depth - 1)} {rng.choice('+-*')} {random_number(rng, depth - 1)})"


def random_filter(rng, depth):
    """A filter, and the same in Python, where & and | evaluate both sides as a filter does."""
    kind = rng.choice(["&&", "||", "||", "!"] if depth else ["number", "number", "text", "label"])
    if kind == "number":
        left = rng.choice([random_number(rng, 2), "large", "ratio", "id & 6", "id % 4"])
        text = f"{left} {rng.choice(['<', '<=', '==', '!=', '>'])} {random_number(rng, 1)}"
        return text, text
    if kind == "text":
        pattern = rng.choice(["SELECT*", "*1", "", "?????? ?"])
        return f'sql == "{pattern}"', f"matches(sql, '{pattern}')"
    if kind == "label":
        return 'state != "BUSY"', "label != 'BUSY'"
    ours, python = random_filter(rng, depth - 1)
    if kind == "!":
        return f"!({ours})", f"not ({python})"
    other = random_filter(rng, rng.randrange(depth))
    return f"({ours}) {kind} ({other[0]})", f"({python}) {kind[0]} ({other[1]})"


def passes(python, id):
    try:
        return eval(python, {"matches": fnmatch.fnmatchcase}, fields_of(id))
    except IndexError:
        return False


@pytest.fixture(scope="module")
def program(build_once):
    return build_once(PROGRAM)


def select_both_ways(traza, program, *options):
    """The events that recording with the options gives, and those that reading with them does."""
    if not (traza.folder / "all").exists():
        traza("record", "-o", "all", "--", program)
    traza("record", "--force", "-o", "some", *options, "--", program)
    return traza.events("some"), traza.events("all", *options)


def test_random_filters_agree_with_python(traza, program):
    rng = random.Random(1)
    sizes = set()
    for _ in range(60):
        ours, python = random_filter(rng, rng.randrange(4))
        expected = [id for id in range(60) if passes(python, id)]
        sizes.add(len(expected))
        for events in select_both_ways(traza, program, "-e", "db:query", "--filter", ours):
            assert [event["fields"]["id"] for event in events] == expected, ours
    assert len(sizes) > 15


@pytest.mark.parametrize("options, names", [
    (["-x", "db:query"], "db:commit_begin net:slow db:commit_end"),
    (["-e", "db:commit"], "db:commit_begin db:commit_end"),
    (["-x", "db:commit,db:query", "-e", "*"], "net:slow"),
    (["-e", "db:query", "--filter", "id == 3", "-e", "net:*"], "db:query net:slow"),
    (["-x", "db:commit", "-x", "db:*", "--filter", "id > 0"], "db:query net:slow"),
    (["--filter", '$level <= "warning" && $comm == "app" && $pid == $tid'], "net:slow"),
    (["--filter", '$name == "net:*" || id == 5'], "db:query net:slow"),
])
def test_options_select_the_same_both_ways(traza, program, options, names):
    for events in select_both_ways(traza, program, *options):
        assert [event["name"] for event in events] == names.split()


@pytest.mark.parametrize("options, warning", [
    (["-e", "db:qeury"], "no event matches 'db:qeury'; the nearest is 'db:query'"),
    (["--filter", "smal > 1"], "no event has a field 'smal'; the nearest is 'small'"),
])
def test_what_matches_nothing_gets_a_warning(traza, program, options, warning):
    assert warning in traza("record", "-o", "some", *options, "--", program).stderr
    traza("record", "-o", "all", "--", program)
    assert warning in traza("print", "all", *options).stderr


def test_a_wrong_filter_is_pointed_at_and_leaves_nothing(traza, tmp_path):
    result = traza("record", "--filter", "rows = 1", "--", "touch", "ran", status=2)
    assert result.stderr.endswith("\n  rows = 1\n       ^\n")
    assert list(tmp_path.iterdir()) == list(traza.runtime.iterdir()) == []
