"""The lock library counts exactly, and names the right waiter and holder."""

import platform

import pytest

from locking import build_locker, record

ROUNDS = 3
HOLD_NS = 15_000_000
FREE_TAKES = 1000
KINDS = {"rw": "rwlock", "spin": "spinlock", "sem": "semaphore"}
FLAGS = {"recursive": 0x01, "robust": 0x02, "inheriting": 0x04, "shared": 0x08}
FIRST_USE = 0x10


def check_kinds(locks):
    assert len(locks.said) == 21
    for name, measured in locks.said.items():
        lock = locks.static(name)
        assert (lock["kind"], lock["flags"] & 0x0f) == \
            (KINDS.get(name.split("_")[0], "mutex"), FLAGS.get(name, 0)), name
        assert [lock[key] for key in ("locks", "acquired", "contended", "owner_changes")] == \
            [1, FREE_TAKES + 2 * ROUNDS, ROUNDS, 2 * ROUNDS - 1], name
        assert ROUNDS * HOLD_NS <= lock["wait_ns"] <= measured * 1.001, name
        assert lock["hold_ns"] >= ROUNDS * HOLD_NS and lock["hold_max_ns"] >= HOLD_NS, name
        waits = locks.waits(lock)
        assert sum(wait["wait_ns"] for wait in waits) == pytest.approx(lock["wait_ns"], abs=10)
        assert max(wait["wait_ns"] for wait in waits) == pytest.approx(lock["wait_max_ns"], abs=10)
        for wait in waits:
            assert wait["mode"] == ("shared" if name.endswith("read") else "exclusive")
            assert locks.names(wait["stack"])[0] == f"wait_{name}"
            assert locks.names(wait["holder_stack"])[:2] == [f"hold_{name}", f"contend_{name}"]
            assert "main" in locks.names(wait["holder_stack"])
            assert wait["holder_site"] == wait["holder_stack"][0]
            assert wait["holder_tid"] not in (0, wait["tid"])
    assert sum(locks.static(name)["wait_ns"] for name in locks.said) == \
        pytest.approx(sum(locks.said.values()), rel=0.05)
    assert locks.overflows == {}
    assert locks.events["held"] == locks.events["waiting"] == []


@pytest.mark.parametrize("options, clock", [(["--locks"], ""), (["--order"], "monotonic")])
def test_every_kind_of_lock(traza, locker, options, clock):
    locks = record(traza, locker, "kinds", options=options, env={"TRAZA_CLOCK": clock})
    check_kinds(locks)
    assert f"Recorded {traza.stats('trace')['events']} events" in locks.result.stderr
    traza.same_as_babeltrace("trace")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a second ELF class")
def test_a_32_bit_child_with_64_bit_time(traza, build_once):
    program = build_locker(build_once, "-m32", "-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64")
    locks = record(traza, "sh", "-c", f"{program} kinds odd_stacks; true")
    assert "ld.so" not in locks.result.stderr
    check_kinds(locks)
    check_odd_stacks(locks)


def check_odd_stacks(locks):
    def stack(name):
        wait, = locks.waits(locks.static(name))
        assert (wait["outcome"], wait["holder_tid"]) == ("timeout", wait["tid"])
        return [name for name in locks.names(wait["stack"]) if name != "?"]

    assert stack("in_handler")[:4] == ["wait_in_vain", "handler", "odd_stacks", "main"]
    assert stack("in_realigned")[:4] == ["wait_in_vain", "realigned", "odd_stacks", "main"]
    assert stack("in_coroutine") == ["wait_in_vain", "coroutine"]
    assert stack("in_liar") == ["wait_in_vain", "liar"]


def test_stacks_through_signals_coroutines_and_wrong_tables(traza, locker):
    check_odd_stacks(record(traza, locker, "odd_stacks"))


def test_a_condition_is_neither_contention_nor_holding(traza, locker):
    locks = record(traza, locker, "conditions")
    for prefix, waits in ("", 2), ("c11_", 1):
        condition, mutex = locks.static(prefix + "changed"), locks.static(prefix + "guarded")
        assert [condition[key] for key in ("kind", "acquired", "timeouts", "contended")] == \
            ["condition", waits, waits, 0]
        assert (mutex["acquired"], mutex["contended"], mutex["wait_ns"]) == (1 + waits, 0, 0)
        assert condition["wait_ns"] > waits * 50_000_000
        assert condition["wait_ns"] + mutex["hold_ns"] <= locks.said[prefix + "changed"] * 1.001
    assert locks.events["wait"] == []


@pytest.mark.parametrize("options", [[], ["-x", "traza:lock_wait"], ["-e", "app:*"]])
def test_counts_are_exact_in_a_storm(traza, locker, options):
    locks = record(traza, locker, "storm", options=["--locks", *options])
    for name in "busy_mutex", "busy_rwlock", "busy_semaphore":
        lock = locks.static(name)
        assert lock["acquired"] == locks.said["takes"]
        assert len(locks.waits(lock)) == (0 if "-x" in options else lock["contended"])
    assert locks.static("busy_mutex")["contended"] > 0
    assert locks.static("busy_mutex")["owner_changes"] == locks.said["changes"]
    assert locks.overflows == {}


def test_the_longest_hold_is_blamed(traza, locker):
    locks = record(traza, locker, "readers", "barging")
    for name, holder in ("crowded", "read_long"), ("barged", "barging"):
        wait = max(locks.waits(locks.static(name)), key=lambda wait: wait["wait_ns"])
        assert locks.names(wait["holder_stack"])[0] == holder
        assert locks.static(name)["hold_max_ns"] >= 200_000_000


def test_a_reused_address_is_another_lock(traza, locker):
    locks = record(traza, locker, "one_address")
    for times, name in enumerate(["destroyed", "abandoned", "assigned", "assigned_again"], 1):
        group = locks.made_in(name)
        assert (group["locks"], group["acquired"], group["flags"]) == \
            (10, 10 * times, FIRST_USE if "assigned" in name else 0)
    assert locks.overflows == {}


def test_a_million_locks_fit(traza, locker):
    locks = record(traza, locker, "million")
    assert locks.made_in("assigned")["locks"] == 1_000_000
    assert sum(group["acquired"] for group in locks.groups.values() if not group["place"]) == \
        3_000_001
    assert (locks.static("steady")["locks"], locks.static("steady")["acquired"]) == (1, 1000)
    assert sum(locks.overflows.values()) == 1  # The first of them, which was used again.
    assert sum(file.stat().st_size for file in (traza.folder / "trace/locks").iterdir()) < 100_000


def test_locks_without_room_are_counted(traza, locker):
    locks = record(traza, locker, "all_held")
    assert [locks.made_in("all_held")[key] for key in ("locks", "acquired")] == [70_000, 70_000]
    assert 70_000 - 65_536 <= locks.overflows["untracked"] < 5000


def test_order(traza, locker):
    locks = record(traza, locker, "orders", options=["--order"])
    edges = {(locks.variable(edge["from_group"]), locks.variable(edge["to_group"])): edge
             for edge in locks.events["order"]}
    assert sorted(edges) == [("gate", "one"), ("gate", "two"), ("one", "two"), ("two", "one")]
    assert edges["one", "two"]["guard"] == edges["gate", "one"]["from"]
    assert edges["two", "one"]["guard"] == 0
    for end in "from_stack", "to_stack":
        assert locks.names(edges["one", "two"][end])[:3] == ["nest", "orders", "main"]


def test_a_realtime_thread_without_inheritance(traza, locker):
    locks = record(traza, locker, "realtime")
    if locks.said["refused"]:
        pytest.skip("this user may not use SCHED_FIFO")
    taker, = locks.events["realtime"]
    assert (locks.variable(taker["group"]), taker["policy"], taker["priority"]) == \
        ("inverting", 1, 7)
    assert locks.names(taker["stack"])[:2] == ["use", "realtime"]
