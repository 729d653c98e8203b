"""A program behaves under the lock library as it does without, wherever that library is."""

import glob
import os
import platform
import shutil
import sys

import pytest

from harness import BUILD, TRAZA, need, run
from locking import Locks, record

MANNERS = ["small_stack", "mutex_results", "other_results", "owner_dies", "leaving_waits",
           "hand_over", "descriptors", *["old_versions"] * (platform.machine() == "x86_64")]

PLUGIN = """
#include <pthread.h>
#include <time.h>
static pthread_mutex_t NAME;
int work(void)
{
    pthread_mutex_lock(&NAME);
    pthread_mutex_timedlock(&NAME, &(struct timespec){ 0 });
    return pthread_mutex_unlock(&NAME) + 1;
}
"""

COUNTER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
static int calls;
int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    calls++;
    return ((int (*)(void *))dlsym(RTLD_NEXT, "pthread_mutex_lock"))(mutex);
}
__attribute__((destructor)) static void tell(void) { if (calls) printf("calls %d\\n", calls); }
"""

INSTRUMENTED = """
#include <pthread.h>
#include <time.h>
#include <traza.h>
#include <unistd.h>
static pthread_mutex_t own;
int main(void)
{
    pthread_mutex_lock(&own);
    for (int i = 0; i < 10; i++) {
        traza_event(app, step, i);
        usleep(10); /* A slow counter could give both events one time. */
        pthread_mutex_timedlock(&own, &(struct timespec){ 0 });
        usleep(10);
    }
    return pthread_mutex_unlock(&own);
}
"""

STANDARD = """
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
std::shared_mutex table;
std::condition_variable ready;
extern "C" __attribute__((noipa)) void once()
{
    auto mutex = new std::mutex;
    {
        std::unique_lock<std::mutex> lock(*mutex);
        ready.wait_for(lock, std::chrono::milliseconds(1));
    }
    delete mutex;
}
int main()
{
    for (volatile int i = 0; i < 5; i = i + 1) {
        std::shared_lock<std::shared_mutex> lock(table);
        once();
    }
}
"""

PYTHON = """
import threading, time
lock = threading.Lock()
def work():
    for _ in range(5):
        with lock:
            time.sleep(0.01)
threads = [threading.Thread(target=work) for _ in range(3)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print("done")
"""


@pytest.mark.parametrize("option", ["--locks", "--order"])
def test_results_errno_and_cancellation(traza, locker, option):
    locks = record(traza, locker, *MANNERS, options=[option])
    assert locks.result.stdout == traza.run(locker, *MANNERS).stdout
    assert [wait["outcome"] for wait in locks.waits(locks.static("left_semaphore"))] == \
        ["interrupted"] * 3
    assert locks.static("left_mutex")["acquired"] == 2
    assert locks.static("handed")["acquired"] == 100
    assert locks.overflows == {"untracked": 4}  # The holds of owners that died.
    if "old_versions" in MANNERS:
        assert locks.static("old_condition")["wait_ns"] > 50_000_000
        assert locks.static("old_mutex")["acquired"] == 2


def test_locks_before_main(traza, locker):
    assert record(traza, locker).static("early")["acquired"] == 7


def test_forks_while_a_thread_locks(traza, locker):
    locks = record(traza, locker, "forks")
    assert [locks.made_in("make_inherited")[key] for key in ("locks", "acquired")] == [21, 2001]
    assert [locks.made_in("assigned")[key] for key in ("locks", "acquired")] == [20, 60]
    assert locks.overflows == {}


def test_a_holder_in_another_process(traza, locker):
    locks = record(traza, locker, "across_processes")
    lock = locks.made_in("across_processes")
    wait, = locks.waits(lock)
    assert (lock["locks"], lock["acquired"], lock["owner_changes"]) == (1, 2, 1)
    assert wait["holder_tid"] == locks.said["parent"] != wait["tid"]
    assert locks.names(wait["holder_stack"])[0] == "across_processes"


def test_a_module_in_the_place_of_another(traza, locker, build):
    for name in "first", "second":
        build(PLUGIN.replace("NAME", name), name=f"{name}.so", link=None,
              flags=["-shared", "-fPIC"])
    locks = record(traza, locker, "plugins")
    assert locks.said["first.so"] == locks.said["second.so"]
    for name in "first", "second":
        wait, = locks.waits(locks.static(name))
        assert locks.modules[wait["stack"][0] >> 48] == str(traza.folder / f"{name}.so")
        assert locks.names(wait["stack"])[:2] == ["work", "plugins"]


def test_execs_are_followed_or_counted(traza, locker):
    locks = record(traza, "sh", "-c", f"{locker}; env -i {locker}; env -i ./none; "
                   f"exec {locker} exec_holding")
    assert (locks.static("early")["locks"], locks.static("early")["acquired"]) == (2, 14)
    assert locks.overflows == {"unseen": 1}
    assert locks.events["held"] == []


def test_an_allocator_that_takes_locks(traza, locker):
    jemalloc = glob.glob("/usr/lib/*/libjemalloc.so.2") or pytest.skip("there is no jemalloc")
    locks = record(traza, "env", "--", locker, "storm", "forks", env={"LD_PRELOAD": jemalloc[0]})
    assert locks.static("busy_mutex")["acquired"] == locks.said["takes"]
    assert any("jemalloc" in locks.modules[group["stack"][0] >> 48]
               for group in locks.groups.values())


def test_another_preloaded_library_sees_the_same(traza, locker, build):
    other = {"LD_PRELOAD": str(build(COUNTER, name="other.so", link=None,
                                     flags=["-shared", "-fPIC"])),
             "ASAN_OPTIONS": "verify_asan_link_order=0"}
    locks = record(traza, locker, "one_address", env=other)
    assert locks.result.stdout.startswith(traza.run(locker, "one_address", env=other).stdout)
    assert locks.made_in("abandoned")["acquired"] == 20


@pytest.mark.parametrize("link, flags", [("shared", []), ("static", []),
                                         ("shared", ["-fsanitize=address"])])
def test_a_program_with_its_own_libtraza(traza, build, link, flags):
    locks = record(traza, build(INSTRUMENTED, link=link, flags=flags))
    assert [event["name"] for event in traza.events("trace")][:20] == \
        ["app:step", "traza:lock_wait"] * 10
    assert locks.static("own")["timeouts"] == 10


def test_the_locks_of_cxx(traza, build):
    locks = record(traza, build(STANDARD, language="c++", link=None))
    mutex = locks.made_in("once")
    assert (mutex["locks"], mutex["acquired"]) == (5, 5 + locks.static("ready")["acquired"])
    assert locks.static("ready")["timeouts"] == locks.static("table")["acquired"] == 5


def test_the_locks_of_python(traza):
    locks = record(traza, sys.executable, "-c", PYTHON)
    assert locks.result.stdout == "done\n"
    assert any(group["kind"] == "semaphore" and group["contended"] >= 2 and
               group["hold_ns"] >= 150_000_000 for group in locks.groups.values())


def test_a_static_program_is_warned_of(traza, build):
    program = build("int main(void) { return 3; }", link=None, flags=["-static-pie"])
    script = traza.folder / "script"
    script.write_text(f"#! {program} -x\n")
    script.chmod(0o755)
    for command in program, script:
        said = traza("record", "--locks", "--", command, status=3).stderr
        assert f"{program} is statically linked" in said and "traza locks -p" in said


def test_a_setuid_program_is_warned_of(traza):
    if os.geteuid() != 0 or os.statvfs(traza.folder).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system with setuid")
    program = shutil.copy(need("true"), traza.folder)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    said = traza("record", "--locks", "--", program).stderr
    assert "is setuid" in said and "traza locks -p" in said


@pytest.mark.parametrize("target", [["-a"], ["-p", "1"]])
def test_only_a_command_can_be_preloaded(traza, target):
    assert "traza locks -p PID" in traza("record", "--locks", *target, status=2).stderr
    assert not list(traza.folder.iterdir())


def test_a_moved_installation(traza, locker):
    run([need("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", traza.folder / "to"])
    installed, = (traza.folder / "to").rglob("bin/traza")
    prefix = installed.parent.parent.rename(traza.folder / "moved: here")
    assert "ld.so" not in traza.run(prefix / "bin/traza", "record", "--locks", "-o", "trace", "--",
                                    locker).stderr
    assert Locks(traza).static("early")["acquired"] == 7
    shutil.rmtree(prefix / "lib/traza")
    said = traza.run(prefix / "bin/traza", "record", "--locks", "-o", "none", "--", locker,
                     status=125).stderr
    assert "the lock library is missing" in said and not (traza.folder / "none").exists()


def test_a_recording_inside_another_has_the_locks(traza, locker):
    traza("record", "--locks", "-o", "outer", "--", TRAZA, "record", "--locks", "-o", "trace", "--",
          locker)
    assert Locks(traza).static("early")["acquired"] == 7


def test_the_library_needs_libc_alone_and_exports_only_its_names():
    library = BUILD / "src/preload/libtraza-locks.so"
    needed = run([need("readelf"), "-d", library]).stdout
    assert all("[libc.so" in line or "[ld" in line
               for line in needed.splitlines() if "NEEDED" in line)
    assert "traza" not in run(["nm", "-D", library]).stdout
