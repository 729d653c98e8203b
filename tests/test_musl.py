"""libtraza builds on musl, with no headers but musl's, and the usual traza records its programs."""

import pytest

import harness
from recording import PROGRAMS
from test_header import TYPES

PLUGIN = """
#include <traza.h>
void work(int n) { traza_event(plugin, work, n); }
"""
HOST = """
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void (*work)(int);

static void *flood(void *unused)
{
    for (int n = 0; n < 20000; n++)
        work(n);
    return unused;
}

int main(int argc, char **argv)
{
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
    pthread_t thread;

    if (!plugin)
        return fprintf(stderr, "%s\\n", dlerror());
    work = (void (*)(int))dlsym(plugin, "work");
    work(-1);
    fork();
    pthread_create(&thread, NULL, flood, NULL);
    flood(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("musl")
    harness.run(["env", f"CC={harness.need('musl-gcc')}", harness.need("meson"), "setup", folder,
                 harness.ROOT, "-Dlibrary_only=true", "-Doptimization=0", "-Ddebug=false",
                 "-Dwerror=true"])
    harness.run(["ninja", "-C", folder], timeout=300)
    return folder / "src/tracer"


def test_programs_and_plugins_on_musl(record, build, library):
    """One test, so that the library is built once."""
    shared = [f"-L{library}", f"-Wl,-rpath,{library}", "-ltraza"]
    for flags in (shared, ["-static", library / "libtraza.a"]):
        program = build(PROGRAMS / "types.c", compiler="musl-gcc", link=None, flags=flags)
        assert b"GLIBC" not in program.read_bytes()
        assert [(event["name"], list(event["fields"].values()))
                for event in record("--", program).events()] == \
            [(name, values) for name, _, values in TYPES]

    plugin = build(PLUGIN, name="plugin.so", compiler="musl-gcc", link=None,
                   flags=["-shared", "-fPIC", *shared])
    trace = record("--buffer", "256k", "--", build(HOST, compiler="musl-gcc", link=None), plugin)
    assert trace.counts() == (1 + 4 * 20_000, 0)
    assert len({(event["pid"], event["tid"]) for event in trace.events()}) == 4
