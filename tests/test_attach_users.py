"""Root, other users and containers. Each test has a machine of its own, which holds nobody else."""

import json
import os
import sys

import pytest

import harness
from recording import wait_until

ALICE, BOB = 4001, 4002
OWN_MEMORY = ["sh", "-c", 'mount -t tmpfs -o mode=1777 none /dev/shm && exec "$@"', "sh"]
CONTAINER = ["unshare", "--mount", "--pid", "--fork"]
CONTAINERS = {
    "own-proc": (0, [*CONTAINER, "--mount-proc", *OWN_MEMORY]),
    "outer-proc": (0, [*CONTAINER, *OWN_MEMORY]),
    "outer-memory": (0, [*CONTAINER, "--mount-proc"]),
    "user-namespace": (ALICE, [*CONTAINER, "--map-root-user", "--mount-proc", *OWN_MEMORY]),
}


def target(kind, service):
    return ["-p", service.pid] if kind == "-p" else ["-a"]


@pytest.mark.parametrize("kind", ["-p", "-a"])
@pytest.mark.parametrize("user, steps", [(ALICE, []), (0, ["become", ALICE])],
                         ids=["another-user", "dropped-privileges"])
def test_root_attaches(machine, kind, user, steps):
    service = machine.service("emit", 1, *steps, user=user)
    assert "app:tick" in machine.traza("list", "-p", service.pid).stdout
    machine.start("r", *target(kind, service))
    service.do("self", "first", "child", "fork")
    machine.traza("mark", "note")
    machine.traza("pause", "r")
    service.do("self", "paused")
    machine.traza("resume", "r")
    service.do("spawn", "spawned")
    assert machine.stop("r")["warnings"] == []
    assert machine.roles("r") == ["first", "child", "note", "spawned"]
    assert machine.leftovers() == []


def test_worker_that_drops_its_privileges_after_the_start(machine):
    service = machine.service()
    machine.start("r", "-p", service.pid)
    service.do("self", "root", "become", ALICE, "self", "alice", "child", "fork")
    machine.stop("r")
    assert machine.roles("r") == ["root", "alice", "child"]


@pytest.mark.parametrize("kind", ["-p", "-a"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_root_attaches_to_a_container(machine, kind, container):
    """Outside there is a gate with the same path, and very likely the same inode number."""
    user, wrapper = CONTAINERS[container]
    outside = machine.service()
    service = machine.service(user=user, wrapper=wrapper)
    twin = machine.service(user=user, wrapper=wrapper)
    service.do("park", "earlier")
    assert "app:tick" in machine.traza("list", "-p", service.pid).stdout
    machine.start("r", *target(kind, service))
    service.do("self", "inside", "child", "fork", "spawn", "spawned", "release")
    twin.do("self", "twin")
    outside.do("self", "outside")
    assert machine.stop("r")["warnings"] == []
    others = ["earlier"] * 3 + ["twin", "outside"] if kind == "-a" else []
    assert machine.roles("r") == ["inside", "child", "spawned", *others]
    assert machine.leftovers() == []
    assert os.listdir(f"/proc/{service.outer_pid}/root/dev/shm/traza-0") == ["gate"]


# Runs a command as root of a user namespace whose users are 50000 to 50099 outside.
MAP_USERS = """
import ctypes, os, signal, sys
pid = os.fork()
if pid == 0:
    assert ctypes.CDLL(None).unshare(0x10000000) == 0
    signal.raise_signal(signal.SIGSTOP)
    os.setgid(0)
    os.setuid(0)
    os.execvp(sys.argv[1], sys.argv[1:])
os.waitpid(pid, os.WUNTRACED)
for name in "uid_map", "gid_map":
    with open(f"/proc/{pid}/{name}", "w") as file:
        file.write("0 50000 100")
os.kill(pid, signal.SIGCONT)
os.wait()
"""


def test_worker_that_has_dropped_its_privileges_in_a_user_namespace(machine):
    service = machine.service("become", 33,
                              wrapper=[sys.executable, "-c", MAP_USERS, *CONTAINER, *OWN_MEMORY])
    machine.start("r", "-p", service.pid)
    service.do("self", "worker")
    machine.stop("r")
    assert machine.roles("r") == ["worker"]


def test_recording_outlives_its_container(machine):
    service = machine.service(wrapper=CONTAINERS["own-proc"][1])
    machine.start("r", "-p", service.pid, "--flight")
    service.do("self", "last")
    service.finish()
    assert machine.stop("r")["events"] == 1 and machine.roles("r") == ["last"]


def test_all_users_and_one_who_comes_later(machine):
    """Alice's folder in the container has the path of the one that she has used outside."""
    machine.run(machine.subject, user=ALICE)
    inside = machine.service(wrapper=[*CONTAINER, *OWN_MEMORY, "setpriv", f"--reuid={ALICE}"])
    machine.start("r")
    inside.do("self", "inside")
    machine.run(machine.subject, "self", "root")
    machine.run(machine.subject, "self", "alice", user=ALICE)
    bob = machine.service(user=BOB)
    wait_until(lambda: bob.do("evaluate") == ["once"])
    bob.do("self", "bob")
    [warning] = machine.stop("r")["warnings"]
    assert f"user {BOB} first ran" in warning and machine.leftovers() == []
    assert machine.roles("r") == ["inside", "root", "alice", "bob"]
    machine.outer.same_as_babeltrace(machine.folder / "r")


def test_user_records_only_their_own(machine):
    alice, bob = machine.service(user=ALICE), machine.service(user=BOB)
    worker = machine.service("become", ALICE)
    machine.start("r", user=ALICE)
    alice.do("self", "alice")
    bob.do("self", "bob")
    machine.stop("r", user=ALICE)
    assert machine.roles("r") == ["alice"]
    for service, words in (bob, f"belongs to user {BOB}"), (worker, "run traza as root"):
        for command in ["list"], ["start", "r2"]:
            assert words in machine.traza(*command, "-p", service.pid, user=ALICE, status=1).stderr
    assert os.listdir(machine.folder) == ["r"]


def test_processes_out_of_reach_are_named(machine):
    (machine.folder / "jail").mkdir()
    jailed, lost = machine.service("chroot", "jail"), machine.service(user=ALICE)
    (machine.shared_memory / f"traza-{ALICE}/gate").unlink()
    assert "because of a chroot" in machine.start("r", "-p", jailed.pid, status=1).stderr
    told = machine.start("r").stderr
    assert f"process {jailed.pid} (subject) cannot be reached: it no longer sees" in told
    assert f"process {lost.pid} (subject) cannot be reached: its gate" in told
    assert f"process {lost.pid} (subject)" in machine.traza("doctor").stdout


def test_process_that_started_in_a_chroot(machine):
    (machine.folder / "jail").mkdir()
    script = 'mount --rbind / jail; mount -t tmpfs none jail/dev/shm; exec chroot jail "$@"'
    service = machine.service(wrapper=["sh", "-ec", script, "sh"])
    machine.start("r", "-p", service.pid)
    service.do("self", "jailed")
    machine.stop("r")
    assert machine.roles("r") == ["jailed"]


def test_what_sudo_writes_belongs_to_the_user(machine):
    sudo = {"env": {"SUDO_UID": str(ALICE), "SUDO_GID": str(ALICE)}}
    service = machine.service(user=BOB)
    machine.traza("record", "-o", "made/here", "--", machine.subject, "emit", 5, **sudo)
    machine.start("pieces", "--rotate", "64k", "--full", "wait", **sudo)
    machine.start("ring", "-p", service.pid, "--snapshot-on", "app:self", **sudo)
    machine.start("dead", "-p", service.pid, **sudo)
    service.do("emit", 30_000, "self", "trigger")
    machine.traza("snapshot", "ring", "-o", "asked", **sudo)
    pid = json.loads(machine.traza("status", "--json", "dead").stdout)["recordings"][0]["pid"]
    machine.run("sh", "-c", f"kill -9 {pid}")
    machine.traza("stop", "pieces", "ring", "dead", **sudo)
    assert {"asked", "ring-snapshot-1"} <= set(os.listdir(machine.folder))
    assert len(os.listdir(machine.folder / "pieces")) > 1
    for path in machine.folder.rglob("*"):
        assert (path.stat().st_uid, path.stat().st_gid) == (ALICE, ALICE), path
    assert "app:tick" in machine.traza("print", "-n", 1, "made/here", user=ALICE).stdout


def test_another_user_can_neither_read_nor_control(machine):
    folder = f"/dev/shm/traza-{ALICE}"
    service = machine.service(user=ALICE)
    machine.start("mine", user=ALICE)
    machine.start("roots", "-p", service.pid)
    (machine.shared_memory / f"traza-{ALICE}").chmod(0o755)
    for path in (machine.shared_memory / f"traza-{ALICE}").iterdir():
        assert (path.stat().st_uid, path.stat().st_mode & 0o077) == (ALICE, 0)
        assert "denied" in machine.run("cat", f"{folder}/{path.name}", user=BOB, status=1).stderr
    assert "no recording" in machine.traza("stop", "mine", user=BOB, status=1).stderr
    assert "no recording" in machine.traza("stop", "roots", user=ALICE, status=1).stderr
    assert "is not used" in machine.run("env", f"TRAZA_RUNTIME_DIR={folder}", machine.path, "stop",
                                        "mine", user=BOB, status=1).stderr

    # With the socket's own mode out of the way, the recorder still asks who is calling.
    (machine.shared_memory / f"traza-{ALICE}/mine.sock").chmod(0o666)
    client = (harness.ROOT / "tests/control_client.py").read_text()
    for user, command, result in (BOB, 2, 5), (ALICE, 1, 0), (0, 1, 0):
        call = f"print(Client('{folder}/mine.sock').call({command})[0])"
        assert machine.run(sys.executable, "-c", client + call, user=user).stdout == f"{result}\n"
    service.do("self", "still")
    assert machine.stop("mine", user=ALICE)["events"] == machine.stop("roots")["events"] == 1


@pytest.mark.parametrize("trap", ["mkdir -m 777", "ln -s $PWD/bait"])
def test_folder_that_someone_else_made_first_is_not_used(machine, trap):
    bait = machine.folder / "bait"
    bait.mkdir(0o700)
    os.chown(bait, ALICE, ALICE)
    worker = machine.service("become", ALICE)
    machine.run("sh", "-c", f"{trap} /dev/shm/traza-{ALICE}", user=BOB)
    assert machine.run(machine.subject, "evaluate", user=ALICE).stdout == "never\n"
    assert "is not used" in machine.start("r", user=ALICE, status=1).stderr
    assert "is not used" in machine.start("r", "-p", worker.pid, status=1).stderr
    assert "TRAZA_RUNTIME_DIR" in machine.traza("doctor", user=ALICE, status=1).stdout
    assert "is not used" in machine.start("r").stderr
    machine.stop("r")
    assert os.listdir(bait) == [] and machine.leftovers() == []


def test_root_survives_a_user_who_truncates_their_files(machine):
    machine.run(machine.subject, user=BOB)
    machine.start("r")
    machine.run("sh", "-c", f"truncate -s 0 /dev/shm/traza-{BOB}/*", user=BOB)
    machine.traza("enable", "r", "app:*")
    machine.run(machine.subject, "self", "root")
    machine.traza("stop", "r")
    assert machine.roles("r") == ["root"] and machine.leftovers() == []


def test_recorder_does_not_pin_the_mount_that_it_started_in(machine):
    machine.run("sh", "-ec", 'mkdir disk; mount -t tmpfs none disk; cd disk; '
                '"$0" start r -o ../r; cd ..; umount disk', machine.path)
    machine.run(machine.subject, "self", "after")
    machine.stop("r")
    assert machine.roles("r") == ["after"]


def test_doctor_and_start_on_a_full_runtime_folder(machine):
    machine.run("mount", "-o", "remount,size=1M", "/dev/shm")
    assert "--shm-size" in machine.traza("doctor", status=1).stdout
    assert "/dev/shm" in machine.start("r", status=1).stderr
    assert machine.leftovers() == [] and os.listdir(machine.folder) == []
