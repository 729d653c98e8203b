"""What the macros promise: what they refuse, what they evaluate, and what they cost."""

import os
import re

import pytest

import harness

COMPILERS = ["gcc", "clang", "g++", "clang++"]
on_x86_64 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it is about x86-64")


def compile_text(compiler, text, *flags, status=0):
    language = ["-xc++", "-std=c++17"] if compiler.endswith("++") else ["-xc", "-std=c11"]
    return harness.run([harness.need(compiler), *language, f"-I{harness.ROOT / 'include'}", *flags,
                        "-"], input="#include <traza.h>\n" + text, status=status,
                       env={**os.environ, "LC_ALL": "C"})


def first_error(compiler, body):
    text = f"struct point {{ int x, y; }};\nvoid f(struct point *p, int n) {{ {body} }}"
    return re.search("error: .*", compile_text(compiler, text, "-fsyntax-only", "-Werror=format",
                                               status=1).stderr)[0]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("body, message", [
    ("traza_event(a, b, n, p[0]);", "the field `p[0]` is not an integer"),
    ("traza_scope(a, b, (precise, 1.0L));", "the field `precise` is not"),
    ("traza_event(a, b, TRAZA_HEX(ratio, 0.5));", "`ratio` is not an integer or a pointer"),
    ("traza_event(a, b, TRAZA_ARRAY(points, p, n));", "`points` is not an array of numbers"),
    ("int rows[2][2]; traza_event(a, b, TRAZA_ARRAY(rows, rows, 2));", "`rows` is not an array"),
    ("traza_event(a, b, TRAZA_TEXT(words, n, n));", "`words` is not"),
    ("traza_event(a, b, TRAZA_BYTES(raw, *p, n));", "`raw` is not"),
    ("traza_event(a, b, TRAZA_BYTES(raw, p, p));", "the length of the field `raw` is not"),
    ("struct traza_label *all = 0; traza_event(a, b, TRAZA_ENUM(state, n, all));",
     "the labels of the field `state`"),
    (f"traza_event(a, b{', n' * 17});", "at most 16 fields"),
    ("traza_event(kernel, b);", "the provider `kernel` is reserved"),
    ("traza_event(a);", "starts with two identifiers"),
    ("traza_scope(a:b, n);", "starts with two identifiers"),
    ('traza_printf(my-app, b, "text");', "starts with two identifiers"),
    ("traza_event(a, p->x);", "starts with two identifiers"),
    ("traza_event_at(8, a, b);", "a level is a constant"),
    ('traza_printf(a, b, "%s", n);', "format"),
    ("if (n) goto out; traza_scope(a, b); out:;", "jump"),
    ("switch (n) { case 0:; traza_scope(a, b); case 1:; }", "jump"),
])
def test_first_error_names_the_mistake(compiler, body, message):
    assert message in first_error(compiler, body)


RULES = r"""
#include <errno.h>
#include <stdio.h>
#include <traza.h>

static int step(int n)
{
    printf("%d ", n);
    errno = EINVAL;
    return n;
}

static int leave(int how)
{
    for (int i = 0; i < 1; i++) {
        traza_scope(app, left, how);
        if (how == 0)
            continue;
        if (how == 1)
            break;
        if (how == 2)
            goto out;
        return errno;
    }
out:
    return errno;
}

int main(int argc, char **argv)
{
    static const struct traza_label labels[] = { { 6, "six" } };
    int sized[argc + 1];

    sized[0] = 3;
    errno = ENOENT;
    traza_event(app, order, step(1), TRAZA_TEXT(text, "abcdef" + step(2), step(3)),
                TRAZA_ARRAY(items, sized + 0 * step(4), step(5) - 4),
                TRAZA_ENUM(label, step(6), labels), TRAZA_HEX(hex, step(7)));
    traza_printf(app, said, "%d", step(8));
    if (argv)
        traza_event(app, branch, errno);
    else
        traza_event(app, other);
    traza_scope(app, last, step(9));
    for (int how = 0; how < 4; how++)
        printf("%s", leave(how) == ENOENT ? "" : "spoilt");
    printf("%d", traza_enabled(app, order) + 2 * traza_enabled(app, left));
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
def test_fields_are_evaluated_once_in_order_or_never_and_errno_is_kept(traza, record, build,
                                                                       compiler):
    program = build(RULES, language="c++" if "++" in compiler else "c", compiler=compiler,
                    flags=["-Wno-string-plus-int"] * ("clang" in compiler))
    assert traza.run(program).stdout == "0"
    assert record("-e", "app:left", "--", program).stdout == "2"
    trace = record("--", program)
    assert trace.stdout == "1 2 3 4 5 6 7 8 9 3"
    assert [(event["name"][4:], *event["fields"].values()) for event in trace.events()] == [
        ("order", 1, "cde", [3], {"value": 6, "labels": ["six"]}, 7), ("said", "8"), ("branch", 2),
        ("last_begin", 9),
        *[event for how in range(4) for event in [("left_begin", how), ("left_end",)]],
        ("last_end",),
    ]


C_CORNERS = r"""
#include <stdatomic.h>
#include <stdio.h>
#include <traza.h>

struct word {
    char text[64];
};

static __attribute__((noinline)) struct word spell(int n)
{
    struct word word;

    snprintf(word.text, sizeof(word.text), "word %d", n);
    return word;
}

int main(int argc, char **argv)
{
    struct { unsigned long long wide : 40; _Bool flag : 1; } bits = { 1ULL << 39, 1 };
    _Atomic long counter = -4;
    volatile float changing = 0.5F;
    register int kept = 3;

    traza_event(app, temporaries, spell(1).text, spell(2).text, TRAZA_TEXT(part, spell(3).text, 6),
                TRAZA_ARRAY(pair, ((int[]){ argc, 8 }), 2), TRAZA_BYTES(raw, &(char){ 9 }, 1));
    traza_event(app, kinds, bits.wide, bits.flag, counter, changing, kept, (odd, ({ argc % 2; })),
                (known, argv != NULL), (inner, traza_enabled(app, temporaries)));
}
"""


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [["-O2"], ["-O1", "-fsanitize=address"]], ids=["plain", "asan"])
def test_temporaries_and_rare_types_in_c(record, build, compiler, flags):
    trace = record("--", build(C_CORNERS, compiler=compiler, flags=flags))
    assert [list(fields.values()) for fields in trace.fields("*")] == [
        ["word 1", "word 2", "word 3", [1, 8], "09"], [2**39, True, -4, 0.5, 3, 1, 1, 1]]


def test_old_cxx_is_told_what_it_needs():
    result = compile_text("g++", "", "-std=c++14", "-fsyntax-only", status=1)
    assert result.stderr.count("error:") == 1 and "-std=c++17" in result.stderr


LARGE = r"""
#include <string.h>
#include <traza.h>

int main(void)
{
    static char text[100001], wide[100003];
    static long long numbers[100000];

    memset(text, 'x', sizeof(text) - 1);
    for (int i = 0; i < 99999; i += 3)
        memcpy(wide + i, "\xe2\x82\xac", 3);
    traza_event(app, fits, TRAZA_TEXT(text, text, 32700), (last, 1));
    traza_event(app, text, text, (brief, "kept whole"), (last, 2));
    traza_event(app, wide, wide);
    traza_event(app, both, text, TRAZA_ARRAY(numbers, numbers, 100000), (last, 3));
    traza_event(app, bytes, TRAZA_BYTES(raw, text, 1ULL << 40));
    traza_printf(app, long, "%.5000s", text);
    traza_printf(app, longer, "%s", text);
}
"""


def test_event_is_cut_to_32_kib_and_counted(record, build):
    trace = record("--", build(LARGE))
    fits, text, wide, both, raw, long, longer = (event["fields"] for event in trace.events())
    assert (len(fits["text"]), len(long["msg"])) == (32700, 5000)
    assert (fits["last"], text["brief"], text["last"], both["last"]) == (1, "kept whole", 2, 3)
    assert set(wide["wide"]) == {"\u20ac"}
    for size in (len(text["text"]), 3 * len(wide["wide"]), len(raw["raw"]) // 2, len(longer["msg"]),
                 2 * len(both["text"]), 16 * len(both["numbers"])):
        assert 32700 < size <= 32768
    assert trace.stats()["cut"] == 5 and "5 events were cut to 32 KiB" in trace.stderr


def test_strings_of_every_length_up_to_the_edge_of_a_page(record, build):
    trace = record("--", build(r"""
        #include <string.h>
        #include <sys/mman.h>
        #include <traza.h>
        int main(void)
        {
            char *end = (char *)mmap(0, 2 << 16, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + (1 << 16);
            mprotect(end, 1 << 16, PROT_NONE);
            for (int i = 1; i <= 300; i++)
                end[-i] = (char)('a' + i % 26);
            for (int n = 1; n <= 300; n++)
                traza_event(app, text, TRAZA_TEXT(s, end - n, n), n);
            end[-1] = 0;
            for (int n = 2; n <= 300; n++)
                traza_event(app, string, (s, end - n), n);
        }"""))
    whole = "".join(chr(ord("a") + i % 26) for i in range(300, 0, -1))
    assert trace.fields("app:text") == [{"s": whole[-n:], "n": n} for n in range(1, 301)]
    assert trace.fields("app:string") == [{"s": whole[-n:-1], "n": n} for n in range(2, 301)]


@pytest.mark.parametrize("link", ["shared", "static"])
def test_events_before_main_and_after_it(record, build, link):
    program = build("""
        #include <traza.h>
        __attribute__((constructor(101))) static void early(void) { traza_event(app, early); }
        __attribute__((destructor(101))) static void late(void) { traza_event(app, late); }
        int main(void) { traza_event(app, main); }""", link=link)
    assert [event["name"] for event in record("--", program).events()] == \
        ["app:early", "app:main", "app:late"]


def test_events_inside_the_programs_own_malloc_and_mmap(record, build):
    trace = record("--", build(r"""
        #include <stdlib.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        #include <traza.h>
        void *__libc_malloc(size_t);
        void *malloc(size_t size)
        {
            traza_scope(heap, malloc, size);
            return __libc_malloc(size);
        }
        void *mmap64(void *at, size_t size, int how, int flags, int fd, off_t offset)
        {
            traza_event(heap, mmap, size);
            return (void *)syscall(SYS_mmap, at, size, how, flags, fd, offset);
        }
        int main(void)
        {
            void *volatile block = malloc(12345);
            block = mmap64(NULL, 54321, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            return !block;
        }"""))
    assert {12345, 54321} <= set(trace.fields("heap:malloc_begin,heap:mmap", "size"))


def test_string_that_another_thread_changes_does_not_spoil_the_trace(record, build):
    trace = record("--", build(r"""
        #include <pthread.h>
        #include <string.h>
        #include <traza.h>
        static char text[200];
        static void *meddle(void *unused)
        {
            for (unsigned int i = 0;; i++) {
                volatile char *at = &text[1 + i * 7 % 190];
                *at = 0;
                *at = 'x';
            }
            return unused;
        }
        int main(void)
        {
            pthread_t thread;
            memset(text, 'x', sizeof(text) - 1);
            pthread_create(&thread, NULL, meddle, NULL);
            for (int n = 0; n < 50000; n++)
                traza_event(app, text, TRAZA_TEXT(part, text, 1 + n % 199), n);
        }"""))
    assert trace.column("app:text", "n") == list(range(50_000))


def test_first_event_takes_little_stack(record, build):
    trace = record("--filter", 'n == 1 && $comm == "*"', "--", build(r"""
        #include <stdio.h>
        #include <string.h>
        #include <ucontext.h>
        #include <traza.h>
        static char stack[1 << 16];
        static void work(void)
        {
            traza_scope(app, work, (n, 1), (text, "some text"));
        }
        int main(void)
        {
            ucontext_t here, there;
            memset(stack, 'x', sizeof(stack));
            getcontext(&there);
            there.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
            there.uc_link = &here;
            makecontext(&there, work, 0);
            swapcontext(&here, &there);
            printf("%zu", sizeof(stack) - strspn(stack, "x"));
        }""", flags=["-Wl,-z,now"]))
    assert trace.counts() == (2, 0) and int(trace.stdout) < 4096


def test_example_in_the_manual(traza, record, build):
    manual = (harness.ROOT / "docs/instrumenting.md").read_text()
    program = build(re.search(r"```c\n(.*?)```", manual, re.DOTALL)[1])
    assert f"$ traza list ./app\n{traza('list', program).stdout}```" in manual
    assert record("--", program).counts() == (4, 0)


def test_a_thousand_sites_build_and_record(record, build):
    sites = "".join(f"traza_event(app, e{i}, (id, {i}), argv[0]);\n" for i in range(1000))
    program = build(f"#include <traza.h>\nint main(int argc, char **argv) {{ {sites} }}",
                    flags=["-O0", "-Wno-unused-parameter"])
    assert record("--", program).fields("*", "id") == list(range(1000))
    assert program.stat().st_size < 1000 * 1000


@on_x86_64
@pytest.mark.parametrize("compiler", COMPILERS)
def test_event_is_one_comparison_when_off_and_one_call_when_on(compiler, tmp_path):
    compile_text(compiler, "void f(long id, int n) { traza_event(a, b, id, n); }",
                 "-O2", "-fPIE", "-fcf-protection=none", "-c", "-o", tmp_path / "f.o")
    code = harness.run(["objdump", "-dr", "--no-show-raw-insn", tmp_path / "f.o"]).stdout
    before = re.findall(r"^ +\w+:\t(\w+)", re.split(r"\tj\w+ ", code)[0], re.MULTILINE)
    assert [name for name in before if name not in ("push", "sub")] in \
        (["mov", "mov", "cmp"], ["mov", "mov", "mov", "cmp"]), code
    assert sorted(re.findall(r"(?:PLT32|GOTPCRELX)\t(?!traza_generation)(\w+)", code)) == \
        ["traza_site_emit", "traza_site_resolve"]


def test_library_needs_libc_alone_and_exports_only_its_interface():
    library = harness.LIBRARY / "libtraza.so"
    dynamic = harness.run(["readelf", "-d", library]).stdout
    assert set(re.findall(r"NEEDED.*\[(?!ld-)(.*)\]", dynamic)) == {"libc.so.6"}
    assert "NODELETE" in dynamic and "BIND_NOW" in dynamic
    exported = re.findall(r" [BDRT] (\w+)@@TRAZA", harness.run(["nm", "-D", library]).stdout)
    declared = re.findall(r"\b(traza_\w+)(?:\(struct|;)",
                          (harness.ROOT / "include/traza/private/abi.h").read_text())
    assert sorted(exported) == sorted(declared)


def test_library_calls_nothing_that_allocates_locks_or_prints():
    needed = harness.run(["nm", "-Du", harness.LIBRARY / "libtraza.so"]).stdout
    assert not re.findall(r"\w*(?:alloc\b|free|pthread_(?:create|mutex|key)|sigaction|fopen|abort"
                          r"|\bf?printf|dlopen|tls_get_addr)\w*", needed)


def test_static_library_keeps_to_its_own_names():
    symbols = harness.run(["nm", "-g", "--defined-only", harness.LIBRARY / "libtraza.a"]).stdout
    assert all(name.startswith("traza_") for name in re.findall(r" [A-Z] (\w+)", symbols))
