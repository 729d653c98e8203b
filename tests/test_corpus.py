"""Reads every case of the shared corpus, and compares the outcome with the recorded answer."""

import csv
import hashlib
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness

# Invalid by their source's verdict, but read on purpose.
READ_ON_PURPOSE = {
    "yactfr/ctf1-meta-fail-clk-type-wrong-offset-attr-1":
        "its clock offset is negative, which lttng-modules can write: it prints a signed one",
}

# Babeltrace mishandles these, so the corpus has no text for them. The values are their source's.
EXPECTED_FIELDS = {
    "actf/CTF2-PMETA-1.0-le": [
        {"32-bit lil endian": 3735928559, "32-bit big endian": -559038737}],
    "actf/ev_rec_common_ctxt": [{"ID0 8-bit lil endian": 133}],
    "actf/ev_rec_hdr": [{"ID8 8-bit lil endian": 0x85}, {"ID 5 32-bit lil endian": 0xdeadbeef}],
    "actf/ev_spec_ctxt": [{"5-bit lil endian": 16}],
    "actf/variant_spec_ctxt_selector": [{"my variant": -5}, {"my variant": 0xdeadbeef}],
    "babeltrace-field/ctf2-pass-optional-nested-leaf-enabled": [
        {"root": {"outer_sel": True, "inner_sel": True, "outer_opt": 42}}],
}


@pytest.fixture(scope="module")
def cases(corpus):
    with open(harness.SHARED / "corpus/expected.tsv", newline="") as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def check_all(check, cases):
    """Runs `check` on every core, and fails with all that it has to say."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = [f"{case['case']}: {fault}"
                  for case, fault in zip(cases, pool.map(check, cases)) if fault]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_readable_cases_give_the_expected_text_and_count(traza, corpus, cases):
    def check(case):
        trace = corpus / case["case"]
        text = traza("print", "--clock-gmt", trace, text=False, status=None)
        if text.returncode != 0:
            return f"status {text.returncode}: {text.stderr.decode(errors='replace')}"
        if case["sha256"] == "-":
            if [event["fields"] for event in traza.events(trace)] != EXPECTED_FIELDS[case["case"]]:
                return "other values"
        elif hashlib.sha256(text.stdout).hexdigest() != case["sha256"]:
            return "other text"
        count = traza.stats(trace)["events"]
        return count != int(case["events"]) and f"{count} events, not {case['events']}"

    readable = [case for case in cases if case["verdict"] == "read"]
    assert len(readable) >= 706
    check_all(check, readable)


def test_invalid_cases_are_refused_with_a_reason(traza, corpus, cases):
    def check(case):
        expected = (0,) if case["case"] in READ_ON_PURPOSE else (1, 3)
        for command in ("print", "stats"):
            result = traza(command, corpus / case["case"], status=None, timeout=10)
            if result.returncode not in expected:
                return f"{command} ended with {result.returncode}"
            if result.returncode and case["case"] not in result.stderr:
                return f"{command} names no file: {result.stderr}"

    invalid = [case for case in cases if case["verdict"] == "refuse"]
    assert len(invalid) >= 443 and len(READ_ON_PURPOSE) <= 20
    check_all(check, invalid)


def test_json_and_csv_of_readable_cases_are_well_formed(traza, corpus, cases):
    def refuse_constant(name):
        raise ValueError(f"{name} is not JSON")

    def check(case):
        trace, count = corpus / case["case"], min(int(case["events"]), 300)
        lines = traza("print", "--json", "-n", count, trace, text=False).stdout.splitlines()
        events = [json.loads(line.decode(), parse_constant=refuse_constant) for line in lines]
        sheet = traza("print", "--format=csv", "-n", count, trace, text=False).stdout.decode()
        heading, *rows = csv.reader(io.StringIO(sheet, newline=""), strict=True)
        if len(events) != count or [len(row) for row in rows] != [len(heading)] * count:
            return f"{len(events)} objects and {len(rows)} rows, not {count} whole ones"

    csv.field_size_limit(1 << 30)
    check_all(check, [case for case in cases if case["events"] not in ("-", "0")])
