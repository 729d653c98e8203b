"""Programs that were built for LTTng-UST, under the stand-in for its library."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import harness
from recording import Talk

sys.path.insert(0, str(harness.ROOT))
from bench.lttng import Lttng  # noqa: E402

SOURCES = harness.ROOT / "tests/programs/lttng"
LTTNG = ["-llttng-ust", "-llttng-ust-common", "-ldl"]
SHOP = [SOURCES / "shop.c", SOURCES / "points.c"]
LATE = ["-DLTTNG_UST_TRACEPOINT_PROBE_DYNAMIC_LINKAGE"]


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    """The program in several builds, by name, and its provider as a library."""
    harness.need("lttng-sessiond")
    folder = tmp_path_factory.mktemp("shops")

    def build(name, *words):
        harness.run([harness.need("gcc"), "-O1", "-pthread", f"-I{SOURCES}", "-o", folder / name,
                     *words])

    build("provider.o", "-c", "-fPIC", SOURCES / "provider.c")
    build("libprovider.so", "-shared", folder / "provider.o", *LTTNG)
    shutil.copy(folder / "libprovider.so", folder / "libsecond.so")
    build("plain", *SHOP, folder / "provider.o", "-s", *LTTNG)
    build("inlined", "-D_LGPL_SOURCE", "-no-pie", *SHOP, SOURCES / "provider.c",
          *LTTNG)
    build("late", *LATE, *SHOP, *LTTNG)
    build("late-inlined", "-D_LGPL_SOURCE", *LATE, *SHOP, *LTTNG)
    return folder


def payloads(traza, trace):
    """What babeltrace2 shows of each event: its level, its name and its fields."""
    text = traza.run(harness.need("babeltrace2"), "--names=all", "--fields=loglevel", trace).stdout
    text = re.sub(r" blobs? = (\[ (\[\d+\] = \w+,? )*\]|\{[^}]*\})", "", text)
    return re.findall(r"(loglevel = .*?name = [\w:]+).*?(event\.fields = .*)", text)


@pytest.fixture(scope="session")
def under_lttng(shops, tmp_path_factory):
    copy = tmp_path_factory.mktemp("lttng") / "trace"
    with Lttng() as lttng:
        with lttng.session("shop:*,lttng_ust_trace*", channel=["--subbuf-size=256k"]) as trace:
            lttng.run(lttng.adopt(shops / "plain"), "types", "sell")
        shutil.copytree(trace, copy)
    return copy


def record(traza, shops, program, *steps, options=()):
    result = traza("record", "-o", traza.folder / "trace", *options, "--", shops / program, *steps,
                   cwd=shops)
    assert "warning" not in result.stderr
    return traza.events("trace")


@pytest.mark.parametrize("program", ["plain", "inlined"])
def test_every_type_is_as_under_lttng(traza, shops, under_lttng, program):
    ours = record(traza, shops, program, "types", "sell")
    theirs = traza.events(under_lttng)
    # A blob, of LTTng 2.16, is bytes here and hexadecimal text there.
    for fields in (event["fields"] for event in ours):
        fields.update({name: bytes(fields[name]).hex() for name in {"blob", "blobs"} & {*fields}})
    assert len(theirs) == 3 * 12 + 5 + 200
    assert [(e["name"], e["fields"]) for e in ours] == [(e["name"], e["fields"]) for e in theirs]
    assert payloads(traza, "trace") == payloads(traza, under_lttng) != []
    traza.same_as_babeltrace("trace")


@pytest.mark.parametrize("selector, expression, wanted", [
    ("shop:scalars", "i8 == -3 && u64 > 5 && port == 8083 && offset == -3", [3]),
    ("shop:scalars", 'state == "busy" && trend == "falling" && single > 1.1', [4]),
    ("shop:scalars", 'event > 9 && $level == "warning"', [10, 11]),
    ("shop:lists", 'text == "na*" && sequence[2] == 0x01020304', [3, 7, 11]),
    ("shop:lists", 'word == "ab" && name == "abc" && turned[0] == 0x01000000', [2]),
    ("shop:hiding", 'secret == 8 && secrets[1] == -2 && motto == "abc" && port == 4', [4]),
])
def test_filters_see_every_field(traza, shops, selector, expression, wanted):
    events = record(traza, shops, "plain", "types",
                    options=["-e", selector, "--filter", expression])
    assert [e["fields"].get("n", e["fields"].get("event")) for e in events] == wanted


def test_threads_and_forks_lose_nothing(traza, shops):
    traza("record", "-o", "trace", "--buffer", "1M", "--", shops / "plain", "flood", "fork")
    stats = traza.stats("trace")
    assert (stats["by_event"], stats["lost"]) == (
        {"shop:sale_begin": 100001, "shop:sale_end": 100001}, 0)


def test_a_ring_counts_what_it_overwrote(traza, shops):
    traza("record", "-o", "trace", "--flight", "--buffer", "256k", "--", shops / "plain", "flood")
    stats = traza.stats("trace")
    assert stats["lost"] > 0 and stats["events"] + stats["lost"] == 200000


def test_what_is_too_large_is_cut_and_counted(traza, shops):
    result = traza("record", "-o", "trace", "--", shops / "plain", "large")
    assert "2 events were cut" in result.stderr
    first, second = (event["fields"] for event in traza.events("trace"))
    assert 8000 < first["_words_length"] == len(first["words"]) < 8192 and first["last"] == 7
    assert (len(second["words"]), second["text"], second["narrow"]) == (75, "x" * 300, "x" * 255)
    traza.same_as_babeltrace("trace")


def test_providers_come_and_go_and_none_doubles_an_event(traza, shops):
    steps = "sell load sell load2 sell unload sell unload2 sell load sell".split()
    assert len(record(traza, shops, "late", *steps)) == 4 * 200


def test_a_misspelt_field_of_a_provider_in_a_plugin_is_named(traza, shops):
    result = traza("record", "-o", traza.folder / "trace", "-e", "shop:sale_begin", "--filter",
                   'itme == "pear"', "--", shops / "late", "load", "sell", cwd=shops)
    assert "the nearest is 'item'" in result.stderr


@pytest.mark.parametrize("program", ["late", "late-inlined"])
def test_a_provider_is_unloaded_while_threads_are_in_it(traza, shops, program):
    assert {event["name"] for event in record(traza, shops, program, "churn")} == {"shop:slow"}


def test_unloading_outwaits_a_thread_that_stays_in_a_probe(traza, shops):
    recorder = traza.start("record", "-o", traza.folder / "trace", "--", shops / "late",
                           "load", "strand", "unload", "join", cwd=shops, stdin=subprocess.PIPE)
    assert any("waits for a thread" in line for line in recorder.stderr)
    recorder.communicate("x")
    assert recorder.returncode == 0
    assert [event["fields"] for event in traza.events("trace")] == [{"result": 1}]


def test_exit_does_not_wait_for_such_a_thread(traza, shops):
    recorder = traza.start("record", "-o", traza.folder / "trace", "--", shops / "plain", "load",
                           "strand", cwd=shops, stdin=subprocess.PIPE)
    assert recorder.wait(timeout=60) == 0


def test_count_and_latency_sum_in_the_program(traza, shops):
    def ask(*words):
        answer = json.loads(traza(*words, "--json", "--", shops / "plain", "flood", "types").stdout)
        assert answer["way"] == "program"
        return answer

    answer = ask("latency", "shop:sale", "--by", "item", "--filter", "id < 400")
    assert {group["key"][0]: group["count"] for group in answer["groups"]} == {
        "apple": 30000, "pear": 10000}
    assert answer["worst"][0]["fields"]["item"] in ("apple", "pear")
    answer = ask("count", "shop:scalars", "--by", "state", "--sum", "offset")
    assert {group["key"][0]: group["sum"] for group in answer["groups"]}["busy"] == -42


def test_run_lets_a_recording_attach_later(traza, shops):
    shop = Talk(traza.start("run", "--", shops / "plain", stdin=subprocess.PIPE))

    def step(name):
        shop.process.stdin.write(name + "\n")
        shop.process.stdin.flush()
        shop.expect("ready")

    shop.expect("ready")
    step("sell")
    assert "shop:scalars" in traza("list", "-p", shop.process.pid).stdout
    traza("start", "later", "-o", "trace", "-e", "shop:sale_end", "-p", shop.process.pid)
    try:
        step("sell")
        traza("enable", "later", "shop:empty")
        step("types")
    finally:
        traza("stop", "later")
    step("sell")
    assert traza.stats("trace")["by_event"] == {"shop:sale_end": 100, "shop:empty": 1}
    assert len(list(Path(f"/proc/{shop.process.pid}/task").iterdir())) == 1


def test_a_process_with_the_real_library_is_told_of_run(traza, shops):
    shop = Talk(traza.start_program(shops / "plain", stdin=subprocess.PIPE,
                                    env={"LTTNG_HOME": str(traza.folder)}))
    shop.expect("ready")
    assert "traza run -- CMD" in traza("record", "-p", shop.process.pid, status=1).stderr


def test_run_passes_on_the_status_and_names_a_missing_command(traza):
    traza("run", "--", "sh", "-c", "exit 7", status=7)
    assert "nowhere" in traza("run", "--", "nowhere", status=127).stderr
    assert "traza run -- sh" in traza("run", "sh", status=2).stderr


def test_a_search_path_in_the_program_does_not_bring_lttng_back(traza, shops, build):
    real = Path(harness.run(["gcc", "-print-file-name=liblttng-ust.so"]).stdout.strip()).resolve()
    program = build(SHOP[0], link=None, flags=[
        SHOP[1], f"-I{SOURCES}", "-w", shops / "provider.o", *LTTNG,
        f"-Wl,--disable-new-dtags,-rpath,{real.parent}"])
    assert len(record(traza, shops, program, "sell")) == 200


def test_the_stand_in_can_be_declined(traza, shops):
    result = traza("record", "--", shops / "plain", "sell",
                   env={"TRAZA_NO_STANDIN": "1", "LTTNG_HOME": str(traza.folder)})
    assert "TRAZA_NO_STANDIN is set" in result.stderr


def test_a_script_that_replaces_the_library_path_is_told_the_cure(traza, shops):
    script = traza.folder / "launch"

    def summary(value):
        script.write_text(f'#!/bin/sh\nLD_LIBRARY_PATH={value} exec {shops}/plain sell\n')
        script.chmod(0o755)
        return traza("record", "--", script, env={"LTTNG_HOME": str(traza.folder)}).stderr

    assert "LD_LIBRARY_PATH=$LD_LIBRARY_PATH:FOLDER" in summary("/opt/shop")
    assert "200 events" in summary("$LD_LIBRARY_PATH:/opt/shop")
    assert "LTTng" not in traza("record", "--", "true").stderr


def test_another_abi_is_named_and_the_program_runs(traza, build):
    program = build("""
        #include <stdio.h>
        #include <lttng/ust-events.h>
        int main(void)
        {
            static struct lttng_ust_probe_desc future = {
                .struct_size = sizeof(future), .provider_name = "future",
                .major = LTTNG_UST_PROVIDER_MAJOR + 1,
                .nr_events = 3, .event_desc = (void *)8 };
            struct lttng_ust_registered_probe *cookie = lttng_ust_probe_register(&future);

            lttng_ust_probe_unregister(cookie);
            puts(cookie ? "ran" : "would abort");
        }""", link=None, flags=LTTNG)
    result = traza("record", "--", program)
    assert result.stdout == "ran\n"
    assert re.search("provider future is not recorded: it has ABI [45]", result.stderr)


def test_lttngs_own_wrappers_work(traza, shops):
    traza("record", "-o", "trace", "--", "env",
          "LD_PRELOAD=liblttng-ust-libc-wrapper.so.1 liblttng-ust-fork.so.1 liblttng-ust-fd.so.1",
          shops / "plain", "fork")
    names = Counter(event["name"] for event in traza.events("trace"))
    assert names["shop:sale_end"] == 1 and names["lttng_ust_libc:malloc"] > 0


def listed(traza, *words):
    events = json.loads(traza("list", "--json", *words).stdout)["events"]
    return {e["name"]: (e["level"], [(f["name"], f["type"]) for f in e["fields"]]) for e in events}


@pytest.mark.parametrize("program", ["plain", "inlined"])
def test_list_shows_a_file_as_its_trace_has_it(traza, shops, program):
    record(traza, shops, program, "types", "sell")
    offered = listed(traza, shops / program)
    level, fields = offered["shop:hiding"]
    assert ("secret", "i32 for filters") in fields
    offered["shop:hiding"] = level, [field for field in fields if "for filters" not in field[1]]
    assert {"shop:large", "shop:slow"} < offered.keys()
    del offered["shop:large"], offered["shop:slow"]
    assert offered == listed(traza, "trace")


def test_list_names_tracepoints_whose_provider_is_elsewhere(traza, shops):
    assert listed(traza, shops / "late")["shop:lists"][1] == []


def test_debians_libcamera_is_listed_and_recorded(traza, build):
    library = next(Path("/usr/lib").glob("*/libcamera.so.0.*"), None) or pytest.skip(
        "libcamera is not installed")
    assert ("cookie", "u64") in listed(traza, library)["libcamera:request_construct"][1]
    # There is no camera here. A request only keeps two pointers out of one.
    program = build("""
        void construct(void *, void *, long) __asm__("_ZN9libcamera7RequestC1EPNS_6CameraEm");
        void destroy(void *) __asm__("_ZN9libcamera7RequestD1Ev");
        int main(void)
        {
            static void *camera[256], *request[256];

            for (int i = 0; i < 256; i++)
                camera[i] = camera;
            construct(request, camera, 42);
            destroy(request);
        }""", link=None, flags=[library])
    events = record(traza, traza.folder, program, options=["-e", "libcamera:*"])
    assert [(event["name"], event["fields"]["cookie"], event["fields"]["status"]["labels"])
            for event in events] == [
        ("libcamera:request_construct", 42, ["RequestPending"]),
        ("libcamera:request_destroy", 42, ["RequestPending"])]
