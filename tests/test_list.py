"""traza list: programs, their libraries, and traces. test_header.py checks the types."""

import json
import random
import shutil

import pytest

from harness import LIBRARY, need

APP = """
#include <traza.h>
int main(int argc, char **argv)
{
    traza_scope(db, commit, (id, argc));
    traza_event(db, query, (sql, argv[0]), (rows, 1ULL));
    traza_event_at(TRAZA_WARNING, net, slow);
    (void)traza_enabled(db, asked);
}
"""
TABLE = """\
Event            Level    Fields
db:commit_begin  info     id: i32
db:commit_end    info     -
db:query         info     sql: string, rows: u64
net:slow         warning  -
"""


@pytest.fixture(scope="module")
def app(build_once):
    return build_once(APP)


def listed(traza, *words, **options):
    return json.loads(traza("list", "--json", *words, **options).stdout)["events"]


def names(traza, *words, **options):
    return [event["name"] for event in listed(traza, *words, **options)]


def test_program_is_listed_without_being_run(traza, app):
    result = traza("list", app)
    assert (result.stdout, result.stderr) == (TABLE, "") and not list(traza.runtime.iterdir())


def test_json(traza, app):
    assert listed(traza, "-e", "db:commit_begin,net:slow", app) == [
        {"name": "db:commit_begin", "kind": "scope_begin", "level": "info", "source": str(app),
         "fields": [{"name": "id", "type": "i32"}]},
        {"name": "net:slow", "kind": "event", "level": "warning", "source": str(app), "fields": []},
    ]


def test_program_with_no_symbols_and_no_sections(traza, app, tmp_path):
    traza.run("strip", "-o", "bare", app)
    bare = bytearray((tmp_path / "bare").read_bytes())
    if bare[4] == 2:
        bare[0x28:0x30], bare[0x3c:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
    (tmp_path / "bare").write_bytes(bare)
    assert traza("list", "bare").stdout == TABLE


def test_command_is_found_on_the_path(traza, app):
    assert traza("list", app.name, env={"PATH": str(app.parent)}).stdout == TABLE


def test_trace_by_name_as_the_newest_and_in_an_archive(traza, record, app):
    traza("record", "--", app)
    [trace] = traza.folder.glob("trace-*")
    traza.run("tar", "-czf", "t.tgz", record.trace(trace).path.name)
    for words in [(trace,), (), ("t.tgz",), (trace / "user/metadata",)]:
        assert traza("list", *words).stdout == TABLE


@pytest.mark.parametrize("words, expected", [
    (("-e", "db:commit"), ["db:commit_begin", "db:commit_end"]),
    (("-x", "db:*"), ["net:slow"]),
    (("--filter", "rows > 5"), ["db:query"]),
    (("--filter", '$level <= "warning"'), ["net:slow"]),
])
def test_selection(traza, app, words, expected):
    assert names(traza, *words, app) == expected


def test_misspelt_selector_gets_the_nearest(traza, app):
    result = traza("list", "-e", "db:qeury", app)
    assert "'db:query'" in result.stderr and "none of them is selected" in result.stderr


def build_chain(build, tmp_path, *flags):
    """A program that needs lib/libouter.so, which needs lib/libinner.so."""
    (tmp_path / "lib").mkdir()
    more = []
    for name in ("inner", "outer"):
        build(f"#include <traza.h>\nvoid {name}(void) {{ traza_event({name}, work); }}",
              name=f"lib/lib{name}.so", link=None,
              flags=["-shared", "-fPIC", f"-L{LIBRARY}", "-ltraza", *more])
        more = ["-Wl,--no-as-needed", f"-L{tmp_path}/lib", f"-l{name}"]
    return build("int main(void) {}", link=None,
                 flags=[*more, f"-Wl,-rpath-link,{tmp_path}/lib:{LIBRARY}", *flags])


def test_libraries_are_found_through_rpath_and_a_link_to_the_program(traza, build, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for name in ("inner", "outer"):  # Decoys, which the loader would pass over.
        (tmp_path / f"elsewhere/lib{name}.so").write_text("INPUT(nothing)")
    (tmp_path / "elsewhere/link").symlink_to(build_chain(
        build, tmp_path, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/elsewhere:${ORIGIN}/lib"))
    result = traza("list", "elsewhere/link", env={"LD_LIBRARY_PATH": ""})
    assert "outer:work" in result.stdout and "inner:work" in result.stdout


def test_library_that_is_not_found_is_named(traza, build, tmp_path):
    program = build_chain(build, tmp_path, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib")
    result = traza("list", program)
    assert "libouter.so needs libinner.so, which was not found" in result.stderr
    assert result.stdout.split()[3:] == ["outer:work", "info", "-"]
    result = traza("list", program, env={"LD_LIBRARY_PATH": "none:lib"})
    assert result.stderr == "" and [line.split() for line in result.stdout.splitlines()] == [
        ["Event", "Level", "In", "Fields"], ["inner:work", "info", "libinner.so", "-"],
        ["outer:work", "info", "libouter.so", "-"]]


@pytest.mark.parametrize("command", ["ls", "strace"])
def test_system_program_has_all_its_libraries_and_no_events(traza, command):
    result = traza("list", need(command))
    assert result.stdout == "" and "has no events" in result.stderr
    assert "warning" not in result.stderr and names(traza, command) == []


def test_what_is_no_program_gets_a_clear_error(traza, build, app, tmp_path):
    build(APP, name="app.o", link=None, flags=["-c"])
    shutil.copy(LIBRARY / "libtraza.a", tmp_path)
    (tmp_path / "script").write_text("#!/bin/sh\n")
    (tmp_path / "short").write_bytes(app.read_bytes()[:1500])
    (tmp_path / "stub").write_bytes(b"\x7fELF")
    for operand, message in [("app.o", "is an object file"), ("libtraza.a", "is a static library"),
                             ("script", "is a script"), ("short", "cut short"),
                             ("stub", "cut short"), ("absent", "no command on PATH"),
                             ("./absent", "No such file")]:
        result = traza("list", operand, status=1)
        assert message in result.stderr and result.stdout == ""
    assert "traza list ./app" in traza("list", status=1).stderr


def test_damaged_programs_never_crash_it(traza, app, tmp_path):
    whole, chance = app.read_bytes(), random.Random(1)
    busy = [at for at, byte in enumerate(whole[:16384]) if byte]
    for _ in range(60):
        damaged = bytearray(whole)
        for at in chance.sample(busy, 12):
            damaged[at] = chance.choice([0, 0xff, 0x1b, chance.randrange(256)])
        (tmp_path / "damaged").write_bytes(damaged)
        result = traza("list", "damaged", status=None)
        assert result.returncode in (0, 1) and "\x1b" not in result.stdout + result.stderr


def test_trace_of_another_tracer(traza, tmp_path):
    (tmp_path / "metadata").write_text("""/* CTF 1.8 */
        typealias integer { size = 8; } := u8;
        trace { major = 1; minor = 8; byte_order = le; };
        event { name = "odd\x1b"; fields := struct {
            enum : u8 { a, b } tag;
            variant <tag> { u8 a; string b; } choice;
            struct { integer { size = 3; signed = true; base = 16; } x; } points[2];
            u8 count;
            floating_point { exp_dig = 8; mant_dig = 24; } samples[count];
        }; };""")
    assert traza("list", ".").stdout == (
        "Event    Fields\nodd\\x1b  tag: enum u8, choice: { a: u8 | b: string }, "
        "points: { x: hex i3 }[2], count: u8, samples: float[]\n")
