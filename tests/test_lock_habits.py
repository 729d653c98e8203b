"""Locks of programs that use sanitizers, copy their locks, start others, or have crowds of them."""

import time

import pytest

from harness import TIMEOUT
from lock_reports import report
from locking import record

BUSY = """
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
static pthread_mutex_t first, second;
static pthread_rwlock_t table;
const char *__asan_default_options(void) { return "detect_leaks=0"; }
static void *work(void *unused)
{
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&first);
        sched_yield();
        pthread_mutex_lock(&second);
        pthread_mutex_unlock(&second);
        pthread_mutex_unlock(&first);
        (i % 4 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&table);
        sched_yield();
        pthread_rwlock_unlock(&table);
    }
    return unused;
}
int main(int argc, char **argv)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, argv);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    if (argc > 1) {
        pthread_mutex_lock(&second);
        pthread_mutex_lock(&first);
    }
    return puts("done 1") < 0;
}
"""


@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address"), ("gcc", "thread"), ("clang", "thread"), ("clang", "memory")])
def test_a_sanitizer_finds_what_it_would_have(traza, build, compiler, sanitizer):
    app = build(BUSY, link=None, compiler=compiler, flags=[f"-fsanitize={sanitizer}"])
    locks = record(traza, app)
    assert locks.said == {"done": 1} and "Sanitizer" not in locks.result.stderr
    assert locks.static("first")["acquired"] == locks.static("table")["acquired"] == 400
    if (compiler, sanitizer) == ("gcc", "thread"):
        assert "lock-order-inversion" in traza("locks", "--", app, "invert", status=66).stderr


def test_a_copy_is_another_lock(traza, locker):
    locks = record(traza, locker, "copies")
    assert locks.made_in("use_original")["acquired"] == 1
    assert sum(group["acquired"] for group in locks.groups.values()
               if locks.names(group["stack"])[0] == "use_copy") == 2
    assert locks.overflows == {}


def test_locks_can_be_left_unmarked(traza, locker):
    locks = record(traza, "env", "TRAZA_LOCKS_UNMARKED=1", locker, "compares")
    assert locks.said == {"same": 1}
    assert locks.static("compared_mutex")["acquired"] == 3
    assert locks.static("compared_rwlock")["acquired"] == 3


def test_an_idle_worker_does_not_hide_the_one_hot_lock(traza, locker):
    hot = record(traza, locker, "idle_worker").said["hot"]
    idle, buckets = report(traza, "trace")["locks"][:2]
    assert (idle["name"], idle["attributes"]) == ("work", ["counting", "signal"])
    assert buckets["instances"] == 8
    assert [buckets["hottest"][key] for key in ("address", "count", "out_of")] == [hot, 1, 1]
    text = traza("locks", "trace").stdout
    assert "for a mutex created in make_buckets" in text.splitlines()[0]
    assert f"All the waiting was for one of them at {hot:#x}." in text
    assert "  work\n" in text.partition("semaphores that began at 0")[2]


def test_an_inversion_is_found_after_the_table_of_pairs_has_filled(traza, locker):
    result = report(traza, "--order", "--", locker, "crowded_order")
    assert result["overflow"]["edges_lost"] == 0
    cycle, = result["inversions"]
    held = sorted((step["holds"]["broad"], step["holds"]["name"]) for step in cycle["steps"])
    assert [broad for broad, _ in held] == [False, True]
    assert "journal" in held[0][1] and "make_buckets" in held[1][1]


def test_descendants_that_load_no_library_are_named(traza, build, tmp_path):
    build("int main(void) { return 0; }", name="alone", link=None, flags=["-static"])
    (tmp_path / "script").write_text("true\n")
    (tmp_path / "script").chmod(0o755)
    done = traza("locks", "--save", "t", "--", "sh", "-c",
                 "./alone; env ./alone; env ./script; ldd /bin/sh; ./none; env -i /bin/true")
    result = report(traza, "t")
    assert (result["overflow"]["unseen"], result["unseen_programs"]) == (3, ["alone", "true"])
    size = sum(path.stat().st_size for path in tmp_path.glob("t/*/[!.]*"))
    assert f"({size / 1024:#.3g} KiB)" in done.stderr
    assert "Among them: alone, true." in traza("locks", "t").stdout


def test_a_deadlock_is_shown_though_a_watchdog_calls_exit(traza, locker):
    cycle, = report(traza, "--", locker, "watchdog")["deadlocks"]
    assert {step["wants"]["name"] for step in cycle["steps"]} == {"knife", "spoon"}


def test_execs_with_listed_arguments(traza, locker):
    locks = record(traza, locker, "exec_listed")
    assert locks.said == {"listed": 1, "searched": 2, "given": 3}
    assert (locks.overflows, locks.summary["unseen_names"]) == ({"unseen": 1}, "sh/")


WAITS = """
#include <pthread.h>
#include <stdio.h>
#include <time.h>
static pthread_mutex_t own;
int main(void)
{
    pthread_mutex_lock(&own);
    for (int i = 0; i < 6000; i++)
        pthread_mutex_timedlock(&own, &(struct timespec){ .tv_sec = -1 });
    return getchar() != EOF;
}
"""


def test_pieces_keep_to_the_size_and_get_names_while_recording(traza, build, tmp_path):
    process = traza.start("record", "--locks", "-o", "t", "--rotate", "64K", "--max-size", "400K",
                          "--buffer", "256K", "--", build(WAITS, link=None), stdin=-1)
    deadline = time.monotonic() + TIMEOUT
    while not list(tmp_path.glob("t/piece-*/locks/.symbols")):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.05)
    process.stdin.close()
    assert process.wait(TIMEOUT) == 0
    assert not (tmp_path / "t/piece-000001").exists()
    assert sum(path.stat().st_size for path in tmp_path.glob("t/*/*/*")
               if path.name != ".symbols") <= 400 << 10
