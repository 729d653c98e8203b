"""libtraza-ctf, through its examples and through programs that are built against it."""

import re

import harness
import pytest
from ctf_samples import BEYOND, BEYOND_STREAM, GRAMMAR, GRAMMAR_STREAM, LOSSES, LOSSES_STREAM, save

LIBRARY = harness.BUILD / "src/ctf"
EXAMPLES = harness.BUILD / "examples"
SHARED = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-ltraza-ctf"]
STATIC = [LIBRARY / "libtraza-ctf.a", "-ljson-c"]

PRELUDE = r"""
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <traza/ctf.h>

static void say(struct traza_ctf_error *error)
{
    if (error)
        printf("%d %s\n", traza_ctf_error_code(error), traza_ctf_error_message(error));
    traza_ctf_error_free(error);
}
"""

WRITER = PRELUDE + r"""
int main(void)
{
    struct traza_ctf_writer_opts opts = { sizeof(opts), 2, 1000, 1500000000 };
    struct traza_ctf_writer *w = NULL;
    uint32_t id = 0;

    say(traza_ctf_writer_open("deep/t", &opts, &w));
    BODY
    say(traza_ctf_writer_close(w));
    return 0;
}
"""

DUMPER = PRELUDE + r"""
static void dump(struct traza_ctf_value value)
{
    size_t count = traza_ctf_value_count(value);

    switch (traza_ctf_value_kind(value)) {
    case TRAZA_CTF_ABSENT: printf("none"); break;
    case TRAZA_CTF_BOOLEAN: printf(traza_ctf_value_unsigned(value) ? "yes" : "no"); break;
    case TRAZA_CTF_TEXT: printf("'%.*s'", (int)count, traza_ctf_value_data(value)); break;
    case TRAZA_CTF_BLOB:
        for (size_t i = 0; i < count; i++)
            printf("%02x", traza_ctf_value_data(value)[i] & 255);
        break;
    case TRAZA_CTF_STRUCT:
    case TRAZA_CTF_ARRAY:
        for (size_t i = 0; i < count; i++) {
            const char *name = traza_ctf_value_item_name(value, i);
            printf("%s%s%s", i ? " " : "(", name ? name : "", name ? "=" : "");
            dump(traza_ctf_value_item(value, i));
        }
        printf(")");
        break;
    default: printf("%g", traza_ctf_value_real(value));
    }
    for (size_t i = 0; traza_ctf_value_label(value, i); i++)
        printf(":%s", traza_ctf_value_label(value, i));
}

int main(int argc, const char **argv)
{
    struct traza_ctf_reader_opts opts = { sizeof(opts), 0, 0, 0 };
    struct traza_ctf_reader *reader = NULL;
    struct traza_ctf_event *event;

    if (argc > 2) {
        opts.flags = TRAZA_CTF_READ_FROM | TRAZA_CTF_READ_UNTIL;
        opts.begin_ns = atoll(argv[2]);
        opts.end_ns = atoll(argv[3]);
    }
    say(traza_ctf_reader_open(argv + 1, 1, &opts, &reader));
    while (reader && !traza_ctf_reader_next(reader, &event) && event) {
        printf("%s@%d ", traza_ctf_event_name(event), (int)traza_ctf_event_cycles(event));
        dump(traza_ctf_event_scope(event, TRAZA_CTF_PAYLOAD));
        printf(" cpu ");
        dump(traza_ctf_event_field(event, "cpu_id"));
        printf(" n ");
        dump(traza_ctf_value_member(traza_ctf_event_field(event, "sizes"), "n"));
        printf("\n");
    }
    traza_ctf_reader_close(reader);
    return 0;
}
"""


@pytest.fixture
def write(traza, build):
    """Runs statements between the opening and the closing of the writer `w`; gives the errors."""
    def run(body, language="c", libraries=SHARED):
        program = build(WRITER.replace("BODY", body), language=language, link=None,
                        flags=["-Wpedantic", *libraries])
        return traza.run(program).stdout.splitlines()
    return run


def test_the_examples(traza):
    traza.run(EXAMPLES / "ctf_write", "t")
    assert traza.same_as_babeltrace("t").count(b"\n") == 1000
    lines = traza.run(EXAMPLES / "ctf_read", "t").stdout.splitlines()
    assert lines[3] == "375 cpu:step pc=32772 mnemonic=add" and lines[1000:] == ["0 lost"]
    assert "not empty" in traza.run(EXAMPLES / "ctf_write", "t", status=1).stderr
    for name in "ctf_read.c", "ctf_write.c":
        assert (harness.ROOT / "examples" / name).read_text().count("\n") < 50


def test_the_reader_tells_of_losses_and_damage(traza, tmp_path):
    whole = save(tmp_path / "whole", LOSSES, LOSSES_STREAM)
    assert traza.run(EXAMPLES / "ctf_read", whole).stdout.endswith("\n12 lost\n")
    result = traza.run(EXAMPLES / "ctf_read", save(tmp_path / "cut", LOSSES, LOSSES_STREAM[:-1]),
                       status=1)
    assert result.stdout.count("\n") == 9 and "cut/stream: byte" in result.stderr


def test_values_of_every_kind(traza, tmp_path, build):
    dumper = build(DUMPER, link=None, flags=SHARED)

    def dump(name, metadata, stream, *words):
        return traza.run(dumper, save(tmp_path / name, metadata, stream), *words).stdout

    assert dump("a", GRAMMAR, GRAMMAR_STREAM) == (
        "grammar@0 (wide=258 address=4660 two=(1 2) cells=((3) (4)) tag=5:_low chosen='hi' "
        "_at=(x=7 y=8) outer=(9 10) word='ok') cpu none n 2\n")
    assert dump("b", BEYOND, BEYOND_STREAM) == (
        "e@0 (two words=9 flag=yes maybe=5 mode=1:low raw=beef either=(n=2) list=(3 4)) "
        "cpu none n none\n")
    assert dump("c", LOSSES, LOSSES_STREAM, "120", "210") == (
        "data@120 (ok=yes size=2 bytes=cafe) cpu 1 n none\ntick@210 (n=2) cpu 1 n none\n")
    assert re.match(r"74 .*d/metadata:1: ", dump("d", "/* CTF 1.8 */ ?", b""))


@pytest.mark.parametrize("language, libraries", [("c", SHARED), ("c++", STATIC)],
                         ids=["shared C", "static C++"])
def test_every_type_reads_back(traza, write, language, libraries):
    assert write(r"""
        static const struct traza_ctf_label states[] = { { -1, "o\"ff" }, { 1, "on" }, { 0, 0 } };
        static const struct traza_ctf_field fields[] = {
            { "a", TRAZA_CTF_U8, 0 }, { "b", TRAZA_CTF_U64, 0 }, { "c", TRAZA_CTF_I64, 0 },
            { "struct", TRAZA_CTF_I16, states }, { "_e", TRAZA_CTF_HEX32, 0 },
            { "f", TRAZA_CTF_BOOL, 0 }, { "g", TRAZA_CTF_FLOAT, 0 }, { "h", TRAZA_CTF_DOUBLE, 0 },
            { "i", TRAZA_CTF_STRING, 0 }, { "j", TRAZA_CTF_STRING, 0 }, { "k", TRAZA_CTF_BYTES, 0 },
            { "k_length", TRAZA_CTF_STRING, 0 },
        };
        struct traza_ctf_arg args[] = {
            traza_ctf_signed(255), traza_ctf_unsigned(UINT64_MAX), traza_ctf_signed(INT64_MIN),
            traza_ctf_signed(-1), traza_ctf_unsigned(16), traza_ctf_unsigned(256),
            traza_ctf_real(0.5), traza_ctf_real(0.1), traza_ctf_text("é"),
            traza_ctf_bytes("abc", 2), traza_ctf_bytes("\0\377", 2), traza_ctf_text(NULL),
        };
        say(traza_ctf_writer_declare(w, "all \"types\"", fields, 12, &id));
        say(traza_ctf_writer_emit(w, 1, 1ULL << 33, id, args, 12));
    """, language, libraries) == []
    traza.same_as_babeltrace("deep/t")
    [event] = traza.events("deep/t")
    assert (event["ts"], event["name"]) == (1_500_000_000 + 2**33 * 10**6, 'all "types"')
    assert event["fields"] == {
        "a": 255, "b": 2**64 - 1, "c": -2**63, "struct": {"value": -1, "labels": ['o"ff']},
        "_e": 16, "f": True, "g": 0.5, "h": 0.1, "i": "é", "j": "ab", "k": "00ff",
        "k_length": "(null)"}


def test_wrong_calls_are_refused_and_harm_nothing(traza, write):
    assert write(r"""
        struct traza_ctf_field fields[] = { { "n", TRAZA_CTF_I8, 0 }, { "n", TRAZA_CTF_U8, 0 },
                                            { "a b", TRAZA_CTF_U8, 0 }, { "t", 0, 0 } };
        struct traza_ctf_arg args[] = { traza_ctf_signed(-128), traza_ctf_signed(-129),
                                        traza_ctf_unsigned(128), traza_ctf_text("") };
        struct { struct traza_ctf_writer_opts opts; uint64_t later; } newer = { opts, 1 };
        struct traza_ctf_writer *other;

        newer.opts.size = sizeof(newer);
        say(traza_ctf_writer_open("other", &newer.opts, &other));
        opts.size = 0;
        say(traza_ctf_writer_open("other", &opts, &other));
        say(traza_ctf_writer_declare(w, "e", fields, 2, &id));
        say(traza_ctf_writer_declare(w, "e", fields + 2, 1, &id));
        say(traza_ctf_writer_declare(w, "e", fields + 3, 1, &id));
        say(traza_ctf_writer_declare(w, "e", fields, 1, &id));
        for (int i = 0; i < 4; i++)
            say(traza_ctf_writer_emit(w, 0, 9, id, args + i, 1));
        say(traza_ctf_writer_emit(w, 0, 8, id, args, 1));
        say(traza_ctf_writer_emit(w, 2, 9, id, args, 1));
        say(traza_ctf_writer_emit(w, 0, 9, 1, args, 1));
        say(traza_ctf_writer_emit(w, 0, 9, id, args, 2));
    """)[1:] == [
        "22 the options have a size of 0; set it to their sizeof",
        "22 e: field 'n': it is declared twice",
        "22 e: field 'a b': a name must be letters, digits and '_'",
        "22 e: field 't': 0 is no type",
        "22 e: field 'n' is too small for its value",
        "22 e: field 'n' is too small for its value",
        "22 e: field 'n' needs traza_ctf_unsigned() or traza_ctf_signed()",
        "22 time runs backward in stream 0: 8 after 9",
        "22 there is no stream 2; stream_count is 2",
        "22 no event with the id 1 is declared",
        "22 e has 1 fields, not 2"]
    assert [event["fields"] for event in traza.events("deep/t")] == [{"n": -128}]
    assert not (traza.folder / "other").exists()


def test_what_was_flushed_outlives_the_program(traza, write):
    assert write("""
        say(traza_ctf_writer_lose(w, 1, 5, 3));
        for (uint64_t i = 0; i < 50000; i++) {
            if (i % 10000 == 0)
                say(traza_ctf_writer_declare(w, "e", NULL, 0, &id));
            say(traza_ctf_writer_emit(w, i % 2, i << 17, id, NULL, 0));
        }
        say(traza_ctf_writer_lose(w, 0, 1ULL << 40, 4));
        say(traza_ctf_writer_flush(w));
        say(traza_ctf_writer_emit(w, 0, 1ULL << 41, id, NULL, 0));
        exit(0);
    """) == []
    stats = traza.stats("deep/t")
    assert (stats["events"], stats["lost"]) == (50000, 7)
    traza.same_as_babeltrace("deep/t")


def test_a_full_disk_refuses_events_and_loses_none(traza, write):
    *errors, accepted = write(r"""
        struct rlimit limit = { 100000, RLIM_INFINITY };
        struct traza_ctf_error *error;
        int count = 0;

        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &limit);
        say(traza_ctf_writer_declare(w, "e", NULL, 0, &id));
        while (!(error = traza_ctf_writer_emit(w, 0, count, id, NULL, 0)))
            count++;
        say(error);
        limit.rlim_cur = RLIM_INFINITY;
        setrlimit(RLIMIT_FSIZE, &limit);
        printf("%d\n", count);
    """)
    assert errors == ["27 deep/t: cannot write stream_0: File too large"]
    assert traza.stats("deep/t")["events"] == int(accepted)


def test_it_exports_just_what_the_header_declares():
    header = (harness.ROOT / "include/traza/ctf.h").read_text().split("visibility pop")[0]
    symbols = harness.run([harness.need("nm"), "-D", LIBRARY / "libtraza-ctf.so"]).stdout
    assert set(re.findall(r" T (\w+)", symbols)) == set(re.findall(r"(traza_ctf_\w+)\(", header))
