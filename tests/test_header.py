"""traza.h under every compiler, linker and flag: the same events, and no warning."""

import json
import os
import re

import pytest

import harness
from recording import PROGRAMS

STRICT = ("-Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wcast-qual -Wvla -Wundef "
          "-Wcast-align -Wdouble-promotion -Wformat=2 -Wredundant-decls").split()
STRICT_C = "-Wstrict-prototypes -Wmissing-prototypes -Wnested-externs".split()
STRICT_CXX = "-Wold-style-cast -Wzero-as-null-pointer-constant -Wextra-semi".split()
SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=all"
GC = "-ffunction-sections -fdata-sections -Wl,--gc-sections"

# Each event as `list` shows its fields, and their values.
TYPES = [
    ("types:integers", "i8: i8, i16: i16, i32: i32, i64: i64, u8: u8, u16: u16, u32: u32, u64: u64",
     [-2**7, -2**15, -2**31, -2**63, 2**8 - 1, 2**16 - 1, 2**32 - 1, 2**64 - 1]),
    ("types:others", "yes: bool, no: bool, letter: char, single: float, wide: double, "
     "colour: i32, huge: double", [True, False, "A", 1.5, -0.25, -1, "Infinity"]),
    ("types:enums", "a: enum i32, b: enum i32, c: enum i32, d: enum i32, e: enum i64",
     [{"value": -1, "labels": ["red"]}, {"value": 1, "labels": ['a "blue" one']},
      {"value": 7, "labels": []}, {"value": -1, "labels": ["RED"]},
      {"value": -2**63, "labels": ["least"]}]),
    ("types:hex", "a: hex u32, b: hex u8, c: hex u64, d: hex u64", [2**32 - 1, 0x80, 0x1234, 0]),
    ("types:strings", "literal: string, nothing: string, array: string, part: string, "
     "ended: string, null: string",
     ['caf\xe9, "quoted"\n', "(null)", "in an array", "in an", "in an array", "(null)"]),
    ("types:arrays", "raw: bytes, shorts: i16[], doubles: double[], bools: bool[], none: i32[], "
     "failed: bytes, _raw_length: i32", ["007fff", [-1, 2], [0.5], [True, False], [], "", 1]),
    ("names:fields", "req_id: i32, request_flags: u32, req_delta: i32, req_level: i16, errno: i32, "
     "event: i32, event_2: i32, add_1_2: i32, first: i32, first_second: i32, strlen_a_b: u64, "
     "id: i32, struct: i32", [7, 5, -3, 2, 2, 1, 1, 3, -1, 3, 5, 9, 3]),
    ("linux:DEBUG", "linux: i32, errno: hex u32", [1, 2]),
    ("names:expanded", "first: i32, second: i32, third: i32", [1, 2, 3]),
    ("names:none", "", []),
    ("names:sixteen", ", ".join(f"{name}: i32" for name in "abcdefghijklmnop"), [*range(1, 17)]),
    ("names:shared", "first: i32", [1]),
    ("names:shared", "text: string", ["other fields"]),
    ("pairs:outer_begin", "id: i32", [42]),
    ("pairs:request_begin", "id: i32", [42]),
    ("pairs:inner_begin", "", []),
    ("pairs:message", "msg: string", ["attempt 2 of three"]),
    ("pairs:inner_end", "", []),
    ("pairs:request_end", "id: i32, status: i32", [42, 200]),
    ("pairs:slow", "id: i32", [42]),
    ("pairs:outer_end", "", []),
]

FEATURES = [
    ("early",),
    ("inlined_begin", 1), ("inlined_end",), ("generic", 1), ("generic", "text"),
    ("member", 1, 6, 5),
    ("inlined_begin", 2), ("inlined_end",), ("generic", 2), ("member", 2, 6, 5),
    ("lambda", 7, 0.5),
    ("texts", "a string", "str", "a string", "t" * 40, "p" * 40, "qq"),
    ("values", 1, 2.5, 1, {"value": 1, "labels": ["busy"]}, {"value": 1, "labels": ["BUSY"]}, 0, 4,
     True),
    ("unwound_begin", 0), ("unwound_begin", 1), ("unwound_end",), ("unwound_end",),
    ("caught", "out"), ("caught", "no value"),
    ("constant_begin", 1), ("within", 1), ("said", "1"), ("constant_end",),
    ("late",),
]


def build_strictly(build, source, way, *more):
    """`way` is a compiler and its flags."""
    compiler, *flags = way.split()
    if os.uname().machine != "x86_64" and any(flag.startswith("-m") for flag in flags):
        pytest.skip("these flags are for x86-64")
    for linker in re.findall(r"-fuse-ld=(\w+)", way):
        harness.need(f"ld.{linker}")
    cxx = compiler.endswith("++")
    own = ["-std=c++17", *STRICT_CXX] if cxx else ["-std=c11", *STRICT_C]
    return build(source.read_text(), language="c++" if cxx else "c", compiler=compiler,
                 link="static" if "-static" in flags else "shared",
                 flags=[*STRICT, *own, *flags, *more])


def listed(traza, operand):
    """gcc's C gives a bit-field the narrowest type that holds it, and the others that of int.
    A size_t or a pointer may have 32 bits."""
    events = json.loads(traza("list", "--json", operand).stdout)["events"]
    return sorted((event["name"], ", ".join(f"{field['name']}: {field['type']}"
                                            for field in event["fields"])
                   .replace("flags: u8", "flags: u32").replace("delta: i8", "delta: i32")
                   .replace("strlen_a_b: u32", "strlen_a_b: u64")
                   .replace("c: hex u32, d: hex u32", "c: hex u64, d: hex u64"))
                  for event in events)


@pytest.mark.parametrize("way", [
    "gcc -O2 -pie -fPIE",
    "gcc -O0 -no-pie -fno-PIE",
    "gcc -O2 -static -flto",
    f"gcc -Os -masm=intel -fuse-ld=gold {GC}",
    "gcc -O2 -mcmodel=large -fPIC",
    "gcc -O2 -DTRAZA_NO_ASM -flto",
    f"gcc -O1 {SANITIZE}",
    "clang -O2 -pie -fPIE -masm=intel",
    f"clang -O0 -static {GC}",
    f"clang -O2 -flto -fuse-ld=lld {GC}",
    f"clang -O0 -DTRAZA_NO_ASM {SANITIZE}",
    "clang -O2 -mcmodel=large -fPIC",
    "g++ -O0",
    "g++ -O3 -std=c++20 -fPIC",
    f"clang++ -O1 -std=c++20 {SANITIZE}",
])
def test_every_macro_and_type(traza, record, build, way):
    program = build_strictly(build, PROGRAMS / "types.c", way)
    trace = record("--", program)
    assert [(event["name"], list(event["fields"].values())) for event in trace.events()] == \
        [(name, values) for name, _, values in TYPES]
    assert listed(traza, program) == listed(traza, trace.path) == \
        sorted((name, fields) for name, fields, _ in TYPES)


@pytest.mark.parametrize("way", [
    f"g++ -O0 {GC}",
    "g++ -O2 -flto -std=c++20",
    f"g++ -O2 -fno-inline -fPIC -fuse-ld=gold {GC}",
    "g++ -O1 -DTRAZA_NO_ASM",
    f"clang++ -O0 -fuse-ld=lld {GC}",
    "clang++ -O2 -std=c++20 -no-pie -fno-PIE",
    "clang++ -O1 -DTRAZA_NO_ASM -fsanitize=address",
])
def test_what_cxx_adds(record, build, tmp_path, way):
    source = PROGRAMS / "features.cpp"
    (tmp_path / "second.cpp").write_text("#define SECOND\n" + source.read_text())
    trace = record("--", build_strictly(build, source, way, tmp_path / "second.cpp"))
    assert [(event["name"].removeprefix("cxx:"), *event["fields"].values())
            for event in trace.events()] == FEATURES


SHARING = """
#include <traza.h>
inline void in_header(int from) { traza_event(app, shared, from); }
void UNUSED(void);
void UNUSED(void) { traza_scope(app, unused); }
void USED(void);
void USED(void) { traza_scope(app, shared); in_header(NUMBER); }
"""


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", f"-O0 -fuse-ld=bfd {GC}"), ("gcc", f"-fuse-ld=gold {GC}"),
    ("gcc", f"-fuse-ld=lld {GC}"), ("gcc", "-flto -flto-partition=max"),
    ("clang", f"-flto=thin -fuse-ld=lld {GC}"), ("clang", f"-fuse-ld=bfd {GC}"),
    ("gcc", "-DTRAZA_NO_ASM"), ("clang", "-O0 -DTRAZA_NO_ASM"),
])
def test_files_and_a_library_share_a_name(traza, record, build, tmp_path, compiler, flags):
    for linker in re.findall(r"-fuse-ld=(\w+)", flags):
        harness.need(f"ld.{linker}")
    for i in range(3):
        (tmp_path / f"{i}.c").write_text(SHARING.replace("UNUSED", f"unused{i}")
                                         .replace("USED", f"used{i}").replace("NUMBER", str(i))
                                         + "extern void in_header(int);\n" * (i != 1))
    library = build(tmp_path / "2.c", name="lib2.so", compiler=compiler,
                    flags=[*flags.split(), "-shared", "-fPIC"])
    program = build("void used0(void), used1(void), used2(void);\n"
                    "int main(void) { used0(); used1(); used2(); }", compiler=compiler,
                    flags=[*flags.split(), tmp_path / "0.c", tmp_path / "1.c", library])
    assert [(event["name"], *event["fields"].values())
            for event in record("--", program).events()] == \
        [event for i in range(3)
         for event in [("app:shared_begin",), ("app:shared", i), ("app:shared_end",)]]
    exported = traza.run("nm", "-D", "--defined-only", library).stdout
    assert "traza" not in exported and "stapsdt" not in exported


@pytest.mark.parametrize("compiler, source", [
    ("gcc", "types.c"), ("clang", "types.c"), ("g++", "features.cpp"), ("clang++", "features.cpp"),
])
def test_compiled_out_leaves_nothing(traza, build, compiler, source):
    built = build_strictly(lambda *given, link, **options: build(*given, link=None, **options),
                           PROGRAMS / source, f"{compiler} -O0 -DTRAZA_COMPILE_OUT -c")
    assert not re.search(rb"traza|stapsdt|attempt|unwound", built.read_bytes())
